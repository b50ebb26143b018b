"""The core's state as plain values, for people."""

from collections import defaultdict
from typing import Any

import numpy as np

from samekind.data import items
from samekind.learning.constraints.neighborhoods import Neighborhood
from samekind.learning.core import Core
from samekind.learning.reporting import map as maps
from samekind.learning.representation.feature_relevance import information_gain

_EXAMPLES = 3


def _shares(core: Core) -> dict[Neighborhood, float]:
    posterior = core.posterior() if core.neighborhoods.groups else None
    if posterior is None or not (groups := posterior.training.groups):
        return {}
    best = posterior.best[posterior.space.sampled]
    return dict(
        zip(groups, (np.bincount(best, minlength=len(groups)) / len(best)).tolist(), strict=True)
    )


def _labelers(core: Core) -> dict[str, dict[str, Any]]:
    times = defaultdict(list)
    for answer in core.neighborhoods.answers.values():
        times[answer.labeler].append(answer.time)
    reliability = core.neighborhoods.reliability
    return {
        name: {
            "answers": len(moments),
            "checked": max(reliability.tested[name], reliability.overruled[name]),
            "overruled": reliability.overruled[name],
            "seconds": float(np.median(np.diff(moments[-100:]))) if len(moments) > 1 else None,
        }
        for name, moments in times.items()
    }


def _importance(core: Core) -> dict[str, float]:
    """For each column, the share of the answers' entropy that it explains; 0 if it is not used."""
    posterior = core.posterior() if core.neighborhoods.groups else None
    if posterior is None or len(posterior.training.groups) < 2:
        return {}
    sure, origins = posterior.targets.max(1) > 0.5, posterior.space.featurizer.origins()
    known = posterior.space.features[posterior.training.rows[sure]]
    gains = information_gain(known, posterior.targets.argmax(1)[sure])
    if core.features_used is not None:
        gains = gains * core.features_used
    found = {origin.name: round(float(gains[origin.features].max()), 3) for origin in origins}
    return dict(sorted(found.items(), key=lambda entry: -entry[1]))


def report(core: Core) -> dict[str, Any]:
    """The learner's part of a project's status."""
    groups, shares, quality = core.groups(), _shares(core), core.quality()
    posterior = core.posterior() if groups else None
    return {
        "groups": len(groups),
        "group_list": [
            {
                "group": core.neighborhoods.group_id(g),
                "answered": len(keys),
                "share": shares.get(g, 0.0),
            }
            for g, keys in groups.items()
        ],
        "quality": quality and quality._asdict(),
        "conflicts": [
            {"question": link.question, "items": [core.ids[k] for k in link[:2] if k in core.ids]}
            for link in core.neighborhoods.conflicts()
        ],
        "labelers": _labelers(core),
        "importance": _importance(core),
        "inferred": posterior.training.inferred if posterior else 0,
    }


def directory(core: Core) -> dict[str, dict[str, Any]]:
    """For each group, the node by which an edit refers to it, and the keys of a few members."""
    return {
        core.neighborhoods.group_id(group): {
            "node": group.name or keys[0],
            "examples": keys[:_EXAMPLES],
        }
        for group, keys in core.groups().items()
    }


def overview(core: Core, with_members: bool) -> dict[str, Any]:
    if (posterior := core.posterior()) is None:
        return {"groups": [], "dots": []}
    centers, dots = maps.layout(posterior)
    groups, shares = [], _shares(core)
    for column, group in enumerate(posterior.training.groups):
        entry = {"group": core.neighborhoods.group_id(group), "share": shares[group]}
        entry["center"] = centers[column].tolist()
        if with_members:
            typical, borderline = maps.members(posterior, column)
            keys = [posterior.space.keys[row] for row in (*typical, *borderline)]
            shown = list(map(items.shown, core.records(keys)))
            entry |= {"typical": shown[: len(typical)], "borderline": shown[len(typical) :]}
        groups.append(entry)
    return {"groups": groups, "dots": dots}
