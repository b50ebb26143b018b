"""Notice that the concept has changed: from some point of the stream on, answers surprise."""

import numpy as np

from samekind._util.arrays import Indices, Mask

_SUSPICION, _PROOF = 1.0, 5.0
"""Log-odds of a change at which to look closer, and at which to act."""
_WATCH_EVERY = 6
_UNWATCHED_ROWS = 64
_UNWATCHED_SHARE = 1 / 20
"""A look is due once so many answers have passed over so many arrivals, or this share of rows."""
_STEADY_TRUST, _CHANGED_TRUST = 0.8, 0.3
"""How far answers follow the model under a steady concept, where some are errors, and after a
change. For the rest they are as chance has them."""
_LATEST_ANSWERS = 41
"""A change is looked for among so many."""
_FEWEST_OUTDATED = 10


class DriftWatch:
    def __init__(self, change: int = 0) -> None:
        self.change = change
        """The sequence number from which the present concept holds."""
        self.start: int | None = None
        """The length of the stream when it was first modeled. No change is looked for before that:
        hard questions about stored items bring runs of surprises in any part of them."""
        self._surprises: list[tuple[int, float]] = []
        self._suspected: int | None = None
        self._since_new = 0
        self._newest = -1

    def record(self, seq: int, foretold: float, chance: float, answered: Indices) -> None:
        """An item's first answer, to which the model gave `foretold` and a guess gives `chance`.

        `answered` has the sequence numbers of all answered items.
        """
        self._since_new = 0 if seq > self._newest else self._since_new + 1
        self._newest = max(self._newest, seq)
        steady = _STEADY_TRUST * foretold + (1 - _STEADY_TRUST) * chance
        changed = _CHANGED_TRUST * foretold + (1 - _CHANGED_TRUST) * chance
        self._surprises = [*self._surprises, (seq, np.log(changed / steady))][-_LATEST_ANSWERS:]
        seqs, surprises = np.array(sorted(self._surprises, reverse=True)).T
        odds = np.cumsum(surprises)
        # Old answers can only be outdated if most of them are about items before the change.
        odds[
            np.searchsorted(np.sort(answered), seqs)
            < np.maximum(_FEWEST_OUTDATED, len(answered) / 2)
        ] = 0
        odds[seqs < (self.start or 0)] = 0
        start = int(seqs[odds.argmax()])
        self._suspected = start if odds.max() > _SUSPICION and start > self.change else None
        if self._suspected is not None and odds.max() > _PROOF:
            self.change, self._surprises, self._suspected = start, [], None

    def rows_to_check(self, seqs: Indices) -> Mask:
        """The rows among which one should now be asked about at random, if any.

        A confident model asks nothing about the items on which it has become wrong.
        """
        if self._suspected is not None:
            return seqs >= self._suspected
        unasked = seqs > max(self._newest, (self.start or 0) - 1)
        due = self._since_new >= _WATCH_EVERY and unasked.sum() >= max(
            _UNWATCHED_ROWS, len(seqs) * _UNWATCHED_SHARE
        )
        return unasked & due
