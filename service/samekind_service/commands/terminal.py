"""Printing. Users' text is never read as markup or as the terminal's control codes."""

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from samekind.interactive.printing import plain_console
from samekind.interactive.printing import safe as safe

out, err = plain_console(), plain_console(stderr=True)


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
