"""Where the data is: a Redis, which is started if none is named, and the archive."""

import fcntl
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from samekind.errors import ConflictError, InputError, UnavailableError
from samekind_service.launcher import embedded_redis
from samekind_service.launcher.children import Child

if TYPE_CHECKING:
    from samekind.store.projects import Store


@dataclass(frozen=True)
class Storage:
    store: "Store"
    redis_url: str
    archive: str
    scratch: Path
    """A folder with a short path, for sockets."""
    logs: Path | None
    """The data folder, if everything is in it."""

    @classmethod
    def open(
        cls,
        stack: ExitStack,
        data_dir: Path,
        redis_url: str | None,
        archive: str | None,
        is_durable: bool,
    ) -> Self:
        """`is_durable` is the operator's word for a Redis whose settings cannot be read."""
        from samekind.store import ownership, segment_files

        folder, logs = data_dir.expanduser().resolve(), None
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sk-", dir="/tmp")))
        if not redis_url or not archive:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not redis_url:
            _lock(stack, folder / "serve.lock", 0)
            # Redis inherits this lock, so a server that is still shutting down is waited for.
            held = _lock(stack, folder / "redis.lock", 20)
            command = embedded_redis.server_command(folder / "redis", scratch / "redis.sock")
            stack.enter_context(Child("Redis", command, folder / "redis.log", inherited=[held]))
            redis_url, logs = f"unix://{scratch}/redis.sock", folder
        archive = archive or str(folder / "archive")
        store = _opened(redis_url, archive, is_durable, logs and logs / "redis.log")
        home = segment_files.identity(logs / "redis") if logs else None
        is_private = logs is not None and Path(archive).resolve().is_relative_to(logs)
        ownership.settle(store, home, is_private and "://" not in archive)
        return cls(store, redis_url, archive, scratch, logs)


def _lock(stack: ExitStack, path: Path, seconds: float) -> int:
    file, deadline = stack.enter_context(path.open("a")), time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file.fileno()
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise ConflictError(f"another samekind serve is using {path.parent}") from None
            time.sleep(0.05)


def _opened(redis_url: str, archive: str, is_durable: bool, log: Path | None) -> "Store":
    import redis

    from samekind.store.projects import Store

    try:
        store, deadline = Store(redis_url, archive), time.monotonic() + 15
    except ValueError as error:
        raise InputError(f"bad --redis-url or --archive: {error}") from None
    while True:
        try:
            store.check_durability(is_durable)
            return store
        except redis.BusyLoadingError:
            deadline = time.monotonic() + 15
        except redis.RedisError as error:
            if time.monotonic() > deadline:
                hint = f"; see {log}" if log else ""
                raise UnavailableError(f"cannot use Redis: {error}{hint}") from None
        time.sleep(0.02)
