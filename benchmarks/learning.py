"""The learner in process. Set OMP_NUM_THREADS=1 for the timings, which are for one core."""

import time
from itertools import product

import numpy as np
from harness import Truth, answer, load, main, synthetic

from samekind import Learner
from samekind.simulation import Team, learning_curve, reply, score

SAMPLE = 3200
SUITES = {
    "pair": (
        "pair",
        Team(),
        70,
        "breast credit_a digits389 ecoli glass heart mnist5k parkinsons pendigits segment wine",
    ),
    "noisy": ("pair", Team(noise=0.1), 100, "breast digits389 ecoli pendigits segment wine"),
    "label": (
        "label",
        Team(batch_size=10),
        100,
        "banking77 credit_a letter mnist5k pendigits segment",
    ),
}
"""The kind of question, who answers, the first number of questions that is scored, and the sets."""


def questions_needed(data):
    """ARI or accuracy after 70 or 100 questions and after 200, over the sets and five seeds"""
    for suite, (ask, team, early, names) in SUITES.items():
        curves = []
        for name, seed in product(names.split(), range(5)):
            rows, truth = load(data, name, SAMPLE, seed)
            table = rows.append_column("label", [list(truth.values())])
            curves.append(learning_curve(table, "label", team, [early, 200], ask=ask, seed=seed))
        first, last = np.mean(curves, 0)
        print(f"{suite}: {first:.3f} at {early}, {last:.3f} at 200", flush=True)


def _turns(learner, truth, count, batch=1):
    """Median milliseconds to absorb one answer and choose the next `batch` questions."""
    times, questions = [], learner.ask(batch)
    for _ in range(count):
        for question in questions[1:]:
            learner.tell(question, reply(question, truth))
        start = time.perf_counter()
        learner.tell(questions[0], reply(questions[0], truth))
        questions = learner.ask(batch)
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def flat_cost(data):
    """ms to absorb and choose a batch of 10, by the length of the stream"""
    for rows in (10_000, 1_000_000):
        points, labels = synthetic(rows, 16)
        learner = Learner()
        learner.add(points)
        answer(learner, Truth(labels), 100, 10)
        print(f"{rows:>9,} items: {_turns(learner, Truth(labels), 20, 10):.1f}")


def latency(data):
    """ms to absorb an answer and choose the next question"""
    for name in ("pendigits", "letter"):
        rows, truth = load(data, name)
        for ask in ("pair", "label"):
            learner = Learner(ask=ask)
            learner.add(rows)
            answer(learner, truth, 180, 5)
            early = _turns(learner, truth, 40)
            spent = 220 + answer(learner, truth, 4760, 200)
            late = _turns(learner, truth, 40)
            print(f"{name} {ask}: {early:.1f} at 200 answers, {late:.1f} at {spent + 20}")


def many_groups(data):
    """ARI at 500 pair questions on 3,200 rows, for three seeds"""
    for name in ("banking77", "letter"):
        scores = []
        for seed in range(3):
            rows, truth = load(data, name, SAMPLE, seed)
            learner = Learner(seed=seed)
            learner.add(rows)
            answer(learner, truth, 500)
            scores.append(score(learner.assignments(), truth, "pair"))
        print(name, np.round(scores, 3), f"mean {np.mean(scores):.3f}")


def grids(data):
    """ARI of 200 pair questions and of 40 grid questions on the whole file, for three seeds"""
    for name in ("mnist5k", "letter"):
        rows, truth = load(data, name)
        for ask, questions in (("pair", 200), ("grid", 40)):
            scores = []
            for seed in range(3):
                learner = Learner(ask=ask, seed=seed)
                learner.add(rows)
                answer(learner, truth, questions)
                scores.append(score(learner.assignments(), truth, "pair"))
            print(name, ask, np.round(scores, 3), f"mean {np.mean(scores):.3f}", flush=True)


def drift(data):
    """accuracy on electricity's first 18,000 rows, each 100 predicted before they are added"""
    rows, truth = load(data, "electricity")
    for questions in (2, 1):
        learner, hits = Learner(ask="label"), []
        for start in range(0, 18_000, 100):
            chunk = rows.slice(start, 100)
            predicted = learner.predict(chunk)["group"].to_pylist()
            hits += [
                group == truth[item]
                for group, item in zip(predicted, learner.add(chunk), strict=True)
            ]
            answer(learner, truth, questions, questions)
        print(f"{questions} a chunk: {np.mean(hits):.3f}")


def new_kind(data):
    """label questions until a digit held out of pendigits, then 1% of the stream, has a group"""
    rows, truth = load(data, "pendigits")
    labels, needed = np.array(list(truth.values())), []
    for seed in range(10):
        rng, digit = np.random.default_rng(seed), str(seed)
        others, held = (
            rng.permutation(np.flatnonzero(m)) for m in (labels != digit, labels == digit)
        )
        later = rng.permutation(np.concatenate([others[5000:7970], held[:30]]))
        learner = Learner(ask="label", seed=seed)
        learner.add(rows.take(others[:5000]), ids=others[:5000])
        answer(learner, truth, 100, 10)
        learner.add(rows.take(later), ids=later)
        found = (
            n
            for n in range(1, 61)
            if answer(learner, truth, 1) and learner.status()["groups"] == 10
        )
        needed.append(next(found, None))
    print(needed)


def _in_right_group(table, truth, ask):
    """For pairs, a group stands for the true group of the items that were answered into it."""
    true = np.array([truth[item] for item in table["id"].to_pylist()])
    groups = np.array(table["group"].to_pylist())
    if ask == "label":
        return groups == true
    answered = np.array(table["source"].to_pylist()) == "answer"
    meaning = dict(zip(groups[answered], true[answered], strict=True))
    return np.array([meaning.get(group) for group in groups]) == true


def calibration(data):
    """how often the 90% interval holds the truth, and the calibration error at 200 answers"""
    names = "credit_a credit_g diabetes breast ecoli segment digits389 pendigits letter electricity"
    held = {stop: [] for stop in (50, 100, 200)}
    for name in names.split():
        errors, widths = {"label": [], "pair": []}, []
        for seed in range(10):
            ask = ("label", "pair")[seed % 2]
            rows, truth = load(data, name, 2000, seed)
            learner, spent = Learner(ask=ask, seed=seed), 0
            learner.add(rows)
            for stop in held:
                spent += answer(learner, truth, stop - spent, 5)
                table, quality = learner.assignments(), learner.status()["quality"]
                right = _in_right_group(table, truth, ask)
                held[stop].append(quality["low"] <= right.mean() <= quality["high"])
            sure = table["confidence"].to_numpy()
            bins = np.minimum(sure * 10, 9).astype(int)
            errors[ask].append(np.abs(np.bincount(bins, sure - right)).sum() / len(sure))
            widths.append(quality["high"] - quality["low"])
        shown = ", ".join(f"{ask} {np.mean(values):.3f}" for ask, values in errors.items())
        print(
            f"{name:12} error: {shown}; width {np.mean(widths):.2f}, in {sum(held[200][-10:])}/10",
            flush=True,
        )
    print({f"held at {stop}": f"{sum(hits)} of {len(hits)}" for stop, hits in held.items()})


if __name__ == "__main__":
    main(questions_needed, flat_cost, latency, many_groups, grids, drift, new_kind, calibration)
