"""Routes for projects and their status."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Body

from samekind.store import published
from samekind.store.projects import Handle
from samekind_service.api.context import Project, Service

router = APIRouter(prefix="/v1/projects", tags=["projects"])
OptionValues = Annotated[dict[str, Any] | None, Body()]


def _described(project: Handle) -> dict[str, Any]:
    state = project.state()
    options, columns = state.options.model_dump(), json.loads(state.text("schema"))
    return {"options": options, "columns": columns, "cursor": state["archived_to"]}


@router.get("")
def list_projects(service: Service) -> dict[str, list[str]]:
    return {"projects": list(service.store.projects())}


@router.put("/{project}")
def create_project(project: str, service: Service, options: OptionValues = None) -> dict[str, Any]:
    """May be repeated with the same options."""
    return _described(service.store.create(project, options or {}))


@router.get("/{project}")
def describe_project(handle: Project) -> dict[str, Any]:
    return _described(handle)


@router.patch("/{project}")
def configure_project(handle: Project, options: OptionValues = None) -> dict[str, Any]:
    handle.configure(options or {})
    return _described(handle)


@router.delete("/{project}", status_code=204)
def delete_project(project: str, service: Service) -> None:
    service.store.delete(project)


@router.get("/{project}/status")
def project_status(handle: Project) -> dict[str, Any]:
    return published.status(handle)
