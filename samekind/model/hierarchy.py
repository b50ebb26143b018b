"""Labels such as `billing/refund`. A parent counts once two groups lie under it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats, Indices
from samekind.data.labels import fold

_SURE = 0.8
"""Below this an item is unsure of its group, and from this on sure of a parent."""


def path(name: str) -> tuple[str, ...]:
    return tuple(map(fold, name.split("/")))


def branches(names: Sequence[str]) -> dict[tuple[str, ...], list[int]]:
    """Each parent's path, with the places of the names under it."""
    under = defaultdict(list)
    for place, name in enumerate(names):
        steps = path(name)
        # Names such as 1/2, n/a and /home have no parent.
        if len(steps) > 1 and len(steps[0]) > 1 and any(map(str.isalpha, steps[0])) and all(steps):
            for depth in range(1, len(steps)):
                under[steps[:depth]].append(place)
    return {parent: places for parent, places in under.items() if len(places) > 1}


class LabelTree(NamedTuple):
    names: list[str]
    """The groups, then their parents, deepest first."""
    holds: Floats
    """(parents, groups)"""

    @classmethod
    def of(cls, groups: list[str], allowed: bool | list[str]) -> "LabelTree":
        """`allowed` says whether parents count, or lists the only ones that do."""
        found = sorted(branches(groups if allowed else []).items(), key=lambda b: -len(b[0]))
        if isinstance(allowed, list):
            listed = set(map(path, allowed))
            found = [branch for branch in found if branch[0] in listed]
        holds, names = np.zeros((len(found), len(groups)), np.float32), list(groups)
        for line, (parent, places) in zip(holds, found, strict=True):
            line[places] = 1
            names.append("/".join(groups[places[0]].split("/")[: len(parent)]).strip())
        return cls(names, holds)

    def fall_back(self, best: Indices, confidence: Floats, odds: Floats) -> tuple[Indices, Floats]:
        """An item that is unsure of its group goes to the deepest parent that it is sure of.

        `odds` is (groups, items), in any unit for each item.
        """
        if not len(self.holds):
            return best, confidence
        sums = self.holds @ odds * (confidence / odds.max(0))
        parent = (sums >= _SURE).argmax(0)
        sure = np.minimum(sums[parent, np.arange(len(best))], 1)
        falls = (confidence < _SURE) & (sure >= _SURE)
        return np.where(falls, len(odds) + parent, best), np.where(falls, sure, confidence)
