"""The columns that a rule can speak of, each cut into a few levels, and the words for them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from samekind._util.arrays import Floats, Indices
from samekind.data import cells, tables
from samekind.data.conditions import Condition, numbers_of
from samekind.features.featurizer import FeatureSpan
from samekind.learning.representation.space import Space

_RANGES = 4
_FEW_VALUES = 5
_COMMON_VALUES = 8
"""A condition on a category widens only to so many of its commonest values."""


@dataclass(frozen=True)
class RuleColumn:
    origin: FeatureSpan
    levels: Indices
    """Of each row of the working set. The highest possible stands for a missing value."""
    values: list[Any]
    """Each level's value, or for ranges the bounds between them."""
    ranged: bool
    spellings: list[str]
    """`values` as a person reads them."""
    numbers: Floats | None = None
    unit: str = "{}"

    @property
    def missing(self) -> int:
        return len(self.values) + self.ranged

    def additions(self, chosen: set[int]) -> list[int]:
        """The levels by which a condition could be widened next."""
        if self.origin.role == "category":
            common = np.argsort(-np.bincount(self.levels), kind="stable")[:_COMMON_VALUES].tolist()
        elif self.missing in chosen:
            return []
        else:
            common = [level for level in (min(chosen) - 1, max(chosen) + 1) if level < self.missing]
        return [level for level in common if level not in chosen and level in self.levels]

    def exactly(self, row: int) -> Condition:
        condition = self.condition({int(self.levels[row])})
        if self.numbers is not None and condition["values"] is None:
            text = _spelled(self.numbers[row])
            condition["low"] = condition["high"] = None
            condition["values"] = [float(text)]
            condition["words"] = f"{self.origin.name} is {self.unit.format(text)}"
        return condition

    def condition(self, chosen: set[int]) -> Condition:
        first, last, origin = min(chosen), max(chosen), self.origin
        low = high = values = None
        if self.ranged and first != self.missing:
            low, start = (
                (self.values[first - 1], self.spellings[first - 1]) if first else (None, "")
            )
            high, end = [*self.values, None][last], [*self.spellings, ""][last]
            span = f"{start} to under {end}" if start and end else f"{start} or more"
            words = span if start else f"under {end}" if end else "given"
        else:
            places = sorted(min(level, len(self.values)) for level in chosen)
            values = [[*self.values, None][place] for place in places]
            words = " or ".join([*self.spellings, "missing"][place] for place in places)
        return Condition(
            column=origin.columns[0],
            numeric=origin.role != "category",
            element=origin.element,
            low=low,
            high=high,
            values=values,
            words=f"{origin.name} is {words}",
        )


def rule_columns(space: Space) -> list[RuleColumn]:
    found = []
    for origin in space.featurizer.origins():
        if origin.role in ("number", "category"):
            column = (_of_numbers if origin.role == "number" else _of_categories)(space, origin)
            found += [column] if np.ptp(column.levels) else []
    return found


def _of_categories(space: Space, origin: FeatureSpan) -> RuleColumn:
    column = space.items[origin.columns[0]]
    encoded = cells.folded(column).combine_chunks().dictionary_encode()
    values = encoded.dictionary.to_pylist()
    levels = encoded.indices.fill_null(len(values)).to_numpy()
    firsts = np.unique(levels, return_index=True)[1][: len(values)]
    spellings = [text.strip() for text in tables.as_text(column).take(firsts).to_pylist()]
    return RuleColumn(origin, levels, values, False, spellings)


def _of_numbers(space: Space, origin: FeatureSpan) -> RuleColumn:
    numbers = numbers_of(space.items, origin.columns[0], origin.element)
    given = numbers[~np.isnan(numbers)]
    values = np.unique(given)
    if ranged := len(values) > _FEW_VALUES:
        values = _round_bounds(given)
    levels = np.searchsorted(values, numbers, "right" if ranged else "left")
    levels[np.isnan(numbers)] = len(values) + ranged
    texts, unit = list(map(_spelled, values)), _with_unit(space, origin)
    spellings = list(map(unit.format, texts))
    return RuleColumn(origin, levels, list(map(float, texts)), ranged, spellings, numbers, unit)


def _spelled(number: np.float32) -> str:
    return np.format_float_positional(number, trim="-")


def _round_bounds(given: Floats) -> Floats:
    """Quartiles with as few digits as tell them apart."""
    ordered = np.sort(given)
    bounds = np.quantile(ordered, np.arange(1, _RANGES) / _RANGES, method="higher")
    bounds = np.maximum(bounds, ordered[ordered > ordered[0]][0])
    steps = np.diff(np.unique([ordered[0], *bounds, ordered[-1]]).astype(np.float64))
    digits = 1 - int(np.floor(np.log10(steps.min())))
    return np.unique([round(float(bound), digits) for bound in bounds]).astype(np.float32)


def _with_unit(space: Space, origin: FeatureSpan) -> str:
    """A template such as "${}" or "{} %", from the first cell that has a value."""
    if origin.element is not None:
        return "{}"
    column = space.items[origin.columns[0]]
    typed = tables.as_text(column.filter(cells.present(column).is_valid())[:1]).to_pylist()
    if not typed or not (unit := re.search(rf"\s?({cells.UNIT})\s?", typed[0].strip(), re.I)):
        return "{}"
    leads = not re.search(r"\d", unit.string[: unit.start()])
    return unit[0] + "{}" if leads else "{}" + unit[0]
