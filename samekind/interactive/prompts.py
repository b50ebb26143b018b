"""How each kind of question is printed, and how a typed answer to it is read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar

from rich import box
from rich.console import RenderableType
from rich.table import Table

from samekind.errors import InputError
from samekind.interactive.printing import safe
from samekind.kinds import GRID, LABEL, PAIR, RULE, Value
from samekind.questions import Question

_MOST_FIELDS, _EXAMPLES, _GRID_FIELDS = 40, 3, 8
_CELL_CHARS, _GRID_CELL_CHARS, _LIST_CHARS = 2000, 300, 80
_PERCENT = re.compile(r"\s*([1-9]\d*(\.\d+)?\s*%?|0\s*%?|0\.\d+\s*%)\s*")
"""A bare 0.8 is refused, since it may mean 80%."""


class Prompt(ABC):
    text: str
    takes_names = False
    """If not, a command needs no slash."""

    def __init__(self, question: Question, descriptions: Mapping[str, str]) -> None:
        self._question, self._descriptions = question, descriptions

    @abstractmethod
    def read(self, typed: str) -> Value: ...

    def shown(self) -> Iterator[RenderableType]:
        """The items side by side, with the cells that differ in bold."""
        question = self._question
        headings = (f"item {safe(item)}" for item in question.items[:_EXAMPLES])
        table = Table("", *headings, box=box.SIMPLE_HEAD)
        names = list(dict.fromkeys(name for fields in question.fields for name in fields))
        for name in names[:_MOST_FIELDS]:
            cells = [fields.get(name) for fields in question.fields[:_EXAMPLES]]
            shown = [safe(c, _LIST_CHARS if isinstance(c, list) else _CELL_CHARS) for c in cells]
            table.add_row(safe(name), *shown, style="bold" if cells[0] != cells[-1] else None)
        if len(names) > _MOST_FIELDS:
            table.add_row(f"and {len(names) - _MOST_FIELDS:,} more")
        yield table

    def item(self, typed: str) -> str:
        """The item that a labeler points at by its id, or the only one."""
        if typed or len(self._question.items) == 1:
            return typed or self._question.items[0]
        raise InputError(f"say which item, as in `/f {self._question.items[0]}`")


class PairPrompt(Prompt):
    text = "Same kind? y/n: "
    _KEYS: ClassVar = {"y": True, "yes": True, "s": True, "n": False, "no": False, "d": False}

    def read(self, typed: str) -> bool:
        if typed.lower() not in self._KEYS:
            raise InputError("type y or n")
        return self._KEYS[typed.lower()]


class GridPrompt(Prompt):
    text = "Numbers of those that do not belong with the first, or 0 for none: "

    def shown(self) -> Iterator[RenderableType]:
        names = list(self._question.fields[0])[:_GRID_FIELDS]
        table = Table("", *map(safe, names), box=box.SIMPLE_HEAD)
        for number, fields in enumerate(self._question.fields):
            cells = (safe(fields.get(name), _GRID_CELL_CHARS) for name in names)
            table.add_row(str(number or "this"), *cells, style=None if number else "bold")
        yield table

    def _choices(self) -> dict[str, str]:
        return {str(number): item for number, item in enumerate(self._question.items) if number}

    def read(self, typed: str) -> tuple[str, ...]:
        choices, numbers = self._choices(), typed.replace(",", " ").split()
        if typed != "0" and not (numbers and set(numbers) <= choices.keys()):
            raise InputError(f"type numbers from 1 to {len(choices)}, or 0")
        return tuple(choices[number] for number in numbers if number != "0")

    def item(self, typed: str) -> str:
        choices = {"this": self._question.items[0], **self._choices()}
        if typed not in choices:
            raise InputError("say which item, as in `/f 1` or `/f this`")
        return choices[typed]


class LabelPrompt(Prompt):
    text, takes_names = "Name or /number: ", True

    def shown(self) -> Iterator[RenderableType]:
        yield from super().shown()
        for number, name in enumerate(self._question.suggestions, 1):
            yield f"  /{number}  {safe(name)}  {safe(self._descriptions.get(name))}".rstrip()

    def read(self, typed: str) -> Value:
        return self._name(typed)

    def _name(self, typed: str) -> str:
        choices = {f"/{n}": name for n, name in enumerate(self._question.suggestions, 1)}
        if typed.startswith("/") and typed not in choices:
            raise InputError("there is no such suggestion")
        return choices.get(typed, typed)


class RulePrompt(LabelPrompt):
    text = "Name or /number, or shares as in `/1=80; other=20`: "

    def shown(self) -> Iterator[RenderableType]:
        yield "Of the items where all of this holds, what share is in each group?"
        yield from (f"  {safe(each['words'])}" for each in self._question.conditions)
        yield from super().shown()

    def read(self, typed: str) -> Value:
        if "=" not in typed:
            return self._name(typed)
        shares = {}
        for part in filter(str.strip, typed.split(";")):
            name, equals, share = part.rpartition("=")
            if not (equals and _PERCENT.fullmatch(share)):
                raise InputError("give each share in percent, as in `/1=80; other=20`")
            shares[self._name(name.strip())] = float(share.replace("%", "")) / 100
        return shares


PROMPTS: dict[str, type[Prompt]] = {
    PAIR.name: PairPrompt,
    GRID.name: GridPrompt,
    LABEL.name: LabelPrompt,
    RULE.name: RulePrompt,
}
