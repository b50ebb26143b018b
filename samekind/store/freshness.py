"""What "fresh" means between the learner, the queue and the API.

The learner reads three things that only grow, and says of each result how much of them it reflects.
Its two results are kept as numbers in the project's state, where the scripts read them too.

| Result | Who waits for it | Until |
|---|---|---|
| `Plan` | A labeler, briefly | It has the options and all but a few answers (`lease.lua`) |
| `Plan` | A labeler with no question | It is current, and `is_exhausted` without a sweep |
| `Publication` | The status, an edit | It has every answer and the options |
| `Publication` | `predict` | Also, it is not `is_training` |
| `Publication` | An export, the model | Also, it has every summary, and none `is_outgrown` |

An export of own ids and the end of a sweep also wait for `id_count`.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

from samekind.store.projects import State


class Progress(NamedTuple):
    """How much of what the learner reads there is, or how much a result reflects."""

    log: int = 0
    """Entries of the answer log."""
    summaries: int = 0
    revision: int = 0
    """Changes of the options, and requests for a refresh."""

    @classmethod
    def available(cls, state: State, log: int) -> Self:
        return cls(log, state["summaries"], state["revision"])

    @classmethod
    def awaited(cls, state: State) -> Self:
        """The most that anyone has waited for a publication to reflect."""
        return cls(state["awaited_log"], state["awaited_summaries"], state["awaited_revision"])

    def covers(self, other: "Progress") -> bool:
        return all(mine >= theirs for mine, theirs in zip(self, other, strict=True))


@dataclass(frozen=True)
class Plan:
    """What the ready questions reflect. A project of format 1 has none, and so is planned anew."""

    progress: Progress = Progress()  # noqa: RUF009
    asked_about: int = 0
    """How many items had been asked about when it was begun."""
    is_outgrown: bool = False
    """The stream has outgrown the working set, and the refresh waits until someone needs it."""
    serves_a_team: bool = False
    """There are so many labelers that none waits for a fresher plan."""
    is_exhausted: bool = False
    """The working set has no questions beyond these."""
    is_good_enough: bool = False
    """The target quality is reached."""
    sweep_began: int = 0
    """In milliseconds since 1970, or 0 unless a sweep is under way."""
    sweep_awaited_from: int = 0
    """The length of the log from which labelers let that sweep catch up, or 0 if they never do."""

    def stored(self) -> dict[str, int]:
        return {
            "plan_log": self.progress.log,
            "plan_summaries": self.progress.summaries,
            "plan_revision": self.progress.revision,
            "plan_asked_about": self.asked_about,
            "plan_is_outgrown": int(self.is_outgrown),
            "plan_serves_a_team": int(self.serves_a_team),
            "plan_is_exhausted": int(self.is_exhausted),
            "plan_is_good_enough": int(self.is_good_enough),
            "plan_sweep_began": self.sweep_began,
            "plan_sweep_awaited_from": self.sweep_awaited_from,
        }

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(
            Progress(state["plan_log"], state["plan_summaries"], state["plan_revision"]),
            asked_about=state["plan_asked_about"],
            is_outgrown=bool(state["plan_is_outgrown"]),
            serves_a_team=bool(state["plan_serves_a_team"]),
            is_exhausted=bool(state["plan_is_exhausted"]),
            is_good_enough=bool(state["plan_is_good_enough"]),
            sweep_began=state["plan_sweep_began"],
            sweep_awaited_from=state["plan_sweep_awaited_from"],
        )


@dataclass(frozen=True)
class Publication:
    """What the model, the view and the report reflect."""

    progress: Progress
    is_training: bool = False
    """The classifier lacks a large share of those answers, and a better one is on its way."""

    def stored(self) -> dict[str, int]:
        return {
            "published_log": self.progress.log,
            "published_summaries": self.progress.summaries,
            "published_revision": self.progress.revision,
            "published_is_training": int(self.is_training),
        }

    @classmethod
    def of(cls, state: State) -> Self:
        reflected = (
            state["published_log"],
            state["published_summaries"],
            state["published_revision"],
        )
        return cls(Progress(*reflected), bool(state["published_is_training"]))


def is_settled(state: State, log: int) -> bool:
    """Whether both results reflect all that there is, and no better one is on its way."""
    plan, publication = Plan.of(state), Publication.of(state)
    is_current = plan.progress == publication.progress == Progress.available(state, log)
    return is_current and not (plan.is_outgrown or plan.sweep_began or publication.is_training)
