"""From neighborhoods to beliefs: afresh for a new working set, and in place after an answer."""

from collections import Counter
from collections.abc import Callable, Container
from dataclasses import replace

import numpy as np
import pyarrow as pa

from samekind.data.schema import Schema
from samekind.learning.clusterers import CLUSTERERS
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.drift import DriftWatch
from samekind.learning.inference.gaussian_process import KernelRegression
from samekind.learning.inference.posterior import Beliefs
from samekind.learning.inference.training_set import Evidence
from samekind.learning.representation.space import Space
from samekind.learning.strategies import STRATEGIES
from samekind.options import Options

Prepared = tuple[Space, KernelRegression]
FITTED = 1536
"""The most answered items that models are fitted on. Neighborhoods use every answer."""


def fitted_keys(hoods: Neighborhoods, kept: Container[str]) -> list[str]:
    """The answered items, oldest first, then the latest soft-labeled ones that there is room for.

    Past the cap, each group keeps its first and its latest.
    """
    keys = [key for key in hoods.of if key in kept]
    if len(keys) <= FITTED:
        soft = [key for key in hoods.soft_labels() if key in kept]
        return keys + soft[max(0, len(keys) + len(soft) - FITTED) :]
    anchors = {key for group in hoods.groups.values() for key in group.members[:2]}
    later: Counter[int | None] = Counter()
    ranks = []
    for key in reversed(keys):
        number = hoods.of[key].number
        later[number] += 1
        ranks.append(0 if key in anchors else later[number])
    return [keys[index] for index in np.sort(np.argsort(ranks[::-1], kind="stable")[:FITTED])]


class Fitter:
    def __init__(self, options: Options, hoods: Neighborhoods) -> None:
        self.drift = DriftWatch()
        self._hoods = hoods
        self.clusterer = CLUSTERERS[options.clusterer](hoods, options)
        self._fitted = 0

    def preparation(
        self, options: Options, schema: Schema, items: pa.Table, kept: Container[str]
    ) -> Callable[[], Prepared]:
        """The heavy part of a refresh. It shares nothing, so another thread may run it."""
        groups = {key: hood.number for key, hood in self._hoods.of.items() if hood.number}
        marks, answered = self._hoods.marks.copy(), fitted_keys(self._hoods, kept)

        def prepare() -> Prepared:
            space = Space.build(schema, items, groups, marks, options.seed)
            regression = KernelRegression(space.kernel, np.random.default_rng(options.seed))
            rows = np.array([space.row_of[k] for k in answered if k in space.row_of], np.int64)
            regression.fit_rows(rows, np.ones(len(rows)))
            return space, regression

        return prepare

    def refresh(self, options: Options, prepared: Prepared, kept: Container[str]) -> Beliefs:
        space, regression = prepared
        self.clusterer.move_to(space, regression)
        evidence = self._evidence(options, space, kept)
        # After an import or a restart the last answers are held back at first, so that the
        # clusterer can see how well it foretells them.
        if (unseen := min(len(evidence.rows) - self._fitted, len(evidence.rows) // 3, 128)) > 8:
            self._fit(options, space, regression, evidence.first(len(evidence.rows) - unseen))
        return self._fit(options, space, regression, evidence)

    def update(self, options: Options, last: Beliefs, kept: Container[str]) -> Beliefs:
        evidence = self._evidence(options, last.space, kept)
        if last.evidence.groups != evidence.groups:
            return self._fit(options, last.space, last.regression, evidence)
        self._watch(last, evidence)
        return self._fit(options, last.space, last.regression, evidence, last)

    def _evidence(self, options: Options, space: Space, kept: Container[str]) -> Evidence:
        keys, infer = fitted_keys(self._hoods, kept), STRATEGIES[options.strategy].infer
        evidence = Evidence.gather(self._hoods, space, keys, options, self.drift.change)
        return evidence.extended(space, infer, FITTED - len(keys)) if infer else evidence

    def _fit(
        self,
        options: Options,
        space: Space,
        regression: KernelRegression,
        evidence: Evidence,
        last: Beliefs | None = None,
    ) -> Beliefs:
        """Items still being placed are trained on by their odds under `last`, or a first fit."""
        self._fitted, groups = len(evidence.rows), len(evidence.groups)
        regression.fit_rows(evidence.rows, evidence.weights)
        prior = (
            np.full((len(space), groups), 1 / max(groups, 1), np.float32)
            if last is None
            else last.prior
        )
        discovery = None if last is None else last.discovery
        hint, change = options.expected_groups(), self.drift.change
        beliefs = Beliefs(space, evidence, regression, prior, hint, change, discovery)
        rounds = 2 if last is None and (evidence.columns < 0).any() else 1
        for _ in range(rounds if groups else 0):
            prior = self.clusterer.update(evidence, beliefs.targets)
            beliefs = replace(beliefs, prior=prior, last_discovery=None)
        return beliefs

    def _watch(self, last: Beliefs, evidence: Evidence) -> None:
        seqs, allowed = last.space.seqs, evidence.allowed()
        new = np.flatnonzero(~np.isin(evidence.rows, last.evidence.rows) & ~evidence.soft)
        for index in new[allowed[new].any(1)]:
            row = evidence.rows[index]
            foretold = float(last.prior[row] @ allowed[index])
            self.drift.record(int(seqs[row]), foretold, allowed[index].mean(), seqs[evidence.rows])
