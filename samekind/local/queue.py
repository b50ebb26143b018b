"""The question queue and answer log of a `Learner`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from samekind.data.items import Record
from samekind.data.tables import KEY
from samekind.errors import NotFoundError
from samekind.options import Options
from samekind.questions import Answer, PlannedQuestion


@dataclass
class LocalQueue:
    queries: dict[str, PlannedQuestion] = field(default_factory=dict)
    """Every question ever handed out."""
    records: dict[str, Record] = field(default_factory=dict)
    leases: dict[str, float] = field(default_factory=dict)
    """When each open question's lease ends."""
    issue_times: list[float] = field(default_factory=list)
    log: list[Answer] = field(default_factory=list)
    standing: dict[str, Answer] = field(default_factory=dict)

    def find(self, question: str) -> PlannedQuestion:
        if question not in self.queries:
            raise NotFoundError(f"there is no question {question!r} in this project")
        return self.queries[question]

    def open(self, now: float) -> list[PlannedQuestion]:
        self.leases = {question: end for question, end in self.leases.items() if end > now}
        return [self.queries[question] for question in self.leases]

    def allowance(self, options: Options, items: int, now: float) -> float:
        """How many more questions the project's limits allow just now."""
        left = options.question_limit(items) - len(self.standing) - len(self.open(now))
        if options.questions_per_hour is not None:
            self.issue_times = [time for time in self.issue_times if time > now - 3600]
            left = min(left, options.questions_per_hour - len(self.issue_times))
        return max(left, 0)

    def keep(self, query: PlannedQuestion, records: Iterable[Record]) -> None:
        self.queries[query.id] = query
        self.records.update({record[KEY]: record for record in records})

    def lease(self, query: PlannedQuestion, now: float, seconds: float) -> None:
        self.leases[query.id] = now + seconds
        self.issue_times.append(now)

    def items_of(self, query: PlannedQuestion) -> list[Record]:
        return [self.records[key] for key in query.keys if key in self.records]

    def append(self, answer: Answer) -> bool:
        """Log an answer or an undo, unless it would change nothing."""
        earlier = self.standing.get(answer.query.id)
        if answer.action == "undo":
            if self.standing.pop(answer.query.id, None) is None:
                return False
        elif earlier is not None and earlier.comparable() == answer.comparable():
            return False
        else:
            self.standing[answer.query.id] = answer
        self.leases.pop(answer.query.id, None)
        self.log.append(answer)
        return True

    def discard(self, doomed: Callable[[Record], bool]) -> set[str]:
        """Drop items, and close the questions that show them. Returns their keys."""
        keys = {key for key, record in self.records.items() if doomed(record)}
        self.records = {key: record for key, record in self.records.items() if key not in keys}
        self.leases = {
            q: t for q, t in self.leases.items() if keys.isdisjoint(self.queries[q].keys)
        }
        for query in self.queries.values():
            if query.conditions and not keys.isdisjoint(query.keys):
                self.queries[query.id] = replace(query, conditions=())
        return keys

    def stored(self) -> dict[str, Any]:
        queries = [query.stored() for query in self.queries.values()]
        log = [answer.stored() for answer in self.log]
        return {"queries": queries, "records": self.records, "times": self.issue_times, "log": log}

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "LocalQueue":
        """Leases are not kept: whoever held them is gone."""
        queries = {query["id"]: PlannedQuestion.of(query) for query in stored["queries"]}
        queue = cls(queries, stored["records"], issue_times=stored["times"])
        for answer in stored["log"]:
            queue.append(Answer.of(answer))
        return queue
