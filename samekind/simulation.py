"""Simulated labelers who answer from a column of true groups."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import adjusted_rand_score

from samekind.data import cells
from samekind.data.conditions import matching
from samekind.data.labels import fold
from samekind.data.schema import Schema
from samekind.errors import InputError, RowError
from samekind.features import text
from samekind.features.featurizer import Featurizer
from samekind.kinds import KINDS, RULE
from samekind.local.learner import Learner
from samekind.options import Options
from samekind.questions import Question


@dataclass(frozen=True)
class Team:
    labelers: int = 1
    batch_size: int = 1
    noise: float = 0.0
    """The share of answers that are wrong."""


def reply(question: Question, truth: Mapping[str, str], noise: float = 0.0, rng: Any = None) -> Any:
    """The true answer, or with probability `noise` another. A rule is judged by its items."""

    def errs() -> bool:
        return noise > 0 and bool(rng.random() < noise)

    def other(name: str) -> str:
        others = sorted(set(truth.values()) - {name})
        return str(rng.choice(others)) if others else name

    names = [truth[item] for item in question.items]
    return KINDS[question.kind].simulated(question.items, names, errs, other)


class Expert:
    """Answers a rule from a forest fitted on the whole file, over all rows that meet it."""

    def __init__(self, rows: pa.Table, names: list[str], options: Options) -> None:
        schema, self._rows = Schema().admit(rows, None, options)
        embedded = text.embedded(self._rows, schema, options.encoder)
        features = Featurizer.fit(schema, embedded).transform(embedded)
        forest = RandomForestClassifier(30, random_state=options.seed).fit(features, names)
        self._names, self._odds = forest.classes_, forest.predict_proba(features)

    def reply(self, question: Question, noise: float, rng: np.random.Generator) -> dict[str, float]:
        shares = self._odds[matching(question.conditions, self._rows)].mean(0)
        shares = rng.permutation(shares) if rng.random() < noise else shares
        return {name: share for name, share in zip(self._names, shares, strict=True) if share > 0}


def measure_name(ask: str) -> str:
    return "accuracy" if Options.of(ask=ask).names_groups else "adjusted Rand index"


def score(assignments: pa.Table, truth: Mapping[str, str], ask: str) -> float:
    expected = [truth[item] for item in assignments["id"].to_pylist()]
    groups = assignments["group"].to_pylist()
    if measure_name(ask) == "accuracy":
        return float(np.mean([fold(a) == fold(b) for a, b in zip(expected, groups, strict=True)]))
    return float(adjusted_rand_score(expected, groups))


def checkpoints(questions: int) -> list[int]:
    return sorted({max(1, round(questions * step / 10)) for step in range(1, 11)})


def _dealt(learner: Learner, count: int) -> list[Question]:
    """Asked for under a name that gives no answers, so that no check is held back from it."""
    learner.labeler = "simulated"
    return learner.ask(count)


def simulate(
    table: pa.Table, truth_column: str, team: Team, stops: list[int], **options: Any
) -> Iterator[tuple[Learner, dict[str, str]]]:
    """The learner after each number of questions in `stops`, and the truth by id."""
    if truth_column not in table.column_names:
        raise InputError(f"there is no column {truth_column!r} to take the truth from")
    names = cells.folded(table[truth_column])
    if names.null_count:
        raise RowError(
            pc.index(names.is_null(), True).as_py(), "the truth is missing", truth_column
        )
    learner, rows = Learner(**options), table.drop_columns([truth_column])
    rng = np.random.default_rng([learner.options.seed, 1])
    truth = dict(zip(learner.add(rows), names.to_pylist(), strict=True))
    spent, expert = 0, None
    for stop in stops:
        # Everyone takes a batch before anyone answers, as when a team works side by side.
        while questions := _dealt(learner, min(team.labelers * team.batch_size, stop - spent)):
            for index in rng.permutation(len(questions)):
                learner.labeler = f"simulated-{index // team.batch_size + 1}"
                if (question := questions[index]).kind == RULE.name:
                    expert = expert or Expert(rows, names.to_pylist(), learner.options)
                    learner.tell(question, expert.reply(question, team.noise, rng))
                else:
                    learner.tell(question, reply(question, truth, team.noise, rng))
            spent += len(questions)
        yield learner, truth


def learning_curve(
    table: pa.Table, truth_column: str, team: Team, stops: list[int], **options: Any
) -> list[float]:
    """The score over all rows after each number of questions in `stops`."""
    return [
        score(learner.assignments(), truth, learner.options.ask)
        for learner, truth in simulate(table, truth_column, team, stops, **options)
    ]
