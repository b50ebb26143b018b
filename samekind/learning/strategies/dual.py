"""Density, density-weighted uncertainty, and DUAL, which moves from that towards uncertainty."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from samekind._util import linalg
from samekind.learning.representation.neighbors import k_means, means
from samekind.learning.representation.space import Space
from samekind.learning.strategies.base import Strategy, StrategyContext
from samekind.model.acquisition import Acquisition, Bound, logistic_error, memberships

_MEDOIDS, _EM_STEPS = 20, 10
_ROWS_PER_MEDOID = 5
"""A small working set gets fewer components, or each would be a single row."""
_LEAST_TARGET = 0.05
"""An item that is still being placed trains each group that is at least this likely."""
_ANSWERS_PER_READING, _LEAST_FALL = 10, 0.01
"""The estimated error has stopped falling when this many answers lower it by less than this."""
_TOLERANCE, _MOST_STEPS = 1e-2, 1000
"""Coarse, since the model only ranks rows and is fitted after every answer."""


def _mixture(space: Space) -> dict[str, Any]:
    """Gaussians of one width on k-medoids, with masses by EM, scaled to a peak density of 1."""
    points = space.points
    cells = k_means(points, min(_MEDOIDS, len(points) // _ROWS_PER_MEDOID + 1))
    centers = means(points, cells, cells.max() + 1)[np.unique(cells)]
    medoids = points[np.unique(linalg.squared_distances(centers, points).argmin(1))]
    width = float(linalg.squared_distances(points, medoids).min(1).mean()) + 1e-6
    masses = np.ones(len(medoids), np.float32)
    for _ in range(_EM_STEPS):
        shares = memberships(points, medoids, width, masses)
        masses = (shares / shares.sum(1, keepdims=True)).mean(0) + np.float32(1e-6)
    peak = memberships(points, medoids, width, masses).sum(1).max()
    return {"medoids": medoids, "width": width, "masses": masses / peak}


def _logistic(context: StrategyContext) -> dict[str, Any] | None:
    """Slopes (dimensions, groups) and intercepts (groups,). None until answers cover two groups."""
    posterior = context.posterior
    rows, labels = np.nonzero(posterior.targets > _LEAST_TARGET)
    if len(np.unique(labels)) < 2:
        return None
    weights = (posterior.targets * posterior.training.weights[:, None])[rows, labels]
    unit = float(posterior.space.points.std()) + 1e-6
    # Each row goes in twice, or scikit-learn takes many small groups for a regression.
    cases = (np.repeat(part, 2, 0) for part in (context.answered[rows] / unit, labels, weights / 2))
    model = LogisticRegression(tol=_TOLERANCE, max_iter=_MOST_STEPS).fit(*cases)
    # For two groups scikit-learn gives only the second's line; the first's is zero.
    missing = int(len(model.classes_) == 2)
    slopes = np.pad(model.coef_, ((missing, 0), (0, 0))).T.astype(np.float32) / np.float32(unit)
    return {"slopes": slopes, "intercepts": np.pad(model.intercept_, (missing, 0))}


def density(context: StrategyContext) -> Acquisition:
    """The densest row, under the mixture of Nguyen and Smeulders (2004).

        d(x) = sum over k of m(k) exp(-|x - c(k)|² / width)

    The medoids c are (components, dimensions), and the masses m (components,).
    """
    return Bound("density", **context.posterior.space.derived(_mixture))


def dwus(context: StrategyContext) -> Acquisition:
    """Density-weighted uncertainty sampling (Nguyen and Smeulders, 2004).

    rating(x) = (1 - max p(x)) d(x), with p, which is (rows, groups), from a logistic model.
    """
    if (logistic := _logistic(context)) is None:
        return density(context)
    return Bound("weighted_error", **logistic, **context.posterior.space.derived(_mixture))


def dual(context: StrategyContext) -> Acquisition:
    """DUAL (Donmez, Carbonell and Bennett, 2007): `dwus` until its estimated error stops falling.

    From then on, with w one minus the clusterer's estimated error and p (rows, groups):

        rating(x) = w H(p(x)) / log(groups) + (1 - w) d(x)
    """
    posterior, memory = context.posterior, context.memory
    answered = len(posterior.training.rows)
    due = answered >= memory.get("read_at", 0) + _ANSWERS_PER_READING
    if due and not memory.get("switched") and (logistic := _logistic(context)):
        error = float(logistic_error(posterior.space.points, **logistic).mean())
        switched = memory.get("error", np.inf) - error < _LEAST_FALL
        memory.update(read_at=answered, error=error, switched=bool(switched))
    if memory.get("switched") and posterior.training.groups:
        weight = float(posterior.predicted.max(1).mean())
        return Bound("blend", weight=weight, **posterior.space.derived(_mixture))
    return dwus(context)


DENSITY = Strategy(density)
DWUS = Strategy(dwus)
DUAL = Strategy(dual)
