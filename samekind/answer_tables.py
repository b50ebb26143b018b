"""Answers as tables: those that users bring, and the log as they take it away."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from samekind.errors import InputError, RowError, quoted
from samekind.features import items, tables
from samekind.features.schema import Schema
from samekind.features.tables import ID, KEY
from samekind.options import Options, fold
from samekind.questions import Answer, Query, Record, checked_value, question_id
from samekind.results import latest_versions

_VERDICTS = {
    **dict.fromkeys(("same", "true", "yes", "1"), True),
    **dict.fromkeys(("different", "false", "no", "0"), False),
}
_LOG = pa.schema(
    {
        **dict.fromkeys(("question", "kind", "id", "other_id", "answer", "labeler"), pa.string()),
        "time": pa.timestamp("ms", "UTC"),
        "status": pa.string(),
    }
)


def imported(
    table: pa.Table,
    stored: Callable[[], Iterable[pa.Table]],
    schema: Schema,
    options: Options,
    labeler: str,
    time: float,
) -> list[tuple[Answer, list[Record]]]:
    """Answers from rows with `id` and `label`, or with `id`, `other_id` and `same`.

    An exported log, which has `answer` for both, reads back too. Rows without a value are skipped.
    """
    names = {fold(name): name for name in table.column_names}
    if len(table) and ("id" not in names or not names.keys() & {"label", "same", "answer"}):
        raise InputError("answers need the columns id and label, or id, other_id and same")

    def cells(name: str) -> list[str]:
        if name not in names:
            return [""] * len(table)
        return tables.as_text(table[names[name]]).fill_null("").to_pylist()

    firsts, others = cells("id"), cells("other_id")
    values = ["".join(v) for v in zip(*map(cells, ("label", "same", "answer")), strict=True)]
    statuses = cells("status") if "question" in names else [""] * len(table)
    known: dict[str, Record] = {}
    if (found := latest_versions(stored(), {*firsts, *others})) is not None:
        found = found.append_column(KEY, pa.array(items.content_keys(found, schema)))
        known = {record[ID]: record for record in items.records(found, schema)}
    answers = []
    for row, (value, who) in enumerate(zip(values, cells("labeler"), strict=True)):
        if not value.strip() or statuses[row] not in ("", "counted"):
            continue
        ids = [firsts[row], others[row]] if others[row] or "same" in names else [firsts[row]]
        if missing := [item for item in ids if item not in known]:
            raise RowError(row, f"there is no item with the id {quoted(missing[0])}")
        if len(set(ids)) < len(ids):
            raise RowError(row, "an item cannot be compared with itself")
        kind, keys = "pair" if len(ids) == 2 else "label", tuple(known[i][KEY] for i in ids)
        try:
            given = _VERDICTS.get(fold(value), value) if kind == "pair" else value
            checked = checked_value(kind, given, options)
        except InputError as error:
            raise RowError(row, str(error)) from None
        query = Query(question_id(keys, ("imported", who or labeler)), kind, keys, founds=True)
        answers.append((Answer(query, checked, who or labeler, time), [known[i] for i in ids]))
    return answers


def log_table(log: Sequence[Answer], ids: Mapping[str, str]) -> pa.Table:
    """One row for each answer ever given. A deleted item has no id."""
    rows: list[dict[str, Any]] = []
    standing: dict[str, dict[str, Any]] = {}
    for answer in log:
        query, value = answer.query, answer.value
        if answer.action != "late" and query.id in standing:
            standing.pop(query.id)["status"] = "undone" if answer.action == "undo" else "replaced"
        if answer.action != "undo":
            rows.append(
                {
                    "question": query.id,
                    "kind": query.kind,
                    **dict(zip(("id", "other_id"), map(ids.get, query.keys), strict=False)),
                    "answer": ("different", "same")[value] if isinstance(value, bool) else value,
                    "labeler": answer.labeler,
                    "time": int(answer.time * 1000),
                    "status": "late" if answer.action == "late" else "counted",
                }
            )
        if answer.action == "answer":
            standing[query.id] = rows[-1]
    return pa.Table.from_pylist(rows, _LOG)
