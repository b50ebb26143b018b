"""Routes for projects and their status."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Body

from samekind.store import published, trash
from samekind.store.projects import ProjectStore
from samekind_service.api.context import (
    SERVER_ADMIN,
    AsAdmin,
    AsAnyone,
    AsProducer,
    Caller,
    Service,
    Timeout,
)

router = APIRouter(prefix="/v1/projects", tags=["projects"])
OptionValues = Annotated[dict[str, Any] | None, Body()]


def _described(project: ProjectStore) -> dict[str, Any]:
    state = project.state()
    options, columns = state.options.model_dump(), json.loads(state.text("schema"))
    return {"options": options, "columns": columns, "cursor": state["archived_to"]}


@router.get("")
def list_projects(service: Service, caller: Caller) -> dict[str, list[str]]:
    return {
        "projects": [name for name in service.store.projects() if caller.project in (None, name)]
    }


@router.put("/{project}", dependencies=SERVER_ADMIN)
def create_project(project: str, service: Service, options: OptionValues = None) -> dict[str, Any]:
    """May be repeated with the same options."""
    return _described(service.store.create(project, options or {}))


@router.get("/{project}")
def describe_project(handle: AsAnyone) -> dict[str, Any]:
    return _described(handle)


@router.patch("/{project}")
def configure_project(handle: AsAdmin, options: OptionValues = None) -> dict[str, Any]:
    handle.configure(options or {})
    return _described(handle)


@router.delete("/{project}", status_code=204)
def delete_project(project: str, _: AsAdmin, service: Service, timeout: Timeout = 60) -> None:
    """After a 503 the erasure goes on, and the same request waits for it again."""
    trash.delete(service.store, project, timeout)


@router.get("/{project}/status")
def project_status(handle: AsProducer) -> dict[str, Any]:
    return published.status(handle)
