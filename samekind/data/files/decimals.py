"""Numbers as a file's locale writes them (1.234,5 or 1,234.5), read as 1234.5."""

import pyarrow as pa
import pyarrow.compute as pc

from samekind.data import cells, typed
from samekind.errors import InputError, RowError, quoted, raise_together

_SPACES = " \u00a0\u202f'\u2019"
_BEFORE = rf"(?i)^(?:[\s(+\-\x{{2212}}]|{cells.UNIT})*"
_AFTER = rf"(?:e[+-]?\d+)?(?:[\s\x{{a0}})\-]|{cells.UNIT})*$"


def _number(decimal: str) -> str:
    other = "," if decimal == "." else "."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:,\d\d)*[{other}{_SPACES}]\d{{3}})+)"
    return rf"{_BEFORE}(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+){_AFTER}"


_NUMBERS = {decimal: _number(decimal) for decimal in ".,"}


class Decimals:
    """One decimal mark holds for a whole file. The first cell that allows just one settles it."""

    def __init__(
        self, decimal: str | None, delimiter: str, verbatim: tuple[str, ...] | None
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError("the decimal mark must be '.' or ','")
        self._decimal, self._delimiter = decimal, delimiter
        self._numeric: dict[str, bool] = {}
        self._verbatim = verbatim and {name.casefold() for name in verbatim}

    def rewritten(self, table: pa.Table, has_marks: bool) -> pa.Table:
        """`has_marks` is False if no cell has a comma or a separator of thousands."""
        if self._verbatim is None or (not has_marks and self._decimal == "."):
            return table
        columns = dict(zip(table.column_names, table.columns, strict=True))
        numeric = [
            name
            for name in columns
            if name.casefold() not in self._verbatim and self._is_numeric(name, columns[name])
        ]
        if self._decimal is None:
            self._settle({name: columns[name] for name in numeric})
        faults = []
        for name in numeric:
            given = columns[name]
            try:
                columns[name] = self._plain(name, given)
            except RowError as error:
                faults.append(error)
            if columns[name] is not given:
                differs = pc.not_equal(columns[name], given)
                if pc.any(differs).as_py():
                    columns[typed.PREFIX + name] = pc.if_else(differs, given, None)
        raise_together(faults)
        return pa.table(columns)

    def _is_numeric(self, name: str, column: pa.ChunkedArray) -> bool:
        if name not in self._numeric:
            if _is_plain(column) and column.null_count < len(column):
                self._numeric[name] = True
            elif len(values := cells.present(column[:1000]).drop_null()):
                either = pc.match_substring_regex(
                    values, "|".join([*_NUMBERS.values(), "^[+-]?inf"])
                )
                self._numeric[name] = pc.mean(either).as_py() >= 0.8
        return self._numeric.get(name, False)

    def _settle(self, columns: dict[str, pa.ChunkedArray]) -> None:
        votes, doubtful = {".": 0, ",": 0}, None
        for name, column in columns.items():
            if _is_plain(column) and not pc.any(pc.match_substring(column, ".")).as_py():
                continue
            point, comma = (pc.match_substring_regex(column, _NUMBERS[mark]) for mark in ".,")
            votes["."] += pc.sum(pc.and_not(point, comma)).as_py() or 0
            votes[","] += pc.sum(pc.and_not(comma, point)).as_py() or 0
            # Where commas part the cells, 1.234 and "1,234" can only be English numbers.
            mark = {",": "^$", ";": "[.,]"}.get(self._delimiter, ",")
            both = pc.and_(pc.and_(point, comma), pc.match_substring_regex(column, mark))
            if doubtful is None and (row := pc.index(both, True).as_py()) >= 0:
                doubtful = row, name
        if any(votes.values()):
            self._decimal = max(votes, key=votes.__getitem__)
        elif doubtful is not None:
            row, name = doubtful
            cause = f"{quoted(columns[name][row].as_py())} could be a fraction or thousands"
            raise RowError(row, f"{cause}; name the decimal mark (--decimal)", name)
        elif self._delimiter == ",":
            self._decimal = "."

    def _plain(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        decimal = self._decimal or "."
        if decimal == "." and _is_plain(column):
            return column
        other = "," if decimal == "." else "."
        fits = pc.match_substring_regex(column, _NUMBERS[decimal])
        foreign = pc.and_not(pc.match_substring_regex(column, _NUMBERS[other]), fits)
        if (row := pc.index(foreign, True).as_py()) >= 0:
            cause = (
                f"{quoted(column[row].as_py())} does not use this file's decimal mark {decimal!r}"
            )
            raise RowError(row, f"{cause} (is its role 'category'?)", name)
        joined = pc.replace_substring_regex(column, rf"(\d)[{other}{_SPACES}](\d\d)", r"\1\2")
        joined = pc.replace_substring_regex(joined, rf"(\d)[{other}{_SPACES}](\d\d)", r"\1\2")
        return pc.if_else(fits, pc.replace_substring(joined, ",", "."), column)


def _is_plain(column: pa.ChunkedArray) -> bool:
    try:
        pc.cast(column, pa.float32())
    except pa.ArrowInvalid:
        return False
    return True
