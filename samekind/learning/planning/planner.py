"""Choose the next questions: new items and checks, whichever should put most rows right."""

from samekind.learning.planning.candidates import PlanInput
from samekind.learning.planning.planners import PLANNERS
from samekind.questions import PlannedQuestion


def plan(given: PlanInput, count: int) -> list[PlannedQuestion]:
    """With `ask="mixed"`, each kind is planned, and the most value for its cost goes first."""
    options = given.options
    if options.ask != "mixed":
        return [question for _, question in PLANNERS[options.ask](given).plan(count)]
    offers = [
        (value / options.costs[kind], question)
        for kind in sorted(options.costs, key=options.costs.__getitem__)
        for value, question in PLANNERS[kind](given).plan(count)
        if question.kind == kind or len(options.costs) == 1
    ]
    chosen: list[PlannedQuestion] = []
    taken: set[str] = set()
    for _, question in sorted(offers, key=lambda offer: -offer[0]):
        if taken.isdisjoint(question.subjects):
            chosen.append(question)
            taken.update(question.subjects)
    return chosen[:count]
