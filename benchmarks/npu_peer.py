"""`npu` beside the package active-semi-supervised-clustering. Needs the `bench` extra."""

import numpy as np
from harness import answer, load, main, seconds
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import scale

from samekind import Learner
from samekind.data import cells

QUESTIONS = 100


def _theirs(rows, truth, questions, seed, with_metric):
    with np.errstate():  # Importing the package turns NumPy's warnings into errors.
        from active_semi_clustering import MPCKMeans, PCKMeans
        from active_semi_clustering.active.pairwise_constraints import NPU, ExampleOracle
        from active_semi_clustering.exceptions import EmptyClustersException

    np.random.seed(seed)
    values = scale(
        np.stack([cells.numbers(rows[n], n) for n in rows.column_names], 1).astype(float)
    )
    clusterer = (MPCKMeans if with_metric else PCKMeans)(len(set(truth.values())))
    chooser = NPU(clusterer).fit(values, ExampleOracle(list(truth.values()), questions))
    while True:
        try:
            return clusterer.fit(values, None, *chooser.pairwise_constraints_).labels_
        except EmptyClustersException:
            continue


def _ours(rows, truth, seed):
    learner = Learner(
        strategy="npu", clusterer="mpck", n_groups=len(set(truth.values())), seed=seed
    )
    learner.add(rows)
    answer(learner, truth, QUESTIONS)
    return learner.assignments()["group"].to_pylist()


def quality(data):
    """NMI at 100 questions, both with MPCK-means, over five seeds: ours, then the package's"""
    for name in ("wine", "glass"):
        scores = []
        for seed in range(5):
            rows, truth = load(data, name, 1000, seed)
            found = _ours(rows, truth, seed), _theirs(rows, truth, QUESTIONS, seed, True)
            scores.append([normalized_mutual_info_score(list(truth.values()), f) for f in found])
        print(name, np.mean(scores, 0).round(3), flush=True)


def pace(data):
    """seconds for each question on segment: ours over 100, the package with PCK-means over 10"""
    rows, truth = load(data, "segment")
    print(f"ours {seconds(_ours, rows, truth, 0) / QUESTIONS:.3f}")
    print(f"the package {seconds(_theirs, rows, truth, 10, 0, False) / 10:.1f}")


if __name__ == "__main__":
    main(quality, pace)
