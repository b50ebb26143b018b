"""How the strategies rate an item. The learner and the scorers run these same functions.

A formula is one of them with its arrays bound. It travels in the model, and is never negative.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.geometry import squared_distances
from samekind.learning.inference.calibration import entropy, softmax
from samekind.model.trees import Trees

Formula = partial[Floats]


class Rows(NamedTuple):
    points: Floats
    probabilities: Floats
    """(rows, groups)"""
    lots: Floats
    """Uniform in [0, 1)."""


def chance(rows: Rows) -> Floats:
    return rows.lots


def uncertainty(rows: Rows) -> Floats:
    """Entropy, as a share of the most that there can be."""
    most = np.log(max(rows.probabilities.shape[1], 2))
    return np.maximum(entropy(rows.probabilities), 0) / most + 1e-6 * rows.lots


def distance(rows: Rows, anchors: Floats) -> Floats:
    """To the nearest anchor, squared."""
    return squared_distances(rows.points, anchors).min(1) + 1e-9 * rows.lots


def margin(probabilities: Floats) -> Floats:
    two = np.partition(np.pad(probabilities, ((0, 0), (2, 0))), -2, 1)[:, -2:]
    return two[:, 1] - two[:, 0]


def centrality(rows: Rows, center: Floats, widest: float) -> Floats:
    """Closeness to a center. Any item inside the margin comes before any outside it."""
    return (margin(rows.probabilities) <= widest) + 1 / (1 + distance(rows, center))


def memberships(points: Floats, medoids: Floats, width: float, masses: Floats) -> Floats:
    """(rows, medoids): each component's share of the density at each point."""
    return np.exp(-np.minimum(squared_distances(points, medoids) / width, 40)) * masses


def density(rows: Rows, **mixture: Any) -> Floats:
    return memberships(rows.points, **mixture).sum(1)


def logistic_error(points: Floats, slopes: Floats, intercepts: Floats) -> Floats:
    return 1 - softmax(points @ slopes + intercepts).max(1)


def weighted_error(rows: Rows, slopes: Floats, intercepts: Floats, **mixture: Any) -> Floats:
    return logistic_error(rows.points, slopes, intercepts) * density(rows, **mixture)


def blend(rows: Rows, weight: float, **mixture: Any) -> Floats:
    return weight * uncertainty(rows) + (1 - weight) * density(rows, **mixture)


def entropy_per_question(rows: Rows, trees: Trees, members: Floats) -> Floats:
    """`members` has, for each leaf, the share of each neighborhood's members that lie in it."""
    similarity = Trees(*trees).mean_of(members, rows.points) + np.float32(1e-6)
    odds = similarity / similarity.sum(1, keepdims=True)
    questions = np.sort(odds, 1) @ np.arange(odds.shape[1], 0, -1)
    return np.maximum(entropy(odds), 0) / questions + 1e-6 * rows.lots


def nearest_rating(rows: Rows, landmarks: Floats, ratings: Floats) -> Floats:
    """For a rating that only the neighbor graph gives: that of the nearest of some rated items."""
    return ratings[squared_distances(rows.points, landmarks).argmin(1)]


_BY_NAME: dict[str, Any] = {
    function.__name__: function
    for function in (chance, uncertainty, distance, centrality, density, weighted_error, blend,
                     entropy_per_question, nearest_rating)
}  # fmt: skip


def stored(formula: Formula) -> dict[str, Any]:
    return {"name": formula.func.__name__, "arrays": formula.keywords}


def restored(fields: dict[str, Any]) -> Formula:
    return partial(_BY_NAME[fields["name"]], **fields["arrays"])
