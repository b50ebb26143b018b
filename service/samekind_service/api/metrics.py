"""Prometheus metrics. Those of projects come from Redis, so every API process gives the same."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from samekind.store import erasure, heartbeats, published, scorer_limits, trash
from samekind.store.archive import Archive
from samekind.store.connection import ANSWER_SECONDS
from samekind.store.freshness import Publication
from samekind.store.projects import ProjectStore, State, Store
from samekind.store.question_queue import QuestionQueue

REQUESTS = Histogram(
    "samekind_request_seconds",
    "Time until a response starts, in this API process",
    ["method", "route", "status"],
    registry=None,
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10),
)
_COUNTERS = {
    "items_added": "Rows acknowledged",
    "items_scored": "Rows archived",
    "items_set_aside": "Rows archived without a score",
    "log_entries": "Answers, undos and edits acknowledged",
}
_GAUGES = {
    "items": "Items acknowledged and not erased, with each id once",
    "backlog_rows": "Rows that wait for a scorer",
    "backlog_fill": "The backlog as a share of its limit",
    "backlog_lag_seconds": "How long the oldest of them has waited",
    "learner_lag_answers": "Log entries that the published model does not reflect",
    "questions_ready": "Questions that a labeler could take now",
    "questions_open": "Questions under a lease",
    "answers": "Answers that count",
    "groups": "Groups",
    "model_age_seconds": "Time since the learner last published",
    "quality": "Estimated share of items in the right group",
    "quality_low": "The lower end of its 90% interval",
    "sweep_share": "The share of the stream that the latest sweep has rated",
    "sweep_lag_answers": "Answers since the model of that sweep",
    "segments_damaged": "Segments that were found damaged",
    "erasures_pending": "Erasures that are not done",
    "fault": "1 while the status shows a fault",
}


def _figures(project: ProjectStore, state: State, backlog_bytes: int) -> dict[str, float | None]:
    counts, report = QuestionQueue(project).counts(), published.part(project, "report") or {}
    backlog, quality = state["items"] - state["scored"], report.get("quality") or {}
    damaged, sweep = Archive(project).damaged(), report.get("sweep")
    return {
        "items_added": state["next_seq"],
        "items_scored": state["next_seq"] - backlog,
        "items_set_aside": state["set_aside"] + state["set_aside_ended"],
        "log_entries": counts["log"],
        "items": state.standing(),
        "backlog_rows": backlog,
        "backlog_fill": state["backlog_bytes"] / backlog_bytes,
        "backlog_lag_seconds": state.lag(),
        "learner_lag_answers": counts["log"] - Publication.of(state).progress.log,
        "questions_ready": counts["ready"] + counts["to_review"],
        "questions_open": counts["open"],
        "answers": counts["answers"],
        "groups": report.get("groups", 0),
        "model_age_seconds": time.time() - state["published_at"] if report else None,
        "quality": quality.get("estimate"),
        "quality_low": quality.get("low"),
        "sweep_share": sweep and sweep["share"],
        "sweep_lag_answers": sweep and max(counts["answers"] - sweep["answers"], 0),
        "segments_damaged": len(damaged),
        "erasures_pending": (erasure.pending(project, state) or {}).get("requests", 0),
        "fault": bool(published.fault(state, damaged)),
    }


class Collector:
    def __init__(self, store: Store, backlog_bytes: int) -> None:
        self._store, self._backlog_bytes = store, backlog_bytes

    def collect(self) -> Iterator[Any]:
        families: dict[str, Any] = {
            name: kind(f"samekind_{name}", text, labels=["project"])
            for kind, texts in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES))
            for name, text in texts.items()
        }
        answers = HistogramMetricFamily(
            "samekind_answer_seconds", "From a question's lease to its answer", labels=["project"]
        )
        states = self._store.states()
        for name, project in self._store.projects().items():
            if (state := states.get(project)) is None:
                continue
            for figure, value in _figures(project, state, self._backlog_bytes).items():
                if value is not None:
                    families[figure].add_metric([name], float(value))
            buckets = [(str(bound), state[f"took_{bound}"]) for bound in (*ANSWER_SECONDS, "+Inf")]
            answers.add_metric([name], buckets, state["took_ms"] / 1000)
        yield from (*families.values(), answers, *REQUESTS.collect())
        yield GaugeMetricFamily(
            "samekind_projects_erasing",
            "Deleted projects that are not yet wholly erased",
            trash.pending(self._store)["projects"],
        )
        living, limits = heartbeats.living(self._store), scorer_limits.limits(self._store)
        for role in ("scorer", "learner"):
            count = sum(name.startswith(role) for name in living)
            yield GaugeMetricFamily(f"samekind_{role}s", f"Running {role}s", count)
        for end, count in limits._asdict().items() if limits else ():
            yield GaugeMetricFamily(f"samekind_scorers_{end}", "A limit on the scorers", count)
