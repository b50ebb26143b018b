"""The items whose group the learner gives itself, in place of the model."""

from collections import Counter

import numpy as np
import pyarrow as pa

from samekind.data.labels import UNASSIGNED
from samekind.data.tables import ID
from samekind.learning.constraints.neighborhoods import Neighborhood
from samekind.learning.core import Core
from samekind.learning.inference.training_set import standing_groups
from samekind.model.hierarchy import LabelTree
from samekind.results.assignments import VIEW


def groups(core: Core) -> dict[Neighborhood, list[str]]:
    """The groups that have an item or a share of one, with the keys of their members."""
    ids = core.pool.answered.ids
    standing = standing_groups(core.neighborhoods, core.options.expected_groups())
    members = {group: [key for key in group.members if key in ids] for group in standing}
    soft = (shares for key, shares in core.neighborhoods.soft_labels().items() if key in ids)
    shared = {group for shares in soft for group, share in shares.items() if share}
    return {group: keys for group, keys in members.items() if keys or group in shared}


def view(core: Core) -> pa.Table:
    """The answered items, then the rest of the working set."""
    ids, verdicts = core.pool.answered.ids, dict[str, str]()
    for group, keys in groups(core).items():
        verdicts |= dict.fromkeys(keys, core.neighborhoods.group_id(group))
    verdicts |= {key: UNASSIGNED for key in core.neighborhoods.flagged if key in ids}
    speakers = _speakers(core, verdicts)
    answered = [
        [ids[key] for key in verdicts],
        list(verdicts),
        list(map(speakers.get, verdicts)),
        list(verdicts.values()),
        np.ones(len(verdicts), np.float32),
        pa.repeat("answer", len(verdicts)),
    ]
    parts = [pa.table(answered, VIEW)]
    fit = core.fit() if core.neighborhoods.groups else None
    if fit is not None and fit.names:
        posterior, tree = fit.posterior, LabelTree.of(fit.names, core.options.parents)
        best, sure = tree.fall_back(posterior.best, posterior.confidence, posterior.probabilities.T)
        space, covered = posterior.space, set(speakers.values())
        rated = [
            space.items[ID],
            space.keys,
            pa.nulls(len(space), pa.uint64()),
            pa.array(tree.names).take(best),
            sure.astype(np.float32),
            pa.repeat("model", len(space)),
        ]
        uncovered = [each not in covered for each in space.fingerprints.tolist()]
        parts.append(pa.table(rated, VIEW).filter(uncovered))
    return pa.concat_tables(parts).combine_chunks()


def _speakers(core: Core, verdicts: dict[str, str]) -> dict[str, int]:
    """For each set of copies, the answered one that speaks for the rest, with their fingerprint.

    Where answered copies disagree, the commonest verdict stands, and of equals the latest.
    """
    speakers = {}
    for fingerprint, keys in core.pool.answered.by_fingerprint(core.schema).items():
        if len(keys) > 1:
            keys = [key for key in reversed(keys) if key in verdicts]
            counts = Counter(map(verdicts.get, keys))
            keys.sort(key=lambda key: -counts[verdicts[key]])
        if keys and keys[0] in verdicts:
            speakers[keys[0]] = fingerprint
    return speakers
