"""The command line. It only declares: heavy imports wait until a command runs."""

import sys
from typing import Any

import typer

from samekind.errors import SamekindError
from samekind_service.cli import inputs, operating, people, results

app = typer.Typer(
    help="Sort a stream of items into groups, asking people as few questions as possible.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for group in (operating, inputs, people, results):
    app.add_typer(group.app)


def main() -> None:
    command: Any = typer.main.get_command(app)
    for subcommand in command.commands.values():
        for parameter in subcommand.params:
            if parameter.param_type_name == "option":
                parameter.envvar = "SAMEKIND_" + parameter.opts[0][2:].upper().replace("-", "_")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        command(prog_name="samekind")
    except (SamekindError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if getattr(error, "filename", None) else error  # type: ignore[union-attr]
        sys.exit(" ".join(["error:", *str(cause).splitlines()]))
