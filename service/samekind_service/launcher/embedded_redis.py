"""A real Redis or Valkey server for one data folder."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from samekind.errors import UnavailableError
from samekind.store.connection import DURABLE


def server_program() -> str:
    for name in ("valkey-server", "redis-server"):
        if (found := shutil.which(name)) and _major_version(found) >= 7:
            return found
    try:
        return str(from_conda_forge("valkey-server") / "valkey-server")
    except UnavailableError as error:
        advice = "install valkey-server or redis-server 7 or newer, or pass --redis-url"
        raise UnavailableError(f"{error}: {advice}") from error


def from_conda_forge(package: str) -> Path:
    """The folder of a package's programs, which is installed once in the user's cache."""
    folder = user_cache_path("samekind", ensure_exists=True) / package
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            print(f"Installing {package} from conda-forge in {folder}", file=sys.stderr)
            try:
                asyncio.run(_install(package, folder))
            except Exception as error:  # rattler's errors share no base class.
                raise UnavailableError(f"cannot install {package} ({error})") from error
            (folder / "complete").touch()
    return folder / "bin"


def _major_version(program: str) -> int:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    match = re.search(r"v=(\d+)", banner)
    return int(match[1]) if match else 0


async def _install(package: str, folder: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, folder, show_progress=False)


def server_command(folder: Path, socket: Path) -> list[str]:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    settings = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "700",
        "dir": str(folder),
        **DURABLE,
        "save": "",
        "rdbcompression": "no",  # Numbers hardly compress, and trying slows every rewrite.
        "auto-aof-rewrite-min-size": "512mb",  # Shards pass through; rewriting often only stalls.
    }
    return [server_program(), *(part for k, v in settings.items() for part in (f"--{k}", v))]
