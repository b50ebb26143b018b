"""What the routes share: settings, the project in the path, and common parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Query, Request

from samekind import limits
from samekind.errors import ForbiddenError
from samekind.store.access import Principal
from samekind.store.projects import ProjectStore, Store


@dataclass(frozen=True)
class Context:
    store: Store
    token: str
    backlog_bytes: int


async def _context(request: Request) -> Context:
    return request.app.state.context


Service = Annotated[Context, Depends(_context)]


async def _principal(request: Request) -> Principal:
    return request.state.principal


Caller = Annotated[Principal, Depends(_principal)]


async def _server_admin(caller: Caller) -> None:
    if caller.project is not None:
        raise ForbiddenError("this needs the server's own token")


def _opener_for(*roles: str) -> Any:
    async def opener(project: str, service: Service, caller: Caller) -> Callable[[], ProjectStore]:
        if caller.project not in (None, project) or caller.role not in ("admin", *roles):
            raise ForbiddenError(f"this token is only for a {caller.role} of {caller.project!r}")
        return partial(service.store.open, project)

    return Depends(opener)


def _project_for(*roles: str) -> Any:
    def opened(opener: Annotated[Callable[[], ProjectStore], _opener_for(*roles)]) -> ProjectStore:
        return opener()

    return Depends(opened)


def credited(caller: Principal, claimed: str | None) -> str:
    """An admin may answer under any name, anyone else only under their own."""
    return claimed if claimed and caller.role == "admin" else caller.name


SERVER_ADMIN = [Depends(_server_admin)]
AsAdmin = Annotated[ProjectStore, _project_for()]
AsProducer = Annotated[ProjectStore, _project_for("producer")]
AsLabeler = Annotated[ProjectStore, _project_for("labeler")]
OpenAsLabeler = Annotated[Callable[[], ProjectStore], _opener_for("labeler")]
"""For the busiest routes, which open the project in their own thread and so save a hand-over."""
AsAnyone = Annotated[ProjectStore, _project_for("producer", "labeler")]
SkipDamaged = Annotated[bool, Query(description="Leave out the rows of damaged segments")]
Timeout = Annotated[
    float,
    Query(
        ge=limits.SHORTEST_WAIT,
        le=limits.LONGEST_WAIT,
        description="Seconds to wait for the workers",
    ),
]
