"""Commands for labelers, and for letting them in."""

from typing import Annotated, Literal

import typer
from typer import Option

from samekind_service.cli.parameters import Labeler, ProjectName, Token, Url, client_for

app = typer.Typer()


@app.command()
def label(
    project: ProjectName, labeler: Labeler = None, url: Url = None, token: Token = None
) -> None:
    """Answer questions in the terminal."""
    client_for(url, token, labeler).project(project).label()


@app.command("open")
def open_page(url: Url = None, token: Token = None) -> None:
    """Sign in to the page, in your browser."""
    from samekind_service.commands.browsing import open_signed_in

    client = client_for(url, token)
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
    client = client_for(url, token)
    link = client.project(project).invite(as_role)
    print(link if name is None else client.redeem(link, name))
