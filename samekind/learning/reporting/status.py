"""The core's state as plain values, for people."""

from itertools import islice
from typing import Any

import numpy as np

from samekind.data import items
from samekind.learning.constraints.neighborhoods import Neighborhood
from samekind.learning.core import Core
from samekind.learning.fit import Fit
from samekind.learning.inference.training_set import is_placed
from samekind.learning.reporting import map as maps
from samekind.learning.reporting import view
from samekind.learning.representation.feature_relevance import information_gain

_EXAMPLES, _DIGITS = 3, 3
_PACED_ANSWERS = 100
"""A labeler's pace is the median time between so many latest answers."""


def _shares(fit: Fit | None, members: dict[Neighborhood, list[str]]) -> dict[Neighborhood, float]:
    if fit is None or not fit.names:
        return {}
    groups = fit.posterior.training.groups
    sizes = fit.posterior.unplaced_sizes + [len(members.get(group, ())) for group in groups]
    return dict(zip(groups, (sizes / max(sizes.sum(), 1)).tolist(), strict=True))


def _labelers(core: Core) -> dict[str, dict[str, Any]]:
    reliability, found = core.neighborhoods.reliability, {}
    for name, times in core.neighborhoods.tally.times.items():
        latest = list(islice(reversed(times.values()), _PACED_ANSWERS))[::-1]
        found[name] = {
            "answers": len(times),
            "checked": max(reliability.tested[name], reliability.overruled[name]),
            "overruled": reliability.overruled[name],
            "seconds": float(np.median(np.diff(latest))) if len(latest) > 1 else None,
        }
    return found


def _sweep(core: Core, fit: Fit | None) -> dict[str, Any]:
    """How much of the stream a model has rated, and how many answers that model knew."""
    if fit is not None and core.pool.working.cutoff >= 1:
        return {"share": 1.0, "answers": len(core.neighborhoods.answers)}
    return {"share": core.sweeper.share, "answers": getattr(core.sweeper.last, "answers", 0)}


def _importance(core: Core, fit: Fit | None) -> dict[str, float]:
    """For each column, the share of the answers' entropy that it explains; 0 if it is not used."""
    if fit is None or len(fit.names) < 2:
        return {}
    posterior, used = fit.posterior, core.fitter.clusterer.features_used
    sure, origins = is_placed(posterior.targets), posterior.space.featurizer.origins()
    known = posterior.space.features[posterior.training.rows[sure]]
    gains = information_gain(known, posterior.targets.argmax(1)[sure])
    if used is not None:
        gains = gains * used
    found = {origin.name: round(float(gains[origin.features].max()), _DIGITS) for origin in origins}
    return dict(sorted(found.items(), key=lambda entry: -entry[1]))


def report(core: Core) -> dict[str, Any]:
    """The learner's part of a project's status."""
    groups, ids = view.groups(core), core.pool.answered.ids
    fit = core.fit() if core.neighborhoods.groups else None
    shares, quality = _shares(fit, groups), core.quality()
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
            {"question": link.question, "items": [ids[k] for k in link[:2] if k in ids]}
            for link in core.neighborhoods.conflicts()
        ],
        "labelers": _labelers(core),
        "importance": _importance(core, fit),
        "inferred": fit.posterior.training.inferred if fit else 0,
        "sweep": _sweep(core, fit),
    }


def directory(core: Core) -> dict[str, dict[str, Any]]:
    """For each group, the node by which an edit refers to it, and the keys of a few members."""
    return {
        core.neighborhoods.group_id(group): {
            "node": group.name or keys[0],
            "examples": keys[:_EXAMPLES],
        }
        for group, keys in view.groups(core).items()
    }


def overview(core: Core, with_members: bool) -> dict[str, Any]:
    if (fit := core.fit()) is None:
        return {"groups": [], "dots": []}
    posterior = fit.posterior
    centers, dots = maps.layout(posterior)
    groups, shares = [], _shares(fit, view.groups(core))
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
