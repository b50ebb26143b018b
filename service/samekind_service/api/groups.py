"""Routes with which an owner looks at the groups and corrects them."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from samekind import limits
from samekind.data import items
from samekind.data.tables import CONFIDENCE, GROUP, SEQ
from samekind.options import Name
from samekind.results.search import SOURCE, Filter
from samekind.store import published
from samekind.store.edits import Editor
from samekind_service.api.answers import Signed
from samekind_service.api.context import AsAdmin, Caller, Timeout, credited

router = APIRouter(prefix="/v1/projects/{project}", tags=["groups"])


class Merge(Signed):
    group: str
    into: Name = Field(description="Another group, or a new name for this one")


class Move(Signed):
    ids: list[str] = Field(min_length=1, max_length=limits.ITEMS_PER_MOVE)
    group: Name | None = Field(None, description="A group, a new name, or null for a new group")


class Search(Filter):
    cursor: int = Field(0, ge=0, le=2**53)
    limit: int = Field(56, ge=1, le=limits.ITEMS_PER_MOVE)


@router.get("/overview")
def overview(handle: AsAdmin, members: bool = False) -> Response:
    """The map, the quality so far, and if asked each group's typical and borderline members."""
    return JSONResponse(published.overview(handle, members))


@router.post("/merges", status_code=204)
def merge_or_name(handle: AsAdmin, caller: Caller, merge: Merge, timeout: Timeout = 60) -> None:
    Editor(handle, credited(caller, merge.labeler), timeout).merge(merge.group, merge.into)


@router.post("/moves", status_code=204)
def move_items(handle: AsAdmin, caller: Caller, move: Move, timeout: Timeout = 60) -> None:
    Editor(handle, credited(caller, move.labeler), timeout).move(move.ids, move.group)


@router.post("/search")
def search_items(handle: AsAdmin, caller: Caller, search: Search, timeout: Timeout = 60) -> Any:
    """In stream order. `cursor` is null after the last page."""
    found = Editor(handle, caller.name, timeout).find(search, search.cursor, search.limit)
    if found is None:
        return {"items": [], "cursor": None}
    verdicts = found.select([GROUP, CONFIDENCE, SOURCE]).rename_columns(
        ["group", "confidence", "source"]
    )
    shown = map(items.shown, items.records(found, handle.state().schema))
    rows = [item | verdict for item, verdict in zip(shown, verdicts.to_pylist(), strict=True)]
    cursor = found[SEQ][-1].as_py() + 1 if len(found) == search.limit else None
    return JSONResponse({"items": rows, "cursor": cursor})


@router.post("/reviews")
def review_items(handle: AsAdmin, caller: Caller, wanted: Filter, timeout: Timeout = 60) -> Any:
    """Have a person confirm every matching item that no answer has placed."""
    return {"queued": Editor(handle, caller.name, timeout).review(wanted)}
