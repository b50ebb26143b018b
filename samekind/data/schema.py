"""A project's columns and their roles, and the check that each batch passes."""

import difflib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from samekind import limits
from samekind._util.arrays import Floats
from samekind.data import cells, tables
from samekind.data.roles import infer_role
from samekind.errors import InputError, RowError, TooLargeError, quoted
from samekind.options import Options

FEATURES = ("number", "date", "vector", "category", "boolean", "text")
SHOWN = (*FEATURES, "image", "display", "empty")
SAMPLE_ROWS = 10_000


class Column(NamedTuple):
    name: str
    role: str
    width: int = 0
    """The length of a vector."""
    order: str = ""
    """How a date such as 01/02/2024 is read."""

    def values(self, table: pa.Table) -> Floats:
        """A number, date or vector column as a (rows, n) matrix."""
        if self.role == "vector":
            return cells.vectors(table[self.name], self.name, self.width)
        if self.role == "date":
            return cells.dates(table[self.name], self.name, self.order)
        return cells.numbers(table[self.name], self.name)[:, None]

    def check(self, table: pa.Table) -> None:
        cells.refuse_infinite(self.values(table), self.name, self.role == "vector")


@dataclass(frozen=True)
class Schema:
    """Each column gets its role once, from the first batch in which it has a value."""

    columns: tuple[Column, ...] = ()

    def to_json(self) -> str:
        return json.dumps([column._asdict() for column in self.columns])

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.of(json.loads(text))

    @classmethod
    def of(cls, columns: list[dict[str, Any]]) -> Self:
        return cls(tuple(Column(**column) for column in columns))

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
        for name in table.column_names:
            if name in tables.RESERVED:
                raise InputError(f"the column name {name!r} is reserved; rename it")
            if name not in known or known[name].role == "empty":
                late = bool(self.columns) and name not in known
                known[name] = _new_column(name, table[name][:SAMPLE_ROWS], options, late)
        if len(known) > limits.COLUMNS:
            raise TooLargeError(f"{len(known)} columns in all; the limit is {limits.COLUMNS}")
        schema = Schema(tuple(known.values()))
        if schema.having(*FEATURES):
            return schema
        # With nothing else to go by, a column of running numbers is data after all.
        counters = [n for n in schema.names("id") if tables.is_numeric(table[n].type)]
        if counters := [n for n in counters if n != options.id_column and n not in options.roles]:
            return Schema(tuple((known | {n: Column(n, "number") for n in counters}).values()))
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
            matrix = cells.vectors(table[0], tables.ARRAY_COLUMN, len(features))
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
            more = f" (and {len(missing) - 1} more)" if len(missing) > 1 else ""
            raise InputError(f"column {missing[0]!r}{more} is missing; send it, empty if need be")
        for name in missing:
            table = table.append_column(name, pa.nulls(len(table)))
        return table

    def checked(self, table: pa.Table) -> pa.Table:
        """The batch as it is stored, or an error that names the row and column."""
        table = self.matched(table)
        for column in self.having("number", "date", "vector"):
            column.check(table)
        return table.replace_schema_metadata(None)

    def admit(self, table: pa.Table, ids: Any, options: Options) -> tuple["Schema", pa.Table]:
        """Check a producer's batch. Returns the schema that covers it, and it with its ids."""
        _check_cell_sizes(table)
        table = tables.respelled(table, [options.id_column, *options.ignore, *options.roles])
        if ids is None and options.id_column is not None:
            if options.id_column not in table.column_names:
                raise _no_column(options.id_column, table)
            ids = table[options.id_column]
        self.matched(table)
        schema = self.extended(table, options)
        table = schema.checked(table)
        if ids is not None:
            table = table.append_column(tables.ID, checked_ids(ids, len(table), options.id_column))
        return schema, table


def _check_cell_sizes(table: pa.Table) -> None:
    for name, values in zip(table.column_names, table.columns, strict=True):
        if values.type in (pa.string(), pa.large_string()) and values.nbytes > limits.CELL_BYTES:
            long = pc.greater(pc.binary_length(values), limits.CELL_BYTES)
            if (row := pc.index(long, True).as_py()) >= 0:
                raise RowError(row, f"longer than {limits.CELL_BYTES} bytes", name)


def checked_ids(
    ids: Sequence[Any], rows: int | None = None, column: str | None = None
) -> pa.ChunkedArray:
    if isinstance(ids, str) or not hasattr(ids, "__len__"):
        raise InputError("ids must be a list")
    if rows is not None and len(ids) != rows:
        raise InputError(f"{len(ids)} ids for {rows} rows")
    if not isinstance(ids, pa.ChunkedArray):
        ids = tables.to_table({"id": list(ids) if isinstance(ids, range) else ids})[0]
    text = tables.as_text(ids)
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
    bare = [text for text in pc.unique(texts).drop_null().to_pylist() if cells.needs_order(text)]
    if not bare:
        return ""
    fits = {o: sum(cells.parse_date(t, o) is not None for t in bare) for o in ("dmy", "mdy")}
    if fits["dmy"] == fits["mdy"]:
        cause = f"{quoted(bare[0])} may have the day or the month first; set the date order"
        raise RowError(pc.index(texts, bare[0]).as_py(), f"{cause} to dmy or mdy", name)
    return max(fits, key=fits.__getitem__)
