"""How alike two rows are, along the graph of nearest neighbors."""

import numpy as np
from scipy import sparse

from samekind._util.arrays import Floats
from samekind.learning.representation.neighbors import nearest

NEIGHBORS = 10
_TILE = 256
_ROWS_PER_NEIGHBOR = 4
"""A tiny working set has fewer neighbors, or its graph would join everything."""
_LEAST_REACH = 0.05
"""Of the mean, added to each row's own length scale, which is zero among copies."""
_DAMPING = 1.1
"""The nearer to 1, the further an answer spreads along the graph."""


def _invert_upper(matrix: Floats) -> None:
    """Invert a positive definite matrix in place, by sweeps, on and above its diagonal tiles.

    LAPACK is no quicker, and SciPy would hold the interpreter's lock for all of that time.
    """
    starts = range(0, len(matrix), _TILE)
    for start in starts:
        pivot = slice(start, start + _TILE)
        line = np.hstack([matrix[:start, pivot].T, matrix[pivot, start:]])
        inverse = np.linalg.inv(matrix[pivot, pivot])
        solved = inverse @ line
        for top in starts:
            matrix[top : top + _TILE, top:] -= line[:, top : top + _TILE].T @ solved[:, top:]
        matrix[:start, pivot], matrix[pivot, start:] = solved[:, :start].T, solved[:, start:]
        matrix[pivot, pivot] = -inverse
    np.negative(matrix, out=matrix)


def graph_kernel(points: Floats, masses: Floats) -> Floats:
    """How alike two items are along the neighbor graph: (n, n) float32 with a unit diagonal.

    With S the normalized affinities of the graph, this is (1.1 I - S)^-2. `masses` says how much
    each row counts, or rows kept for lying on a boundary would bridge the gaps between groups.
    """
    size = len(points)
    if size < 2:
        return np.ones((size, size), np.float32)
    neighbors, distances = nearest(points, min(NEIGHBORS, size // _ROWS_PER_NEIGHBOR + 1))
    reach = np.sqrt(distances.max(1))
    reach += _LEAST_REACH * reach.mean() + 1e-6
    affinities = np.exp(-2 * distances / (reach[:, None] * reach[neighbors])) + 1e-6
    affinities *= masses[:, None] * masses[neighbors]
    starts = np.arange(size + 1) * neighbors.shape[1]
    graph = sparse.csr_array((affinities.ravel(), neighbors.ravel(), starts), (size, size))
    graph = graph + graph.T
    scale = sparse.diags_array(1 / np.sqrt(graph.sum(1)))
    root = _DAMPING * sparse.eye_array(size) - scale @ graph @ scale
    # The small constant keeps the inverse clear of subnormal numbers, which are very slow.
    kernel = (root @ root).astype(np.float32).toarray(order="C")
    kernel -= np.float32(1e-10)
    _invert_upper(kernel)
    unit = np.sqrt(1 / kernel.diagonal())
    for start in range(0, size, _TILE):
        tile = slice(start, start + _TILE)
        part = kernel[tile, start:]
        part *= unit[tile, None] * unit[start:]
        kernel[start + _TILE :, tile] = part[:, _TILE:].T
    np.fill_diagonal(kernel, 1)
    return kernel
