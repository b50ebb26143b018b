"""What an owner is shown of the working set: a map, and some members of each group."""

from typing import Any

import numpy as np

from samekind._util.arrays import Floats, Indices
from samekind.learning.inference.posterior import Posterior
from samekind.learning.representation.metric import principal_axes

_DOTS, _MEMBERS = 1200, 4
_GOLDEN_ANGLE = 2.399963
_RIM, _EDGE, _HUB = 0.95, 1.05, 0.3
"""Groups lie within the rim and dots within the edge. The first group is a little off center."""
_SPREAD, _SPARE_ROOM = 0.8, 3
"""A group's dots spread as far as they could among a few more groups."""
_DIGITS, _KEY_CHARS = 3, 8
_COMPARED_ROWS = 100
"""A typical member is the one most like so many of its group."""


def layout(posterior: Posterior) -> tuple[Floats, list[list[Any]]]:
    """Each group's place, and [key, x, y, group] for some rows, all within [-1, 1].

    A row starts at its first two principal components. The surer the model is of it, the closer
    it moves to its group's place; a row in doubt lies between the groups that it may be in.
    """
    space, groups = posterior.space, len(posterior.training.groups)
    rows = np.flatnonzero(space.sampled)
    rows = rows[:: len(rows) // _DOTS + 1]
    cloud = np.pad(space.values[rows], ((0, 0), (0, 2)))
    cloud = (cloud - cloud.mean(0)) @ principal_axes(cloud, 2)
    cloud = np.tanh(cloud / (2 * cloud.std(0) + 1e-9))
    turns = np.arange(groups)
    radii = _RIM * np.sqrt((turns + _HUB) / max(groups, 1))
    centers = radii[:, None] * np.stack(
        [np.cos(turns * _GOLDEN_ANGLE), np.sin(turns * _GOLDEN_ANGLE)], 1
    )
    best, places = np.full(len(rows), -1), cloud
    if groups:
        best, sure = posterior.best[rows], posterior.confidence[rows, None]
        offsets = (
            cloud
            - np.array([cloud[best == g].mean(0) if g in best else (0, 0) for g in turns])[best]
        )
        sorted_out = posterior.probabilities[rows] @ centers + offsets * _SPREAD / np.sqrt(
            groups + _SPARE_ROOM
        )
        places = (sure * sorted_out + (1 - sure) * cloud).clip(-_EDGE, _EDGE)
    dots = zip(
        rows.tolist(), places.astype(float).round(_DIGITS).tolist(), best.tolist(), strict=True
    )
    return centers, [[space.keys[row][:_KEY_CHARS], *place, group] for row, place, group in dots]


def members(posterior: Posterior, column: int) -> tuple[Indices, Indices]:
    """The rows of a group that are most like the rest of it, and those that it is least sure of."""
    rows = np.flatnonzero(posterior.best == column)
    likeness = posterior.space.kernel[rows[:: len(rows) // _COMPARED_ROWS + 1]][:, rows].sum(0)
    typical = rows[np.argsort(-likeness * posterior.confidence[rows])[:_MEMBERS]]
    rest = rows[~np.isin(rows, typical) & (posterior.confidence[rows] < 1)]
    return typical, rest[np.argsort(posterior.confidence[rest])[:_MEMBERS]]
