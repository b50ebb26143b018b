"""Routes for questions and answers."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from samekind import answer_tables, limits
from samekind.options import Name
from samekind.store import published
from samekind.store.archive import Archive
from samekind.store.queue import Queue
from samekind_service.api.bodies import ROWS_BODY, Format, Rows, table_response
from samekind_service.api.context import Project, Timeout

router = APIRouter(prefix="/v1/projects/{project}", tags=["answers"])


class Ask(BaseModel):
    labeler: Name
    count: int = Field(1, ge=0, le=limits.QUESTIONS_PER_ASK)


class Tell(BaseModel):
    labeler: Name
    answer: Any = Field(description="Pair: true or false. Label: a name. Unsure: null.")


@router.post("/questions")
def lease_questions(handle: Project, ask: Ask) -> Response:
    """An empty list means that the learner has caught up and has nothing to ask."""
    return JSONResponse({"questions": list(map(vars, Queue(handle).lease(ask.labeler, ask.count)))})


@router.put("/answers/{question}")
def give_answer(handle: Project, question: str, tell: Tell) -> dict[str, str]:
    """The outcome is "counted", "unchanged", or "late" if another labeler was first."""
    return {"outcome": Queue(handle).tell(question, tell.answer, tell.labeler)}


@router.delete("/answers/{question}", status_code=204)
def undo_answer(handle: Project, question: str, labeler: Annotated[Name, Query()]) -> None:
    Queue(handle).undo(question, labeler)


@router.post("/answers", openapi_extra=ROWS_BODY)
def import_answers(
    handle: Project, body: Rows, labeler: Annotated[Name, Query()] = "import", timeout: Timeout = 60
) -> dict[str, int]:
    """Rows with `id` and `label`, or with `id`, `other_id` and `same`. All or none."""
    table = body.table()
    published.await_archive(handle, timeout)
    state = handle.state()
    answers = answer_tables.imported(
        table, Archive(handle).read, state.schema, state.options, labeler, time.time()
    )
    Queue(handle).import_answers(answers)
    return {"imported": len(answers)}


@router.get("/answers")
def export_answers(handle: Project, format: Format = "jsonl") -> Response:
    queue = Queue(handle)
    return table_response([answer_tables.log_table(queue.log(), queue.ids())], format)
