"""Cells to numbers, vectors and categories. A cell that does not fit is named."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats
from samekind.data import missing
from samekind.data.arrow_types import as_text, is_list, is_numeric
from samekind.errors import RowError, quoted

MISSING = pa.array(sorted(missing.MARKS))
UNIT = r"[$€£¥₹%]|\b(?:usd|eur|gbp|chf)\b"
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_DIALED = r"^\+\d{1,3}([ -]\(?\d+\)?){2,}$"


def folded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed, lower-case text with one form of each character. Empty cells are null."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(column), "NFKC")))
    return pc.if_else(pc.equal(text, ""), None, text)


def present(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As `folded`, with the usual marks for a missing value also null."""
    text = folded(column)
    return pc.if_else(pc.is_in(text, MISSING), None, text)


def bare_numbers(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """The cells without units or accountants' brackets, and whether each is then a number."""
    text = pc.replace_substring_regex(present(column), UNIT, "")
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    text = pc.replace_substring_regex(text, r"^'|^([+-])\s+", r"\1")
    return text, pc.match_substring_regex(text, _NUMBER)


def numbers(column: pa.ChunkedArray, name: str, kind: Any = np.float32) -> Floats:
    """With NaN where a value is missing. A cell reads the same once a join has made it text."""
    wanted = pa.from_numpy_dtype(kind)
    try:
        values = pc.cast(column, wanted, safe=False)
    except pa.ArrowException:
        text, is_number = bare_numbers(column)
        if not pc.all(is_number, min_count=0).as_py():
            text = _in_digits(text)
            is_number = pc.match_substring_regex(text, _NUMBER)
        if (row := pc.index(is_number, False).as_py()) >= 0:
            typed = as_text(column[row : row + 1])[0].as_py()
            cause = f"{quoted(typed)} is not a number (is its role 'category'?)"
            raise RowError(row, cause, name) from None
        values = pc.cast(text, wanted)
    return values.to_numpy()


def _in_digits(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Truth values, and a phone number with its country's code among those without."""
    digits = pc.replace_substring_regex(text, r"\D", "")
    text = pc.if_else(pc.match_substring_regex(text, _DIALED), digits, text)
    return pc.replace_substring_regex(
        pc.replace_substring_regex(text, "^true$", "1"), "^false$", "0"
    )


def is_whole(values: Floats) -> bool:
    """True only if no value is missing or infinite. One pass through BLAS tells."""
    flat = values.ravel("K")
    with np.errstate(all="ignore"):
        return bool(np.isfinite(flat @ flat))


def refuse_infinite(values: Floats, name: str, is_vector: bool) -> None:
    if not is_whole(values) and (infinite := np.isinf(values)).any():
        row, *position = np.argwhere(infinite)[0].tolist()
        cause = "the value is infinite or larger than 3e38"
        raise RowError(row, cause, name + (str(position) if is_vector else ""))


def parse_vector(text: str) -> list[float | None] | None:
    """`[1, 2]` as JSON writes it, or `[1 2]` as NumPy prints it."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        parts = text[1:-1].replace(",", " ").split()
        return [None if part == "null" else float(part) for part in parts] or None
    except ValueError:
        return None


def as_lists(column: pa.ChunkedArray, name: str) -> pa.Array:
    if is_list(column.type) and is_numeric(column.type.value_type):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    vectors = []
    for row, text in enumerate(present(column).to_pylist()):
        vectors.append(None if text is None else parse_vector(text))
        if vectors[-1] is None and text not in (None, json.dumps([])):
            raise RowError(row, f"{quoted(text)} is not a list of numbers", name)
    return pa.array(vectors, pa.list_(pa.float64()))


def vectors(column: pa.ChunkedArray, name: str, width: int, kind: Any = np.float32) -> Floats:
    """(rows, width), without a copy where the column already is that."""
    lists = as_lists(column, name)
    if getattr(lists.type, "list_size", None) != width:
        lengths = pc.list_value_length(lists)
        if (row := pc.index(pc.not_equal(lengths, width), True).as_py()) >= 0:
            raise RowError(row, f"{lengths[row].as_py()} values, but {width} are expected", name)
    flat, wanted = lists.flatten(), pa.from_numpy_dtype(kind)
    flat = flat if flat.type == wanted else flat.cast(wanted, safe=False)
    matrix = flat.to_numpy(zero_copy_only=False).reshape(-1, width)
    if lists.null_count:
        full = np.full((len(lists), width), np.nan, kind)
        full[lists.is_valid().to_numpy(zero_copy_only=False)] = matrix
        matrix = full
    return matrix
