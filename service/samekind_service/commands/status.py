"""`samekind status`."""

import json
from contextlib import suppress
from typing import Any

from rich import box
from rich.table import Table

from samekind.client.client import Client
from samekind.errors import ForbiddenError
from samekind_service.commands.terminal import out, safe

_CAUSE_CHARS = 1000
_COUNTS = ("items", "backlog", "answers", "groups")


def quality_text(status: dict[str, Any]) -> str:
    quality = status["quality"]
    return "{estimate:.0%} ({low:.0%} to {high:.0%})".format(**quality) if quality else "unknown"


def _sweep_text(status: dict[str, Any]) -> str:
    sweep = status["sweep"]
    return "{share:.0%} at {answers:,} answers".format(**sweep) if sweep["answers"] else "none"


def _table(headings: list[str], rows: list[list[object]]) -> None:
    table = Table(*headings, box=box.SIMPLE_HEAD, collapse_padding=True)
    table.columns[0].no_wrap = True  # The other columns give way before a name is cut short.
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else safe(cell) for cell in row))
    if rows:
        out.print(table)


def run(client: Client, name: str | None, as_json: bool) -> None:
    statuses = {
        each: client.project(each).status() for each in ([name] if name else client.projects())
    }
    if as_json:
        print(json.dumps(statuses[name] if name else statuses, indent=2))
        return
    if not statuses:
        out.print("No projects yet. Start one with: samekind ingest PROJECT FILE")
    rows = [
        [each, *(s[count] for count in _COUNTS), quality_text(s), _sweep_text(s)]
        for each, s in statuses.items()
    ]
    _table(["project", *_COUNTS, "estimated quality", "swept"], rows)
    if name:
        groups = sorted(statuses[name]["group_list"], key=lambda group: -group["share"])
        rows = [[group["group"], f"{group['share']:.1%}", group["answered"]] for group in groups]
        _table(["group", "share", "answered"], rows)
        rows = [
            [who, *list(record.values())[:3]] for who, record in statuses[name]["labelers"].items()
        ]
        _table(["labeler", "answers", "checked", "overruled"], rows)
        telling = [entry for entry in statuses[name]["importance"].items() if entry[1] >= 0.01]
        _table(["column", "explains"], [[column, f"{share:.0%}"] for column, share in telling[:12]])
        for conflict in statuses[name]["conflicts"]:
            out.print(f"The answers conflict about {safe(' and '.join(conflict['items']))}")
    for each, status in statuses.items():
        if status["fault"]:
            out.print(f"{each}: {safe(status['fault'], _CAUSE_CHARS)}", soft_wrap=True)
        for entry in status["damaged"][1:] if name else ():
            out.print("{file}, with rows {first:,} to {last:,}, {cause}".format(**entry))
        if status["erasing"]:
            left = safe(status["erasing"]["left"], _CAUSE_CHARS)
            out.print(f"{each}: an erasure is not done: {left}", soft_wrap=True)
    with suppress(ForbiddenError):  # Only the server's own token may ask.
        if not name and (erasing := client.erasures())["projects"]:
            left = safe(erasing["left"], _CAUSE_CHARS)
            out.print(f"Deleted projects still being erased: {erasing['projects']} ({left})")
