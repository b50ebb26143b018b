"""When the stream is swept again, and what the working set takes from a sweep."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from samekind.data.tables import SEQ
from samekind.learning.fit import Fit
from samekind.learning.pool import Pool
from samekind.learning.representation.working_set import LEAST_SAMPLE
from samekind.model.model import Model
from samekind.model.sweep import Sweep
from samekind.options import Options

_LEAST_WAIT, _STEADY_WAIT = 10, 50
"""A young model changes quickly: answers grow by half between sweeps, but within these bounds."""
_LATE_SHARE = 1 / 8
"""Or by this share, if that is more, so that the cost for each answer falls."""
_RARE_SHARE = 0.1
"""Of an even share. A new group this small has too few rows in the sample to be followed up."""
_FEW_FREE_ROWS = 256
"""With fewer rows left to ask about, the working set is running low."""
_REFILLED_SAMPLE = 3 * LEAST_SAMPLE
_ALMOST_ALL = 1 - 1e-9
"""A sweep passes over copies of answered items, so it never shows that all are held."""


class Occasion(NamedTuple):
    """What a sweep's model knew."""

    answers: int
    groups: frozenset[int | None]
    seek: str | None


class Sweeper:
    def __init__(self, pool: Pool, seed: int) -> None:
        self.under_way: Sweep | None = None
        self.last: Occasion | None = None
        self.share = 0.0
        """How much of the stream the latest sweep has rated."""
        self._pool, self._seed = pool, seed
        self._found_any = True

    def _occasion(self, fit: Fit, options: Options) -> Occasion:
        groups = frozenset(group.number for group in fit.posterior.training.groups)
        return Occasion(len(self._pool.neighborhoods.answers), groups, options.seek)

    def is_due(self, fit: Fit, options: Options) -> bool:
        now, last = self._occasion(fit, options), self.last
        if last is None or now.seek != last.seek:
            return True
        if self.under_way is not None or now.answers == last.answers:
            return False
        if self._found_any and np.count_nonzero(~fit.taken) < _FEW_FREE_ROWS:
            return True
        if new := now.groups - last.groups:
            is_new = [group.number in new for group in fit.posterior.training.groups]
            if (fit.posterior.shares[is_new] * len(is_new) < _RARE_SHARE).any():
                return True
        steady = min(max(last.answers / 2, _LEAST_WAIT), _STEADY_WAIT)
        return abs(now.answers - last.answers) >= max(steady, _LATE_SHARE * last.answers)

    def start(self, fit: Fit, options: Options, model: Model) -> Sweep:
        sample = int(np.count_nonzero(fit.posterior.space.sampled & ~fit.taken))
        sample_below = 0.0
        if sample < LEAST_SAMPLE:
            sample_below = min(self._pool.working.cutoff * _REFILLED_SAMPLE / max(sample, 1), 1)
        self.last, self.share = self._occasion(fit, options), 0.0
        self.under_way = Sweep(
            model, self._pool.schema, self._seed, self._pool.taken(), sample_below
        )
        return self.under_way

    def take(self, shortlist: pa.Table | None, share: float) -> None:
        if (sweep := self.under_way) is None:
            return
        working, self.share = self._pool.working, share
        if shortlist is not None:
            working.offer(shortlist, self._pool.schema)
            working.shortlist = shortlist[SEQ].to_numpy()[sweep.chosen(shortlist)]
        if share == 1:
            self.under_way, self._found_any = None, shortlist is not None
            working.cutoff = max(working.cutoff, min(sweep.sample_below, _ALMOST_ALL))

    def cancel(self) -> None:
        """What it has found may hold items that are gone, so another is due."""
        self.under_way, self.last, self.share = None, None, 0.0
