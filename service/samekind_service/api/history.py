"""Routes for the answer log as a whole."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from samekind.data.tables import ID
from samekind.kinds import FLAG
from samekind.options import Name
from samekind.questions import with_statuses
from samekind.results import answer_log
from samekind.results.assignments import latest_versions
from samekind.store import published
from samekind.store.archive import Archive
from samekind.store.question_queue import QuestionQueue
from samekind_service.api.bodies import ROWS_BODY, Format, Rows, table_response
from samekind_service.api.context import AsAdmin, Timeout

router = APIRouter(prefix="/v1/projects/{project}", tags=["answers"])


class Revert(BaseModel):
    question: str | None = None
    of: Name | None = Field(None, description="Every answer of this labeler")


@router.post("/answers", openapi_extra=ROWS_BODY)
def import_answers(
    handle: AsAdmin, body: Rows, labeler: Annotated[Name, Query()] = "import", timeout: Timeout = 60
) -> dict[str, int]:
    """Rows with `id` and `label`, or with `id`, `other_id` and `same`. All or none."""
    table = body.verbatim().table()
    published.await_archive(handle, timeout)
    state = handle.state()
    answers = answer_log.imported(
        table,
        lambda ids: latest_versions(Archive(handle).read(), ids),
        state.schema,
        state.options,
        labeler,
        time.time(),
    )
    QuestionQueue(handle).import_answers(answers)
    return {"imported": len(answers)}


@router.get("/answers")
def export_answers(handle: AsAdmin, format: Format = "jsonl") -> Response:
    queue = QuestionQueue(handle)
    return table_response([answer_log.log_table(queue.log(), queue.ids())], format)


@router.get("/history")
def answer_history(
    handle: AsAdmin, of: str | None = None, limit: Annotated[int, Query(ge=1, le=100_000)] = 100
) -> dict[str, Any]:
    """The latest answers, of everyone or of one labeler, newest first."""
    queue = QuestionQueue(handle)
    log = [entry for entry in with_statuses(queue.log()) if of in (None, entry[0].labeler)]
    latest, notes = log[: -limit - 1 : -1], queue.notes()
    records = queue.records(list({key for answer, _ in latest for key in answer.question.keys}))
    ids = {key: record[ID] for key, record in records.items()}
    rows = []
    for answer, status in latest:
        planned, words = answer.question, answer_log.in_words(answer, ids)
        note = notes.get(planned.keys[0]) if planned.behavior is FLAG else None
        rows.append(
            {
                "question": planned.id,
                "kind": planned.kind,
                "items": [ids.get(key) for key in planned.keys[:12]],
                "answer": f"{words}: {note}" if note else words,
                "labeler": answer.labeler,
                "time": answer.time * 1000,
                "status": status,
            }
        )
    return {"answers": rows, "total": len(log)}


@router.post("/reverts")
def revert_answers(handle: AsAdmin, revert: Revert) -> dict[str, int]:
    return {"reverted": QuestionQueue(handle).revert(revert.question, revert.of)}
