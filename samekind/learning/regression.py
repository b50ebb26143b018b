"""Kernel ridge regression on the working set. An item enters or leaves by one rank-one update."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from samekind.arrays import Floats, Indices

NOISE = 0.05
_PROBES, _NEAR = 256, 64
_SPARE_ROWS = 256
_UPDATES_BEFORE_REBUILD = 64


def _tiles(array: Floats, rows: int = 256) -> list[Floats]:
    """Parts that fit in the processor's cache."""
    return [array[start : start + rows] for start in range(0, len(array), rows)]


class KernelRegression:
    """Read as a Gaussian process, it also says how much an answer would tell about other items."""

    def __init__(self, kernel: Floats, rng: np.random.Generator) -> None:
        self.kernel = kernel
        self.probes = rng.permutation(len(kernel))[:_PROBES]
        """A sample of rows that stands for the working set when weighing a question."""
        count = min(_NEAR, len(kernel))
        self._near = np.vstack(
            [np.argpartition(tile, -count, 1)[:, -count:].copy() for tile in _tiles(kernel)]
        )
        self.owners = np.zeros(len(kernel), np.int64)
        self.likeness = np.zeros(len(kernel), np.float32)
        """For each row, the fitted row that is most like it, and how alike they are."""
        self._rebuild(np.zeros(0, np.int64), np.zeros(0))

    def _rebuild(self, rows: Indices, weights: Floats) -> None:
        self.rows, self._weights = rows, weights
        self._buffers = np.empty((2, len(rows) + _SPARE_ROWS, len(self.kernel)), np.float32)
        self.similarities[:] = self.kernel[rows]
        self._find_owners(np.arange(len(self.kernel)))
        gram = self.similarities[:, rows].astype(np.float64)
        inverse = np.linalg.inv(gram + np.diag(NOISE / weights))
        # Updates take their coefficients from this, in double precision, or errors would compound.
        self._inverse = np.asfortranarray(np.pad(inverse, (0, _SPARE_ROWS)))
        spread = np.matmul(inverse.astype(np.float32), self.similarities, out=self._spread)
        self.variance = np.maximum(1 - np.einsum("ij,ij->j", spread, self.similarities), 0)
        # The covariance, given the fitted rows, of each row with the probes and with its nearest.
        self._far_covariance = (
            self.kernel[self.probes] - spread[:, self.probes].T @ self.similarities
        )
        self._near_covariance = np.vstack(
            [
                np.take_along_axis(tile - known @ self.similarities, near, 1)
                for tile, known, near in zip(
                    *map(_tiles, (self.kernel, spread.T, self._near)), strict=True
                )
            ]
        )

    @property
    def similarities(self) -> Floats:
        return self._buffers[0, : len(self.rows)]

    @property
    def _spread(self) -> Floats:
        """(fitted rows, rows): how much of each answer reaches each row."""
        return self._buffers[1, : len(self.rows)]

    @property
    def _leverage(self) -> Floats:
        slack = self._inverse.diagonal()[: len(self.rows)] * NOISE / self._weights
        return (1 - slack).astype(np.float32)

    def fit_rows(self, rows: Indices, weights: Floats) -> None:
        """Hold exactly these rows. `self.rows` has them in an order of its own."""
        wanted = np.zeros(len(self.kernel))
        wanted[rows] = weights
        leaving = self.rows[wanted[self.rows] != self._weights]
        coming = rows[~np.isin(rows, np.setdiff1d(self.rows, leaving))]
        changes = len(leaving) + len(coming)
        if changes > _UPDATES_BEFORE_REBUILD or len(rows) > self._buffers.shape[1]:
            self._rebuild(rows, weights)
            return
        for row in leaving:
            self._remove(int(np.flatnonzero(self.rows == row)[0]))
        for row in coming:
            self._add(row, wanted[row])

    def _shift(self, direction: Floats, sign: int) -> None:
        self.variance = np.maximum(self.variance + sign * direction**2, 0)
        blas.sger(
            sign, direction, direction[self.probes], a=self._far_covariance.T, overwrite_a=True
        )
        self._near_covariance += direction.take(self._near) * (sign * direction)[:, None]

    def _update(self, column: Floats, amount: float, reach: Floats) -> None:
        """Add amount * column column' to the inverse. `reach` is column @ similarities."""
        blas.dger(amount, column, column, a=self._inverse, overwrite_a=True)
        blas.sger(amount, reach, column[: len(self.rows)], a=self._spread.T, overwrite_a=True)
        direction = reach * np.float32(abs(amount) ** 0.5)
        self._shift(direction, -1 if amount > 0 else 1)

    def _add(self, row: int, weight: float) -> None:
        size, known = len(self.rows), np.zeros(len(self._inverse))
        known[:size] = self.similarities[:, row]
        column = self._inverse @ known
        pivot = max(1 - float(known @ column), 0) + NOISE / weight
        column[size] = -1
        self._buffers[0, size], self._buffers[1, size] = self.kernel[row], 0
        self.rows, self._weights = np.append(self.rows, row), np.append(self._weights, weight)
        self._update(column, 1 / pivot, column[: size + 1].astype(np.float32) @ self.similarities)
        self.owners[self.kernel[row] > self.likeness] = row
        self.likeness = np.maximum(self.likeness, self.kernel[row])

    def _remove(self, index: int) -> None:
        row, column, last = self.rows[index], self._inverse[:, index].copy(), len(self.rows) - 1
        self._update(
            column, -1 / column[index], column[: last + 1].astype(np.float32) @ self.similarities
        )
        # The last row takes the place that is freed.
        self._buffers[:, index] = self._buffers[:, last]
        for side in (self._inverse, self._inverse.T):
            side[index] = side[last]
            side[last] = 0
        order = np.arange(last)
        order[index : index + 1] = last
        self.rows, self._weights = self.rows[order], self._weights[order]
        self._find_owners(np.flatnonzero(self.owners == row))

    def scores(self, rows: Indices, targets: Floats) -> Floats:
        """From the targets of the fitted rows. Each of those is scored as if it were left out."""
        sorter = np.argsort(rows)
        given = targets[sorter[np.searchsorted(rows, self.rows, sorter=sorter)]]
        scores = (sparse.csr_array(given.T) @ self._spread).T
        leverage = self._leverage[:, None]
        scores[self.rows] = (scores[self.rows] - leverage * given) / (1 - leverage)
        return scores

    def explained(self, weights: Floats) -> Floats:
        """For each row, the weighted sum of the variance in all rows that its answer would remove.

        The sum is exact over the row's nearest, and estimated from the probes for the rest.
        """
        sampled = np.zeros_like(weights)
        sampled[self.probes] = weights[self.probes] * (len(weights) / len(self.probes))
        near = self._near_covariance
        total = np.einsum("ij,ij->i", near * near, (weights - sampled).take(self._near))
        for probes, tile in zip(
            _tiles(self.probes, 32), _tiles(self._far_covariance, 32), strict=True
        ):
            total += sampled[probes] @ np.square(tile)
        return np.maximum(total, 0) / (self.variance + NOISE)

    def covariance_of(self, rows: Indices) -> Floats:
        """(rows, rows of the working set), given the fitted rows."""
        return self.kernel[rows] - self._spread[:, rows].T @ self.similarities

    def _find_owners(self, among: Indices) -> None:
        likeness = np.vstack([np.zeros(len(among), np.float32), self.similarities[:, among]])
        self.owners[among] = np.append(0, self.rows)[likeness.argmax(0)]
        self.likeness[among] = likeness.max(0)

    def left_out_variance(self) -> Floats:
        """`variance`, with each fitted row's own answer left out."""
        variance, leverage = self.variance.copy(), self._leverage
        variance[self.rows] = np.maximum(NOISE / self._weights * leverage / (1 - leverage), 0)
        return variance
