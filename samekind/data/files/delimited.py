"""CSV and TSV. Every cell is read as text, so it comes out again as it went in."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from samekind import limits
from samekind.data import cells, tables, typed
from samekind.data.files import formulas, headings, lines, quoting
from samekind.data.files.decimals import Decimals
from samekind.data.files.dialect import Layout
from samekind.errors import InputError, RowError, quoted

if TYPE_CHECKING:
    from samekind.data.files.reading import ReadOptions

_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum|summe|gesamt|totaal|totale):?\s*")


def read_delimited(texts: Iterator[str], options: "ReadOptions") -> Iterator[pa.Table]:
    head = ""
    for text in texts:  # A pipe may send its header on its own.
        head += text
        if len(head.strip().splitlines()[:3]) > 1 or len(head) > limits.RECORD_BYTES:
            break
    if head.count("\0", 0, 4096) > 0.2 * len(head[:4096]):
        raise InputError("this is not a text file")
    layout = Layout.find(head, options.delimiter, options.header, options.quotes)
    decimals = Decimals(options.decimal, layout.delimiter, options.verbatim)
    texts = chain([head[layout.start :]], texts)
    if layout.quotes is False:
        texts = lines.whole_lines(texts)
    else:
        doubtful = layout.quotes is None
        records = quoting.Records(layout.delimiter, len(layout.names), layout.padded, doubtful)
        texts = records.whole(texts)
    marks = ('"' if layout.delimiter == "," else ",") + " '\u00a0\u202f\u2019"
    is_export, done = formulas.is_export(layout.names), 0
    try:
        for text in texts:
            if text.strip() and len(table := _parsed(text, layout)):
                if is_export:
                    names = formulas.restored(pa.array(table.column_names)).to_pylist()
                    table = pa.table(list(map(formulas.restored, table.columns)), names)
                table = decimals.rewritten(table, any(mark in text for mark in marks))
                yield table if is_export else _without_totals(table, whole=not done)
                done += len(table)
    except RowError as error:
        raise error.after(done) from None


def _parsed(text: str, layout: Layout) -> pa.Table:
    names, delimiter = layout.names, layout.delimiter
    if layout.padded:
        mark = re.escape(delimiter)
        cell = "" if layout.quotes is False else f"(?:{quoting.QUOTED})?"
        text = re.sub(rf"({mark}) *({cell})|(?m:^)({cell})(?<=\")", r"\1\2\3", text)
    faults: list[Any] = []

    def on_uneven_row(row: Any) -> str:
        faults.append(row)
        return "error" if row.text.strip(f"{delimiter} \t\x1a") else "skip"

    data, slots = text.encode(), [str(index) for index in range(len(names))]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=slots, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=layout.quotes is not False and '"',
                newlines_in_values='"' in text,
                invalid_row_handler=on_uneven_row,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(slots, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        row = faults[-1]
        cause = f"{row.actual_columns} cells, but the header has {len(names)}: {quoted(row.text)}"
        raise RowError(row.number - len(faults), cause) from None
    table = _without_furniture(table, names)
    named = [
        (name or ("Unnamed: 0" if not index else f"column_{index + 1}"), column)
        for index, (name, column) in enumerate(
            zip(headings.distinct(names), table.columns, strict=True)
        )
        if name or column.null_count < len(column)
    ]
    return tables.to_table(pa.table([column for _, column in named], [name for name, _ in named]))


def _without_furniture(table: pa.Table, names: list[str]) -> pa.Table:
    """Drop blank rows, and the header where files were joined."""
    first = pc.utf8_trim(table[0], " \t\ufeff\x1a").fill_null("")
    if not pc.any(pc.is_in(first, pa.array(["", names[0]]))).as_py():
        return table
    trimmed = [first, *(pc.utf8_trim_whitespace(c).fill_null("") for c in table.columns[1:])]
    blank = reduce(pc.and_, (pc.equal(column, "") for column in trimmed))
    header = reduce(pc.and_, map(pc.equal, trimmed, names))
    return table.filter(pc.invert(pc.or_(blank, header) if len(names) > 1 else blank))


def _without_totals(table: pa.Table, whole: bool) -> pa.Table:
    """Drop a last row of totals. If the table is `whole`, its sums show that it is one."""
    row = {n: cell for n, cell in table[-1:].to_pylist()[0].items() if not typed.is_companion(n)}
    last = {name: cell for name, cell in row.items() if cell and cell.strip()}
    if len(table) < 3 or not _TOTAL.fullmatch(last.pop(next(iter(last), ""), "")):
        return table
    try:
        columns = [cells.numbers(table[name], name).astype(np.float64) for name in last]
    except RowError:
        return table
    if whole and any(np.isclose(np.nansum(c[:-1]), c[-1], rtol=1e-4) for c in columns):
        return table[:-1]
    if len(last) + 1 < len(row) and not whole:
        raise RowError(len(table) - 1, "this looks like a row of totals; remove it")
    return table
