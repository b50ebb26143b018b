"""`samekind label`."""

import re

from rich import box
from rich.table import Table

from samekind.client.client import RemoteProject
from samekind.errors import InputError
from samekind.kinds import Value
from samekind.questions import Question, checked_columns
from samekind_service.commands import parsing
from samekind_service.commands.terminal import out, safe

_MOST_FIELDS, _EXAMPLES = 40, 3
_PAIR_KEYS = {"y": True, "yes": True, "s": True, "n": False, "no": False, "d": False}
_UNDO, _QUIT = ("/u", "/undo"), ("/q", "/quit")


_PROMPTS = {
    "pair": "Same kind? y/n: ",
    "label": "Name or /number: ",
    "grid": "Numbers of those that do not belong with the first, or 0 for none: ",
    "rule": "Name or /number, or shares as in `/1=80; other=20`: ",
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
    if question.kind == "rule":
        out.print("Of the items where all of this holds, what share is in each group?")
        out.print(*(f"  {safe(each['words'])}" for each in question.conditions), sep="\n")
    headings = (f"item {safe(item)}" for item in question.items[:_EXAMPLES])
    table = Table("", *headings, box=box.SIMPLE_HEAD)
    names = list(dict.fromkeys(name for fields in question.fields for name in fields))
    for name in names[:_MOST_FIELDS]:
        cells = [fields.get(name) for fields in question.fields[:_EXAMPLES]]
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
    if question.kind == "rule" and "=" in typed:
        shares = parsing.pairs([part for part in typed.split(";") if part.strip()])
        return {_name(question, name.strip()): _share(text) for name, text in shares.items()}
    return _name(question, typed)


def _share(typed: str) -> float:
    if not re.fullmatch(r"\s*([1-9]\d*(\.\d+)?\s*%?|0\s*%?|0\.\d+\s*%)\s*", typed):
        raise InputError("give each share in percent, as in `/1=80; other=20`")
    return float(typed.replace("%", "")) / 100


def _name(question: Question, typed: str) -> str:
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
    out.print("/b a,b before an answer marks the columns that decide it")
    because: list[str] = []
    answered: list[Question] = []
    waiting: list[Question] = []
    while waiting := waiting or project.ask():
        question = waiting[-1]
        _show(question, descriptions)
        try:
            typed = input(_PROMPTS[question.kind]).strip()
        except (EOFError, KeyboardInterrupt):
            break
        if question.kind in ("pair", "grid") and typed in ("u", "q"):
            typed = f"/{typed}"
        if typed in _QUIT:
            break
        try:
            if typed.startswith("/b "):
                because = list(checked_columns(parsing.names([typed[3:]]), project.describe()[1]))
            elif typed not in _UNDO:
                project.tell(question, _understood(question, typed), because)
                because = []
                answered.append(waiting.pop())
            elif answered:
                project.undo(answered[-1])
                waiting.append(answered.pop())
        except InputError as error:
            out.print(safe(error))
    else:
        out.print("There is nothing more to ask.")
    out.print(f"{len(answered):,} answers given")
