"""When the working set's scaling, metric and graph are made anew, and on which thread."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Mask
from samekind.learning.fitter import Prepared

LARGE_TEAM = 12
"""From this many open questions or labelers on, fresh ones matter less than that nobody waits."""
_GROWTH, _TEAM_GROWTH = 1.25, 2
"""By this factor the stream may outgrow its sample."""
_FIRST_ANSWERS, _FIRST_EXPLANATIONS = 32, 3
"""Fewer say too little about the columns. After these, each doubling brings a refresh."""
_ANSWER_GROWTH = 2.0
_NOVEL_ITEMS = 3
"""So many novel arrivals may be a new kind, and not mere outliers."""
_WAIT, _NOVEL_WAIT = (8, 10), (2, 50)
"""Arrivals wait for so many answers, or for one in so many of all answers if that is more."""
_SMALL_TEAM, _ROUNDS = 8, 20
"""Each labeler beyond a small team gives so many answers between two refreshes."""


class Counts(NamedTuple):
    seen: int = 0
    """The length of the stream."""
    answers: int = 0
    explanations: int = 0


class Refresher:
    """Goes by counts alone, so that the cost per item and per answer stays flat.

    With `background`, a large team, or anyone on a long stream, goes on with the old working set
    while the next is prepared.
    """

    def __init__(self, background: Executor | None) -> None:
        self.team = 0
        """The labelers or open questions, whichever are more."""
        self.idle = False
        """Set while nobody asks or answers. The growth of the stream then brings no refresh."""
        self.is_stream_long = False
        """Set where sweeps take so long that their refreshes come at any moment."""
        self._background = background
        self._coming: Future[Prepared] | None = None
        self._coming_keys: set[str] = set()
        self._has_outsiders = self._has_shortlist = False
        self._last, self._demanded = Counts(), True
        self._arrived = self._novel = 0

    @property
    def must_not_block(self) -> bool:
        return self._background is not None and (self.team >= LARGE_TEAM or self.is_stream_long)

    @property
    def is_under_way(self) -> bool:
        return self._coming is not None

    @property
    def has_more(self) -> bool:
        """Whether a refresh would bring other items."""
        return self._arrived > 0 or self.is_under_way

    def note_arrivals(self, count: int, novel: int = 0) -> None:
        self._arrived += count
        self._novel += novel

    def note_answered(self, key: str, is_held: bool) -> None:
        """An item outside the working set, or the coming one, waits for the next refresh."""
        self._has_outsiders |= not is_held
        self._arrived += is_held and self.is_under_way and key not in self._coming_keys

    def take_outsiders(self) -> bool:
        """Whether any item outside the working set was answered since the last call."""
        found, self._has_outsiders = self._has_outsiders, False
        return found

    def note_shortlist(self) -> None:
        self._arrived += 1
        self._has_shortlist = True

    def leaving(self, keys: list[str]) -> Mask:
        """Which of these items the coming working set lacks."""
        if not self.is_under_way:
            return np.zeros(len(keys), bool)
        return np.array([key not in self._coming_keys for key in keys])

    def demand(self) -> None:
        """Have the next result wait for a refresh."""
        self._demanded = True

    def is_outgrown(self, seen: int) -> bool:
        growth = _TEAM_GROWTH if self.team >= LARGE_TEAM else _GROWTH
        return self._arrived > 0 and seen >= self._last.seen * growth

    def is_due(self, now: Counts) -> bool:
        if self._demanded:
            return True
        due = (
            self._has_shortlist
            or self._is_outdated(now)
            or (self.is_outgrown(now.seen) and not self.idle)
        )
        return due and not self.is_under_way

    def _is_outdated(self, now: Counts) -> bool:
        last = self._last
        if now.answers >= max(_FIRST_ANSWERS, _ANSWER_GROWTH * last.answers):
            return True
        if now.explanations >= max(_FIRST_EXPLANATIONS, 2 * last.explanations):
            return True
        least, one_in = _NOVEL_WAIT if self._novel >= _NOVEL_ITEMS else _WAIT
        wait = max(least, last.answers // one_in, _ROUNDS * (self.team - _SMALL_TEAM))
        return self._arrived > 0 and now.answers - last.answers >= wait

    def start(
        self, prepare: Callable[[], Prepared], now: Counts, keys: set[str], old_rows: int
    ) -> Prepared | None:
        """The result, or None if it is being prepared in the background."""
        # Questions from a working set much smaller than the next would be about a mere prefix.
        can_wait = 2 * old_rows > len(keys) and self.must_not_block and not self._demanded
        self._last, self._arrived, self._novel = now, 0, 0
        self._coming, self._demanded, self._has_shortlist = None, False, False
        if not (can_wait and self._background):
            return prepare()
        self._coming, self._coming_keys = self._background.submit(prepare), keys
        return None

    def finished(self) -> Prepared | None:
        """What the background has prepared."""
        if self._coming is None or (self.must_not_block and not self._coming.done()):
            return None
        coming, self._coming = self._coming, None
        return coming.result()
