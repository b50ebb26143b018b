"""`samekind scale`, `backup` and `restore`."""

from contextlib import ExitStack
from pathlib import Path

from samekind.client.client import Client
from samekind.errors import InputError
from samekind.store import backup
from samekind_service.commands.output import print_left_out
from samekind_service.commands.terminal import out, progress
from samekind_service.launcher.storage import Storage


def scale(client: Client, least: int | None, most: int | None) -> None:
    workers = client.workers() if least is None and most is None else client.scale(least, most)
    bounds = "" if workers["min"] is None else ", between {min} and {max}".format(**workers)
    out.print(f"Scorers: {len(workers['scorers'])} running{bounds}")


def back_up(client: Client, path: Path, projects: list[str], skip_damaged: bool) -> None:
    with progress() as bar:
        bar.add_task("Backing up", total=None)
        client.backup(path, projects, skip_damaged)
    out.print(f"Wrote {path.stat().st_size:,} bytes to {path}", soft_wrap=True)
    for name in (projects or client.projects()) if skip_damaged else ():
        print_left_out(client.project(name))


def restore(
    path: Path,
    projects: list[str],
    data_dir: Path,
    redis_url: str | None,
    archive: str | None,
    is_durable: bool,
) -> None:
    if redis_url and not archive:
        raise InputError("--redis-url needs --archive: the folder or bucket that the service uses")
    path.stat()
    with ExitStack() as stack, progress() as bar:
        bar.add_task("Restoring", total=None)
        store = Storage.open(stack, data_dir, redis_url, archive, is_durable).store
        names = backup.restore(store, path, projects)
    out.print(f"Restored {', '.join(map(repr, names)) or 'no projects'}", soft_wrap=True)
