"""How many scorers the backlog calls for."""

import math

from samekind.store.scorer_limits import Limits

_LAG_SECONDS = 2.0
"""More scorers are needed when a shard or a sweep has waited this long."""
_SETTLING_SECONDS = 5.0
_BUSY_SHARE = 0.6
"""After a calm spell, as many stay as would have been this busy."""


class Scaler:
    def __init__(self, calm_seconds: float) -> None:
        self._calm_seconds = calm_seconds
        self._wanted, self._grown_at = 0, -math.inf
        self._calm_since: tuple[float, float] | None = None

    def wanted(self, now: float, limits: Limits, running: int, lag: float, worked: float) -> int:
        """`lag` is the longest wait of either, and `worked` all scorers' seconds so far."""
        self._calm_since = self._calm_since or (now, worked)
        start, worked_before = self._calm_since
        if lag > (_LAG_SECONDS if self._wanted else 0):
            self._calm_since = None
            if running < self._wanted:  # Those on their way have yet to show what they do.
                self._grown_at = now
            elif now >= self._grown_at + _SETTLING_SECONDS or not self._wanted:
                self._wanted, self._grown_at = max(1, 2 * self._wanted), now
        elif now >= start + self._calm_seconds:
            needed = math.ceil((worked - worked_before) / (now - start) / _BUSY_SHARE)
            self._wanted, self._calm_since = min(self._wanted, needed), None
        self._wanted = min(max(self._wanted, limits.min), limits.max)
        return self._wanted
