"""Quotes in a delimited file: which of them enclose a cell, and which belong to its text."""

import re
from collections.abc import Iterator
from itertools import chain

from samekind import limits
from samekind.errors import RowError, TooLargeError, quoted

QUOTED = r'"(?:[^"]++|"")*+"'
_UNQUOTING = "\t|"
"""Programs that part cells with these often write them as they are."""
_ADVICE = "if the quotes are part of the text, say so (--no-quotes)"


def uses_quotes(head: str, delimiter: str) -> bool:
    """False if these rows have a quote that no CSV writer would leave, and no cell needs one."""
    if delimiter not in _UNQUOTING or delimiter not in head or '"' not in head:
        return True
    mark = re.escape(delimiter)
    cell = re.compile(rf"(?<![^{mark}\r\n]) *({QUOTED}) *(?![^{mark}\r\n])")
    start = len(head) - len(head.lstrip())
    for match in cell.finditer(head):
        text = match[1][1:-1]
        is_heading = match.start() == start
        spans = delimiter in text, "\n" in text or "\r" in text
        # A stray quote in each of two rows would enclose both delimiters and lines.
        if is_heading or (not all(spans) and (any(spans) or '""' in text)):
            return True
    whole_lines = head[: max(head.rfind("\n"), head.rfind("\r")) + 1] or head
    return '"' not in cell.sub("", whole_lines)


class Records:
    """Cuts texts where records end. A quote encloses a cell only from its start to its end."""

    def __init__(self, delimiter: str, width: int, padded: bool, doubtful: bool) -> None:
        """If quotes are `doubtful`, a cell that seems to hold whole rows is refused."""
        self._delimiter, self._width, self._doubtful = delimiter, width, doubtful
        mark = re.escape(delimiter)
        at_start = rf"(?:(?<![^{mark}\r\n])" + (rf"|(?<={mark} ))" if padded else ")")
        closed = rf"(?= *+[{mark}\r\n])"
        enclosed = rf"{QUOTED}{closed}"
        one_line = rf'"(?:[^"\r\n]++|"")*+"{closed}'
        literal = rf'"(?:[^"\r\n]++|"")*+"[^{mark}\r\n]++'  # As in "Green" roofs.

        def record(cell: str) -> str:
            return rf'(?:[^"\r\n]++|(?!{at_start})"|{cell})*+[\r\n]'

        self._plain = re.compile(f"(?:{record(one_line if doubtful else enclosed)})*+")
        self._any = re.compile(record(f"{enclosed}|{literal}"))
        self._cells = re.compile(f"{at_start}(?:{enclosed}|({literal}))")

    def whole(self, texts: Iterator[str]) -> Iterator[str]:
        """An error counts its row from the end of what has been given."""
        rest = ""
        for text in chain(texts, ["\n"]):
            rest += text
            parts, end, swallows = self._complete(rest)
            yield "".join(parts)
            rest = rest[end:]
            if swallows:
                cause = f"the quote in {quoted(rest[:80])} encloses what look like further rows"
                raise RowError(0, f"{cause}; {_ADVICE}, or else --quotes")
            if len(rest) > limits.RECORD_BYTES:
                cause = f"a row longer than {limits.RECORD_BYTES} bytes starts with"
                raise TooLargeError(f"{cause} {quoted(rest[:80])}; is a quote left open?")
        if rest:
            raise RowError(0, f"a quote is never closed in {quoted(rest[:80])}; {_ADVICE}")

    def _complete(self, text: str) -> tuple[list[str], int, bool]:
        """The whole records as strict CSV, where they end, and whether the next holds others."""
        if '"' not in text:
            end = line_end(text)
            return [text[:end]], end, False
        parts, end = [], 0
        while True:
            start, end = end, self._plain.match(text, end).end()  # type: ignore[union-attr]
            parts.append(text[start:end])
            if not (odd := self._any.match(text, end)):
                return parts, end, False
            if self._doubtful and self._looks_like_rows(odd[0]):
                return parts, end, True
            parts.append(self._cells.sub(_enclosed, odd[0]))
            end = odd.end()

    def _looks_like_rows(self, record: str) -> bool:
        """Whether each of its lines would be a row, were the quotes not there."""
        rows = [line.split(self._delimiter) for line in re.split(r"[\r\n]+", record.strip("\r\n"))]
        if len(rows) < 2 or self._width < 2 or any(len(row) != self._width for row in rows):
            return False
        # Prose has commas and semicolons too, but no column in which each line has a number.
        numbered = any(
            all(re.fullmatch(r"\S*\d\S*( \S*\d\S*)?", cell) for cell in column)
            for column in zip(*rows, strict=True)
        )
        return numbered or self._delimiter in _UNQUOTING


def _enclosed(cell: re.Match[str]) -> str:
    return cell[0] if cell[1] is None else '"' + cell[1].replace('"', '""') + '"'


def line_end(text: str) -> int:
    """Where the last whole line ends."""
    return max(text.rfind("\n"), text.rfind("\r")) + 1
