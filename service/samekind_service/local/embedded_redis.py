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


def server_program() -> str:
    for name in ("valkey-server", "redis-server"):
        if (found := shutil.which(name)) and _major_version(found) >= 7:
            return found
    folder = user_cache_path("samekind", ensure_exists=True) / "valkey"
    program, complete = folder / "bin/valkey-server", folder / "complete"
    with FileLock(f"{folder}.lock"):
        if not complete.exists():
            print(
                f"No Redis 7 on PATH: installing Valkey from conda-forge in {folder}",
                file=sys.stderr,
            )
            try:
                asyncio.run(_install(folder))
            except Exception as error:  # rattler's errors share no base class.
                advice = "install valkey-server or redis-server, or pass --redis-url"
                raise UnavailableError(f"cannot install Valkey ({error}): {advice}") from error
            complete.touch()
    return str(program)


def _major_version(program: str) -> int:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    match = re.search(r"v=(\d+)", banner)
    return int(match[1]) if match else 0


async def _install(folder: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], ["valkey-server"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, folder, show_progress=False)


def server_command(folder: Path, socket: Path) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "700",
        "dir": str(folder),
        "appendonly": "yes",
        "appendfsync": "always",  # An acknowledged write survives a power cut.
        "save": "",
        "maxmemory-policy": "noeviction",
        "auto-aof-rewrite-min-size": "512mb",  # Shards pass through; rewriting often only stalls.
    }
    return [server_program(), *(part for k, v in settings.items() for part in (f"--{k}", v))]
