"""Test the papers' claims, with `auto` alongside. Prints Markdown tables and draws `claims.png`.

A run is a shuffled sample of at most 800 rows under one of ten seeds. All of it takes about an hour
of one core, spread over the cores there are.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from harness import load, main
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import normalized_mutual_info_score, pair_confusion_matrix

from samekind import Learner
from samekind.data import cells
from samekind.learning.clusterers.constrained_kmeans import ConstrainedKMeans, Constraints
from samekind.simulation import Team, reply, score, simulate

SEEDS, ROWS = range(10), 800
UCI = ("breast", "digits389", "ecoli", "glass", "heart", "parkinsons", "segment", "wine")
AGQ = ("breast", "breast_cancer", "colic", "credit_a", "credit_g", "diabetes", "heart")
CURVES = {}


class Trial(NamedTuple):
    stops: tuple
    batch: int = 1
    hinted: bool = False
    """Whether the learner is told the number of groups."""
    noise_columns: int = 0
    start: float = 0
    """The share of rows that is labeled at random beforehand."""


def _scores(assignments, truth):
    expected, groups = list(truth.values()), assignments["group"].to_pylist()
    (_, false), (missed, found) = pair_confusion_matrix(expected, groups)
    return {
        "NMI": normalized_mutual_info_score(expected, groups),
        "pairwise F": 2 * found / (2 * found + false + missed),
        "accuracy": score(assignments, truth, "label"),
    }


def _run(data, trial, options, name, seed):
    rows, truth = load(data, name, ROWS, seed)
    rng = np.random.default_rng(seed)
    for index in range(trial.noise_columns):
        rows = rows.append_column(f"noise {index}", pa.array(rng.normal(size=len(rows))))
    table = rows.append_column("label", pa.array(truth.values()))
    hint = {"n_groups": len(set(truth.values()))} if trial.hinted else {}
    stops, results = (0, *trial.stops), []
    steps = simulate(table, "label", Team(1, trial.batch), stops, seed=seed, **options, **hint)
    learner, truth = next(steps)
    known = list(truth.items())[: round(trial.start * len(truth))]
    learner.import_answers([{"id": item, "label": label} for item, label in known])
    for learner, truth in steps:
        results.append(_scores(learner.assignments(), truth))
    if trial.noise_columns:
        used = [n for n, share in learner.status()["importance"].items() if share]
        noise = sum(name.startswith("noise") for name in used) / trial.noise_columns
        results = [result | {"noise in use": noise} for result in results]
    return results


@cache
def _pool():
    os.environ["OMP_NUM_THREADS"] = "1"
    workers = int(os.environ.get("JOBS", os.cpu_count()))
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))


def _curves(data, trial, methods, sets):
    """By method and measure, an array of (sets, seeds, stops)."""
    names, seeds = zip(*((name, seed) for name in sets for seed in SEEDS), strict=True)
    curves = {}
    for method, options in methods.items():
        runs = list(_pool().map(partial(_run, data, trial, options), names, seeds))
        curves[method] = {
            measure: np.reshape(
                [[stop[measure] for stop in run] for run in runs], (len(sets), len(SEEDS), -1)
            )
            for measure in runs[0][0]
        }
    return curves


def _record(ours, theirs):
    """Sets won, tied and lost on the mean over the curve, by a paired t-test at 5%."""
    gaps = (ours - theirs).mean(2)
    sure = [gap.std() > 0 and stats.ttest_1samp(gap, 0).pvalue < 0.05 for gap in gaps]
    won, lost = (int((sure & side).sum()) for side in (gaps.mean(1) > 0, gaps.mean(1) < 0))
    return f"{won}/{len(gaps) - won - lost}/{lost}"


def _report(title, trial, curves, sets, champion, *measures):
    first = measures[0]
    heads = [f"{measure} at {trial.stops[-1]}" for measure in measures]
    print(f"\n| Method | Mean {first} | {' | '.join(heads)} | `{champion}` won/tied/lost |")
    print("|---" * (len(measures) + 3) + "|")
    for method, curve in curves.items():
        figures = [curve[first].mean(), *(curve[measure][..., -1].mean() for measure in measures)]
        record = "" if method == champion else _record(curves[champion][first], curve[first])
        print(f"| `{method}` | {' | '.join(f'{figure:.3f}' for figure in figures)} | {record} |")
    print(f"\nMean {first} by set, and the record against auto: {', '.join(sets)}")
    for method, curve in curves.items():
        record = _record(curve[first], curves["auto"][first])
        print(f"{method:24}{curve[first].mean((1, 2)).round(3)} {record}", flush=True)
    CURVES[title] = trial.stops, first, {m: c[first].mean((0, 1)) for m, c in curves.items()}
    _draw()


def _draw():
    figure = Figure((13, 7.5), layout="constrained")
    for place, (title, (stops, measure, curves)) in enumerate(CURVES.items(), 1):
        axes = figure.add_subplot(2, 3, place, title=title, xlabel="questions", ylabel=measure)
        for method, curve in curves.items():
            style = {"color": "black", "linewidth": 2.5} if method == "auto" else {}
            axes.plot(stops, curve, label=method, **style)
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    figure.savefig("claims.png", dpi=90)


def _named(strategies, **options):
    return {name: {"strategy": name, **options} for name in strategies}


def npu(data):
    """npu beats random, explore-consolidate and min-max on the eight UCI sets"""
    trial = Trial((20, 40, 60, 80, 100), hinted=True)
    methods = _named(("npu", "random", "explore-consolidate", "min-max"), clusterer="mpck")
    curves = _curves(data, trial, methods | {"auto": {}}, UCI)
    _report("Pairs, eight UCI sets", trial, curves, UCI, "npu", "NMI", "pairwise F")


def batches(data):
    """matching and diverse beat top-k"""
    trial, rules = Trial((20, 40, 60, 80, 100), 10, True), ("matching", "diverse", "top-k")
    methods = {rule: {"strategy": "npu", "clusterer": "mpck", "batch": rule} for rule in rules}
    methods |= {f"auto, {rule}": {"batch": rule} for rule in ("matching", "top-k")}
    curves = _curves(data, trial, methods | {"auto": {}}, UCI)
    _report("Batches of ten pairs", trial, curves, UCI, "top-k", "NMI")


def dual(data):
    """from 0.4% labeled, over 100 questions, dual tracks the better parent throughout"""
    trial = Trial(tuple(range(10, 101, 10)), start=0.004)
    sets = "credit_a", "diabetes", "digits389", "segment"
    names = "dual", "dwus", "uncertainty", "density", "representative", "comb", "random", "auto"
    curves = _curves(data, trial, _named(names, ask="label"), sets)
    _report("Labels, from 0.4% labeled", trial, curves, sets, "dual", "accuracy")
    own, *parents = (curves[name]["accuracy"].mean(1) for name in names[:3])
    print(
        f"dual's worst lag behind the better parent: {(np.maximum(*parents) - own).max(1).round(3)}"
    )


def llpr(data):
    """llpr beats explore-consolidate and min-max when there are many clusters"""
    trial, sets = Trial((50, 100, 150, 200), 5, True), ("letter", "mnist5k", "pendigits")
    curves = _curves(data, trial, _named(("llpr", "explore-consolidate", "min-max", "auto")), sets)
    _report("Pairs, 10 to 26 groups", trial, curves, sets, "llpr", "NMI", "pairwise F")


def feature_select(data):
    """with irrelevant columns added, feature-select finds them and needs fewer answers"""
    trial = Trial((20, 40, 60, 80, 100), 5, noise_columns=30)
    sets = "credit_a", "digits389", "ecoli", "segment", "wine"
    methods = {
        name: {"ask": "label", "strategy": "uncertainty", "clusterer": name}
        for name in ("feature-select", "mpck")
    }
    curves = _curves(data, trial, methods | {"auto": {"ask": "label"}}, sets)
    title, measures = "Labels, 30 columns of noise", ("accuracy", "noise in use")
    _report(title, trial, curves, sets, "feature-select", *measures)
    _savings(trial, curves, "mpck", ["feature-select"])


def _savings(trial, curves, baseline, methods):
    """Questions to reach the accuracy that the baseline has halfway, as a share of its own."""

    def needed(method):
        means = np.maximum.accumulate(curves[method]["accuracy"].mean(1), 1)
        return np.array([np.interp(g, m, trial.stops) for g, m in zip(goals, means, strict=True)])

    goals = curves[baseline]["accuracy"].mean(1)[:, len(trial.stops) // 2]
    for method in methods:
        saved = 1 - needed(method) / needed(baseline)
        total = 1 - needed(method).sum() / needed(baseline).sum()
        print(f"{method} saves {total:.0%} of {baseline}'s questions; by set {saved.round(2)}")


def agq(data):
    """rules need about 36% fewer questions than single items, and win on most sets"""
    trial = Trial(tuple(range(4, 41, 4)))
    methods = _named(("agq", "agq+")) | _named(("uncertainty", "auto"), ask="label")
    curves = _curves(data, trial, methods | {"auto, rules": {"ask": "rule"}}, AGQ)
    _report("Rules against labels", trial, curves, AGQ, "agq", "accuracy")
    _savings(trial, curves, "uncertainty", ["agq", "agq+"])


def agq_columns(data):
    """with 5 relevant and 5 irrelevant binary columns, rules free the irrelevant ones"""
    kept = []
    for seed in SEEDS:
        bits = np.random.default_rng(seed).integers(2, size=(1000, 10))
        target = np.where(bits[:, 0], np.where(bits[:, 1], bits[:, 2], 1), bits[:, 3] & bits[:, 4])
        learner = Learner(strategy="agq", seed=seed)
        ids = learner.add({f"x{i}": bits[:, i] for i in range(10)})
        truth = dict(zip(ids, map(str, target), strict=True))
        for _ in range(40):
            [question] = learner.ask()
            learner.tell(question, reply(question, truth))
            named = {condition["column"] for condition in question.conditions}
            kept.append([f"x{i}" in named for i in range(10)])
    freed = 1 - np.reshape(kept, (len(SEEDS), 2, 20, 2, 5)).mean((0, 2, 4))
    for span, (relevant, irrelevant) in zip(("1 to 20", "21 to 40"), freed, strict=True):
        print(f"rules {span} free {irrelevant:.0%} of irrelevant and {relevant:.0%} of relevant")


def incremental(data):
    """an incremental mpck update matches reclustering 20,000 rows, at a fraction of the cost"""
    rows, truth = load(data, "letter")
    values = np.stack([cells.numbers(rows[name], name) for name in rows.column_names], 1)
    labels = np.unique(list(truth.values()), return_inverse=True)[1]
    groups = labels.max() + 1

    def known(placed):
        return Constraints(placed, labels[placed], np.eye(groups, dtype=bool)[labels[placed]])

    for merge in ("center-greedy", "distance-greedy"):
        found = []
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(len(values))[:300]
            kept, afresh = (ConstrainedKMeans(values, merge) for _ in range(2))
            kept.recluster(known(order[:20]), groups)
            times = [time.perf_counter()]
            for count in range(21, len(order) + 1):
                kept.update(known(order[:count]), groups)
            times.append(time.perf_counter())
            afresh.recluster(known(order), groups)
            updates, whole = np.diff([*times, time.perf_counter()])
            scores = (normalized_mutual_info_score(labels, m.clusters) for m in (kept, afresh))
            found.append([1000 * updates / (len(order) - 20), 1000 * whole, *scores])
        update, whole, *scores = np.mean(found, 0)
        print(f"{merge}: {update:.1f} ms against {whole:.0f} ms, NMI {np.round(scores, 3)}")


if __name__ == "__main__":
    main(npu, batches, dual, llpr, feature_select, agq, agq_columns, incremental)
