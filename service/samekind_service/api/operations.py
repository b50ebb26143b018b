"""Routes for operators."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from samekind import limits
from samekind.store import backup, heartbeats, scorer_limits, trash
from samekind.store.archive import CHECK_SECONDS, Archive
from samekind_service.api.context import SERVER_ADMIN, Service, SkipDamaged
from samekind_service.api.metrics import Collector

open_router = APIRouter(tags=["operations"])
router = APIRouter(tags=["operations"], dependencies=SERVER_ADMIN)


class Scale(BaseModel):
    min: int | None = Field(None, ge=0, le=limits.SCORERS)
    max: int | None = Field(None, ge=0, le=limits.SCORERS)


@open_router.get("/healthz")
async def is_alive() -> dict[str, bool]:
    return {"alive": True}


@open_router.get("/readyz")
def is_ready(service: Service) -> dict[str, bool]:
    """Ready means able to store items and answers, whether or not the workers are up."""
    return {"ready": service.store.redis.ping()}


@router.get("/v1/workers")
def list_workers(service: Service) -> dict[str, Any]:
    store = service.store
    learners = sum(name.startswith("learner") for name in heartbeats.living(store))
    bounds = dict(
        zip(scorer_limits.Limits._fields, scorer_limits.limits(store) or (None, None), strict=True)
    )
    return {"scorers": heartbeats.rows_by_scorer(store), "learners": learners, **bounds}


@router.put("/v1/workers")
def scale_scorers(service: Service, wanted: Scale) -> dict[str, Any]:
    """Set the least and the most scorers."""
    scorer_limits.adjust(service.store, wanted.min, wanted.max)
    return list_workers(service)


@router.get("/v1/erasures")
def list_erasures(service: Service) -> dict[str, Any]:
    """How many deleted projects are not yet wholly erased, and what is left of them."""
    return trash.pending(service.store)


@router.get("/v1/backup")
def back_up(
    service: Service,
    project: Annotated[list[str] | None, Query()] = None,
    skip_damaged: SkipDamaged = False,
) -> Response:
    """The named projects or all, as a tar file for `samekind restore`."""
    store = service.store
    projects = {name: store.open(name) for name in project} if project else store.projects()
    for each in () if skip_damaged else projects.values():
        Archive(each).check_briefly(False, CHECK_SECONDS / len(projects))
    return StreamingResponse(backup.dump(projects, skip_damaged), media_type="application/x-tar")


@router.get("/metrics")
def metrics(service: Service) -> Response:
    text = generate_latest(Collector(service.store, service.backlog_bytes))
    return Response(text, media_type=CONTENT_TYPE_LATEST)
