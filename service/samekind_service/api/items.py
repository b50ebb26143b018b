"""Routes for items: in, out, and gone."""

from contextlib import suppress
from typing import Annotated, Any
from uuid import uuid4

import pyarrow as pa
from fastapi import APIRouter, Header, Query, Response
from pydantic import BaseModel, Field

from samekind._util import codec
from samekind.client.http import ARROW
from samekind.data import repeats, tables
from samekind.data.schema import checked_ids
from samekind.data.tables import CONFIDENCE, GROUP, ID, SEQ
from samekind.errors import RowError, UnavailableError
from samekind.model.model import predictions, required
from samekind.store import erasure, exports, heartbeats, published, shards
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore, attempts
from samekind_service.api.bodies import ROWS_BODY, Format, Rows, table_response
from samekind_service.api.context import AsAdmin, AsProducer, Service, SkipDamaged, Timeout

router = APIRouter(prefix="/v1/projects/{project}", tags=["items"])
_LIVE = pa.schema({ID: pa.string(), GROUP: pa.string(), CONFIDENCE: pa.float32(), SEQ: pa.int64()})
_TRAINING_SECONDS, _STARTING_SECONDS = 50, 10
"""How long `predict` waits for a learner that is at work, and for one that may never come."""


class Deletion(BaseModel):
    ids: list[str] = Field(max_length=100_000)


@router.post("/items", openapi_extra=ROWS_BODY)
def add_items(
    handle: AsProducer,
    service: Service,
    body: Rows,
    idempotency_key: Annotated[str | None, Header()] = None,
    samekind_after: Annotated[str, Header(description="The key of a batch to follow")] = "",
    source: Annotated[str, Query(max_length=1000, description="A lasting key, as of a file")] = "",
    offset: Annotated[int, Query(ge=0, le=2**46, description="The source's rows before these")] = 0,
    unique_ids: Annotated[bool, Query(description="Refuse differing rows with one id")] = False,
) -> dict[str, int | None]:
    """All rows or none. An Idempotency-Key that was seen in the last day stores nothing, and
    neither do rows of a source that are stored already."""
    table, ids = tables.without_ids(body.table())
    if not len(table):
        return {"first": None, "count": 0}
    count = len(table)
    if unique_ids and (column := handle.state().options.id_column):
        count = repeats.count_items(tables.respelled(table, [column]), column)
    key = idempotency_key or uuid4().hex
    limit = service.backlog_bytes
    first = shards.append(handle, table, ids, key, limit, samekind_after, source, offset)
    return {"first": first, "count": count}


@router.get("/sources")
def describe_source(handle: AsProducer, source: str) -> dict[str, Any]:
    """How many rows of a source are stored, and the runs of sequence numbers that they got."""
    runs = shards.runs_of(handle, source)
    return {"rows": sum(run["count"] for run in runs), "runs": runs}


@router.get("/assignments")
def export_assignments(
    handle: AsAdmin,
    format: Format = "jsonl",
    columns: bool = False,
    timeout: Timeout = 60,
    skip_damaged: SkipDamaged = False,
) -> Response:
    """Every item's group, reflecting every item and answer acknowledged so far."""
    return table_response(exports.export(handle, columns, timeout, skip_damaged), format)


@router.get("/results")
def live_results(
    handle: AsProducer,
    cursor: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 1000,
    wait: Annotated[float, Query(ge=0, le=30)] = 0,
    format: Format = "jsonl",
    skip_damaged: SkipDamaged = False,
) -> Response:
    """The group that each item got on arrival. The Samekind-Cursor header says where to go on."""
    for _ in attempts(wait):
        if (end := handle.state()["archived_to"]) > cursor:
            break
    parts, count = [_LIVE.empty_table()], 0
    for batch in Archive(handle).read(cursor, end, _LIVE.names, skip_damaged):
        parts.append(batch.select(_LIVE.names)[: limit - count])
        if (count := count + len(parts[-1])) == limit:
            end = parts[-1][SEQ][-1].as_py() + 1
            break
    table = pa.concat_tables(parts)
    table = pa.table(
        [*table.columns[:3], table[SEQ].to_numpy() + 1], ["id", "group", "confidence", "cursor"]
    )
    return table_response([table], format, **{"Samekind-Cursor": str(max(end, cursor))})


def _patience(project: ProjectStore) -> float:
    is_running = any(name.startswith("learner") for name in heartbeats.living(project.store))
    is_at_work = is_running and not project.state().has_fault("learning")
    return _TRAINING_SECONDS if is_at_work else _STARTING_SECONDS


@router.post("/predict", openapi_extra=ROWS_BODY)
def predict(
    handle: AsProducer,
    body: Rows,
    accept: Annotated[str, Header()] = "",
    fresh: Annotated[bool, Query(description="Wait for the latest answers")] = False,
    offset: Annotated[int, Query(ge=0, description="Added to the row number in an error")] = 0,
) -> Any:
    """Group and confidence of rows that are not added."""
    with suppress(UnavailableError):
        if fresh:
            published.await_learner(handle, _patience(handle), summaries=False, trained=True)
    try:
        table = predictions(body.table(), published.newest(handle, handle.state())[0])
    except RowError as error:
        raise error.after(offset) from None
    if accept == ARROW:
        return Response(codec.table_to_bytes(table), media_type=ARROW)
    return {"predictions": table.to_pylist()}


@router.get("/model")
def download_model(handle: AsAdmin, timeout: Timeout = 60) -> Response:
    """For `samekind.Model.load`."""
    model, _ = published.newest(handle, published.await_learner(handle, timeout))
    return Response(required(model).to_bytes(), media_type="application/msgpack")


@router.post("/deletions")
def delete_items(
    handle: AsAdmin,
    deletion: Deletion,
    timeout: Timeout = 60,
    idempotency_key: Annotated[str | None, Header()] = None,
) -> dict[str, int]:
    """Erase every stored copy of these items. After a 503 the erasure goes on, and the same
    Idempotency-Key waits for it again."""
    ids = checked_ids(deletion.ids).to_pylist()
    return {"erased": erasure.erase(handle, idempotency_key, timeout, ids=ids)}


@router.delete("/damaged")
def discard_damaged(handle: AsAdmin, timeout: Timeout = 60) -> dict[str, int]:
    """Give up the rows of the segments that the status shows as damaged."""
    names = sorted(Archive(handle).damaged_names())
    return {"erased": erasure.erase(handle, None, timeout, damaged=names)}
