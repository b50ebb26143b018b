"""The file or pipe that a command reads."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from samekind.data import tables
from samekind.data.files.reading import ReadOptions, read_file
from samekind.errors import InputError
from samekind_service.commands.terminal import progress


@dataclass(frozen=True)
class Source:
    name: str
    file: Any
    options: ReadOptions

    @classmethod
    def of(
        cls,
        name: str,
        encoding: str | None,
        delimiter: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        quotes: bool | None = None,
        format: str | None = None,
    ) -> Self:
        # Not sys.stdin: the interpreter cannot exit while a thread is blocked in reading that.
        file = open(0 if name == "-" else name, "rb")  # noqa: SIM115, PTH123
        delimiter = "\t" if delimiter in ("\\t", "tab") else delimiter
        return cls(name, file, ReadOptions(format, encoding, delimiter, decimal, header, quotes))

    def tables(self, doing: str, verbatim: tuple[str, ...] | None = ()) -> Iterator[pa.Table]:
        """A file can be read again, a pipe only once."""
        size = self.file.seek(0, 2) if self.file.seekable() else None
        if size is not None:
            self.file.seek(0)
        rows = 0
        with progress() as bar:
            task = bar.add_task(doing, total=size)
            read = read_file(self.file, self.name, replace(self.options, verbatim=verbatim))
            for table in read if size is None else _read_ahead(read):
                yield table
                rows += len(table)
                bar.update(
                    task, completed=size and self.file.tell(), description=f"{doing} {rows:,} rows"
                )
        if not rows and size is not None:
            raise InputError(f"{self.name} has no rows")

    def digest(self) -> str:
        """The same for a file with the same bytes, read as the same rows."""
        self.file.seek(0)
        digest, how = hashlib.file_digest(self.file, "sha256"), self.options
        digest.update(repr((how.format, how.header, how.quotes)).encode())
        return digest.hexdigest()

    def whole(self, verbatim: tuple[str, ...] | None = None) -> pa.Table:
        """By default, nothing in it is a number."""
        if not (parts := list(self.tables("Reading", verbatim))):
            raise InputError("the pipe has no rows")
        return tables.concat(parts)


def _read_ahead(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The next part is parsed on another core while this one is checked or sent."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = pool.submit(next, parts, None)
            yield part
