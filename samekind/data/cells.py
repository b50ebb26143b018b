"""Cells to numbers, dates, vectors and categories. A cell that does not fit is named."""

import json
import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats
from samekind.data.tables import as_text, is_list, is_numeric
from samekind.errors import RowError, quoted

MISSING = pa.array(
    ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--",
     ".", "\N{EN DASH}", "\N{EM DASH}", "#div/0!", "#value!", "#num!", "#ref!"]
)  # fmt: skip
UNIT = r"[$€£¥₹%]|\b(?:usd|eur|gbp|chf)\b"
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = re.compile(
    rf"(?:[a-z]+day,? )?(\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/. ]+(\d\d?|{_MONTH})"
    r"(?:st|nd|rd|th)?[-/., ]+(\d{4}|\d\d?)"
    r"(?:[t ,]+(\d\d?):(\d\d)(?::(\d\d))?(?:[.,]\d+)? ?(am|pm)?"
    r" ?(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?)?"
)
_EPOCH = date(1970, 1, 1).toordinal()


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


def numbers(column: pa.ChunkedArray, name: str) -> Floats:
    """float32, with NaN where a value is missing."""
    try:
        values = pc.cast(column, pa.float32(), safe=False)
    except pa.ArrowException:
        text, is_number = bare_numbers(column)
        if (row := pc.index(is_number, False).as_py()) >= 0:
            cause = f"{quoted(column[row].as_py())} is not a number (is its role 'category'?)"
            raise RowError(row, cause, name) from None
        values = pc.cast(text, pa.float32())
    return values.to_numpy()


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
    return pa.array(vectors, pa.list_(pa.float32()))


def vectors(column: pa.ChunkedArray, name: str, width: int) -> Floats:
    """(rows, width) float32, without a copy where the column already is that."""
    lists = as_lists(column, name)
    if getattr(lists.type, "list_size", None) != width:
        lengths = pc.list_value_length(lists)
        if (row := pc.index(pc.not_equal(lengths, width), True).as_py()) >= 0:
            raise RowError(row, f"{lengths[row].as_py()} values, but {width} are expected", name)
    flat = lists.flatten()
    flat = flat if flat.type == pa.float32() else flat.cast(pa.float32(), safe=False)
    matrix = flat.to_numpy(zero_copy_only=False).reshape(-1, width)
    if lists.null_count:
        full = np.full((len(lists), width), np.nan, np.float32)
        full[lists.is_valid().to_numpy(zero_copy_only=False)] = matrix
        matrix = full
    return matrix


def needs_order(text: str) -> bool:
    """Whether this date starts with two bare numbers, as 01/02/2024 does."""
    match = _DATE.fullmatch(text)
    return match is not None and len(match[1]) <= 2 and match[2].isdigit()


def parse_date(text: str, order: str) -> float | None:
    """Days since 1970, or None. `text` is folded; `order` is "dmy", "mdy" or unknown."""
    if not (match := _DATE.fullmatch(text)):
        return None
    first, second, third, hour, minute, seconds, half, sign, zone, zone_minutes = match.groups("")
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == "mdy"):
        month, day, year = first, second, third
    elif second.isalpha() or order == "dmy":
        day, month, year = first, second, third
    else:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        days = date(century + int(year), number, int(day)).toordinal() - _EPOCH
    except ValueError:
        return None
    hours = int(hour or 0) % (12 if half else 24) + 12 * (half == "pm")
    offset = int(f"{sign}1") * (int(zone or 0) * 60 + int(zone_minutes or 0))
    return days + (hours * 60 + int(minute or 0) - offset + int(seconds or 0) / 60) / 1440


def dates(column: pa.ChunkedArray, name: str, order: str) -> Floats:
    """(rows, 3): the day, the day of the week, and the time of day."""
    try:
        stamps = column if not is_numeric(column.type) else as_text(column)
        days = stamps.cast(pa.timestamp("us")).cast(pa.int64()).to_numpy() / 86400e6
    except pa.ArrowException:
        encoded = present(column).combine_chunks().dictionary_encode()
        texts = encoded.dictionary.to_pylist()
        parsed = [parse_date(text, order) for text in texts]
        if None in parsed:
            index = parsed.index(None)
            hint = f" in the order {order}" if order else " such as 2024-01-31"
            cause = f"{quoted(texts[index])} is not a date{hint}"
            raise RowError(pc.index(encoded.indices, index).as_py(), cause, name) from None
        days = pa.array(parsed, pa.float64()).take(encoded.indices).to_numpy(zero_copy_only=False)
    return np.stack([days, (np.floor(days) + 3) % 7, days % 1], 1).astype(np.float32)
