"""Kernel ridge regression on the working set. An item enters or leaves by one rank-one update."""

import numpy as np
from scipy.linalg import blas

from samekind.arrays import Floats, Indices

NOISE = 0.05
_PROBES, _NEAR = 256, 64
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
        self._buffer = np.empty((len(rows) + 256, len(self.kernel)), np.float32)
        self._buffer[: len(rows)] = self.kernel[rows]
        self._find_owners(np.arange(len(self.kernel)))
        gram = self.similarities[:, rows].astype(np.float64)
        self._inverse = np.linalg.inv(gram + np.diag(NOISE / weights))
        spread = self._inverse.astype(np.float32) @ self.similarities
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
        return self._buffer[: len(self.rows)]

    def fit_rows(self, rows: Indices, weights: Floats) -> None:
        """Hold exactly these rows. `self.rows` has them in an order of its own."""
        wanted = np.zeros(len(self.kernel))
        wanted[rows] = weights
        leaving = self.rows[wanted[self.rows] != self._weights]
        coming = rows[~np.isin(rows, np.setdiff1d(self.rows, leaving))]
        if len(leaving) + len(coming) > _UPDATES_BEFORE_REBUILD or len(rows) > len(self._buffer):
            self._rebuild(rows, weights)
            return
        for row in leaving:
            self._remove(int(np.flatnonzero(self.rows == row)[0]))
        for row in coming:
            self._add(row, wanted[row])

    def _shift(self, direction: Floats, sign: int) -> None:
        direction = direction.astype(np.float32)
        self.variance = np.maximum(self.variance + sign * direction**2, 0)
        blas.sger(
            sign, direction, direction[self.probes], a=self._far_covariance.T, overwrite_a=True
        )
        self._near_covariance += direction.take(self._near) * (sign * direction)[:, None]

    def _add(self, row: int, weight: float) -> None:
        size = len(self.rows)
        known = self.similarities[:, row].astype(np.float64)
        solved = self._inverse @ known
        pivot = max(1 - float(known @ solved), 0) + NOISE / weight
        self._shift(
            (self.kernel[row] - solved.astype(np.float32) @ self.similarities) / pivot**0.5, -1
        )
        inverse = np.zeros((size + 1, size + 1))
        inverse[:size, :size] = self._inverse
        border = np.append(solved, -1)
        self._inverse = blas.dger(1 / pivot, border, border, a=inverse.T, overwrite_a=True).T
        self._buffer[size] = self.kernel[row]
        self.owners[self.kernel[row] > self.likeness] = row
        self.likeness = np.maximum(self.likeness, self.kernel[row])
        self.rows, self._weights = np.append(self.rows, row), np.append(self._weights, weight)

    def _remove(self, index: int) -> None:
        column, last = self._inverse[index].copy(), len(self.rows) - 1
        self._shift(column.astype(np.float32) @ self.similarities / column[index] ** 0.5, 1)
        inverse = blas.dger(
            -1 / column[index], column, column, a=self._inverse.T, overwrite_a=True
        ).T
        # The last row takes the place that is freed.
        inverse[index], self._buffer[index] = inverse[last], self._buffer[last]
        inverse[:, index] = inverse[:, last]
        self._inverse = inverse[:last, :last].copy()
        order = np.arange(last)
        order[index : index + 1] = last
        orphans = np.flatnonzero(self.owners == self.rows[index])
        self.rows, self._weights = self.rows[order], self._weights[order]
        self._find_owners(orphans)

    def scores(self, targets: Floats) -> Floats:
        """`targets` has a line for every row. A fitted row is scored as if it were left out."""
        given = targets[self.rows]
        coefficients = self._inverse @ given
        scores = (coefficients.T.astype(np.float32) @ self.similarities).T
        scores[self.rows] = given - coefficients / self._inverse.diagonal()[:, None]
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
        solved = self.similarities[:, rows].T.astype(np.float64) @ self._inverse
        return self.kernel[rows] - solved.astype(np.float32) @ self.similarities

    def _find_owners(self, among: Indices) -> None:
        likeness = np.vstack([np.zeros(len(among), np.float32), self.similarities[:, among]])
        self.owners[among] = np.append(0, self.rows)[likeness.argmax(0)]
        self.likeness[among] = likeness.max(0)

    def left_out_variance(self) -> Floats:
        """`variance`, with each fitted row's own answer left out."""
        variance = self.variance.copy()
        variance[self.rows] = np.maximum(1 / self._inverse.diagonal() - NOISE / self._weights, 0)
        return variance
