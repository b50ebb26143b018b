"""A project's columns and their roles, and the check that each batch passes."""

import difflib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind import limits
from samekind.data import cells, dates, tables, typed
from samekind.data.arrow_types import is_text, storable
from samekind.data.column import Column as Column
from samekind.data.roles import infer_role, is_json
from samekind.errors import InputError, RowError, TooLargeError, listed, quoted, raise_together
from samekind.options import Options

FEATURES = ("number", "date", "vector", "category", "boolean", "text")
SHOWN = (*FEATURES, "image", "display", "empty")
SPELLED = ("category", "boolean", "text", "image", "display")
"""The roles in which a cell counts by its text."""
SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class Schema:
    """Each column gets its role once, from the first batch in which it has a value."""

    columns: tuple[Column, ...] = ()

    def to_json(self) -> str:
        return json.dumps([column.stored() for column in self.columns])

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.of(json.loads(text))

    @classmethod
    def of(cls, columns: list[dict[str, Any]]) -> Self:
        return cls(tuple(map(Column.of, columns)))

    def having(self, *roles: str) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def names(self, *roles: str) -> list[str]:
        return [column.name for column in (self.having(*roles) if roles else self.columns)]

    def roles(self) -> dict[str, str]:
        return {column.name: column.role for column in self.columns}

    def extended(self, table: pa.Table, options: Options) -> "Schema":
        """This schema, with roles for whichever of the table's columns have none yet."""
        table = self._renamed(table)
        known = {column.name: column for column in self.columns}
        if not known:
            for name in (*options.ignore, *options.roles):
                if name not in table.column_names and not tables.is_sparse(table):
                    raise _no_column(name, table)
        faults = []
        for name in table.column_names:
            if name in tables.RESERVED:
                raise InputError(f"the column name {name!r} is reserved; rename it")
            if not typed.is_companion(name) and (name not in known or known[name].role == "empty"):
                late = bool(self.columns) and name not in known
                try:
                    known[name] = _new_column(name, table[name][:SAMPLE_ROWS], options, late)
                except RowError as error:
                    faults.append(error)
        if faults:
            raise_together([*faults, *Schema(tuple(known.values()))._faults(table)])
        if len(known) > limits.COLUMNS:
            raise TooLargeError(f"{len(known)} columns in all; the limit is {limits.COLUMNS}")
        schema = Schema(tuple(known.values()))
        _check_pixels(schema, options)
        if schema.having(*FEATURES):
            return schema
        # With nothing else to go by, a column of running numbers is data after all.
        counters = [n for n in schema.names("id") if tables.is_numeric(table[n].type)]
        if counters := [n for n in counters if n != options.id_column and n not in options.roles]:
            return Schema(tuple((known | {n: Column(n, "number") for n in counters}).values()))
        shown = [n for n in schema.names("display") if n not in options.roles]
        if serialized := [n for n in shown if is_text(table[n].type) and is_json(table[n])]:
            return Schema(tuple((known | {n: Column(n, "text") for n in serialized}).values()))
        found = ", ".join(f"{c.name!r} is {c.role}" for c in schema.columns[:5])
        raise InputError(f"no column can be a feature ({found}); give one a role")

    def _renamed(self, table: pa.Table) -> pa.Table:
        """A bare array stands for the project's features, in order."""
        table, features = tables.respelled(table, self.names()), self.having(*FEATURES)
        if table.column_names != [tables.ARRAY_COLUMN] or tables.ARRAY_COLUMN in self.names():
            return table
        if [column.role for column in features] == ["vector"]:
            return table.rename_columns([features[0].name])
        if features and all(column.role == "number" for column in features):
            matrix = cells.vectors(table[0], tables.ARRAY_COLUMN, len(features), np.float64)
            return pa.table(list(matrix.T), names=[column.name for column in features])
        return table

    def matched(self, table: pa.Table) -> pa.Table:
        """The table with every feature column present. Columns are matched by name."""
        table = self._renamed(table)
        given = set(table.column_names)
        features = self.names(*FEATURES)
        missing = [name for name in features if name not in given]
        if not missing:
            return table
        unknown = {name.casefold(): name for name in given - set(self.names(*SHOWN, "id"))}
        for name in missing:
            if close := difflib.get_close_matches(name.casefold(), unknown, 1, 0.85):
                raise InputError(f"column {name!r} is missing; is it {unknown[close[0]]!r}?")
        if not tables.is_sparse(table) or missing == features:
            more = f" (as are {listed(list(map(repr, missing[1:])))})" if missing[1:] else ""
            raise InputError(f"column {missing[0]!r} is missing{more}; send it, empty if need be")
        for name in missing:
            table = table.append_column(name, pa.nulls(len(table)))
        return table

    def _faults(self, table: pa.Table) -> list[RowError]:
        """The first cell of each column that does not fit its role."""
        faults, given = [], set(table.column_names)
        for column in self.having("number", "date", "vector"):
            try:
                if column.name in given:
                    column.check(table)
            except RowError as error:
                faults.append(error)
        return faults

    def _settled(self, table: pa.Table) -> tuple["Schema", pa.Table]:
        """A wider type would spell a cell differently, and so change its item's key. A column
        that counts by its text therefore has the type in which it first came, or else is text."""
        columns = list(self.columns)
        for place, column in enumerate(columns):
            index = table.schema.get_field_index(column.name) if column.role in SPELLED else -1
            if index < 0 or is_text(kind := table[index].type) or kind == pa.null():
                continue
            if not column.arrow_type:
                columns[place] = column._replace(arrow_type=str(kind))
            elif column.arrow_type != str(kind):
                table = table.set_column(index, column.name, tables.as_text(table[index]))
        return Schema(tuple(columns)), table

    def admit(self, table: pa.Table, ids: Any, options: Options) -> tuple["Schema", pa.Table]:
        """Check a producer's batch. Returns the schema that covers it, and it with its ids."""
        _check_cell_sizes(table)
        _check_companions(table)
        table = tables.respelled(table, [options.id_column, *options.ignore, *options.roles])
        if ids is None and options.id_column is not None:
            if options.id_column not in table.column_names:
                raise _no_column(options.id_column, table)
            ids = typed.original(table, options.id_column)
        self.matched(table)
        schema = self.extended(table, options)
        table = schema.matched(table).replace_schema_metadata(None)
        raise_together(schema._faults(table))
        schema, table = schema._settled(table)
        if ids is not None:
            table = table.append_column(tables.ID, checked_ids(ids, len(table), options.id_column))
        return schema, table


