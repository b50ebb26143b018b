"""Whole jobs in process, beside short scikit-learn scripts. Set OMP_NUM_THREADS=1."""

import time

import numpy as np
from harness import Truth, answer, load, main, synthetic
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.svm import SVC

from samekind import Learner
from samekind.data import cells
from samekind.features.text import load_encoder
from samekind.options import DEFAULT_ENCODER
from samekind.simulation import reply

RARE_SETS = "cover", "mammography", "smtp", "campaign"
LABELS, BATCH, UNSEEN = 300, 10, 2000


def _arrays(data, name, seed=0):
    """Shuffled rows as numbers, or texts as their vectors, and the groups."""
    rows, truth = load(data, name, 10**9, seed)
    if rows.column_names == ["text"]:
        points = load_encoder(DEFAULT_ENCODER).encode(rows["text"].to_pylist())
    else:
        points = np.column_stack([cells.numbers(rows[name], name) for name in rows.column_names])
    return points, np.array(list(truth.values()))


def _one_of_each(names):
    return np.unique(names, return_index=True)[1]


def _ours(points, names, seed, **options):
    """Every row's group after 300 labels, and whether an answer placed it."""
    learner = Learner(ask="label", seed=seed, **options)
    learner.add(points)
    learner.import_answers({"id": _one_of_each(names), "label": names[_one_of_each(names)]})
    answer(learner, Truth(names), LABELS, BATCH)
    table = learner.assignments()
    return table["group"].to_numpy(), table["source"].to_numpy() == "answer"


def _forest(points, names, seed, rate):
    """The same from a random forest that is fitted again every ten labels."""
    known = np.isin(np.arange(len(names)), _one_of_each(names))
    for step in range(LABELS // BATCH + 1):
        forest = RandomForestClassifier(random_state=seed).fit(
            points[known], names[known] == "rare"
        )
        chances = forest.predict_proba(points)[:, 1]
        if step < LABELS // BATCH:
            known[np.argpartition(np.where(known, 9, -rate(chances)), BATCH)[:BATCH]] = True
    return np.where(known, names, np.where(chances > 0.5, "rare", "usual")), known


def _margin(chances):
    return -np.abs(chances - 0.5)


def rare_cost(data):
    """F1 and CPU seconds of 300 labels on cover, sweeps included"""
    points, names = _arrays(data, "cover")
    runs = {
        "samekind": lambda: _ours(points, names, 0),
        "forest": lambda: _forest(points, names, 0, _margin),
    }
    for peer, run in runs.items():
        start, (groups, _) = time.process_time(), run()
        took = time.process_time() - start
        print(
            f"{peer:9} {f1_score(names == 'rare', groups == 'rare'):.3f} {took:.1f} s", flush=True
        )


def seek(data):
    """rare items found in 300 labels, and by a forest that asks about its likeliest, three seeds"""
    for name in RARE_SETS:
        counts = []
        for seed in range(3):
            points, names = _arrays(data, name, seed)
            runs = _ours(points, names, seed, seek="rare"), _forest(points, names, seed, np.abs)
            counts.append([np.count_nonzero(names[known] == "rare") for _, known in runs])
        print(name, "samekind {} forest {}".format(*np.array(counts).T), flush=True)


def _rate(predict, rows):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        predict(rows)
        seconds.append(time.perf_counter() - start)
    return len(rows) / min(seconds)


def many_labels(data):
    """accuracy and rows a second with all but 2,000 rows labeled, beside the most accurate peer"""
    for name, peer in {
        "letter": ExtraTreesClassifier(random_state=0),
        "banking77": SVC(C=10),
    }.items():
        points, names = _arrays(data, name)
        learner = Learner(ask="label")
        ids = learner.add(points[UNSEEN:])
        learner.import_answers({"id": ids, "label": names[UNSEEN:]})
        for model in (learner.model(), peer.fit(points[UNSEEN:], names[UNSEEN:])):
            unseen = points[:UNSEEN]
            accuracy, rate = model.score(unseen, names[:UNSEEN]), _rate(model.predict, unseen)
            print(f"{name:10} {type(model).__name__:21} {accuracy:.3f} {rate:>10,.0f}", flush=True)


def answer_time(data):
    """ms to absorb a label and choose the next question, median and mean, by the labels so far"""
    points, labels = synthetic(200_000, 16)
    for count in (5_000, 100_000):
        learner, times = Learner(ask="label"), []
        learner.add(points)
        learner.import_answers({"id": np.arange(count), "label": labels[:count]})
        [question] = learner.ask()
        for _ in range(100):
            start = time.perf_counter()
            learner.tell(question, reply(question, Truth(labels)))
            [question] = learner.ask()
            times.append(1000 * (time.perf_counter() - start))
        print(f"{count:>7,} labels: {np.median(times):.1f}, {np.mean(times):.1f}", flush=True)


if __name__ == "__main__":
    main(rare_cost, seek, many_labels, answer_time)
