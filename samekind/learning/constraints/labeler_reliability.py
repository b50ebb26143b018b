"""How often each labeler errs, judged on the answers that other answers have put to the test."""

import math
from collections import Counter

USUAL_ERROR_RATE = 0.03
_PRIOR_TESTS = 10.0
"""The usual rate counts as much as so many tested answers."""
_PRIOR_ERRORS = USUAL_ERROR_RATE * _PRIOR_TESTS
_WORST_TEAM_RATE, _WORST_RATE = 0.25, 0.4
"""Tested answers are the doubtful ones, so their rate overstates. Near 0.5 none would count."""
_LEAST_WEIGHT = 0.3
"""Above a tie, so that anyone's answer stands where nobody contradicts it."""


def _odds(rate: float) -> float:
    return math.log((1 - rate) / rate)


class Reliability:
    def __init__(self) -> None:
        self.tested: Counter[str] = Counter()
        self.overruled: Counter[str] = Counter()

    def error_rate(self, labeler: str | None = None) -> float:
        """The team's rate, or one labeler's, which starts at the team's."""
        team = (self.overruled.total() + _PRIOR_ERRORS) / (self.tested.total() + _PRIOR_TESTS)
        team = min(team, _WORST_TEAM_RATE)
        if labeler is None:
            return team
        errors = self.overruled[labeler] + team * _PRIOR_TESTS
        return min(errors / (self.tested[labeler] + _PRIOR_TESTS), _WORST_RATE)

    def log_odds(self) -> float:
        """How much an answer of weight 1 shifts the log-odds."""
        return _odds(self.error_rate())

    def weights(self) -> dict[str, float]:
        """Each tested labeler's weight. The others weigh 1."""
        team = self.log_odds()
        return {
            name: max(_LEAST_WEIGHT, _odds(self.error_rate(name)) / team) for name in self.tested
        }
