"""`samekind label`."""

from rich import box
from rich.table import Table

from samekind.client import RemoteProject
from samekind.errors import InputError
from samekind.questions import Question, Value
from samekind_service.commands.terminal import out, safe

_MOST_FIELDS = 40
_PAIR_KEYS = {"y": True, "yes": True, "s": True, "n": False, "no": False, "d": False}
_UNDO, _QUIT = ("/u", "/undo"), ("/q", "/quit")


def _show(question: Question, descriptions: dict[str, str]) -> None:
    table = Table("", *(f"item {safe(item)}" for item in question.items), box=box.SIMPLE_HEAD)
    names = list(dict.fromkeys(name for fields in question.fields for name in fields))
    for name in names[:_MOST_FIELDS]:
        cells = [fields.get(name) for fields in question.fields]
        shown = [safe(cell, 80 if isinstance(cell, list) else 2000) for cell in cells]
        table.add_row(safe(name), *shown, style="bold" if cells[0] != cells[-1] else None)
    if len(names) > _MOST_FIELDS:
        table.add_row(f"and {len(names) - _MOST_FIELDS:,} more")
    out.print(table)
    for number, name in enumerate(question.suggestions, 1):
        out.print(f"  /{number}  {safe(name)}  {safe(descriptions.get(name))}".rstrip())


def _understood(question: Question, typed: str) -> Value:
    if typed == "?":
        return None
    if question.kind == "pair":
        if typed.lower() not in _PAIR_KEYS:
            raise InputError("type y or n")
        return _PAIR_KEYS[typed.lower()]
    if typed.startswith("/"):
        choices = {f"/{number}": name for number, name in enumerate(question.suggestions, 1)}
        if typed not in choices:
            raise InputError("there is no such suggestion")
        return choices[typed]
    return typed


def run(project: RemoteProject) -> None:
    descriptions = project.describe()[0].groups
    out.print("? is unsure, /u takes back the last answer, /q quits")
    answered: list[Question] = []
    waiting: list[Question] = []
    while waiting := waiting or project.ask():
        question = waiting[-1]
        _show(question, descriptions)
        try:
            typed = input(
                "Same kind? y/n: " if question.kind == "pair" else "Name or /number: "
            ).strip()
        except (EOFError, KeyboardInterrupt):
            break
        if question.kind == "pair" and typed in ("u", "q"):
            typed = f"/{typed}"
        if typed in _QUIT:
            break
        try:
            if typed not in _UNDO:
                project.tell(question, _understood(question, typed))
                answered.append(waiting.pop())
            elif answered:
                project.undo(answered[-1])
                waiting.append(answered.pop())
        except InputError as error:
            out.print(safe(error))
    else:
        out.print("There is nothing more to ask.")
    out.print(f"{len(answered):,} answers given")
