"""`samekind serve`: the API in this process, Redis and the workers as its children."""

import fcntl
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from samekind import credentials
from samekind.errors import ConflictError, InputError, UnavailableError
from samekind_service.local import embedded_redis
from samekind_service.local.children import Child

if TYPE_CHECKING:
    from samekind.store.projects import Store


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    host: str = "127.0.0.1"
    port: int = credentials.DEFAULT_PORT
    workers: int = 2
    role: str = "all"
    redis_url: str | None = None
    ray_address: str | None = None
    archive: str | None = None
    token: str | None = None
    backlog_mb: float = 256


def serve(settings: Settings, on_ready: Callable[[str], None]) -> None:
    """Returns after Ctrl-C or SIGTERM, when every child has ended."""
    if settings.role != "all" and not settings.redis_url:
        raise InputError(f"--role {settings.role} needs --redis-url, to meet the other role")
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with ExitStack() as stack:
        try:
            _run(settings, stack, on_ready)
        except KeyboardInterrupt:
            pass
        finally:
            for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(ending, signal.SIG_IGN)


def _run(settings: Settings, stack: ExitStack, on_ready: Callable[[str], None]) -> None:
    folder = settings.data_dir.expanduser().resolve()
    listener = None if settings.role == "workers" else stack.enter_context(_listen(settings))
    # Sockets have short paths, whatever the data folder is called.
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sk-", dir="/tmp")))
    if not settings.redis_url or not settings.archive:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    redis_url, log = settings.redis_url, None
    if not redis_url:
        _lock(stack, folder / "serve.lock", 0)
        # Redis inherits this lock, so a server that is still shutting down is waited for.
        held = _lock(stack, folder / "redis.lock", 20)
        command = embedded_redis.server_command(folder / "redis", scratch / "redis.sock")
        stack.enter_context(Child("Redis", command, folder / "redis.log", inherited=[held]))
        redis_url, log = f"unix://{scratch}/redis.sock", folder / "workers.log"
    archive = settings.archive or str(folder / "archive")
    store = _opened(redis_url, archive, folder / "redis.log" if log else None)
    if settings.role != "api":
        environment = os.environ | {
            "SAMEKIND_REDIS_URL": redis_url,
            "SAMEKIND_ARCHIVE": archive,
            "SAMEKIND_WORKERS": str(settings.workers),
            "SAMEKIND_RAY_ADDRESS": settings.ray_address or "",
            "SAMEKIND_SCRATCH": str(scratch),
        }
        command = [sys.executable, "-P", "-m", "samekind_workers"]
        stack.enter_context(Child("the workers", command, log, environment))
    if listener is None:
        on_ready("")
        threading.Event().wait()
        return

    import uvicorn

    from samekind_service.api.app import create_app
    from samekind_service.api.context import Context

    token = settings.token or credentials.ensure_token()
    app = create_app(Context(store, token, int(settings.backlog_mb * 2**20)))
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=5,
        timeout_keep_alive=65,
    )
    host, port = listener.getsockname()[:2]
    on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        place = f"{settings.host} port {settings.port}"
        raise ConflictError(f"cannot listen on {place}: {cause}; choose another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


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


def _opened(redis_url: str, archive: str, log: Path | None) -> "Store":
    import redis

    from samekind.store.projects import Store

    try:
        store, deadline = Store(redis_url, archive), time.monotonic() + 15
    except ValueError as error:
        raise InputError(f"bad --redis-url or --archive: {error}") from None
    while True:
        try:
            store.check_durability()
            store.check_format()
            return store
        except redis.BusyLoadingError:
            deadline = time.monotonic() + 15
        except redis.RedisError as error:
            if time.monotonic() > deadline:
                hint = f"; see {log}" if log else ""
                raise UnavailableError(f"cannot use Redis: {error}{hint}") from None
        time.sleep(0.02)
