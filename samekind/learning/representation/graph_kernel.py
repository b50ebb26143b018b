"""The kernel."""

import numpy as np

from samekind._util.arrays import Floats
from samekind._util.linalg import nearest, squared_distances

NEIGHBORS = 10
_TILE = 256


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


def graph_kernel(points: Floats) -> Floats:
    """How alike two items are along the neighbor graph: (n, n) float32 with a unit diagonal.

    With S the normalized affinities of the graph, this is (1.1 I - S)^-2, mixed 4:1 with a
    Laplace kernel, which still ranks items that the graph does not connect.
    """
    from scipy import sparse

    size = len(points)
    if size < 2:
        return np.ones((size, size), np.float32)
    neighbors, distances = nearest(points, min(NEIGHBORS, size // 4 + 1))
    reach = np.sqrt(distances.max(1))
    reach += 0.05 * reach.mean() + 1e-6
    affinities = np.exp(-2 * distances / (reach[:, None] * reach[neighbors])) + 1e-6
    starts = np.arange(size + 1) * neighbors.shape[1]
    graph = sparse.csr_array((affinities.ravel(), neighbors.ravel(), starts), (size, size))
    graph = graph + graph.T
    scale = sparse.diags_array(graph.sum(1) ** -0.5)
    root = 1.1 * sparse.eye_array(size) - scale @ graph @ scale
    # The small constant keeps the inverse clear of subnormal numbers, which are very slow.
    kernel = (root @ root).astype(np.float32).toarray(order="C")
    kernel -= np.float32(1e-10)
    _invert_upper(kernel)
    unit = np.sqrt(0.8 / kernel.diagonal())
    some = points[:: size // 500 + 1]
    typical = np.sqrt(np.median(squared_distances(some, some))) + 1e-6
    for start in range(0, size, _TILE):
        tile = slice(start, start + _TILE)
        part = kernel[tile, start:]
        part *= unit[tile, None] * unit[start:]
        apart = np.sqrt(squared_distances(points[tile], points[start:])) / typical
        part += 0.2 * np.exp(-np.minimum(apart, 20))
        kernel[start + _TILE :, tile] = part[:, _TILE:].T
    np.fill_diagonal(kernel, 1)
    return kernel
