import pyarrow as pa
import pytest

from samekind import InputError
from samekind.store import scorer_limits, shards
from samekind.store.projects import Store
from samekind.store.scorer_limits import Limits
from samekind_workers.autoscaler import Scaler
from samekind_workers.scorer import Scorer


def sizes(limits, steps):
    """The sizes that the scorers go through, given (seconds, lag, scorers' worth of work) steps."""
    scaler, seen, now, worked = Scaler(calm_seconds=30), [0], 0, 0
    for seconds, lag, busy in steps:
        for _ in range(seconds):
            now, worked = now + 1, worked + busy
            if (wanted := scaler.wanted(now, limits, seen[-1], lag, worked)) != seen[-1]:
                seen.append(wanted)
    return seen[1:]


def test_scorers_double_under_a_backlog_and_fall_to_what_the_work_needs():
    assert sizes(Limits(1, 6), [(5, 0, 0), (60, 10, 4), (100, 0.1, 1.5), (100, 0, 0)])[:5] == [
        1,
        2,
        4,
        6,
        3,
    ]
    assert sizes(Limits(1, 6), [(60, 10, 4), (100, 0, 0)])[-1] == 1


def test_with_a_minimum_of_none_the_first_row_brings_a_scorer():
    assert sizes(Limits(0, 4), [(60, 0, 0), (1, 0.01, 0), (1, 0, 0.1), (100, 0, 0)]) == [1, 0]


def test_no_more_are_asked_for_while_some_wait_for_a_machine():
    scaler = Scaler(30)
    assert {scaler.wanted(now, Limits(2, 64), 1, 100 * now, 0) for now in range(100)} == {2}


def test_adjusted_limits_outlast_a_restart_until_the_coordinators_own_change(addresses):
    store = Store(*addresses)
    scorer_limits.declare(store, Limits(1, 4))
    assert (scorer_limits.adjust(store, 6, None), scorer_limits.adjust(store, None, 3)) == (
        (6, 6),
        (3, 3),
    )
    with pytest.raises(InputError, match="above the maximum"):
        scorer_limits.adjust(store, 5, 4)
    scorer_limits.declare(store, Limits(1, 4))
    assert scorer_limits.limits(store) == (3, 3)
    scorer_limits.declare(store, Limits(2, 8))
    assert scorer_limits.limits(store) == (2, 8)


def test_a_small_project_does_not_wait_behind_a_large_one(addresses):
    store, scorer = Store(*addresses), Scorer(*addresses)
    large, small = store.create("a large one", {}), store.create("small", {})
    for project, batches in ((large, 200), (small, 1)):
        for batch in range(batches):
            shards.append(project, pa.table({"x": [0.5]}), None, str(batch), 1 << 30)
    scorer.step()
    scorer.heartbeat.leave()
    assert (small.state().lag(), large.state().lag() > 0) == (0, True)
