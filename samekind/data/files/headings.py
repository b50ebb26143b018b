"""Headings that are repeated, and further rows of headings under the first."""

import re
from itertools import takewhile

from samekind.data import missing

_FIGURE = re.compile(r"\s*[+-]?\d[\d.,:/ TZ+-]*")
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:""")
_ANSWER_FORMS = {"Response", "Open-Ended Response"}


def distinct(names: list[str]) -> list[str]:
    """`Labels`, `Labels.1`, `Labels.2`, as pandas has them. Empty names stay empty."""
    taken, counts, found = set(names), dict[str, int](), []
    for name in names:
        new = name
        while name and name in counts and new in taken:
            counts[name] += 1
            new = f"{name}.{counts[name]}"
        counts.setdefault(name, 0)
        taken.add(new)
        found.append(new)
    return found


def further_rows(names: list[str], rows: list[list[str]]) -> int:
    """How many of the rows under a survey's headings give its questions and their codes."""
    rows = list(takewhile(lambda row: len(row) == len(names), rows))
    for count, row in enumerate(rows[:2], 1):
        if all(_IMPORT_ID.match(cell) for cell in row if cell):
            return count
    if len(rows) < 3:
        return 0
    # The columns of numbers or dates tell: a row of headings has words in all of them.
    filled = [
        [cell for cell in column if _is_given(cell)] for column in zip(*rows[2:], strict=True)
    ]
    places = [i for i, cells in enumerate(filled) if cells and all(map(_FIGURE.fullmatch, cells))]
    first, second = ([row[place].strip() for place in places] for row in rows[:2])
    if _ANSWER_FORMS.intersection(rows[0]) and first and not first[0]:
        return int(not any(_ANSWER_FORMS.intersection(row) for row in rows[1:]))
    if len(places) < 2 or not _are_words(first):
        return 0
    repeats = any(_letters(names[place]) == _letters(rows[0][place]) for place in places)
    asks = any(cell.endswith("?") or len(cell.split()) > 2 for cell in first)
    only_asks = all(cell.endswith("?") for cell in first)
    return 1 + _are_words(second) if repeats or only_asks or (asks and _are_words(second)) else 0


def _is_given(cell: str) -> bool:
    return cell.strip().lower() not in missing.MARKS


def _are_words(cells: list[str]) -> bool:
    return all(
        _is_given(cell) and re.search(r"[^\W\d]", cell) and not _FIGURE.fullmatch(cell)
        for cell in cells
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
