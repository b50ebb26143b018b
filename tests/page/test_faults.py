"""What is wrong with a project shows on its overview."""

import pyarrow.csv
import pytest
from playwright.sync_api import expect

from samekind import DamagedError


def test_a_damaged_segment_is_named_and_the_rest_can_be_exported(as_owner, fruit, server, name):
    before = set(server.folder.rglob("*.parquet"))
    project = fruit()
    project.assignments()
    damaged = set(server.folder.rglob("*.parquet")) - before
    project.add([{"kind": "fig", "size": 3, "box": "b1"}])
    for path in damaged:
        path.write_bytes(b"")
    with pytest.raises(DamagedError):
        project.assignments()
    page = as_owner(f"/{name}/overview")
    expect(page.get_by_role("row", name="0 to 59")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Only the whole rows").click()
    assert pyarrow.csv.read_csv(download.value.path())["kind"].to_pylist() == ["fig"]
    server.client().delete_project(name)
