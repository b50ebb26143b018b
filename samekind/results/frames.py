"""The index of a pandas frame, kept so that results line up with the frame.

It is held as Arrow columns with pandas' own metadata, from which `to_pandas` makes it again.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind.errors import InputError, quoted

_GIVE_IDS = "give the rows' ids, which `add` returned, as ids="


def is_pandas(rows: Any) -> bool:
    return hasattr(rows, "iloc") and hasattr(rows, "index")


def index_of(rows: Any) -> pa.Table:
    """A frame's index. What Arrow cannot hold, such as a mixture of types, becomes text."""
    index = rows.index
    try:
        if index.nlevels > 1 or not any(map(pa.types.is_nested, _table_of(index).schema.types)):
            return _table_of(index)
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return _table_of(index.to_flat_index().map(repr))


def _table_of(index: Any) -> pa.Table:
    import pandas

    # Without names, no level is taken for a column of the results, such as `id`.
    frame = pandas.DataFrame(
        index=index.set_names([None] * index.nlevels), columns=pandas.Index([], dtype=object)
    )
    table = pa.Table.from_pandas(frame, preserve_index=True)
    # Categories would outlast the rows that have them.
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in table]
    return pa.table(columns, table.column_names, metadata=table.schema.metadata)


def _counts_from_zero(index: pa.Table) -> bool:
    if index.schema.types != [pa.int64()]:
        return False
    return np.array_equal(index[0].to_numpy(), np.arange(len(index)))


def with_index(table: pa.Table, index: pa.Table) -> pa.Table:
    """The table with this index for `to_pandas`, unless that is the one it would get anyway."""
    if _counts_from_zero(index) or not set(index.column_names).isdisjoint(table.column_names):
        return table
    for name in index.column_names:
        table = table.append_column(name, index[name])
    return table.replace_schema_metadata(index.schema.metadata)


class Added(NamedTuple):
    ids: pa.Array
    index: pa.Table
    is_default: bool
    """Whether the frame had no index of its own, and its rows were just counted from 0."""


class FrameIndexes:
    """Those of the frames that were added. Past `most_rows`, the oldest are forgotten."""

    def __init__(self, most_rows: float = np.inf) -> None:
        self._frames: deque[Added] = deque()
        self._most_rows, self._rows = most_rows, 0

    def note(self, rows: Any, ids: list[str]) -> None:
        if not (is_pandas(rows) and ids):
            return
        index = index_of(rows)
        self._frames.append(Added(pa.array(ids, pa.string()), index, _counts_from_zero(index)))
        self._rows += len(ids)
        while self._rows > self._most_rows and len(self._frames) > 1:
            self._rows -= len(self._frames.popleft().ids)

    def forget(self, ids: Sequence[str]) -> None:
        """An index may say who a row is about, so it is erased with the item."""
        doomed, frames = pa.array(ids, pa.string()), deque[Added]()
        for added in self._frames:
            kept = pc.invert(pc.is_in(added.ids, doomed))
            if kept.true_count:
                frames.append(Added(added.ids.filter(kept), added.index.filter(kept), added[2]))
        self._frames, self._rows = frames, sum(len(added.ids) for added in frames)

    def attached(self, results: pa.Table) -> pa.Table:
        """Results, with the index that each row had in its frame, or null if that is unknown."""
        frames = list(reversed(self._frames))
        if not frames or (len(frames) > 1 and all(added.is_default for added in frames)):
            return results
        schema = frames[0].index.schema
        frames = [added for added in frames if added.index.schema.equals(schema)]
        # Of two rows with one id the later stands, and `index_in` finds the first.
        ids = pa.concat_arrays([added.ids[::-1] for added in frames])
        places = pc.index_in(results["id"], ids)
        if places.null_count and frames[0].is_default:
            return results
        index = pa.concat_tables([added.index[::-1] for added in frames])
        return with_index(results, index.take(places))

    def ids_of(self, frame: Any) -> list[str | None]:
        """The item that each row of a frame became, going by its index. None if there is none."""
        labels = index_of(frame).to_pandas().index
        known = [
            added.ids.to_pandas().set_axis(added.index.to_pandas().index) for added in self._frames
        ]
        known = [ids for ids in known if ids.index.nlevels == labels.nlevels]
        known = [ids for ids in known if ids.index.isin(labels).any()]
        if not known:
            raise InputError(f"no frame with this index was added through this object: {_GIVE_IDS}")
        if len(known) == 1 and known[0].index.equals(labels):
            return known[0].tolist()
        import pandas

        ids = pandas.concat(known)
        ids = ids[ids.index.isin(labels)]
        if ids.index.has_duplicates:
            label = quoted(ids.index[ids.index.duplicated()].tolist()[0])
            raise InputError(f"several added rows have the index {label}: {_GIVE_IDS}")
        return [item if isinstance(item, str) else None for item in ids.reindex(labels)]

    def stored(self) -> list[dict[str, Any]]:
        return [
            {"ids": pa.table({"id": added.ids}), "index": added.index, "default": added.is_default}
            for added in self._frames
        ]

    def restore(self, stored: list[dict[str, Any]]) -> None:
        for each in stored:
            ids = each["ids"]["id"].combine_chunks()
            self._frames.append(Added(ids, each["index"], each["default"]))
            self._rows += len(ids)
