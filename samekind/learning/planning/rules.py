"""Generalize one item to a rule, by freeing the columns that do not seem to matter around it."""

from functools import cached_property

import numpy as np

from samekind._util.arrays import Floats
from samekind.data.conditions import Condition
from samekind.learning.inference.posterior import Posterior
from samekind.learning.planning.rule_columns import RuleColumn, rule_columns
from samekind.model.trees import Trees

_TREES, _SAMPLES = 16, 32
_MOST_VARIANCE = 0.0001
"""Of the predicted probability, over the made-up items that a rule covers."""


class RuleBuilder:
    """Judges by bagged trees on the answered items, since trees ignore a column outright."""

    def __init__(self, posterior: Posterior, widen: bool, seed: int) -> None:
        self._posterior, self._widen, self._seed = posterior, widen, seed
        self._features = posterior.space.features
        self.rule_columns = posterior.space.derived(rule_columns)

    @cached_property
    def _model(self) -> tuple[Trees, Floats]:
        targets, known = self._posterior.targets, self._features[self._posterior.training.rows]
        rng = np.random.default_rng([self._seed, len(known)])
        weights = self._posterior.training.weights
        trees = Trees.grow(known, targets.argmax(1), _TREES, None, rng, weights / weights.sum())
        totals = trees.tally(known, targets * weights[:, None])
        return trees, totals / (totals.sum(1, keepdims=True) + np.float32(1e-9))

    def specific(self, row: int) -> list[Condition]:
        return [column.exactly(row) for column in self.rule_columns]

    def general(self, row: int) -> list[Condition]:
        if len(self._posterior.training.groups) < 2:
            return self.specific(row)
        trees, rng = self._model[0], np.random.default_rng([self._seed, row])
        used = np.zeros(self._features.shape[1], bool)
        used[trees.features[trees.children[:, 0] != trees.children[:, 1]]] = True
        kept = {
            index: {int(column.levels[row])}
            for index, column in enumerate(self.rule_columns)
            if used[column.origin.features].any()
        }
        sample = np.tile(self._features[row], (_SAMPLES, 1))
        # One condition always stays: a rule about everything tells nothing about any item.
        while len(kept) > 1:
            trials = [self._varied(sample, self.rule_columns[index], None, rng) for index in kept]
            if (best := self._steadiest(trials)) is None:
                break
            sample = trials[best]
            del kept[list(kept)[best]]
        while self._widen:
            steps = [
                (index, chosen | {level})
                for index, chosen in kept.items()
                for level in self.rule_columns[index].additions(chosen)
                if not np.isin(self.rule_columns[index].levels, [*chosen, level]).all()
            ]
            trials = [self._varied(sample, self.rule_columns[i], wider, rng) for i, wider in steps]
            if not trials or (best := self._steadiest(trials)) is None:
                break
            sample = trials[best]
            kept.update([steps[best]])
        return [
            self.rule_columns[i].condition(levels) for i, levels in kept.items()
        ] or self.specific(row)

    def _varied(
        self, sample: Floats, column: RuleColumn, levels: set[int] | None, rng: np.random.Generator
    ) -> Floats:
        """The sample, with one column's values drawn from the rows at these levels, or from all."""
        donors = np.arange(len(column.levels))
        if levels is not None:
            donors = donors[np.isin(column.levels, list(levels))]
        varied, place = sample.copy(), column.origin.features
        varied[:, place] = self._features[donors[rng.integers(len(donors), size=_SAMPLES)], place]
        return varied

    def _steadiest(self, trials: list[Floats]) -> int | None:
        trees, odds = self._model
        predicted = trees.mean_of(odds, np.vstack(trials)).reshape(len(trials), _SAMPLES, -1)
        variance = predicted.var(1).max(1)
        return int(variance.argmin()) if variance.min() < _MOST_VARIANCE else None
