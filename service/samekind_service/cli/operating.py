"""Commands that run the service."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from samekind import limits
from samekind.client.credentials import DEFAULT_PORT
from samekind_service.cli.parameters import (
    Archive,
    DataDir,
    Port,
    Projects,
    RedisIsDurable,
    RedisUrl,
    SkipDamaged,
    Token,
    Url,
    client_for,
    data_folder,
)

app = typer.Typer()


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
    redis_is_durable: RedisIsDurable = False,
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

    places = data_folder(data_dir), host, port, workers, role, redis_url, ray_address, archive
    settings = supervisor.Settings(
        *places, token, backlog_mb, max_workers, calm_seconds, log_level, redis_is_durable
    )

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

    operating.scale(client_for(url, token), least, most)


@app.command()
def backup(
    output: Annotated[Path, Option("--output", "-o", help="The tar file to write.")],
    projects: Projects = None,
    skip_damaged: SkipDamaged = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Copy projects from the running service to one file."""
    from samekind_service.commands import operating

    operating.back_up(client_for(url, token), output, projects or [], skip_damaged)


@app.command()
def restore(
    file: Path,
    projects: Projects = None,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    redis_is_durable: RedisIsDurable = False,
    archive: Archive = None,
) -> None:
    """Bring projects back from a backup. Without --redis-url, stop the service first."""
    from samekind_service.commands import operating

    operating.restore(
        file, projects or [], data_folder(data_dir), redis_url, archive, redis_is_durable
    )
