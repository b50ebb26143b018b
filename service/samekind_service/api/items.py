"""Routes for items: in, out, and gone."""

from contextlib import suppress
from typing import Annotated, Any
from uuid import uuid4

import pyarrow as pa
from fastapi import APIRouter, Header, Query, Response
from pydantic import BaseModel, Field

from samekind._util import codec
from samekind.client.http import ARROW
from samekind.data import tables
from samekind.data.schema import checked_ids
from samekind.data.tables import CONFIDENCE, GROUP, ID, SEQ
from samekind.errors import RowError, UnavailableError
from samekind.model.model import predictions, required
from samekind.results import assignments
from samekind.store import published, shards
from samekind.store.archive import Archive
from samekind.store.projects import attempts
from samekind_service.api.bodies import ROWS_BODY, Format, Rows, table_response
from samekind_service.api.context import AsAdmin, AsProducer, Service, Timeout

router = APIRouter(prefix="/v1/projects/{project}", tags=["items"])
_LIVE = pa.schema({ID: pa.string(), GROUP: pa.string(), CONFIDENCE: pa.float32(), SEQ: pa.int64()})


class Deletion(BaseModel):
    ids: list[str] = Field(max_length=100_000)


@router.post("/items", openapi_extra=ROWS_BODY)
def add_items(
    handle: AsProducer,
    service: Service,
    body: Rows,
    idempotency_key: Annotated[str | None, Header()] = None,
    samekind_after: Annotated[str, Header(description="The key of a batch to follow")] = "",
) -> dict[str, int | None]:
    """All rows or none. An Idempotency-Key that was seen in the last day stores nothing."""
    table, ids = tables.without_ids(body.table())
    if not len(table):
        return {"first": None, "count": 0}
    key = idempotency_key or uuid4().hex
    return {
        "first": shards.append(handle, table, ids, key, service.backlog_bytes, samekind_after),
        "count": len(table),
    }


@router.get("/assignments")
def export_assignments(
    handle: AsAdmin, format: Format = "jsonl", columns: bool = False, timeout: Timeout = 60
) -> Response:
    """Every item's group, reflecting every item and answer acknowledged so far."""
    end = published.await_archive(handle, timeout)
    state = published.await_learner(handle, timeout)
    originals = (
        assignments.original_columns(state.schema, Archive(handle).schemas()) if columns else None
    )
    items = published.standing_items(handle, state, 0, end)
    return table_response(published.current(handle, state).assign(items, originals), format)


@router.get("/results")
def live_results(
    handle: AsProducer,
    cursor: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 1000,
    wait: Annotated[float, Query(ge=0, le=30)] = 0,
    format: Format = "jsonl",
) -> Response:
    """The group that each item got on arrival. The Samekind-Cursor header says where to go on."""
    for _ in attempts(wait):
        if (end := handle.state()["archived_to"]) > cursor:
            break
    parts, count = [_LIVE.empty_table()], 0
    for batch in Archive(handle).read(cursor, end, _LIVE.names):
        parts.append(batch.select(_LIVE.names)[: limit - count])
        if (count := count + len(parts[-1])) == limit:
            end = parts[-1][SEQ][-1].as_py() + 1
            break
    table = pa.concat_tables(parts)
    table = pa.table(
        [*table.columns[:3], table[SEQ].to_numpy() + 1], ["id", "group", "confidence", "cursor"]
    )
    return table_response([table], format, **{"Samekind-Cursor": str(max(end, cursor))})


@router.post("/predict", openapi_extra=ROWS_BODY)
def predict(
    handle: AsProducer,
    body: Rows,
    accept: Annotated[str, Header()] = "",
    fresh: Annotated[bool, Query(description="Wait briefly for the latest answers")] = False,
    offset: Annotated[int, Query(ge=0, description="Added to the row number in an error")] = 0,
) -> Any:
    """Group and confidence of rows that are not added."""
    with suppress(UnavailableError):
        published.await_learner(handle, 10 * fresh, summaries=False)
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
def delete_items(handle: AsAdmin, deletion: Deletion, timeout: Timeout = 60) -> dict[str, int]:
    """Erase every stored copy of these items."""
    return {"erased": published.erase(handle, checked_ids(deletion.ids).to_pylist(), timeout)}
