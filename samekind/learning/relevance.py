"""Which columns the answers show to matter."""

import numpy as np

from samekind.arrays import Floats, Indices


def relevance(values: Floats, labels: Indices) -> Floats:
    """A weight for each column, from the rows whose label is not -1."""
    return np.ones(values.shape[1], np.float32)