def _check_pixels(schema: Schema, options: Options) -> None:
    """A picture is one vector column, or all of the number columns."""
    for column in schema.having("number", "vector"):
        if options.roles.get(column.name) == "pixels":
            count = column.width or len(schema.having("number"))
            if count < limits.PIXELS or math.isqrt(count) ** 2 != count:
                cause = f"pixels are a square of at least {limits.PIXELS} values, not {count}"
                raise InputError(f"column {column.name!r}: {cause}")


def _check_cell_sizes(table: pa.Table) -> None:
    for name, values in zip(table.column_names, table.columns, strict=True):
        if values.type in (pa.string(), pa.large_string()) and values.nbytes > limits.CELL_BYTES:
            long = pc.greater(pc.binary_length(values), limits.CELL_BYTES)
            if (row := pc.index(long, True).as_py()) >= 0:
                raise RowError(row, f"longer than {limits.CELL_BYTES} bytes", name)


def _check_companions(table: pa.Table) -> None:
    for name in filter(typed.is_companion, table.column_names):
        index = table.schema.get_field_index(name.removeprefix(typed.PREFIX))
        if index >= 0 and not is_text(table[index].type):
            raise InputError(f"the column name {name!r} is reserved; rename it")


def checked_ids(
    ids: Sequence[Any], rows: int | None = None, column: str | None = None
) -> pa.ChunkedArray:
    if isinstance(ids, str) or not hasattr(ids, "__len__"):
        raise InputError("ids must be a list")
    if rows is not None and len(ids) != rows:
        raise InputError(f"{len(ids)} ids for {rows} rows")
    if not isinstance(ids, pa.ChunkedArray):
        ids = tables.to_table({"id": list(ids) if isinstance(ids, range) else ids})[0]
    text = tables.as_text(storable(ids, column or "id"))
    lengths = pc.utf8_length(text).fill_null(0)
    bad = pc.or_(pc.equal(lengths, 0), pc.greater(lengths, limits.ID_CHARS))
    if (row := pc.index(bad, True).as_py()) >= 0:
        raise RowError(row, f"an id needs 1 to {limits.ID_CHARS} characters", column)
    return text


def _no_column(name: str, table: pa.Table) -> InputError:
    names = table.column_names
    close = difflib.get_close_matches(name, names, 3) or names[:8]
    return InputError(f"there is no column {name!r}; the rows have {', '.join(map(repr, close))}")


def _new_column(name: str, values: pa.ChunkedArray, options: Options, late: bool) -> Column:
    role: str
    if name in options.roles:
        role = options.roles[name]
    elif name == options.id_column:
        role = "id"
    else:
        # Earlier items lack a late column, so as a feature it would only tell old from new.
        role = "ignore" if late or name in options.ignore else infer_role(name, values)
    if role == "pixels":  # They are stored as any other numbers; only their features differ.
        role = "vector" if infer_role(name, values) == "vector" else "number"
    if role == "vector":
        lengths = pc.list_value_length(cells.as_lists(values, name)).drop_null()
        width = lengths[0].as_py() if len(lengths) else 0
        if width > limits.VECTOR_WIDTH:
            raise TooLargeError(f"column {name!r}: more than {limits.VECTOR_WIDTH} values a row")
        return Column(name, role, width) if width else Column(name, "empty")
    if role == "date":
        return Column(name, role, order=options.date_order or _date_order(name, values))
    return Column(name, role)


def _date_order(name: str, values: pa.ChunkedArray) -> str:
    texts = cells.present(values)
    bare = [text for text in pc.unique(texts).drop_null().to_pylist() if dates.needs_order(text)]
    if not bare:
        return ""
    fits = {o: sum(dates.parse_date(t, o) is not None for t in bare) for o in ("dmy", "mdy")}
    if fits["dmy"] == fits["mdy"]:
        cause = f"{quoted(bare[0])} may have the day or the month first; set the date order"
        raise RowError(pc.index(texts, bare[0]).as_py(), f"{cause} to dmy or mdy", name)
    return max(fits, key=fits.__getitem__)
