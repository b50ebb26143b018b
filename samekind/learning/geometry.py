"""Distances, neighbors, and the metric that the working set suggests."""

import numpy as np

from samekind._util.arrays import Floats, Indices

NEIGHBORS = 10
_TILE = 256


def squared_distances(a: Floats, b: Floats) -> Floats:
    distances = a @ (-2 * b).T
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def nearest(points: Floats, count: int, step: int = 1) -> tuple[Indices, Floats]:
    """For every `step`-th point, its nearest other points and their squared distances."""
    count = min(count, len(points) - 1)
    rows = np.arange(0, len(points), step)
    indices, distances = [], []
    for tile in np.array_split(rows, len(rows) // 256 + 1):
        table = squared_distances(points[tile], points)
        table[np.arange(len(tile)), tile] = np.inf
        indices.append(np.argpartition(table, count, 1)[:, :count].copy())
        distances.append(np.take_along_axis(table, indices[-1], 1))
    return np.concatenate(indices), np.concatenate(distances)


def means(points: Floats, owner: Indices, count: int) -> Floats:
    """(count, width): the mean of each owner's points, or zero if it has none."""
    from scipy import sparse  # Imported where it is used, so that a client starts without SciPy.

    shares = (1 / np.bincount(owner)[owner]).astype(np.float32)
    spread = sparse.csc_array((shares, owner, np.arange(len(owner) + 1)), (count, len(owner)))
    return spread @ points


def k_means(points: Floats, count: int) -> Indices:
    """Each point's cell, after a few rounds."""
    if len(points) <= count:
        return np.arange(len(points))
    centers = points[np.random.default_rng(0).permutation(len(points))[:count]]
    for _ in range(6):
        cells = squared_distances(points, centers).argmin(1)
        centers = means(points, cells, count)
    return cells


def principal_axes(features: Floats, count: int) -> Floats:
    """(width, at most `count`). Narrow features keep their own axes."""
    width = features.shape[1]
    if width <= count:
        return np.eye(width, dtype=np.float32)
    if width > 1024:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(features, count, random_state=0)[2].T
    from scipy import linalg

    centered = features - features.mean(0)
    return linalg.eigh(centered.T @ centered, subset_by_index=(width - count, width - 1))[1]


def local_whitening(points: Floats, rounds: int = 3, shrinkage: float = 0.1) -> Floats:
    """A map that shrinks the directions in which neighbors differ.

    Neighbors are mostly of one kind, so those are the directions that matter least. Each round
    finds the neighbors again under the map so far.
    """
    total = np.eye(points.shape[1], dtype=np.float32)
    step = len(points) // 1500 + 1
    for _ in range(rounds if len(points) > 4 * NEIGHBORS else 0):
        mapped = points @ total
        neighbors, _ = nearest(mapped, NEIGHBORS, step)
        steps = (mapped[::step, None] - mapped[neighbors]).reshape(-1, len(total))
        spreads, axes = np.linalg.eigh(steps.T @ steps / len(steps))
        if spreads.mean() < 1e-9:
            break
        spreads = np.maximum(spreads, 0) / spreads.mean()
        total = total @ (axes / np.sqrt(spreads + shrinkage))
    return total


def unit_rows(points: Floats) -> Floats:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + np.float32(1e-12))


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
