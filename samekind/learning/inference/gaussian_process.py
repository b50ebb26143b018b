"""A Gaussian process on the working set. Items enter or leave by low-rank updates."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from samekind._util.arrays import Floats, Indices

NOISE = 0.05
"""The variance of an answer, where that of an unanswered row is 1."""
_PROBES, _NEAR = 256, 64
"""A question's effect is exact on so many nearest rows, and estimated from so many others."""
_SPARE_ROWS = 256
"""Room is made for so many more answers at once, since it means a copy."""
_BLOCK = 96
"""So many rows enter or leave in one update."""
_TILE_ROWS, _TILE_PROBES, _TILE_LINES = 256, 32, 4096
"""Parts that fit in the processor's cache."""


def _tiles(array: Floats, rows: int = _TILE_ROWS) -> list[Floats]:
    return [array[start : start + rows] for start in range(0, len(array), rows)]


def _add_product(total: Floats, sign: int, left: Floats, right: Floats) -> None:
    """total += sign * left' right, in place. `total` is in row order."""
    if len(left) == 1:
        blas.get_blas_funcs("ger", [total])(sign, right[0], left[0], a=total.T, overwrite_a=True)
    else:
        gemm = blas.get_blas_funcs("gemm", [total])
        gemm(sign, right.T, left.T, 1, total.T, trans_b=True, overwrite_c=True)


class GaussianProcess:
    """Its mean is kernel ridge regression. Its covariance says what an answer would tell."""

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
        self.rows, self._weights = np.zeros(0, np.int64), np.zeros(0)
        self._buffers = np.empty((2, 0, len(kernel)), np.float32)
        # Updates take their coefficients from this, in double precision, or errors would compound.
        self._inverse = np.zeros((0, 0))
        self.variance = np.ones(len(kernel), np.float32)
        # The covariance, given the fitted rows, of each row with the probes and with its nearest.
        self._far_covariance = kernel[self.probes]
        self._near_covariance = np.take_along_axis(kernel, self._near, 1)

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
        for block in _tiles(leaving, _BLOCK):
            self._remove(np.flatnonzero(np.isin(self.rows, block)))
        if len(rows) > len(self._inverse):
            self._make_room(len(rows) + _SPARE_ROWS)
        for block in _tiles(coming, _BLOCK):
            self._add(block, wanted[block])

    def _make_room(self, size: int) -> None:
        self._inverse = np.asfortranarray(np.pad(self._inverse, (0, size - len(self._inverse))))
        old, self._buffers = self._buffers, np.empty((2, size, len(self.kernel)), np.float32)
        self._buffers[:, : len(self.rows)] = old[:, : len(self.rows)]

    def _update(self, columns: Floats, pivots: Floats, sign: int) -> None:
        """Add sign * columns' pivots^-1 columns to the inverse, and follow it through."""
        factors = np.linalg.solve(np.linalg.cholesky(pivots), columns)
        _add_product(self._inverse.T, sign, factors, factors)
        factors = factors[:, : len(self.rows)].astype(np.float32)
        reach = factors @ self.similarities
        _add_product(self._spread, sign, factors, reach)
        _add_product(self._far_covariance, -sign, reach[:, self.probes], reach)
        self.variance = np.maximum(self.variance - sign * np.einsum("ij,ij->j", reach, reach), 0)
        lines = np.ascontiguousarray(reach.T)
        tiles = (
            _tiles(array, 1 + _TILE_LINES // len(reach))
            for array in (self._near_covariance, self._near, sign * lines)
        )
        for covariance, near, own in zip(*tiles, strict=True):
            theirs = lines.take(near, 0)
            covariance -= theirs[..., 0] * own if len(reach) == 1 else np.matvec(theirs, own)

    def _add(self, rows: Indices, weights: Floats) -> None:
        size, end = len(self.rows), len(self.rows) + len(rows)
        known = np.zeros((len(rows), len(self._inverse)))
        known[:, :size] = self.similarities[:, rows].T
        columns = known @ self._inverse
        pivots = self.kernel[rows[:, None], rows] - columns @ known.T + np.diag(NOISE / weights)
        columns[:, size:end] = -np.eye(len(rows))
        self._buffers[0, size:end], self._buffers[1, size:end] = self.kernel[rows], 0
        self.rows, self._weights = np.append(self.rows, rows), np.append(self._weights, weights)
        self._update(columns, pivots, 1)
        for row in rows:
            self.owners[self.kernel[row] > self.likeness] = row
            self.likeness = np.maximum(self.likeness, self.kernel[row])

    def _remove(self, places: Indices) -> None:
        columns, rows = self._inverse[:, places].T.copy(), self.rows[places]
        self._update(columns, columns[:, places], -1)
        # The last rows take the places that are freed.
        size = len(self.rows) - len(places)
        holes, movers = places[places < size], np.setdiff1d(np.arange(size, len(self.rows)), places)
        self._buffers[:, holes] = self._buffers[:, movers]
        for side in (self._inverse, self._inverse.T):
            side[holes] = side[movers]
            side[size : len(self.rows)] = 0
        order = np.arange(size)
        order[holes] = movers
        self.rows, self._weights = self.rows[order], self._weights[order]
        self._find_owners(np.flatnonzero(np.isin(self.owners, rows)))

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
            _tiles(self.probes, _TILE_PROBES),
            _tiles(self._far_covariance, _TILE_PROBES),
            strict=True,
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
