"""Condense the beliefs about the working set into a model that is quick to apply."""

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.optimize import minimize

from samekind.arrays import Floats, Indices
from samekind.features.tables import SEQ
from samekind.learning import geometry, trend
from samekind.learning.beliefs import Beliefs
from samekind.learning.model import Model, closeness
from samekind.learning.stacking import softmax

_CHECKED_ROWS = 1500
_KNOTS = 256


def distill(
    beliefs: Beliefs, names: list[str], encoder: str, latest: pa.Table
) -> tuple[Model, float]:
    """The model, and the accuracy that it is expected to lose on items outside the working set.

    A prototype is the mean of the rows of one group in one k-means cell. The cells last until the
    next refresh, so nothing is reclustered. `latest` has the last items of the stream.
    """
    space, evidence, groups = beliefs.space, beliefs.evidence, len(names)
    count = 192 if groups <= 12 else 512 if groups <= 20 else 1024
    if count not in space.cells:
        space.cells[count] = _cells(space.points, count)
    pairs, owner, sizes = np.unique(
        beliefs.best * count + space.cells[count], return_inverse=True, return_counts=True
    )
    prototypes = _means(space.points, owner, len(pairs))
    starts = np.searchsorted(pairs // count, np.arange(groups + 1))

    # Weigh the two terms on rows that are each left out of their own prototype.
    rows = np.flatnonzero(beliefs.current)
    rows = rows[:: len(rows) // _CHECKED_ROWS + 1]
    table = geometry.squared_distances(space.points[rows], prototypes)
    own, size = (np.arange(len(rows)), owner[rows]), sizes[owner[rows]]
    table[own] = np.where(size > 1, table[own] * (size / np.maximum(size - 1, 1)) ** 2, 1e12)
    distances = np.full((len(rows), groups), 1e12, np.float32)
    filled = np.diff(starts) > 0
    distances[:, filled] = np.minimum.reduceat(table, starts[:-1][filled], 1)
    radius = float(np.median(np.minimum(distances.min(1), space.points.var(0).sum()))) + 1e-6
    linear = trend.Trend(space.values, space.seqs)
    linear_scores = linear.scores(evidence.rows, beliefs.targets(), evidence.weights)
    terms = np.stack([closeness(distances, radius), linear_scores[rows]], 1)
    wanted = beliefs.probabilities[rows]
    fair = distances[own[0], beliefs.best[rows]] < 1e11  # A group of one cannot be left out.
    sharpness, steepness = _weigh(terms[fair], wanted[fair])
    chosen = (sharpness * terms[:, 0] + steepness * terms[:, 1]).argmax(1)
    loss = (wanted.max(1) - wanted[own[0], chosen]).mean()

    coefficients = linear.coefficients * np.float32(steepness)
    knots = np.unique(np.linspace(0, len(space) - 1, _KNOTS).astype(int))
    now = trend.levels(space.featurizer.transform(latest) @ space.axes, latest[SEQ].to_numpy())[-1]
    levels = np.vstack([trend.levels(space.values, space.seqs)[knots], now])
    model = Model(
        groups=names,
        featurizer=space.featurizer,
        encoder=encoder,
        projection=space.axes @ space.metric,
        spherical=space.spherical,
        prototypes=prototypes,
        starts=starts,
        radius=radius,
        sharpness=sharpness,
        slopes=space.axes @ coefficients[:-1],
        knots=space.seqs[knots],
        offsets=coefficients[-1] - levels @ coefficients[:-1],
        familiarity=float(beliefs.familiarity.mean()),
    )
    return model, float(loss)


def _means(points: Floats, owner: Indices, count: int) -> Floats:
    shares = (1 / np.bincount(owner)[owner]).astype(np.float32)
    return (
        sparse.csc_array((shares, owner, np.arange(len(owner) + 1)), (count, len(owner))) @ points
    )


def _cells(points: Floats, count: int) -> Indices:
    if len(points) <= count:
        return np.arange(len(points))
    centers = points[np.random.default_rng(0).permutation(len(points))[:count]]
    for _ in range(6):
        cells = geometry.squared_distances(points, centers).argmin(1)
        centers = _means(points, cells, count)
    return cells


def _weigh(terms: Floats, wanted: Floats) -> tuple[float, float]:
    """The two weights under which softmax(weights · terms) is closest to `wanted`."""
    usual, terms = np.array([4.0, 0.0]), terms.astype(np.float64)

    def loss(weights: Floats) -> tuple[float, Floats]:
        probabilities, offset = softmax(weights @ terms), weights - usual
        gradient = np.einsum("cg,cmg->m", probabilities - wanted, terms) + offset
        return offset @ offset / 2 - (wanted * np.log(probabilities)).sum(), gradient

    bounds = [(0.1, None), (0, None)]
    return tuple(minimize(loss, usual, jac=True, bounds=bounds, tol=1e-4).x.tolist())
