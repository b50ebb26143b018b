"""Find the table in a delimited file: its delimiter, its header, and any title above it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Self

from samekind import limits
from samekind.data.files import headings, quoting
from samekind.errors import InputError, TooLargeError

_SAMPLE_ROWS = 200
_HINT = re.compile(r'\s*"?sep=(.)"?[,;\t]*\r?\n')
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d[\d.]*([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    """Empty for a column without a heading."""
    start: int
    """Where the first row of data begins."""
    padded: bool
    """Whether a space follows each delimiter."""
    quotes: bool | None
    """Whether quotes enclose cells. None if they seem to, but the headings do not show it."""

    @classmethod
    def find(
        cls, head: str, delimiter: str | None, header: bool | None, quotes: bool | None
    ) -> Self:
        skipped = 0
        if hint := _HINT.match(head):
            delimiter, skipped = delimiter or hint[1], hint.end()
        if delimiter is not None and len(delimiter.encode()) != 1:
            raise InputError("the delimiter must be one ASCII character")
        enclosing = {
            mark: quoting.uses_quotes(head, mark) if quotes is None else quotes
            for mark in delimiter or "\t;,|"
            if mark in head or mark == (delimiter or "\t")
        }
        samples = {mark: _records(head, skipped, mark, enclosing[mark]) for mark in enclosing}
        chosen = max(samples, key=lambda d: _fit([cells for _, _, cells in samples[d]]))
        records = samples[chosen]
        if not records:
            return cls(chosen, [], len(head), False, quotes)
        rows = [cells for _, _, cells in records]
        first = _header_row(rows)
        start, end, names = records[first]
        if len(names) > limits.COLUMNS:
            raise TooLargeError(f"{len(names)} columns; the limit is {limits.COLUMNS}")
        lines = [head[begin:stop] for begin, stop, _ in records[first:]]
        padded = len(names) > 1 and _is_padded(lines, chosen)
        if quotes is None and (not enclosing[chosen] or lines[0].startswith('"')):
            quotes = enclosing[chosen]
        if header is None and _looks_like_data(names, rows[first + 1 :]):
            advice = "say whether the file has a header (--header or --no-header)"
            raise InputError(f"the first row looks like data, not column names: {advice}")
        if header is False:
            names = [f"column_{i + 1}" for i in range(len(names))]
            return cls(chosen, names, start, padded, quotes)
        end = records[first + headings.further_rows(names, rows[first + 1 :])][1]
        return cls(chosen, [name.strip() for name in names], end, padded, quotes)


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Whether a space comes before every cell but the first, in the header and in most rows.
    Under a header without them, it takes a quoted cell to show that they are not text."""
    mark = re.escape(delimiter)
    bare = [re.sub(quoting.QUOTED, '"', line) for line in lines]
    header, *rows = (not re.search(rf"{mark}[^ {mark}\r\n]", line) for line in bare)
    if header:
        return sum(rows) >= len(rows) / 2
    return all(rows) and any(re.search(rf'{mark} +" *({mark}|\s*$)', line) for line in bare)


def _records(
    head: str, start: int, delimiter: str, quotes: bool
) -> list[tuple[int, int, list[str]]]:
    """The start, end and cells of the first records that are not blank."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD_BYTES))
    lines, records = io.StringIO(head, newline=""), []
    lines.seek(start)
    reader = csv.reader(
        iter(lines.readline, ""),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    for cells in islice(reader, _SAMPLE_ROWS):
        if "".join(cells).strip(",;\t \x1a"):
            records.append((start, lines.tell(), cells))
        start = lines.tell()
    return records


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width] * (1 + 3 * (width > 1)), width))


def _fit(rows: list[list[str]]) -> tuple[float, int]:
    """How well a delimiter explains these rows: one width, from the header on."""
    if not rows or len(header := rows[first := _header_row(rows)]) == 1:
        return 0.5, 0
    alike = sum(len(row) == len(header) for row in rows[first:]) / (len(rows) - first)
    first_cells = header[: limits.COLUMNS]
    worded = sum(not _NUMBER.fullmatch(cell) for cell in first_cells) / len(first_cells)
    return round(0.5 + alike + worded - first / 4, 1), len(header)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row[: limits.COLUMNS])


def _header_row(rows: list[list[str]]) -> int:
    """Titles and notes above a table fill far fewer cells than its header does."""
    width = _usual_width(rows)
    fullest = max(_filled(row) for row in rows[:20] + rows[-1:])
    for index, row in enumerate(rows[:12]):
        spans = len(row) >= width or (
            len(row) == width - 1 > 1
            and len(rows[(index + 1) % len(rows)]) == width
            and not _is_heading(rows[(index + 1) % len(rows)])
        )
        if spans and _filled(row) >= min(fullest, max(2, 0.6 * fullest)):
            # Text with commas under a single heading is no table with a title.
            ragged = sum(len(other) != len(row) for other in rows[index:]) > 0.2 * len(rows)
            return 0 if index and ragged and len(rows[0]) == 1 else index
    return 0


def _is_heading(row: list[str]) -> bool:
    return not any(map(_NUMBER.fullmatch, row))


def _looks_like_data(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the first row has numbers wherever the others do, and they do not just count."""
    rows = [row for row in rows if len(row) == len(names)] or [names]
    numeric = [
        name
        for index, name in enumerate(names)
        if name.strip() and any(_NUMBER.fullmatch(row[index]) for row in rows)
        and all(_NUMBER.fullmatch(row[index]) or not row[index].strip() for row in rows)
    ]  # fmt: skip
    if not numeric or not all(map(_NUMBER.fullmatch, numeric)):
        return False
    counting = len(numeric) > 1 and all(name.strip().isdigit() for name in numeric)
    return not (counting and all(int(b) == int(a) + 1 for a, b in pairwise(numeric)))
