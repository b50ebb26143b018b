"""Routes for operators."""

from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from samekind.store import roster
from samekind.store.queue import Queue
from samekind_service.api.context import SERVER_ADMIN, Service

router = APIRouter(tags=["operations"])
_GAUGES = {
    "items": "Rows acknowledged and not deleted",
    "scored": "Rows in the archive",
    "backlog_bytes": "Bytes that wait for a scorer",
    "set_aside": "Rows archived without a score",
    "answers": "Answers that count",
    "open": "Questions under a lease",
}


@router.get("/healthz")
async def is_alive() -> dict[str, bool]:
    return {"alive": True}


@router.get("/readyz")
def is_ready(service: Service) -> dict[str, bool]:
    """Ready means able to store items and answers, whether or not the workers are up."""
    return {"ready": service.store.redis.ping()}


@router.get("/v1/workers", dependencies=SERVER_ADMIN)
def list_workers(service: Service) -> dict[str, Any]:
    learners = sum(name.startswith("learner") for name in roster.living(service.store))
    return {"scorers": roster.rows_by_scorer(service.store), "learners": learners}


@router.get("/metrics", dependencies=SERVER_ADMIN)
def metrics(service: Service) -> Response:
    registry = CollectorRegistry()
    gauges = {
        n: Gauge(f"samekind_{n}", text, ["project"], registry=registry)
        for n, text in _GAUGES.items()
    }
    for name, project in service.store.projects().items():
        state, counts = project.state(), Queue(project).counts()
        for field, gauge in gauges.items():
            gauge.labels(name).set(counts.get(field, state[field]))
    scorers = Gauge("samekind_scorers", "Scorers that are running", registry=registry)
    scorers.set(len(roster.rows_by_scorer(service.store)))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
