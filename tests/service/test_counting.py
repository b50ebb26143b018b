"""Items count as the export counts them, and the rows of a source are stored once."""

import numpy as np
import pyarrow as pa
import pytest
from support import eventually, working

from samekind import ConflictError
from samekind.data import tables
from samekind.store import backup, shards
from samekind.store.projects import Store


def test_an_id_that_comes_again_counts_once(addresses, api):
    project, rng = api.client().create_project("p"), np.random.default_rng(0)

    def add_and_compare():
        project.add(rng.normal(size=(30, 2)), rng.integers(90, size=30).tolist())
        status = project.status()
        assert status["items"] == status["scored"] == len(project.assignments())

    with working(*addresses):
        project.add([[0.5, 1.5]] * 5)  # Arrival numbers are ids too.
        for _ in range(8):
            add_and_compare()
        assert project.delete_items(list(range(20))) > 20
        assert project.status()["items"] == len(project.assignments())
    with working(*addresses), api.http() as http:
        add_and_compare()
        count = len(project.assignments())
        eventually(lambda: f'samekind_items{{project="p"}} {count}.0' in http.get("/metrics").text)


@pytest.mark.parametrize("overlap", [False, True])
def test_a_source_goes_on_where_it_stopped_even_after_a_restore(
    addresses, api, workers, tmp_path, overlap
):
    client, rows = api.client(), pa.table({"x": np.arange(20) + 0.5})
    project = client.create_project("p")

    def numbers(table, size):
        sent = project.send_batches(tables.slices(table, 1 << 20, size), overlap, "a digest")
        return [first + row for part, first in sent for row in range(len(part))]

    assert (project.rows_stored("a digest"), numbers(rows[:6], 3)) == (0, list(range(6)))
    project.add([{"x": -1.5}])
    client.backup(tmp_path / "backup.tar")
    client.delete_project("p")
    backup.restore(Store(*addresses), tmp_path / "backup.tar", [])
    assert project.rows_stored("a digest") == 6
    assert numbers(rows, 4) == numbers(rows, 9) == [*range(6), *range(7, 21)]
    exported = project.assignments(columns=True)["x"].to_pylist()
    assert [x for x in exported if x > 0] == rows["x"].to_pylist()


def test_rows_of_a_source_are_neither_doubled_nor_skipped(addresses):
    project, rows = Store(*addresses).create("p", {}), pa.table({"x": [0.5, 1.5]})

    def send(key, offset):
        return shards.append(project, rows, None, key, 1 << 30, source="file", offset=offset)

    assert [send("a", 0), send("b", 2), send("c", 0), send("d", 1)] == [0, 2, 0, 1]
    for offset in (3, 5):
        with pytest.raises(ConflictError, match="4 rows of this source"):
            send("e", offset)
    assert shards.runs_of(project, "file") == [{"first": 0, "count": 4}]
    assert project.redis.hlen(project.key("payloads")) == 2


def test_an_upload_with_differing_rows_under_one_id_is_refused(server, name):
    project = server.client().create_project(name, id_column="user")
    with server.http() as http:
        path = f"/v1/projects/{name}/items?unique_ids=true"
        refused = http.post(path, content="user,x\na,1\nb,2\na,3\n")
        assert "rows 1 and 3 differ, but 'user' is 'a' in both" in refused.json()["error"]
        assert http.post(path, content="user,x\na,1\nb,2\na,1\n").json()["count"] == 2
    assert len(project.assignments()) == 2
