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


_PROMPTS = {
    "pair": "Same kind? y/n: ",
    "label": "Name or /number: ",
    "grid": "Numbers of those that do not belong with the first, or 0 for none: ",
}


def _show_grid(question: Question) -> None:
    names = list(question.fields[0])[:8]
    table = Table("", *map(safe, names), box=box.SIMPLE_HEAD)
    for number, fields in enumerate(question.fields):
        cells = (safe(fields.get(name), 300) for name in names)
        table.add_row(str(number or "this"), *cells, style=None if number else "bold")
    out.print(table)


def _show(question: Question, descriptions: dict[str, str]) -> None:
    if question.kind == "grid":
        return _show_grid(question)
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
    if question.kind == "grid":
        choices = {str(number): item for number, item in enumerate(question.items) if number}
        numbers = typed.replace(",", " ").split()
        if typed != "0" and not (numbers and set(numbers) <= choices.keys()):
            raise InputError(f"type numbers from 1 to {len(choices)}, or 0")
        return tuple(choices[number] for number in numbers if number != "0")
    if typed.startswith("/"):
        choices = {f"/{number}": name for number, name in enumerate(question.suggestions, 1)}
        if typed not in choices:
            raise InputError("there is no such suggestion")
        return choices[typed]
    return typed


def run(project: RemoteProject) -> None:
    options = project.describe()[0]
    descriptions = options.groups
    if options.instructions:
        out.print(safe(options.instructions, 10_000))
    out.print("? is unsure, /u takes back the last answer, /q quits")
    answered: list[Question] = []
    waiting: list[Question] = []
    while waiting := waiting or project.ask():
        question = waiting[-1]
        _show(question, descriptions)
        try:
            typed = input(_PROMPTS[question.kind]).strip()
        except (EOFError, KeyboardInterrupt):
            break
        if question.kind != "label" and typed in ("u", "q"):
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
