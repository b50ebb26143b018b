"""Answers as tables: those that users bring, and the log as they take it away."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import pyarrow as pa

from samekind.data import items, labels, tables, typed
from samekind.data.files import formulas
from samekind.data.items import Record
from samekind.data.labels import fold
from samekind.data.schema import Schema
from samekind.data.tables import ID, KEY
from samekind.errors import InputError, RowError, quoted
from samekind.kinds import KINDS, LABEL, PAIR, Kind, Value
from samekind.options import Options
from samekind.questions import Answer, PlannedQuestion, checked_value, imported_id, with_statuses

_VERDICTS = {
    **dict.fromkeys(("same", "true", "yes", "1"), True),
    **dict.fromkeys(("different", "false", "no", "0"), False),
}
_IMPORTABLE = {name for name, kind in KINDS.items() if kind.is_importable}
_LOG = pa.schema(
    {
        **dict.fromkeys(("question", "kind", "id", "other_id", "answer", "labeler"), pa.string()),
        "time": pa.timestamp("ms", "UTC"),
        "status": pa.string(),
        "because": pa.string(),
    }
)


def imported(
    table: pa.Table,
    latest: Callable[[set[str]], pa.Table | None],
    schema: Schema,
    options: Options,
    labeler: str,
    time: float,
) -> list[tuple[Answer, list[Record]]]:
    """Answers from rows with `id` and `label`, or with `id`, `other_id` and `same`.

    An exported log, which has `answer` for both, reads back too. Rows without a value are skipped.
    `latest` gives the standing items of some ids.
    """
    names = {fold(name): name for name in table.column_names}
    if len(table) and ("id" not in names or not names.keys() & {"label", "same", "answer"}):
        raise InputError("answers need the columns id and label, or id, other_id and same")

    def cells(name: str) -> list[str]:
        if name not in names:
            return [""] * len(table)
        return tables.as_text(typed.original(table, names[name])).fill_null("").to_pylist()

    firsts, others = cells("id"), cells("other_id")
    given = [label_cells(table, names[n]) for n in ("label", "same", "answer") if n in names]
    skipped = [
        "question" in names and (status != "counted" or kind not in _IMPORTABLE)
        for status, kind in zip(cells("status"), cells("kind"), strict=True)
    ]
    # Ids that were copied from an exported CSV may still have their apostrophe.
    ids = [*firsts, *others]
    restored = dict(
        zip(ids, formulas.restored(pa.array(ids, pa.string())).to_pylist(), strict=True)
    )
    known: dict[str, Record] = {}
    if (found := latest({*ids, *restored.values()})) is not None:
        found = items.keyed(found, schema)
        known = {record[ID]: record for record in items.records(found, schema)}
    # Labels repeat, and each is checked against the whole list of groups.
    said: dict[str, str | None] = {}

    @cache
    def checked(kind: Kind, value: str) -> Value:
        verdict = _VERDICTS.get(fold(value), value) if kind.compares else value
        return checked_value(kind.name, verdict, options, ())

    answers = []
    for row, who in enumerate(cells("labeler")):
        if skipped[row]:
            continue
        try:
            if (text := repr(found_cells := [column[row] for column in given])) not in said:
                said[text] = _said(found_cells, options, is_log="question" in names)
        except InputError as error:
            raise RowError(row, str(error)) from None
        if (value := said[text]) is None:
            continue
        ids = [firsts[row], others[row]] if others[row] or "same" in names else [firsts[row]]
        ids = [item if item in known else restored[item] for item in ids]
        if missing := [item for item in ids if item not in known]:
            raise RowError(row, f"there is no item with the id {quoted(missing[0])}")
        if len(set(ids)) < len(ids):
            raise RowError(row, "an item cannot be compared with itself")
        kind, keys = PAIR if len(ids) == 2 else LABEL, tuple(known[i][KEY] for i in ids)
        try:
            logged = checked(kind, value)
        except InputError as error:
            raise RowError(row, str(error)) from None
        planned = PlannedQuestion(imported_id(keys, who or labeler), kind.name, keys, keys[:1])
        answers.append((Answer(planned, logged, who or labeler, time), [known[i] for i in ids]))
    return answers


def label_cells(table: pa.Table, name: str) -> list[Any]:
    """A column's cells as `labels.in_cell` takes them."""
    column = typed.original(table, name)
    if column.type == pa.float32():
        return list(column.to_numpy())
    is_plain = tables.is_list(column.type) or tables.is_numeric(column.type)
    return (column if is_plain else tables.as_text(column)).to_pylist()


def _said(cells: list[Any], options: Options, is_log: bool) -> str | None:
    """In the log, a name such as "None" is one that a labeler has typed."""
    for cell in cells:
        if is_log and isinstance(cell, str) and cell.strip():
            return cell
        if (label := labels.in_cell(cell, options)) is not None:
            return label
    return None


def in_words(answer: Answer, ids: Mapping[str, str]) -> str | None:
    return None if answer.value is None else answer.question.behavior.in_words(answer.value, ids)


def log_table(log: Sequence[Answer], ids: Mapping[str, str]) -> pa.Table:
    """One row for each item of each answer ever given. A deleted item has no id."""
    rows = []
    for answer, status in with_statuses(log):
        planned, kind = answer.question, answer.question.behavior
        other = ids.get(planned.partner) if kind.compares else None
        for key in kind.logged_items(planned.keys):
            said = None if answer.value is None else kind.about(key, answer.value, ids)
            about = planned.id, planned.kind, ids.get(key), other, said
            because = ", ".join(answer.because) or None
            rows.append((*about, answer.labeler, int(answer.time * 1000), status, because))
    return tables.from_tuples(rows, _LOG)
