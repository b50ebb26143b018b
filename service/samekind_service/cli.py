"""The command line. It only declares: heavy imports wait until a command runs."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from samekind import limits
from samekind.client.credentials import DEFAULT_PORT
from samekind.errors import SamekindError

app = typer.Typer(
    help="Sort a stream of items into groups, asking people as few questions as possible.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ProjectName = Annotated[str, Argument(metavar="PROJECT")]
InputFile = Annotated[
    str, Argument(help="CSV, TSV, JSON, JSON Lines, Parquet or .npy; - is a pipe.")
]
Output = Annotated[
    str, Option("--output", "-o", help=".csv, .tsv, .jsonl or .parquet; - prints CSV.")
]
Url = Annotated[str | None, Option(help=f"The server. [default: http://127.0.0.1:{DEFAULT_PORT}]")]
Token = Annotated[str | None, Option(help="The token. [default: the local server's]")]
Labeler = Annotated[str | None, Option(help="Your name. [default: your login]")]
Kind = Literal["pair", "label", "grid", "rule", "mixed"]
Ignore = Annotated[list[str] | None, Option(help="Columns to keep, but not use or show: a,b")]
Roles = Annotated[list[str] | None, Option("--column", help="Set a role, as in zip=category.")]
Encoding = Annotated[str | None, Option(help="Such as cp1252. [default: UTF-8]")]
Delimiter = Annotated[str | None, Option(help="Between cells. [default: found in the file]")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")]
Header = Annotated[bool | None, Option(help="Whether the first row names the columns.")]
DataDir = Annotated[Path | None, Option(help="[default: your user data folder]")]
RedisUrl = Annotated[str | None, Option(help="[default: start one]")]
Archive = Annotated[str | None, Option(help="A folder or s3:// URI. [default: in the data folder]")]
Projects = Annotated[list[str] | None, Argument(metavar="[PROJECT]...", help="[default: all]")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]


def _client(url: str | None, token: str | None, labeler: str | None = None) -> Any:
    from samekind import Client

    return Client(url, token, labeler)


def _source(file: str, *how: Any) -> Any:
    from samekind_service.commands.source import Source

    return Source.of(file, *how)


def _folder(data_dir: Path | None) -> Path:
    from platformdirs import user_data_path

    return data_dir or user_data_path("samekind")


@app.command()
def demo(
    port: Port = 0,
    seconds: Annotated[
        float | None, Option(help="Do not pause for a visitor, and stop after this long.")
    ] = None,
    simulated: Annotated[int, Option(min=0, help="Answers from simulated labelers.")] = 120,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Start everything on handwritten digits, and join in on the page."""
    from samekind_service.commands.demo import run

    run(port, seconds, simulated, browser)


@app.command()
def serve(
    port: Port = DEFAULT_PORT,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    data_dir: DataDir = None,
    workers: Annotated[int, Option(min=0, help="The number of scorers, at least.")] = 2,
    max_workers: Annotated[
        int | None, Option(min=0, help="The most, under a backlog. [default: --workers]")
    ] = None,
    calm_seconds: Annotated[
        float, Option(min=1, help="How long without a backlog before spare scorers leave.")
    ] = 60,
    role: Annotated[Literal["all", "api", "workers"], Option(help="What to run here.")] = "all",
    redis_url: RedisUrl = None,
    ray_address: Annotated[str | None, Option(help="[default: start one]")] = None,
    archive: Archive = None,
    token: Annotated[str | None, Option(help="The admin token. [default: make one]")] = None,
    backlog_mb: Annotated[
        float, Option(min=0.001, help="A project's limit of unscored rows.")
    ] = 256,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Option(help="debug logs every request.")
    ] = "info",
) -> None:
    """Run the service."""
    from samekind_service.launcher import supervisor

    places = _folder(data_dir), host, port, workers, role, redis_url, ray_address, archive
    settings = supervisor.Settings(*places, token, backlog_mb, max_workers, calm_seconds, log_level)

    def announce(url: str) -> None:
        running = f"Serving at {url}\nSign in to the page with: samekind open --url {url}"
        print(running if url else "Running the workers", flush=True)

    supervisor.serve(settings, announce)


