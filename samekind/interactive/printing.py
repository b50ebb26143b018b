"""Printing. Users' text is never read as markup or as the terminal's control codes."""

import re

from rich.console import Console

from samekind.data.labels import CONTROLS


def plain_console(stderr: bool = False) -> Console:
    """In a notebook it writes to the cell."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def safe(value: object, most: int = 2000) -> str:
    text = "" if value is None else str(value)
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    return CONTROLS.sub(_in_place_of, text)


def _in_place_of(control: re.Match[str]) -> str:
    return "\n" if control[0] == "\n" else " " if control[0].isspace() else "�"
