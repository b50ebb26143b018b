"""Neighborhoods to a posterior: afresh for a new working set, and in place after an answer."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from samekind.data.tables import KEY, SEQ
from samekind.learning.clusterers.base import ClustererSetup
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.drift import DriftWatch
from samekind.learning.inference.forecasts import Forecasts
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.inference.posterior import Posterior
from samekind.learning.inference.training_set import MAX_TRAINING_ROWS, TrainingSet, training_keys
from samekind.learning.methods import Methods
from samekind.learning.pool import Pool
from samekind.learning.representation.pictures import featurizer_for
from samekind.learning.representation.space import Space
from samekind.options import Options

Prepared = tuple[Space, GaussianProcess]
_HELD_BACK_SHARE, _FEWEST_HELD_BACK, _MOST_HELD_BACK = 1 / 3, 9, 256
"""After an import or a restart, the last answers are held back from a first fit, so that the
clusterer can see how well it foretells them."""


class Fitter:
    def __init__(self, options: Options, methods: Methods, neighborhoods: Neighborhoods) -> None:
        self.drift, self.forecasts = DriftWatch(), Forecasts()
        self._neighborhoods = neighborhoods
        self._infer = methods.strategy.infer
        self.clusterer = methods.clusterer(
            ClustererSetup(neighborhoods, options, methods.estimator)
        )
        self._fitted = 0

    def preparation(self, options: Options, pool: Pool, items: pa.Table) -> Callable[[], Prepared]:
        """The heavy part of a refresh. It shares nothing, so another thread may run it."""
        by_node, schema = self._neighborhoods.by_node, pool.schema
        found = map(by_node.get, items[KEY].to_pylist())
        groups = np.array([each.number if each and each.number else -1 for each in found])
        explanations = self._neighborhoods.tally.explanations.copy()
        answered = training_keys(self._neighborhoods, pool.answered.order, pool.working.keys)
        weights = pool.working.weights(items[SEQ].to_numpy())

        def prepare() -> Prepared:
            featurizer = featurizer_for(schema, items, options, groups)
            space = Space.build(featurizer, schema, items, weights, groups, explanations)
            process = GaussianProcess(space.kernel, np.random.default_rng(options.seed))
            rows = np.array([space.row_of[k] for k in answered if k in space.row_of], np.int64)
            process.fit_rows(rows, np.ones(len(rows)))
            return space, process

        return prepare

    def refresh(
        self, options: Options, prepared: Prepared, last: Posterior | None, order: Mapping[str, int]
    ) -> Posterior:
        space, process = prepared
        self.clusterer.reset(space, process)
        training = self._training_set(options, space, order)
        count = len(training.rows)
        unseen = min(count - self._fitted, int(count * _HELD_BACK_SHARE), _MOST_HELD_BACK)
        if unseen >= _FEWEST_HELD_BACK:
            last = self._fit(options, space, process, training.first(count - unseen))
        self._record_forecasts(last, training, space)
        return self._fit(options, space, process, training)

    def update(self, options: Options, last: Posterior, order: Mapping[str, int]) -> Posterior:
        training = self._training_set(options, last.space, order)
        self._record_forecasts(last, training, last.space)
        if last.training.groups != training.groups:
            return self._fit(options, last.space, last.process, training)
        self._watch(last, training)
        return self._fit(options, last.space, last.process, training, last)

    def _training_set(
        self, options: Options, space: Space, order: Mapping[str, int]
    ) -> TrainingSet:
        keys, infer = training_keys(self._neighborhoods, order, space.row_of), self._infer
        training = TrainingSet.gather(self._neighborhoods, space, keys, options, self.drift.change)
        return training.extended(space, infer, MAX_TRAINING_ROWS - len(keys)) if infer else training

    def _fit(
        self,
        options: Options,
        space: Space,
        process: GaussianProcess,
        training: TrainingSet,
        last: Posterior | None = None,
    ) -> Posterior:
        """Items still being placed are trained on by their odds under `last`, or a first fit."""
        self._fitted, groups = len(training.rows), len(training.groups)
        process.fit_rows(training.rows, training.weights)
        predicted = (
            np.full((len(space), groups), 1 / max(groups, 1), np.float32)
            if last is None
            else last.predicted
        )
        new_group_rate = None if last is None else last.new_group_rate
        hint, change = options.expected_groups(), self.drift.change
        posterior = Posterior(
            space, training, process, predicted, hint, process.variance, change, new_group_rate
        )
        rounds = 2 if last is None and (training.group_index < 0).any() else 1
        for _ in range(rounds if groups else 0):
            predicted = self.clusterer.update(training, posterior.targets)
            posterior = replace(posterior, predicted=predicted, last_new_group_rate=None)
        return posterior

    def _record_forecasts(
        self, last: Posterior | None, training: TrainingSet, space: Space
    ) -> None:
        if last is not None:
            self.forecasts.record(last, [space.keys[row] for row in training.rows[~training.soft]])

    def _watch(self, last: Posterior, training: TrainingSet) -> None:
        seqs, allowed = last.space.seqs, training.allowed()
        new = np.flatnonzero(~np.isin(training.rows, last.training.rows) & ~training.soft)
        for index in new[allowed[new].any(1)]:
            row = training.rows[index]
            foretold = float(last.predicted[row] @ allowed[index])
            self.drift.record(int(seqs[row]), foretold, allowed[index].mean(), seqs[training.rows])
