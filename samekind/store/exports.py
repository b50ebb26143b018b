"""Exports and searches, spread over the scorers.

A scorer sends back only sequence numbers and verdicts, and the caller reads the cells from the
archive. The caller does any part that no scorer has taken, so this works with no scorer at all.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pyarrow as pa
import redis

from samekind.data import tables
from samekind.data.tables import ID, SEQ
from samekind.errors import NotFoundError
from samekind.results import assignments, search
from samekind.results.assignments import ASSIGNMENTS, Results
from samekind.store import published, segment_files
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore, State
from samekind.store.scans import EXPORT, SEARCH, PostedScan, Scan

_LEAST_PARTS = 3
"""Fewer are done sooner than the model reaches a scorer."""
_VERDICT = ASSIGNMENTS.names[1:]
_NO_SEQS = pa.schema({SEQ: pa.int64()})
_NO_VERDICTS = pa.schema([*_NO_SEQS, *map(ASSIGNMENTS.field, _VERDICT)])


def export(
    project: ProjectStore, with_columns: bool, seconds: float, skip_damaged: bool
) -> Iterator[pa.Table]:
    """Every item's group. All waiting is done, and any error raised, before this returns."""
    end = published.await_archive(project, seconds)
    state, archive = published.await_learner(project, seconds), Archive(project)
    # Even what is to be skipped is looked for now, since it must not shape the columns.
    archive.check_briefly(skip_damaged)
    scan = published.scan_of(project, EXPORT, 0, end, seconds, skip_damaged)
    results, originals = published.current(project, state), None
    if with_columns:
        originals = assignments.original_columns(
            state.schema,
            archive.schemas(skip_damaged),
            lambda: archive.read(skip_damaged=skip_damaged),
        )

    def assigned() -> Iterator[tuple[pa.Table, pa.Table]]:
        with closing(_spread(project, state, scan, lambda: {"results": results.stored()})) as parts:
            for number, verdicts in parts:
                if verdicts is None:
                    for batch in scan.items(project, number):
                        yield results.assigned(batch), batch
                    continue
                for batch in scan.items(project, number, None if with_columns else [ID, SEQ]):
                    own, batch = _matched(verdicts, batch)
                    yield pa.table([batch[ID], *own.select(_VERDICT).columns], ASSIGNMENTS), batch

    return results.laid_out(assigned(), originals)


def find(
    project: ProjectStore,
    state: State,
    wanted: search.Filter,
    cursor: int,
    limit: int,
    seconds: float,
) -> pa.Table | None:
    """As `search.find`, over the archived items from the sequence number `cursor` on."""
    scan = published.scan_of(project, SEARCH, cursor, state["archived_to"], seconds)
    results = published.current(project, state)

    def job() -> dict[str, Any]:
        return {"results": results.stored(), "wanted": wanted.model_dump(), "limit": limit}

    def candidates(parts: Iterable[tuple[int, pa.Table | None]]) -> Iterator[pa.Table]:
        for number, hits in parts:
            for batch in scan.items(project, number) if hits is None or len(hits) else ():
                if len(batch := batch if hits is None else _matched(hits, batch)[1]):
                    yield batch

    with closing(_spread(project, state, scan, job)) as parts:
        return search.find(results, candidates(parts), wanted, limit)


def scorers_side(kind: str, job: dict[str, Any]) -> Callable[[Iterable[pa.Table]], bytes]:
    """What turns a part's items into its result."""
    results = Results.of(job["results"])

    def verdicts(batches: Iterable[pa.Table]) -> bytes:
        found = [results.assigned(b).select(_VERDICT).add_column(0, SEQ, b[SEQ]) for b in batches]
        return segment_files.encoded(tables.concat([_NO_VERDICTS.empty_table(), *found]))

    def hits(batches: Iterable[pa.Table]) -> bytes:
        found = search.find(results, batches, search.Filter(**job["wanted"]), job["limit"])
        seqs = _NO_SEQS.empty_table() if found is None else found.select([SEQ])
        return segment_files.encoded(seqs)

    return verdicts if kind == EXPORT else hits


def _spread(
    project: ProjectStore, state: State, scan: Scan, job: Callable[[], Any]
) -> Generator[tuple[int, pa.Table | None]]:
    """Each part's number, in order, with a scorer's result, or None if it is the caller's to do."""
    if len(scan.parts) < _LEAST_PARTS:
        yield from ((number, None) for number in range(len(scan.parts)))
        return
    yield 0, None  # Most searches end here.
    posted = PostedScan.post(project, state, scan, job())
    try:
        for number in range(1, len(scan.parts)):
            result = posted.collect(number)
            yield number, None if result is None else segment_files.decoded(result)
    finally:
        with suppress(NotFoundError, redis.RedisError):  # It is dropped anyway once abandoned.
            posted.drop()


def _matched(result: pa.Table, batch: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows that both have. They differ if some were erased between the two readings."""
    seqs, wanted = result[SEQ].to_numpy(), batch[SEQ].to_numpy()
    first = int(seqs.searchsorted(wanted[0]))
    if np.array_equal(seqs[first : first + len(wanted)], wanted):
        return result.slice(first, len(wanted)), batch
    _, own, theirs = np.intersect1d(seqs, wanted, assume_unique=True, return_indices=True)
    return result.take(own), batch.take(theirs)
