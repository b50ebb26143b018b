"""Simulated labelers who answer from a column of true groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.metrics import adjusted_rand_score

from samekind.errors import InputError, RowError
from samekind.features import cells
from samekind.learner import Learner
from samekind.options import fold
from samekind.questions import Question


@dataclass(frozen=True)
class Team:
    labelers: int = 1
    batch_size: int = 1
    noise: float = 0.0
    """The share of answers that are wrong."""


def reply(question: Question, truth: Mapping[str, str], noise: float = 0.0, rng: Any = None) -> Any:
    """The true answer, or with probability `noise` another."""
    names = [truth[item] for item in question.items]
    slips = [noise > 0 and bool(rng.random() < noise) for _ in names[1:] or names]
    if question.kind == "grid":
        verdicts = zip(question.items[1:], names[1:], slips, strict=True)
        return [item for item, name, slip in verdicts if (name != names[0]) != slip]
    errs = slips[0]
    if question.kind == "pair":
        return (names[0] == names[1]) != errs
    others = sorted(set(truth.values()) - {names[0]}) if errs else []
    return str(rng.choice(others)) if others else names[0]


def measure_name(ask: str) -> str:
    return "accuracy" if ask == "label" else "adjusted Rand index"


def score(assignments: pa.Table, truth: Mapping[str, str], ask: str) -> float:
    expected = [truth[item] for item in assignments["id"].to_pylist()]
    groups = assignments["group"].to_pylist()
    if ask == "label":
        return float(np.mean([fold(a) == fold(b) for a, b in zip(expected, groups, strict=True)]))
    return float(adjusted_rand_score(expected, groups))


def checkpoints(questions: int) -> list[int]:
    return sorted({max(1, round(questions * step / 10)) for step in range(1, 11)})


def learning_curve(
    table: pa.Table, truth_column: str, team: Team, stops: list[int], **options: Any
) -> list[float]:
    """The score over all rows after each number of questions in `stops`."""
    if truth_column not in table.column_names:
        raise InputError(f"there is no column {truth_column!r} to take the truth from")
    names = cells.folded(table[truth_column])
    if names.null_count:
        raise RowError(
            pc.index(names.is_null(), True).as_py(), "the truth is missing", truth_column
        )
    learner = Learner(**options)
    rng = np.random.default_rng([learner.options.seed, 1])
    ids = learner.add(table.drop_columns([truth_column]))
    truth = dict(zip(ids, names.to_pylist(), strict=True))
    spent, scores = 0, []
    for stop in stops:
        # Everyone takes a batch before anyone answers, as when a team works side by side.
        while questions := learner.ask(min(team.labelers * team.batch_size, stop - spent)):
            for index in rng.permutation(len(questions)):
                learner.labeler = f"simulated-{index // team.batch_size + 1}"
                learner.tell(questions[index], reply(questions[index], truth, team.noise, rng))
            spent += len(questions)
        scores.append(score(learner.assignments(), truth, learner.options.ask))
    return scores
