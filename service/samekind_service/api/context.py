"""What the routes share: settings, the project in the path, and common parameters."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

from samekind.store.projects import Handle, Store


@dataclass(frozen=True)
class Context:
    store: Store
    token: str
    backlog_bytes: int


async def _context(request: Request) -> Context:
    return request.app.state.context


Service = Annotated[Context, Depends(_context)]


def _project(project: str, service: Service) -> Handle:
    return service.store.open(project)


Project = Annotated[Handle, Depends(_project)]
Timeout = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the workers")]
