"""Guess a column's role from its name and its first values."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind.data import cells, dates
from samekind.data.tables import is_list, is_numeric

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _].*|index|key|row|#|unnamed: \d+|__index.*)|.*[a-z]I[dD]"
)
_CODE_NAME = re.compile(r"(?i)(.*[ _.-])?(zip|zip.?code|post(al)?.?code)")
_TEXT_NAME = re.compile(
    r"(?i)(.*[ _.-])?(text|message|body|subject|title|comment|description|review|sentence"
    r"|content|question|query|utterance|summary|notes?)"
)
_IMAGE_NAME = re.compile(r"(?i)image|img|photo|picture|thumbnail")
_IMAGE = r"^data:image/|^\S+\.(png|jpe?g|gif|webp|svg|bmp|avif)(\?\S*)?$"
_ADDRESS = r"^(https?|s3|gs|file)://\S+$|^\S+@\S+\.\w+$"
_PHONE_NAME = re.compile(
    r"(?i)(.*phone|telefon.*|msisdn|(.*[ _.-])?(tel|fax|mobile|cell))[ _.-]?(number|n[or]\.?|\d)?"
)
_PHONE = r"^\+?[(\d][\d ()./-]{5,}\d( ?(x|ext\.?) ?\d+)?$"
_BOOLEANS = {"true", "false", "yes", "no", "t", "f", "y", "n"}
_FEW = 20
"""Up to this many distinct values are a vocabulary; fewer rows cannot show that one is unique."""


def infer_role(name: str, column: pa.ChunkedArray) -> str:
    """A role, or "empty" for a column that has had no value yet."""
    kind = column.type
    if column.null_count == len(column):
        return "empty"
    if is_list(kind) and is_numeric(kind.value_type):
        return (
            "vector" if len(pc.unique(pc.list_value_length(column).drop_null())) == 1 else "display"
        )
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    if pa.types.is_nested(kind) or "binary" in str(kind):
        return "display"
    if _ID_NAME.fullmatch(name):
        return "id"
    if _CODE_NAME.fullmatch(name):
        return "category"
    if _PHONE_NAME.fullmatch(name) and _are_phone_numbers(cells.present(column)):
        return "display"
    try:
        return _number_role(pc.cast(column, pa.float64(), safe=False), kind)
    except pa.ArrowException:
        role = _text_role(name, cells.present(column).drop_null())
        return "display" if role == "text" and is_json(column) else role


def _number_role(column: pa.ChunkedArray, kind: pa.DataType) -> str:
    if pa.types.is_boolean(kind):
        return "boolean"
    values = column.to_numpy()
    counts_rows = len(values) >= _FEW and np.array_equal(values[1:], values[:-1] + 1)
    return "id" if counts_rows else "number"


def _share(matches: pa.ChunkedArray) -> float:
    return pc.mean(matches).as_py()


def _are_phone_numbers(values: pa.ChunkedArray) -> bool:
    digits = pc.count_substring_regex(values, r"\d")
    fraction = pc.match_substring_regex(values, r"^\d*\.\d*[1-9]\d*$")
    dialed = pc.and_not(pc.match_substring_regex(values, _PHONE), fraction)
    return (_share(pc.and_(dialed, pc.greater_equal(digits, 7))) or 0) > 0.9


def is_json(column: pa.ChunkedArray) -> bool:
    """Whether most cells are serialized objects or lists."""
    some = cells.present(column[:200]).drop_null().to_pylist()
    return sum(map(_is_serialized, some)) > 0.8 * len(some)


def _is_serialized(text: str) -> bool:
    if re.match(r"""[\[\s]*\{\s*(["'])[^"']*\1\s*:""", text):  # Also cut short, or Python's.
        return True
    try:
        return isinstance(json.loads(text), list | dict)
    except (ValueError, RecursionError):
        return False


def _text_role(name: str, values: pa.ChunkedArray) -> str:
    if not len(values):
        return "empty"
    distinct = pc.unique(values)
    some = distinct[:200].to_pylist()
    is_number = cells.bare_numbers(values)[1]
    numeric = _share(is_number)
    if 0.5 < numeric < 1 and _are_phone_numbers(values):
        others = values.filter(pc.invert(is_number))
        if _share(pc.match_substring_regex(others, r"^[+(0]\d.*\d$")) == 1:
            return "display"
    # A stray word among many numbers is a typing mistake to report, not a reason for categories.
    if numeric == 1 or (numeric >= 0.8 and len(distinct) > min(_FEW, 0.7 * len(values))):
        return "number"
    if set(some) <= _BOOLEANS:
        return "boolean"
    if all(cells.parse_vector(text) for text in some):
        return "vector" if len({len(cells.parse_vector(t) or ()) for t in some}) == 1 else "display"
    if sum(map(dates.is_date, some)) >= 0.9 * len(some):
        return "date"
    if _share(pc.match_substring_regex(values, _IMAGE)) > 0.8:
        return "image"
    if _share(pc.match_substring_regex(values, _ADDRESS)) > 0.8:
        return "image" if _IMAGE_NAME.search(name) else "display"
    # Chinese, Japanese and Thai have no spaces, so their characters count as words.
    words = _share(pc.count_substring_regex(values, r"[\p{Han}\p{Hiragana}\p{Thai}]|\s+")) + 1
    varied = len(distinct) > max(_FEW, 0.5 * len(values))
    repeats = len(distinct) <= 0.5 * len(values)
    if words >= 6 or (not repeats and (words >= 3 or _TEXT_NAME.fullmatch(name))):
        return "text"
    if words >= 3 and len(distinct) > 5 * _FEW:
        return "text"
    if varied:
        coded = words < 1.5 and _share(pc.match_substring_regex(values, r"\d")) > 0.8
        return "id" if coded else "text"
    return "category"
