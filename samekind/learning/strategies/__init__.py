"""A strategy rates items: the higher, the sooner one is asked about. `docs/methods.md` has each."""

from collections.abc import Callable
from typing import NamedTuple

from samekind.arrays import Floats
from samekind.learning.evidence import Inference
from samekind.learning.formulas import Formula
from samekind.learning.strategies import basic, comb, dual, llpr, placing
from samekind.learning.strategies.scene import Scene


class Strategy(NamedTuple):
    formula: Callable[[Scene], Formula] | None
    """Rates any item, here and in the scorers. Without one, they pass on the least sure."""
    gain: Callable[[Scene], Floats] | None = None
    """Rates the working set in its stead, by the graph. It is divided by the questions needed."""
    infer: Inference | None = None


STRATEGIES = {
    "auto": Strategy(None, basic.doubt_cleared),
    "random": Strategy(basic.random),
    "uncertainty": Strategy(basic.uncertainty),
    "representative": Strategy(basic.representative),
    "explore-consolidate": Strategy(placing.explore_consolidate),
    "min-max": Strategy(placing.min_max),
    "npu": Strategy(placing.npu),
    "density": Strategy(dual.density),
    "dwus": Strategy(dual.dwus),
    "dual": Strategy(dual.dual),
    "comb": Strategy(comb.comb),
    "llpr": Strategy(llpr.by_landmarks, llpr.new_coverage, llpr.inferred_links),
    # These start from the most uncertain item, and differ in the rule that they make of it.
    "agq": Strategy(basic.uncertainty),
    "agq+": Strategy(basic.uncertainty),
}
