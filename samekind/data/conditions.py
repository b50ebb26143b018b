"""The conditions of a `rule` question, such as "age is 50 to under 60"."""

from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats, Mask
from samekind.data import cells


class Condition(TypedDict):
    column: str
    numeric: bool
    element: int | None
    """The place in a vector, if the column is one."""
    low: float | None
    high: float | None
    """A number is at least `low` and under `high`. None is no bound."""
    values: list[Any] | None
    """In place of bounds, the allowed numbers or lower-case categories. None is a missing value."""
    words: str


def numbers_of(table: pa.Table, column: str, element: int | None) -> Floats:
    if element is None:
        return cells.numbers(table[column], column)
    picked = pc.list_element(cells.as_lists(table[column], column), element)
    return cells.numbers(pa.chunked_array([picked]), column)


def matching(conditions: Iterable[Condition], table: pa.Table) -> Mask:
    """The rows that meet every condition."""
    met = np.ones(len(table), bool)
    for condition in conditions:
        column, values = condition["column"], condition["values"]
        if not condition["numeric"]:
            met &= pc.is_in(cells.folded(table[column]), pa.array(values, pa.string())).to_numpy()
            continue
        numbers = numbers_of(table, column, condition["element"])
        if values is not None:
            listed = np.array(values, np.float32)
            met &= np.isin(numbers, listed) | (np.isnan(numbers) & np.isnan(listed).any())
        else:
            low, high = condition["low"], condition["high"]
            met &= numbers >= np.float32(-np.inf if low is None else low)
            met &= numbers < np.float32(np.inf if high is None else high)
    return met
