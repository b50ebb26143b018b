"""The small, mergeable summary of a batch that a scorer passes to the learner."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats, Indices
from samekind.data.tables import CONFIDENCE, GROUP, ID, NOVELTY, RATING, SEQ

WORKING_SET_ROWS = 4096
RECENT = 256
"""So many of the latest items are in every summary, and in the working set."""
NOVEL = 4.0
"""An item this many times further from the model than is usual may be of a new kind."""
_NOTABLE = 16
"""So many of a batch's best rated are passed on, and as many of its most novel."""
_HORIZON = 2.0**15
"""The sample is even over about so many items, and then leans towards the present."""
_SURPLUS = 1.2
"""Summaries pass on this many times the working set, so that chance never leaves it short."""
_SPLITMIX64 = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def random_keys(seqs: Indices, seed: int) -> Floats:
    """Uniform in [0, 1), and the same for an item wherever it is worked out."""
    increment, rounds = _SPLITMIX64
    mixed = (seqs.astype(np.uint64) + np.uint64(seed + 1)) * np.uint64(increment)
    for shift, factor in rounds:
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2.0**53


def leaning(seqs: Indices) -> Floats:
    """How much likelier each item is to be in the sample than the stream's first."""
    return np.sqrt(1 + seqs / _HORIZON)


def sample_priority(seqs: Indices, seed: int) -> Floats:
    """The items with the lowest are the sample, in whatever order they are merged."""
    return random_keys(seqs, seed) / leaning(seqs)


def passed_below(length: int) -> float:
    """Of a stream of this length, summaries have passed on every item with a lower priority."""
    total_leaning = _HORIZON * 2 / 3 * ((1 + max(length, 1) / _HORIZON) ** (3 / 2) - 1)
    return _SURPLUS * WORKING_SET_ROWS / total_leaning


def lowest(values: Floats, count: int) -> Indices:
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))


def summarize(scored: pa.Table, seed: int, tracked_ids: pa.Array | None) -> pa.Table:
    """The sample, the latest, the best rated and the most novel, and new versions of tracked ids.

    `scored` has the items with the model's columns.
    """
    seqs = scored[SEQ].to_numpy()
    keep = sample_priority(seqs, seed) < passed_below(seqs.max() + 1)
    keep[lowest(-seqs, RECENT)] = True
    keep[lowest(-scored[RATING].to_numpy(), _NOTABLE)] = True
    keep[lowest(-scored[NOVELTY].to_numpy(), _NOTABLE)] = True
    if tracked_ids is not None:
        keep |= pc.is_in(scored[ID], tracked_ids).to_numpy()
    return scored.drop_columns([GROUP, CONFIDENCE]).filter(keep)
