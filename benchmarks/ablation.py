"""What each part of the default learner earns. Set OMP_NUM_THREADS=1."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from harness import answer, load, main

from samekind import Learner
from samekind.learning.clusterers import ensemble, members
from samekind.learning.representation import feature_relevance, metric
from samekind.learning.strategies import auto
from samekind.simulation import score

SETS = [
    "wine",
    "glass",
    "heart",
    "ecoli",
    "credit_a",
    "segment",
    "pendigits",
    "letter",
    "electricity",
]
ROWS, SEEDS = 1000, 4
JOBS = {"pair": (70, 1), "label": (100, 10)}


def _without(member):
    return {(ensemble, "MEMBERS"): tuple(m for m in ensemble.MEMBERS if m is not member)}


VARIANTS = {
    "the default": {},
    "no graph": _without(members.Graph),
    "no forest": _without(members.Forest),
    "no trend": _without(members.Trend),
    "no k-means": _without(members.KMeans),
    "no balance": {(ensemble, "BALANCE_PRIOR"): (0, 1e-3)},
    "no whitening": {(metric, "_ROUNDS"): 0},
    "no column relevance": {(feature_relevance, "_LEAST"): 1},
    "no variance reduction": {(auto, "_OWN_SHARE"): 1e6},
    "no batch diversity": {"batch": "top-k"},
}


def _score(rows, truth, ask, seed, **options):
    learner = Learner(ask=ask, seed=seed, **options)
    learner.add(rows)
    answer(learner, truth, *JOBS[ask])
    return score(learner.assignments(), truth, ask)


def ablation(data):
    """ARI at 70 pairs and accuracy at 100 labels, with each change and its standard error"""
    cases = [(*load(data, name, ROWS, seed), seed) for name in SETS for seed in range(SEEDS)]
    usual = None
    for name, changes in VARIANTS.items():
        options = {key: value for key, value in changes.items() if isinstance(key, str)}
        with ExitStack() as stack:
            for key in changes.keys() - options:
                stack.enter_context(patch.object(*key, changes[key]))
            scores = np.array(
                [
                    [_score(r, truth, ask, seed, **options) for r, truth, seed in cases]
                    for ask in JOBS
                ]
            )
        usual = scores if usual is None else usual
        errors = (scores - usual).std(1) / len(cases) ** 0.5
        shown = zip(JOBS, scores.mean(1), (scores - usual).mean(1), errors, strict=True)
        print(f"{name:22}", *("{} {:.3f} {:+.3f} ± {:.3f} ".format(*s) for s in shown), flush=True)


if __name__ == "__main__":
    main(ablation)
