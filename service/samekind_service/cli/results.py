"""Commands that give results, or erase them."""

from typing import Annotated

import typer
from typer import Argument, Option

from samekind.errors import SamekindError
from samekind_service.cli.parameters import (
    Output,
    ProjectName,
    SkipDamaged,
    Token,
    Url,
    client_for,
)

app = typer.Typer()


@app.command()
def status(
    project: Annotated[str | None, Argument()] = None,
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Show items, backlog, answers, groups and estimated quality."""
    from samekind_service.commands.status import run

    run(client_for(url, token), project, json)


@app.command()
def export(
    project: ProjectName,
    output: Output = "-",
    columns: Annotated[bool, Option(help="Include the original columns.")] = True,
    answers: Annotated[bool, Option("--answers", help="Export the answer log instead.")] = False,
    model: Annotated[bool, Option("--model", help="Save the model instead.")] = False,
    skip_damaged: SkipDamaged = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Write every item's group, or the answers, or the model."""
    from samekind_service.commands import output as out

    out.export(
        client_for(url, token).project(project), output, columns, answers, model, skip_damaged
    )


@app.command()
def tail(
    project: ProjectName,
    cursor: Annotated[int | None, Option(min=0, help="0 is the start. [default: now]")] = None,
    follow: Annotated[bool, Option(help="Keep waiting for more.")] = True,
    skip_damaged: SkipDamaged = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Print each item's group as it is scored, as JSON Lines."""
    from samekind_service.commands import output

    output.tail(client_for(url, token).project(project), cursor, follow, skip_damaged)


@app.command()
def delete(
    project: ProjectName,
    item: Annotated[list[str] | None, Option(help="Erase only this item.")] = None,
    damaged: Annotated[
        bool, Option("--damaged", help="Give up only the rows of damaged segments.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask before erasing a project.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Erase a project, or some of its items, for good."""
    client = client_for(url, token)
    if item or damaged:
        handle = client.project(project)
        rows = handle.delete_items(item) if item else 0
        rows += handle.discard_damaged() if damaged else 0
        if item and not rows:
            where = " in the segments that are whole" if handle.status()["damaged"] else ""
            raise SamekindError(f"no item{where} has that id")
        print(f"Erased {rows:,} rows")
    elif yes or typer.confirm(f"Erase {project!r} with all its items and answers?", abort=True):
        client.delete_project(project)
        print(f"Erased {project!r}")
