"""Routes with which an owner looks at the groups and corrects them."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from samekind import limits
from samekind.data import items
from samekind.data.tables import CONFIDENCE, GROUP, SEQ
from samekind.errors import InputError
from samekind.options import Name
from samekind.results.search import SOURCE, Filter
from samekind.store import published
from samekind.store.edits import StoreEditor
from samekind_service.api.answers import Signed
from samekind_service.api.bodies import Format, table_response
from samekind_service.api.context import AsAdmin, Caller, Timeout, credited

router = APIRouter(prefix="/v1/projects/{project}", tags=["groups"])


class Merge(Signed):
    group: str | list[str] = Field(description="One group, or several")
    into: Name = Field(description="Another group, or a new name for this one")


class Rename(Signed):
    group: str
    name: Name


class Move(Signed):
    ids: list[str] = Field(min_length=1, max_length=limits.ITEMS_PER_MOVE)
    group: Name | None = Field(None, description="A group, a new name, or null for a new group")


class Search(Filter):
    cursor: int = Field(0, ge=0, le=2**53)
    limit: int = Field(56, ge=1, le=limits.ITEMS_PER_MOVE)


class Matches(Filter):
    limit: int | None = Field(None, ge=0)
    format: Format = "jsonl"


class Review(Filter):
    ids: list[str] | None = Field(
        None, max_length=limits.REVIEW_ITEMS, description="These items, in place of a search"
    )


def _editors(
    handle: AsAdmin,
    caller: Caller,
    timeout: Timeout = 60,
    fresh: Annotated[bool, Query(description="First wait for the items in the backlog")] = False,
    idempotency_key: Annotated[str | None, Header()] = None,
) -> Callable[[str | None], StoreEditor]:
    return lambda name: StoreEditor(handle, credited(caller, name), timeout, fresh, idempotency_key)


EditorAs = Annotated[Callable[[str | None], StoreEditor], Depends(_editors)]


@router.get("/overview")
def overview(handle: AsAdmin, members: bool = False) -> Response:
    """The map, the quality so far, and if asked each group's typical and borderline members."""
    return JSONResponse(published.overview(handle, members))


@router.post("/merges", status_code=204)
def merge_or_name(editor: EditorAs, merge: Merge) -> None:
    groups = [merge.group] if isinstance(merge.group, str) else merge.group
    editor(merge.labeler).merge(groups, merge.into)


@router.post("/renames", status_code=204)
def rename_group(editor: EditorAs, rename: Rename) -> None:
    """Refused if another group has that name."""
    editor(rename.labeler).rename(rename.group, rename.name)


@router.post("/moves", status_code=204)
def move_items(editor: EditorAs, move: Move) -> None:
    editor(move.labeler).move(move.ids, move.group)


@router.post("/matches")
def export_matches(editor: EditorAs, wanted: Matches) -> Response:
    """All that a search finds, as an export with the original columns."""
    return table_response(editor(None).matches(wanted, wanted.limit), wanted.format)


@router.post("/search")
def search_items(handle: AsAdmin, editor: EditorAs, search: Search) -> Any:
    """In stream order. `cursor` is null after the last page."""
    found = editor(None).find(search, search.cursor, search.limit)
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
def review_items(editor: EditorAs, wanted: Review) -> Any:
    """Have a person confirm every matching item that no answer has placed."""
    if wanted.ids is None:
        return {"queued": editor(None).review_matches(wanted)}
    if wanted.model_fields_set & Filter.model_fields.keys():
        raise InputError("give either ids or a search")
    return {"queued": editor(None).review(wanted.ids)}
