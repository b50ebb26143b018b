"""Whether numbers are a picture's pixels: as stated, or else a guess that answers can overrule."""

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from samekind._util.arrays import Floats, Indices
from samekind._util.linalg import squared_distances
from samekind.data.schema import Schema
from samekind.features.featurizer import Featurizer
from samekind.options import Options

_JUDGED_ROWS, _FEWEST_PAIRS = 256, 10
_CLEAR_LEAD = 0.1
"""Items are asked about where the features in use fail, so the others must lead by this much."""


def featurizer_for(
    schema: Schema, items: pa.Table, options: Options, groups: Indices
) -> Featurizer:
    """`groups` has each row's, or -1."""
    stated = {name: role == "pixels" for name, role in options.roles.items()}
    guessed = Featurizer.fit(schema, items, stated)
    unstated = [name for name in guessed.pixel_columns() if name not in stated]
    rows = np.flatnonzero(groups >= 0)[-_JUDGED_ROWS:]
    same = (groups[rows, None] == groups[rows])[np.triu_indices(len(rows), 1)]
    if not unstated or min(same.sum(), (~same).sum()) < _FEWEST_PAIRS:
        return guessed
    plain, answered = (
        Featurizer.fit(schema, items, stated | dict.fromkeys(unstated, False)),
        items.take(rows),
    )
    as_pixels, as_numbers = (
        _separation(each.transform(answered), same) for each in (guessed, plain)
    )
    return plain if as_numbers > as_pixels + _CLEAR_LEAD else guessed


def _separation(features: Floats, same: Floats) -> float:
    """The chance that a pair of one kind is nearer than a pair of two."""
    distances = squared_distances(features, features)[np.triu_indices(len(features), 1)]
    return float(roc_auc_score(same, -distances))
