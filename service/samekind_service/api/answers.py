"""Routes for labelers."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from samekind import limits
from samekind.base_queue import NOTE_CHARS
from samekind.data import items
from samekind.data.labels import fold
from samekind.options import Name
from samekind.questions import is_name
from samekind.store import published
from samekind.store.question_queue import QuestionQueue
from samekind_service.api.context import AsLabeler, Caller, OpenAsLabeler, credited

router = APIRouter(prefix="/v1/projects/{project}", tags=["labeling"])


class Signed(BaseModel):
    labeler: Name | None = Field(None, description="Only an admin may choose a name")


class Ask(Signed):
    count: int = Field(1, ge=0, le=limits.QUESTIONS_PER_ASK)


class Tell(Signed):
    answer: Any = Field(
        description="Pair: a boolean. Label: a name. Grid: ids that do not belong. "
        "Rule: an object with each group's share. Unsure: null."
    )
    because: list[str] = Field([], max_length=limits.COLUMNS, description="The deciding columns")


class Release(Signed):
    skip: bool = Field(False, description="Whether it must go to someone else")


class Flag(Signed):
    item: str = Field(max_length=limits.ID_CHARS)
    note: str = Field("", max_length=NOTE_CHARS)


@router.get("/brief")
def labelers_brief(handle: AsLabeler) -> Response:
    """Instructions, the named groups with examples, and progress."""
    options, status = handle.state().options, published.status(handle, 0)
    directory = published.part(handle, "directory") or {}
    named = {name: entry["examples"] for name, entry in directory.items() if is_name(entry["node"])}
    queue = QuestionQueue(handle)
    examples = queue.records([key for keys in named.values() for key in keys])
    descriptions = {fold(name): text for name, text in options.groups.items()}
    groups = [
        {
            "name": name,
            "description": descriptions.get(fold(name), ""),
            "examples": [items.shown(examples[k]) for k in named.get(name, ()) if k in examples],
        }
        for name in {fold(name): name for name in (*options.groups, *named)}.values()
    ]
    progress = {name: status[name] for name in ("items", "answers", "groups", "quality")}
    return JSONResponse(
        {
            **options.model_dump(include={"ask", "instructions", "locked"}),
            "columns": status["columns"],
            "groups": groups,
            "progress": {**progress, "budget": options.budget, "spent": queue.spent()},
        }
    )


@router.post("/questions")
def lease_questions(opened: OpenAsLabeler, caller: Caller, ask: Ask) -> Response:
    """An empty list means that the learner has caught up and has nothing to ask."""
    questions = QuestionQueue(opened()).lease(credited(caller, ask.labeler), ask.count)
    return JSONResponse({"questions": [question.sent() for question in questions]})


@router.post("/questions/{question}/release", status_code=204)
def release_question(handle: AsLabeler, caller: Caller, question: str, body: Release) -> None:
    QuestionQueue(handle).release(question, credited(caller, body.labeler) if body.skip else None)


@router.put("/questions/{question}/flag", status_code=204)
def flag_item(handle: AsLabeler, caller: Caller, question: str, flag: Flag) -> Response:
    """Keep an item out of the groups. To undo it, delete the answer that the Samekind-Answer
    header names: `{question}-flag`, for a question's first flag."""
    labeler = credited(caller, flag.labeler)
    answer = QuestionQueue(handle).flag(question, flag.item, flag.note, labeler)
    return Response(status_code=204, headers={"Samekind-Answer": answer})


@router.put("/answers/{question}")
def give_answer(opened: OpenAsLabeler, caller: Caller, question: str, tell: Tell) -> Response:
    """The outcome is "counted", "unchanged", or "late" if another labeler was first."""
    labeler = credited(caller, tell.labeler)
    outcome = QuestionQueue(opened()).tell(question, tell.answer, labeler, tell.because)
    return JSONResponse({"outcome": outcome})


@router.delete("/answers/{question}", status_code=204)
def undo_answer(
    handle: AsLabeler,
    caller: Caller,
    question: str,
    labeler: Annotated[Name | None, Query()] = None,
) -> None:
    QuestionQueue(handle).undo(question, credited(caller, labeler))
