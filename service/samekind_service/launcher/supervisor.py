"""`samekind serve`: the API in this process, Redis and the workers as its children."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from samekind._util import allocator, logs
from samekind.client import credentials
from samekind.errors import ConflictError, InputError
from samekind_service.launcher.children import Child
from samekind_service.launcher.storage import Storage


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
    max_workers: int | None = None
    calm_seconds: float = 60
    log_level: str = "info"
    redis_is_durable: bool = False

    @property
    def most_workers(self) -> int:
        return self.workers if self.max_workers is None else self.max_workers


def serve(settings: Settings, on_ready: Callable[[str], None]) -> None:
    """Returns after Ctrl-C or SIGTERM, when every child has ended."""
    if settings.role != "all" and not settings.redis_url:
        raise InputError(f"--role {settings.role} needs --redis-url, to meet the other role")
    if (settings.role != "all" or settings.ray_address) and not settings.archive:
        option = "--ray-address" if settings.role == "all" else f"--role {settings.role}"
        raise InputError(f"{option} needs --archive: a folder or bucket that every part can reach")
    if settings.most_workers < settings.workers:
        raise InputError("--max-workers is below --workers")
    logs.start(settings.log_level)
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
    listener = None if settings.role == "workers" else stack.enter_context(_listen(settings))
    storage = Storage.open(
        stack, settings.data_dir, settings.redis_url, settings.archive, settings.redis_is_durable
    )
    if settings.role != "api":
        environment = os.environ | {
            "SAMEKIND_REDIS_URL": storage.redis_url,
            "SAMEKIND_ARCHIVE": storage.archive,
            "SAMEKIND_WORKERS": str(settings.workers),
            "SAMEKIND_MAX_WORKERS": str(settings.most_workers),
            "SAMEKIND_CALM_SECONDS": str(settings.calm_seconds),
            "SAMEKIND_LOG_LEVEL": settings.log_level,
            "SAMEKIND_RAY_ADDRESS": settings.ray_address or "",
            "SAMEKIND_SCRATCH": str(storage.scratch),
        }
        command = [sys.executable, "-P", "-m", "samekind_workers"]
        log = storage.logs and storage.logs / "workers.log"
        stack.enter_context(Child("the workers", command, log, environment))
    if listener is None:
        on_ready("")
        threading.Event().wait()
        return

    import uvicorn

    from samekind_service.api.app import create_app
    from samekind_service.api.context import Context

    allocator.keep_freed_memory()
    token = settings.token or credentials.ensure_token()
    app = create_app(Context(storage.store, token, int(settings.backlog_mb * 2**20)))
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=5,
        timeout_keep_alive=65,
    )
    host, port = listener.getsockname()[:2]
    on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    gc.freeze()  # Or each full collection would walk every module, while requests wait.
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
