"""Acquisition functions: how much an answer about each row is worth, higher first.

The learner and the scorers run these same functions. A strategy binds arrays to one of them, and
the result travels in the model. Each gives (rows,), and none of ours is ever negative.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from samekind import registry
from samekind._util.arrays import Floats
from samekind._util.linalg import entropy, softmax, squared_distances
from samekind.errors import InputError
from samekind.model.trees import Trees

_TIE_BREAK = 1e-6
"""The weight of the random keys in a rating of about 1, so that equal rows come in no order."""
_FINE_TIE_BREAK = 1e-9
"""The same for ratings that can be tiny."""
_LARGEST_EXPONENT = 40
"""exp(-40) is as good as zero, and stays clear of subnormal numbers, which are very slow."""


class Rows(NamedTuple):
    features: Floats
    """(rows, features): the scaled columns."""
    points: Floats
    """(rows, dimensions): the same in the learner's metric."""
    probabilities: Floats
    """(rows, groups)"""
    random_keys: Floats
    """(rows,), uniform in [0, 1)."""


def chance(rows: Rows) -> Floats:
    return rows.random_keys


def uncertainty(rows: Rows) -> Floats:
    """Entropy, as a share of the most that there can be."""
    most = np.log(max(rows.probabilities.shape[1], 2))
    return np.maximum(entropy(rows.probabilities), 0) / most + _TIE_BREAK * rows.random_keys


def distance(rows: Rows, anchors: Floats) -> Floats:
    """To the nearest of `anchors`, which are (anchors, dimensions), squared."""
    return squared_distances(rows.points, anchors).min(1) + _FINE_TIE_BREAK * rows.random_keys


def margin(probabilities: Floats) -> Floats:
    """The likeliest group's lead over the next."""
    two = np.partition(np.pad(probabilities, ((0, 0), (2, 0))), -2, 1)[:, -2:]
    return two[:, 1] - two[:, 0]


def centrality(rows: Rows, center: Floats, widest: float) -> Floats:
    """Closeness to a center. Any row with a margin up to `widest` comes before any other."""
    return (margin(rows.probabilities) <= widest) + 1 / (1 + distance(rows, center))


def memberships(points: Floats, medoids: Floats, width: float, masses: Floats) -> Floats:
    """(rows, medoids): each Gaussian component's share of the density at each point."""
    exponents = np.minimum(squared_distances(points, medoids) / width, _LARGEST_EXPONENT)
    return np.exp(-exponents) * masses


def density(rows: Rows, medoids: Floats, width: float, masses: Floats) -> Floats:
    return memberships(rows.points, medoids, width, masses).sum(1)


def logistic_error(points: Floats, slopes: Floats, intercepts: Floats) -> Floats:
    return 1 - softmax(points @ slopes + intercepts).max(1)


def weighted_error(rows: Rows, slopes: Floats, intercepts: Floats, *mixture: Any) -> Floats:
    return logistic_error(rows.points, slopes, intercepts) * density(rows, *mixture)


def blend(rows: Rows, weight: float, *mixture: Any) -> Floats:
    return weight * uncertainty(rows) + (1 - weight) * density(rows, *mixture)


def entropy_per_question(rows: Rows, trees: dict[str, Any], members: Floats) -> Floats:
    """`members` is (nodes, groups): the share of each neighborhood's members in each leaf."""
    similarity = Trees.of(trees).mean_of(members, rows.points) + np.float32(1e-6)
    odds = similarity / similarity.sum(1, keepdims=True)
    questions = np.sort(odds, 1) @ np.arange(odds.shape[1], 0, -1)
    return np.maximum(entropy(odds), 0) / questions + _TIE_BREAK * rows.random_keys


def membership(rows: Rows, group: int) -> Floats:
    """The chance of being in one group."""
    return rows.probabilities[:, group] + _FINE_TIE_BREAK * rows.random_keys


def nearest_rating(rows: Rows, landmarks: Floats, ratings: Floats) -> Floats:
    """For a rating that only the neighbor graph gives: that of the nearest of some rated items."""
    return ratings[squared_distances(rows.points, landmarks).argmin(1)]


_MIXTURE = ("medoids", "width", "masses")
_FUNCTIONS: dict[str, tuple[Callable[..., Floats], tuple[str, ...]]] = {
    "chance": (chance, ()),
    "uncertainty": (uncertainty, ()),
    "distance": (distance, ("anchors",)),
    "centrality": (centrality, ("center", "widest")),
    "density": (density, _MIXTURE),
    "weighted_error": (weighted_error, ("slopes", "intercepts", *_MIXTURE)),
    "blend": (blend, ("weight", *_MIXTURE)),
    "entropy_per_question": (entropy_per_question, ("trees", "members")),
    "membership": (membership, ("group",)),
    "nearest_rating": (nearest_rating, ("landmarks", "ratings")),
}
"""By stored name: the function, and the stored names of its arrays in the order it takes them."""


class Acquisition(Protocol):
    def __call__(self, rows: Rows) -> Floats: ...

    def stored(self) -> dict[str, Any]: ...


class Bound:
    """One of the functions above, with its arrays."""

    def __init__(self, name: str, **arrays: Any) -> None:
        self.name, self.arrays = name, arrays

    def __call__(self, rows: Rows) -> Floats:
        function, names = _FUNCTIONS[self.name]
        return function(rows, *(self.arrays[name] for name in names))

    def stored(self) -> dict[str, Any]:
        return {"name": self.name, "arrays": self.arrays}


@dataclass(frozen=True)
class UserFunction:
    """A user's `rate(probabilities, features)`. Only its name is stored: a scorer finds it among
    the installed strategies, and a model that only predicts never needs it."""

    strategy: str
    rate: Callable[[Floats, Floats], Any] | None = None

    def __call__(self, rows: Rows) -> Floats:
        count, groups = rows.probabilities.shape
        # Until two groups are known, an even split stands for what nobody knows yet.
        probabilities = rows.probabilities if groups > 1 else np.full((count, 2), 0.5, np.float32)
        rate = self.rate or registry.load("strategy", self.strategy)
        ratings = np.asarray(rate(probabilities.copy(), rows.features.copy()), np.float64)
        if ratings.shape != (count,) or not np.isfinite(ratings).all():
            raise InputError(
                f"the strategy must give one finite rating for each of {count} rows, "
                f"but gave the shape {ratings.shape} with {np.isfinite(ratings).sum()} finite"
            )
        return ratings + _FINE_TIE_BREAK * (np.ptp(ratings) or 1) * rows.random_keys

    def stored(self) -> dict[str, Any]:
        return {"strategy": self.strategy}


def restored(stored: dict[str, Any]) -> Acquisition:
    if "strategy" in stored:
        return UserFunction(stored["strategy"])
    return Bound(stored["name"], **stored["arrays"])
