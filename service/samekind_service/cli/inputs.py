"""Commands that take files and options."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from samekind_service.cli.parameters import (
    Decimal,
    Delimiter,
    Encoding,
    Header,
    Ignore,
    InputFile,
    Kind,
    Labeler,
    Output,
    ProjectName,
    Roles,
    Token,
    Url,
    client_for,
    source_of,
)

app = typer.Typer()
Quotes = Annotated[bool | None, Option(help="Whether quotes enclose cells, or are their text.")]
Format = Annotated[
    Literal["csv", "json", "jsonl", "lines"] | None,
    Option(help="lines is one text a line. [default: by the name or the content]"),
]


@app.command()
def ingest(
    project: ProjectName,
    file: InputFile,
    id: Annotated[
        str | None, Option(help="The column of item ids. [default: arrival numbers]")
    ] = None,
    keep_last: Annotated[
        bool, Option("--keep-last", help="Of differing rows with one id, take the last.")
    ] = False,
    again: Annotated[bool, Option("--again", help="Add a file that was added before.")] = False,
    ignore: Ignore = None,
    ask: Annotated[Kind | None, Option(help="The kind of question. [default: pair]")] = None,
    labels: Annotated[
        str | None, Option(help="A column of known labels, to import as answers.")
    ] = None,
    column: Roles = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="How to read 01/02/2024.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A Hugging Face model or a folder, for text.")
    ] = None,
    option: Annotated[
        list[str] | None, Option(help="Another project option, as in budget=500.")
    ] = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    quotes: Quotes = None,
    format: Format = None,
    wait: Annotated[bool, Option(help="Return only when the items are scored.")] = True,
    url: Url = None,
    token: Token = None,
) -> None:
    """Add a file's rows to a project, creating it if need be."""
    from samekind_service.commands import ingest, parsing

    given: dict[str, Any] = {
        "id_column": id,
        "ask": ask,
        "date_order": date_order,
        "encoder": encoder,
    }
    given |= {
        "ignore": parsing.names(ignore),
        "roles": parsing.pairs(column),
        **parsing.settings(option),
    }
    options = {name: value for name, value in given.items() if value not in (None, {}, [])}
    source = source_of(file, encoding, delimiter, decimal, header, quotes, format)
    ingest.run(client_for(url, token), project, source, options, labels, wait, keep_last, again)


@app.command("import")
def import_answers(
    project: ProjectName,
    file: InputFile,
    encoding: Encoding = None,
    labeler: Labeler = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Take known answers: columns id and label, or id, other_id and same."""
    table = source_of(file, encoding).whole()
    count = client_for(url, token, labeler).project(project).import_answers(table)
    print(f"Imported {count:,} answers")


@app.command()
def configure(
    project: ProjectName,
    settings: Annotated[list[str] | None, Argument(help="Such as budget=500 locked=true.")] = None,
    groups: Annotated[str | None, Option(help="A table of groups: name, description.")] = None,
    encoding: Encoding = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Change a project's list of groups, limits or retention, and print its options."""
    from samekind_service.commands import parsing

    changes, remote = parsing.settings(settings), client_for(url, token).project(project)
    if groups is not None:
        changes["groups"] = parsing.group_list(source_of(groups, encoding).whole())
    if changes:
        remote.configure(**changes)
    print(remote.describe()[0].model_dump_json(indent=2))


@app.command()
def predict(
    project: ProjectName,
    file: InputFile,
    output: Output = "-",
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    quotes: Quotes = None,
    format: Format = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Give the groups of a file's rows, without adding them."""
    from samekind_service.commands import output as out

    source = source_of(file, encoding, delimiter, decimal, header, quotes, format)
    out.predict(client_for(url, token).project(project), source, output)


@app.command()
def simulate(
    file: InputFile,
    truth: Annotated[str, Option(help="The column with each row's true group.")],
    ask: Annotated[Kind | None, Option(help="The kind of question. [default: pair]")] = None,
    strategy: Annotated[list[str] | None, Option(help="May be repeated. [default: auto]")] = None,
    questions: Annotated[int, Option(min=1)] = 200,
    noise: Annotated[float, Option(min=0, max=1, help="The share of wrong answers.")] = 0,
    batch_size: Annotated[int, Option(min=1, help="Questions that a labeler takes at once.")] = 1,
    labelers: Annotated[int, Option(min=1, help="How many answer side by side.")] = 1,
    seeds: Annotated[int, Option(min=1, help="Runs to average.")] = 3,
    ignore: Ignore = None,
    column: Roles = None,
    option: Annotated[list[str] | None, Option(help="Another option, as in batch=top-k.")] = None,
    json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Annotated[Path | None, Option(help="Draw the curves in this .png or .svg.")] = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    quotes: Quotes = None,
    format: Format = None,
) -> None:
    """Learning curves on a labeled file, to size a job before paying for it. Needs no server."""
    from samekind.simulation import Team
    from samekind_service.commands import parsing, simulate

    options: dict[str, Any] = {"ignore": parsing.names(ignore), "roles": parsing.pairs(column)}
    options |= {"ask": ask} if ask else {}
    simulate.run(
        source_of(file, encoding, delimiter, decimal, header, quotes, format).whole((truth,)),
        truth,
        [
            {**options, **parsing.settings(option), "strategy": name}
            for name in strategy or ["auto"]
        ],
        Team(labelers, batch_size, noise),
        questions,
        seeds,
        json,
        plot,
    )
