"""A strategy rates items: the higher, the sooner one is asked about. `docs/methods.md` has each."""

from collections.abc import Callable
from typing import NamedTuple

from samekind._util.arrays import Floats
from samekind.learning.inference.training_set import Inference
from samekind.learning.strategies import baselines, comb, dual, llpr, pairwise
from samekind.learning.strategies.base import Scene
from samekind.model.acquisition import Formula


class Strategy(NamedTuple):
    formula: Callable[[Scene], Formula] | None
    """Rates any item, here and in the scorers. Without one, they pass on the least sure."""
    gain: Callable[[Scene], Floats] | None = None
    """Rates the working set in its stead, by the graph. It is divided by the questions needed."""
    infer: Inference | None = None


STRATEGIES = {
    "auto": Strategy(None, baselines.doubt_cleared),
    "random": Strategy(baselines.random),
    "uncertainty": Strategy(baselines.uncertainty),
    "representative": Strategy(baselines.representative),
    "explore-consolidate": Strategy(pairwise.explore_consolidate),
    "min-max": Strategy(pairwise.min_max),
    "npu": Strategy(pairwise.npu),
    "density": Strategy(dual.density),
    "dwus": Strategy(dual.dwus),
    "dual": Strategy(dual.dual),
    "comb": Strategy(comb.comb),
    "llpr": Strategy(llpr.by_landmarks, llpr.new_coverage, llpr.inferred_links),
    # These start from the most uncertain item, and differ in the rule that they make of it.
    "agq": Strategy(baselines.uncertainty),
    "agq+": Strategy(baselines.uncertainty),
}
