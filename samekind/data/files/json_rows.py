"""JSON Lines, and JSON arrays of any length."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from samekind import limits
from samekind.data import tables
from samekind.errors import InputError, RowError, TooLargeError

_GAP = re.compile(r"[\s,\ufeff\x1e\x1a]*")
_ARRAY_OF_ROWS = re.compile(r'\s*\[\s*[\[{\]"]')
_DECODER = json.JSONDecoder(strict=False)


def read_json(texts: Iterator[str], document: bool) -> Iterator[pa.Table]:
    """A `document` may also be one object that wraps its rows, as in `{"items": [...]}`."""
    done = 0
    for rows, whole in _values(texts):
        if document and whole and len(rows) == 1 and isinstance(rows[0], dict):
            rows = unwrapped(rows[0])
        try:
            yield tables.to_table(rows)
        except RowError as error:
            raise error.after(done) from None
        done += len(rows)


def unwrapped(document: dict[str, Any]) -> list[Any]:
    lists = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if lists or all(isinstance(value, dict | list) for value in document.values()):
        raise InputError(
            "cannot tell which part of this JSON holds the rows; give a list of objects"
        )
    return [document]


def _values(texts: Iterator[str]) -> Iterator[tuple[list[Any], bool]]:
    """The rows that each text completes, and whether they are one bare value that came first."""
    buffer, line, inside, count = "", 1, None, 0
    while True:
        text = next(texts, None)
        buffer += text or ""
        at, rows = 0, list[Any]()
        if inside is None and (len(buffer.strip()) > 1 or text is None):
            inside = bool(_ARRAY_OF_ROWS.match(buffer))
            at = buffer.index("[") + 1 if inside else 0
        wrapped = inside
        while inside is not None and (at := _GAP.match(buffer, at).end()) < len(buffer):  # type: ignore[union-attr]
            if inside and buffer[at] == "]":
                inside, at = False, at + 1
                continue
            try:
                row, at = _DECODER.raw_decode(buffer, at)
            except RecursionError:
                raise TooLargeError(f"row {count + len(rows) + 1} is nested too deeply") from None
            except ValueError as error:
                fault, cause = getattr(error, "pos", at), getattr(error, "msg", str(error))
                cut_short = "\n" not in buffer[fault:] or cause.startswith("Unterminated")
                if text is not None and cut_short:
                    break
                place = f"line {line + buffer.count(chr(10), 0, fault)}"
                raise InputError(f"{place} is not valid JSON: {cause}") from None
            rows.append(row)
        line, buffer = line + buffer.count("\n", 0, at), buffer[at:]
        if rows:
            yield rows, not count and not wrapped
        count += len(rows)
        if len(buffer) > limits.RECORD_BYTES:
            advice = "a large file must be JSON Lines or a bare array"
            raise TooLargeError(f"line {line}: a value over {limits.RECORD_BYTES} bytes; {advice}")
        if text is None:
            if inside:
                raise InputError(f"line {line}: the JSON array is never closed")
            return
