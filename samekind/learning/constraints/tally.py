"""Running counts of the answers that stand, so that planning never reads the whole log."""

from collections import Counter, defaultdict

from samekind.kinds import FLAG
from samekind.questions import Answer


class Tally:
    def __init__(self) -> None:
        self.explanations: Counter[str] = Counter()
        """For each column, the answers that name it as deciding."""
        self.unsure: Counter[str] = Counter()
        """For each item, the "unsure" answers about it."""
        self.unclear: Counter[str] = Counter()
        """The same, counting also those in which it was only compared with."""
        self.reviewed: Counter[str] = Counter()
        self.flags: Counter[str] = Counter()
        self.edits: Counter[str] = Counter()
        """For each item, the flags on it, and those together with its moves."""
        self.rules: dict[str, Answer] = {}
        self.audits: dict[str, Answer] = {}
        """The answers about items that were drawn at random, by question id."""
        self.times: dict[str, dict[str, float]] = defaultdict(dict)
        """For each labeler, when each question was answered, oldest first."""

    def add(self, answer: Answer) -> None:
        question = answer.question
        for counter, keys in self._counted(answer):
            counter.update(keys)
        if question.audit is not None:
            self.audits[question.id] = answer
        if answer.shares():
            self.rules[question.id] = answer
        self.times[answer.labeler][question.id] = answer.time

    def remove(self, answer: Answer) -> None:
        for counter, keys in self._counted(answer):
            for key in keys:
                counter[key] -= 1
                if not counter[key]:
                    del counter[key]
        for by_question in (self.audits, self.rules, self.times[answer.labeler]):
            by_question.pop(answer.question.id, None)
        if not self.times[answer.labeler]:
            del self.times[answer.labeler]

    def _counted(self, answer: Answer) -> list[tuple[Counter[str], tuple[str, ...]]]:
        question, counted = answer.question, []
        if answer.because:
            counted.append((self.explanations, answer.because))
        if answer.value is None:
            counted += [(self.unsure, question.subjects), (self.unclear, question.keys)]
        if question.review:
            counted.append((self.reviewed, question.subjects))
        if question.is_edit:
            counted.append((self.edits, question.keys))
        if question.behavior is FLAG:
            counted.append((self.flags, question.keys))
        return counted
