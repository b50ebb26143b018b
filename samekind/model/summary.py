"""The small, mergeable summary of a batch that a scorer passes to the learner."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats, Indices
from samekind.data.tables import CONFIDENCE, GROUP, ID, NOVELTY, RATING, SEQ

WORKING_SET_ROWS = 4096
"""Rows in the working set."""
RECENT = 256
NOVEL = 4.0
"""An item this many times further from the model than is usual may be of a new kind."""
_NOTABLE = 16
_HORIZON = 2.0**15


def sample_priority(seqs: Indices, seed: int) -> Floats:
    """Each item's lot: those with the lowest are the sample, in whatever order they are merged.

    The sample is even over the first tens of thousands of items. After that an item's chance
    grows with the root of its position, so the sample leans towards the present.
    """
    mixed = (seqs.astype(np.uint64) + np.uint64(seed + 1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2.0**53 / np.sqrt(1 + seqs / _HORIZON)


def lowest(values: Floats, count: int) -> Indices:
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))


def summarize(scored: pa.Table, seed: int, watched: pa.Array | None) -> pa.Table:
    """The sample, the latest, the best rated and the most novel, and new versions of `watched` ids.

    `scored` has the items with the model's columns.
    """
    seqs = scored[SEQ].to_numpy()
    drawn = sample_priority(seqs, seed)
    mass = _HORIZON / 1.5 * ((1 + (seqs.max() + 1) / _HORIZON) ** 1.5 - 1)
    candidates = np.flatnonzero(drawn < 1.2 * WORKING_SET_ROWS / mass)
    keep = np.zeros(len(seqs), bool)
    keep[candidates[lowest(drawn[candidates], WORKING_SET_ROWS)]] = True
    keep[lowest(-seqs, RECENT)] = True
    keep[lowest(-scored[RATING].to_numpy(), _NOTABLE)] = True
    keep[lowest(-scored[NOVELTY].to_numpy(), _NOTABLE)] = True
    if watched is not None:
        keep |= pc.is_in(scored[ID], watched).to_numpy()
    return scored.drop_columns([GROUP, CONFIDENCE]).filter(keep)