@app.command()
def scale(
    least: Annotated[int | None, Option("--min", min=0, max=limits.SCORERS)] = None,
    most: Annotated[int | None, Option("--max", min=0, max=limits.SCORERS)] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Set the least and the most scorers while the service runs, or show them."""
    from samekind_service.commands import operating

    operating.scale(_client(url, token), least, most)


@app.command()
def backup(
    output: Annotated[Path, Option("--output", "-o", help="The tar file to write.")],
    projects: Projects = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Copy projects from the running service to one file."""
    from samekind_service.commands import operating

    operating.back_up(_client(url, token), output, projects or [])


@app.command()
def restore(
    file: Path,
    projects: Projects = None,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    archive: Archive = None,
) -> None:
    """Bring projects back from a backup. Without --redis-url, stop the service first."""
    from samekind_service.commands import operating

    operating.restore(file, projects or [], _folder(data_dir), redis_url, archive)


@app.command()
def ingest(
    project: ProjectName,
    file: InputFile,
    id: Annotated[
        str | None, Option(help="The column of item ids. [default: arrival numbers]")
    ] = None,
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
    source = _source(file, encoding, delimiter, decimal, header)
    ingest.run(_client(url, token), project, source, options, labels, wait)


@app.command()
def label(
    project: ProjectName, labeler: Labeler = None, url: Url = None, token: Token = None
) -> None:
    """Answer questions in the terminal."""
    from samekind_service.commands.label import run

    run(_client(url, token, labeler).project(project))


@app.command()
def status(
    project: Annotated[str | None, Argument()] = None,
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Show items, backlog, answers, groups and estimated quality."""
    from samekind_service.commands.status import run

    run(_client(url, token), project, json)


@app.command()
def export(
    project: ProjectName,
    output: Output = "-",
    columns: Annotated[bool, Option(help="Include the original columns.")] = True,
    answers: Annotated[bool, Option("--answers", help="Export the answer log instead.")] = False,
    model: Annotated[bool, Option("--model", help="Save the model instead.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Write every item's group, or the answers, or the model."""
    from samekind_service.commands import output as out

    out.export(_client(url, token).project(project), output, columns, answers, model)


@app.command()
def tail(
    project: ProjectName,
    cursor: Annotated[int | None, Option(min=0, help="0 is the start. [default: now]")] = None,
    follow: Annotated[bool, Option(help="Keep waiting for more.")] = True,
    url: Url = None,
    token: Token = None,
) -> None:
    """Print each item's group as it is scored, as JSON Lines."""
    from samekind_service.commands import output

    output.tail(_client(url, token).project(project), cursor, follow)


@app.command()
def predict(
    project: ProjectName,
    file: InputFile,
    output: Output = "-",
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Give the groups of a file's rows, without adding them."""
    from samekind_service.commands import output as out

    source = _source(file, encoding, delimiter, decimal, header)
    out.predict(_client(url, token).project(project), source, output)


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
    table = _source(file, encoding).whole()
    print(
        f"Imported {_client(url, token, labeler).project(project).import_answers(table):,} answers"
    )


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

    changes, remote = parsing.settings(settings), _client(url, token).project(project)
    if groups is not None:
        changes["groups"] = parsing.group_list(_source(groups, encoding).whole())
    if changes:
        remote.configure(**changes)
    print(remote.describe()[0].model_dump_json(indent=2))


@app.command("open")
def open_page(url: Url = None, token: Token = None) -> None:
    """Sign in to the page, in your browser."""
    from samekind_service.commands.browsing import open_signed_in

    client = _client(url, token)
    client.projects()
    open_signed_in(str(client.connection.url), client.connection.token, "/", True)


@app.command()
def invite(
    project: ProjectName,
    as_role: Annotated[Literal["labeler", "producer", "admin"], Option("--as")] = "labeler",
    name: Annotated[str | None, Option(help="Print a token for this name instead.")] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Print a link that lets people into one project. Revoke it on the page."""
    client = _client(url, token)
    link = client.project(project).invite(as_role)
    print(link if name is None else client.redeem(link, name))


@app.command()
def delete(
    project: ProjectName,
    item: Annotated[list[str] | None, Option(help="Erase only this item.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask before erasing a project.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Erase a project, or some of its items, for good."""
    client = _client(url, token)
    if item:
        if not (rows := client.project(project).delete_items(item)):
            raise SamekindError("no item has that id")
        print(f"Erased {rows:,} rows")
    elif yes or typer.confirm(f"Erase {project!r} with all its items and answers?", abort=True):
        client.delete_project(project)
        print(f"Erased {project!r}")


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
) -> None:
    """Learning curves on a labeled file, to size a job before paying for it. Needs no server."""
    from samekind.simulation import Team
    from samekind_service.commands import parsing, simulate

    options: dict[str, Any] = {"ignore": parsing.names(ignore), "roles": parsing.pairs(column)}
    options |= {"ask": ask} if ask else {}
    simulate.run(
        _source(file, encoding, delimiter, decimal, header).whole(),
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
