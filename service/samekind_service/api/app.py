"""Assemble the application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import anyio.to_thread
import redis
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from samekind.errors import InputError, SamekindError, UnavailableError
from samekind_service.api import answers, groups, history, items, operations, projects, team
from samekind_service.api.context import Context
from samekind_service.api.guard import Guard, error_response

_PAGE = Path(__file__).parent.parent / "page"
_THREADS = 200
"""A request that waits for the learner holds one."""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
    yield


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    elif not isinstance(error, SamekindError | redis.RedisError):
        error = UnavailableError(f"the archive is unavailable: {error}")
    return error_response(error)


def create_app(context: Context) -> FastAPI:
    app = FastAPI(
        title="samekind",
        version=version("samekind"),
        lifespan=_lifespan,
        docs_url=None,  # The stock pages load scripts from other hosts.
        redoc_url=None,
    )
    app.state.context = context
    app.include_router(operations.open_router)
    app.include_router(team.open_router)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_route("/", lambda request: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    for module in (answers, items, projects, history, groups, team, operations):
        app.include_router(module.router, dependencies=[Depends(HTTPBearer())])
    for kind in (SamekindError, RequestValidationError, redis.RedisError, OSError):
        app.add_exception_handler(kind, _on_error)
    app.add_middleware(Guard, context=context)
    return app
