"""Density, density-weighted uncertainty, and DUAL, which moves from that towards uncertainty."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from samekind.learning import geometry
from samekind.learning.representation.space import Space
from samekind.learning.strategies.base import Scene
from samekind.model import acquisition
from samekind.model.acquisition import Formula

_MEDOIDS, _EM_STEPS = 20, 10
_ANSWERS_PER_READING, _LEAST_FALL = 10, 0.01
"""The estimated error has stopped falling when this many answers lower it by less than this."""


def _mixture(space: Space) -> dict[str, Any]:
    """Gaussians of one width on k-medoids, with masses by EM, scaled to a peak density of 1."""
    points = space.points
    cells = geometry.k_means(points, min(_MEDOIDS, len(points) // 5 + 1))
    centers = geometry.means(points, cells, cells.max() + 1)[np.unique(cells)]
    medoids = points[np.unique(geometry.squared_distances(centers, points).argmin(1))]
    width = float(geometry.squared_distances(points, medoids).min(1).mean()) + 1e-6
    masses = np.ones(len(medoids), np.float32)
    for _ in range(_EM_STEPS):
        shares = acquisition.memberships(points, medoids, width, masses)
        masses = (shares / shares.sum(1, keepdims=True)).mean(0) + np.float32(1e-6)
    peak = acquisition.memberships(points, medoids, width, masses).sum(1).max()
    return {"medoids": medoids, "width": width, "masses": masses / peak}


def _logistic(scene: Scene) -> dict[str, Any] | None:
    """None until the answers cover two groups."""
    targets = scene.beliefs.targets
    rows, labels = np.nonzero(targets > 0.05)
    if len(np.unique(labels)) < 2:
        return None
    weights = (targets * scene.beliefs.evidence.weights[:, None])[rows, labels]
    unit = float(scene.beliefs.space.points.std()) + 1e-6
    # Each row goes in twice, or scikit-learn takes many small groups for a regression.
    cases = (np.repeat(part, 2, 0) for part in (scene.answered[rows] / unit, labels, weights / 2))
    model = LogisticRegression(tol=1e-2, max_iter=1000).fit(*cases)
    binary = ((int(len(model.classes_) == 2), 0), (0, 0))
    slopes = np.pad(model.coef_, binary).T.astype(np.float32) / np.float32(unit)
    return {"slopes": slopes, "intercepts": np.pad(model.intercept_, binary[0])}


def density(scene: Scene) -> Formula:
    return partial(acquisition.density, **scene.beliefs.space.derived(_mixture))


def dwus(scene: Scene) -> Formula:
    if (logistic := _logistic(scene)) is None:
        return density(scene)
    return partial(acquisition.weighted_error, **logistic, **scene.beliefs.space.derived(_mixture))


def dual(scene: Scene) -> Formula:
    beliefs, memory = scene.beliefs, scene.memory
    if memory.get("switched") and beliefs.evidence.groups:
        weight = float(beliefs.prior.max(1).mean())
        return partial(acquisition.blend, weight=weight, **beliefs.space.derived(_mixture))
    formula, answered = dwus(scene), len(beliefs.evidence.rows)
    due = answered >= memory.get("read_at", 0) + _ANSWERS_PER_READING
    if due and formula.func is acquisition.weighted_error:
        logistic = formula.keywords["slopes"], formula.keywords["intercepts"]
        error = float(acquisition.logistic_error(beliefs.space.points, *logistic).mean())
        switched = memory.get("error", np.inf) - error < _LEAST_FALL
        memory.update(read_at=answered, error=error, switched=bool(switched))
        return dual(scene) if switched else formula
    return formula
