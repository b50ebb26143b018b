"""When the working set's scaling, metric and graph are due to be made anew."""

from dataclasses import dataclass

TEAM = 12
"""From this many open questions or labelers on, fresh ones matter less than that nobody waits."""
_GROWTH, _TEAM_GROWTH = 1.25, 2


@dataclass
class Schedule:
    """By counts alone, so that the cost per item and per answer stays flat."""

    seen: int = 0
    answers: int = 0
    marks: int = 0
    """The counts at the last refresh."""
    arrived: int = 0
    novel: int = 0
    """Candidates since then, and how many of them were far from the model."""

    def is_outgrown(self, seen: int, team: int) -> bool:
        return self.arrived > 0 and seen >= self.seen * (_TEAM_GROWTH if team >= TEAM else _GROWTH)

    def is_outdated(self, answers: int, marks: int, team: int) -> bool:
        if answers >= max(32, 2 * self.answers) or marks >= max(3, 2 * self.marks):
            return True
        wait = max(2, self.answers // 50) if self.novel >= 3 else max(8, self.answers // 10)
        # A large team goes through several rounds between two refreshes.
        return self.arrived > 0 and answers - self.answers >= max(wait, 20 * (team - 8))
