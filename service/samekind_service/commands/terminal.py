"""Printing. Users' text is never read as markup or as the terminal's control codes."""

import re

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from samekind.data.labels import CONTROLS

out = Console(markup=False, emoji=False, highlight=False)
err = Console(stderr=True, markup=False, emoji=False, highlight=False)


def safe(value: object, most: int = 2000) -> str:
    text = "" if value is None else str(value)
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    return CONTROLS.sub(_in_place_of, text)


def _in_place_of(control: re.Match[str]) -> str:
    return "\n" if control[0] == "\n" else " " if control[0].isspace() else "�"


def progress() -> Progress:
    """Shown only on a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    return Progress(
        *columns,
        TimeElapsedColumn(),
        console=err,
        transient=True,
        disable=not err.is_terminal,
        redirect_stdout=False,
    )
