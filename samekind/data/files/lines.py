"""Plain text, which is one item a line, unless it plainly holds a table or JSON."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa

from samekind import limits
from samekind.data.files.quoting import line_end
from samekind.errors import TooLargeError, quoted

_SAMPLE_LINES = 200
_HEADING = re.compile(r"(?:[^\W\d][\w()/%#.-]*(?: [\w()/%#.-]+){0,3})?")
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d([eE][+-]?\d+)?\s*")


def whole_lines(texts: Iterator[str]) -> Iterator[str]:
    rest = ""
    for text in chain(texts, ["\n"]):
        rest += text
        end = line_end(rest)
        yield rest[:end]
        rest = rest[end:]
        if len(rest) > limits.RECORD_BYTES:
            cause = f"a line longer than {limits.RECORD_BYTES} bytes"
            raise TooLargeError(f"{cause} starts with {quoted(rest[:80])}")


def read_lines(texts: Iterator[str]) -> Iterator[pa.Table]:
    for text in whole_lines(texts):
        if lines := [
            line for line in re.split(r"[\r\n]\ufeff?", text) if line.strip("\x1a").strip()
        ]:
            yield pa.table({"text": lines})


def format_within(head: str, header: bool | None) -> str:
    """What a `.txt` or `.log` file holds: "jsonl", "csv" or "lines"."""
    if _starts_with_json(head.lstrip()):
        return "jsonl"
    is_table = header or any(_is_table(head, delimiter, header) for delimiter in "\t;,|")
    return "csv" if is_table else "lines"


def _starts_with_json(head: str) -> bool:
    if re.match(r'\[\s*\{\s*"', head):
        return True
    try:
        value, end = json.JSONDecoder().raw_decode(head)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and head[end : end + 100].lstrip()[:1] in ("", "{")


def _is_table(head: str, delimiter: str, header: bool | None) -> bool:
    """Every line has the same cells, and the first has headings or only numbers."""
    sample = "".join(islice(io.StringIO(head, newline=""), _SAMPLE_LINES))
    try:
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter)
        rows = [row for row in reader if "".join(row).strip()]
    except csv.Error:
        return False
    rows = rows[:-1] if len(rows) > 2 and len(head) > len(sample) else rows  # It may be cut short.
    if len(rows) < 2 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return False
    if all(map(_NUMBER.fullmatch, rows[0])) or (header is False and delimiter == "\t"):
        return True
    return header is None and all(map(_HEADING.fullmatch, rows[0]))
