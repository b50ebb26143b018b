"""Cells of every type come out as they went in, whatever other batches there are."""

import datetime as dt
import decimal
import io
import json
import re
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from samekind import InputError, Learner, Model
from samekind.data import items, tables
from samekind.data.schema import Schema
from samekind.options import Options

WIDE, CODE = 1234567890123456789, uuid.UUID(int=7)
D = decimal.Decimal


def one(value, kind=None):
    return pa.array([value, None], kind)


NUMBERS = [
    one(7),
    one(WIDE),
    one(12_345_678_901),
    one(-3, pa.int8()),
    one(2**64 - 1, pa.uint64()),
    one(7.0),
    one(1 + 2**-24),
    one(0.1, pa.float32()),
    one(1.5, pa.float16()),
    one(True),
    one(D("12345678.91"), pa.decimal128(10, 2)),
    one(D("0.123"), pa.decimal32(5, 3)),
    one("5.50"),
    one("6", pa.large_string()),
    one(None),
]
DATES = [
    one(dt.datetime(9999, 1, 1), pa.timestamp("us")),
    one(1_700_000_000_123_456_789, pa.timestamp("ns")),
    one(1_700_000_000, pa.timestamp("s")),
    one(1_700_000_000_123, pa.timestamp("ms", "Asia/Tokyo")),
    one(1_700_000_000_123_000, pa.timestamp("us", "-03:30")),
    one(dt.date(2024, 2, 29), pa.date64()),
    one("Mon, 4 Mar 2024 08:00:00 +0900"),
    one("2024-03-04T08:00:00.25"),
]
VECTORS = [
    one([1, WIDE]),
    one([1, 2]),
    one([0.5, None]),
    one([0.1, 2], pa.list_(pa.float32(), 2)),
    one([1, 2], pa.list_view(pa.int8())),
    one("[3, 4]"),
]
OTHERS = [
    one((1, 2, 3), pa.month_day_nano_interval()),
    one([{}], pa.list_(pa.struct([]))),
    one({}, pa.struct([])),
    one([], pa.list_(pa.int8(), 0)),
    one(CODE),
    one(b"\xff\x00"),
    one(b"\xff\x00", pa.binary(2)),
    one(b"\xff", pa.binary_view()),
    one(["a", "b"], pa.large_list(pa.string_view())),
    one([("k", 1)], pa.map_(pa.string(), pa.int8())),
    one([[1, 2], [3]]),
    one([{"at": dt.date(2024, 1, 1)}]),
    one(dt.time(8), pa.time32("s")),
    one(dt.timedelta(seconds=5)),
    one("x").dictionary_encode(),
]
BY_ROLE = {"number": NUMBERS, "date": DATES, "vector": VECTORS}
EVERY = [*NUMBERS, *DATES, *VECTORS, *OTHERS]
PAIRS = st.sampled_from([*BY_ROLE, "display", "ignore"]).flatmap(
    lambda role: st.tuples(
        st.just(role), st.lists(st.sampled_from(BY_ROLE.get(role, EVERY)), min_size=2, max_size=3)
    )
)


def through_parquet(table):
    parquet.write_table(table, file := io.BytesIO())
    return parquet.read_table(file)


def is_unchanged(before, after):
    """The same value, or its own text."""
    if after.type == pa.string():
        return tables.as_text(before).to_pylist() == after.to_pylist()
    return before.to_pylist() == after.to_pylist()


@settings(max_examples=400)
@given(PAIRS)
def test_admitted_batches_keep_their_cells_and_keys_when_joined(case):
    role, columns = case
    schema, options, batches = Schema(), Options(roles={"cell": role}), []
    for column in columns:
        rows = tables.to_table(pa.table({"x": [0.5, 1.5], "cell": column}))
        schema, admitted = schema.admit(rows, ["a", "b"], options)
        assert is_unchanged(rows["cell"], admitted["cell"])
        batches.append(admitted)
    joined = through_parquet(tables.concat([through_parquet(batch) for batch in batches]))
    for index, batch in enumerate(batches):
        part = joined.slice(2 * index, 2)
        assert is_unchanged(batch["cell"], part["cell"])
        assert items.content_keys(part, schema) == items.content_keys(batch, schema)


def test_every_type_is_scored_and_exported(new_project, tmp_path):
    dense = pa.UnionArray.from_dense(
        pa.array([0, 1], pa.int8()), pa.array([0, 0], pa.int32()), [pa.array([1]), pa.array(["a"])]
    )
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8.0).reshape(2, 2, 2))
    runs = pa.RunEndEncodedArray.from_arrays([2], ["r"])
    columns = [*EVERY, dense, tensor, runs]
    rows = pa.table({f"c{index}": column for index, column in enumerate(columns)})
    project = new_project(ask="label")
    project.add(rows)
    project.tell(project.ask()[0], "one")
    assert project.predict(rows)["group"].to_pylist() == ["one", "one"]
    for suffix in ("csv", "tsv", "jsonl", "parquet"):
        assert project.export(tmp_path / f"out.{suffix}") == 2
    exported, given = parquet.read_table(tmp_path / "out.parquet"), tables.to_table(rows)
    assert all(is_unchanged(given[name], exported[name]) for name in rows.column_names)
    if isinstance(project, Learner):
        project.save(tmp_path / "saved")
        assert Learner.load(tmp_path / "saved").assignments(True).equals(project.assignments(True))


@pytest.mark.parametrize(
    "column",
    [
        one(0, pa.timestamp("us", "Mars/Olympus")),
        one([0], pa.list_(pa.timestamp("us", "Mars/Olympus"))),
        one(2**62, pa.timestamp("ms")),
    ],
)
def test_what_cannot_be_stored_is_refused_by_column(new_project, column):
    with pytest.raises(InputError, match="column 'when'"):
        new_project(ignore=["when"]).add(pa.table({"x": [1, 2], "when": column}))


def test_a_later_type_detaches_no_answer(new_project):
    project = new_project(ask="label", roles={"account": "display"})
    project.add(pa.table({"x": [1.5], "account": [WIDE], "sum": one(D("1.10"))[:1]}))
    project.import_answers([{"id": "0", "label": "first"}])
    project.add([{"x": 2.5, "account": 7.0, "sum": 5}])
    found = project.assignments(columns=True).select(["source", "account", "sum"]).to_pylist()
    assert [tuple(row.values()) for row in found] == [
        ("answer", str(WIDE), "1.10"),
        ("model", "7", "5"),
    ]


def test_an_export_widens_a_column_only_if_every_value_fits():
    batches = [pa.table({"small": [7], "wide": [WIDE]}), pa.table({"small": [0.5], "wide": [0.5]})]
    common = tables.common_schema([batch.schema for batch in batches], lambda: batches)
    assert tables.cast_to(batches[0], common).to_pylist() == [{"small": 7, "wide": str(WIDE)}]


@pytest.mark.parametrize(
    ("first", "second"),
    [(one(WIDE), one(7.5)), (one(2**64 - 1, pa.uint64()), one(-7)), (DATES[0], DATES[1])],
)
def test_an_export_alters_no_cell_to_fit_a_later_batch(new_project, first, second):
    project = new_project(ignore=["cell"])
    project.add(pa.table({"x": [1.5, 2.5], "cell": first}))
    project.add(pa.table({"x": [1.5, 2.5], "cell": second}))
    project.add(pa.table({"x": [1.5, 2.5]}))
    exported = project.assignments(columns=True)["cell"]
    assert is_unchanged(first, exported[:2])
    assert is_unchanged(second, exported[2:4])


def test_a_mixture_in_one_batch_is_kept():
    tokyo = dt.datetime(2024, 3, 4, 8, tzinfo=dt.timezone(dt.timedelta(hours=9)))
    for mixed in ([dt.date(2024, 1, 1), tokyo], [tokyo.astimezone(dt.UTC), tokyo], [WIDE, 7.5]):
        for rows in ({"cell": mixed}, pd.DataFrame({"cell": pd.Series(mixed, dtype=object)})):
            assert tables.to_table(rows)["cell"].to_pylist() == list(map(str, mixed))


def test_ordinary_frames_are_taken(new_project):
    codes = [CODE, uuid.UUID(int=8)]
    pandas = {"key": codes, "band": pd.cut([1, 9], [0, 5, 10]), "span": pd.interval_range(0, 2)}
    pandas["month"] = pd.period_range("2024-01", periods=2, freq="M")
    polars = {
        "key": ["a", "b"],
        "band": pl.Series(["x", "y"], dtype=pl.Categorical),
        "span": pl.Series(["p", "q"], dtype=pl.Enum(["p", "q"])),
        "month": ["2024-03", None],
        "tags": [["t", "u"], []],
        "thing": pl.Series(codes, dtype=pl.Object),
        "raw": [b"\x00", b"\xff"],
        "who": [{"name": "n"}, {"name": "m"}],
    }
    project = new_project(id_column="key")
    assert project.add(pd.DataFrame(pandas)) == list(map(str, codes))
    assert project.add(pl.DataFrame(polars)) == ["a", "b"]
    found = project.assignments(columns=True).to_pydict()
    assert found["band"] == ["(0, 5]", "(5, 10]", "x", "y"]
    assert found["span"] == ["(0, 1]", "(1, 2]", "p", "q"]
    assert found["month"][:3] == ["2024-01", "2024-02", "2024-03"]
    assert (found["tags"][2], found["raw"][3]) == (["t", "u"], b"\xff")
    assert found["thing"][2] == str(CODE)
    assert project.delete_items([CODE]) == 1


def learned(project, rows, truth):
    ids = project.add(rows)
    project.import_answers([{"id": ids[i], "label": truth[i]} for i in range(10)])
    return project.assignments()["group"].to_pylist()


@pytest.mark.parametrize("form", [float, str, lambda value: [value, 1.0]])
def test_large_numbers_that_differ_by_units_are_told_apart(form):
    truth = ["low", "high"] * 30
    rows = [{"n": form(10**10 + i % 2 * 20 + i % 3)} for i in range(60)]
    assert learned(learner := Learner(ask="label"), rows, truth) == truth
    assert list(Model.from_bytes(learner.model().to_bytes()).predict(rows)) == truth


MONDAY_AT_EIGHT = [
    pd.Timestamp("2024-03-04 08:00", tz="Asia/Tokyo"),
    "2024-03-04T08:00:00+09:00",
    "2024-03-04T08:00:00.000+09:00[Asia/Tokyo]",
    "2024-03-04 08:00:00 +0900 JST",
    "20240304T080000+0900",
    "Mon, 04 Mar 2024 08:00:00 +0900 (JST)",
    "Mon Mar 04 08:00:00 +0900 2024",
    "[04/Mar/2024:08:00:00 +0900]",
    "Mon Mar 04 2024 08:00:00 GMT+0900 (Japan Standard Time)",
]


@pytest.mark.parametrize("cell", MONDAY_AT_EIGHT)
def test_a_date_has_its_instant_and_its_local_weekday_and_hour(cell):
    schema, table = Schema().admit(tables.to_table([{"at": cell}]), None, Options())
    day = pd.Timestamp("2024-03-03 23:00", tz="UTC").timestamp() / 86400
    np.testing.assert_allclose(schema.columns[0].values(table, float), [[day, 0, 1 / 3]], 1e-9)


def test_a_long_column_does_not_crowd_out_the_text():
    topics = [
        ["I was charged twice", "Refund my payment"],
        ["I forgot my password", "Cannot log in"],
    ]
    truth = ["money", "login"] * 10
    rows = [
        {
            "meta": json.dumps({f"field {k}": f"value {i * k}" for k in range(80)}),
            "footer": "This message is confidential and meant for its addressee. " * 40,
            "text": f"{topics[i % 2][i // 2 % 2]} on day {i}",
        }
        for i in range(20)
    ]
    assert learned(learner := Learner(ask="label"), rows, truth) == truth
    assert learner.status()["columns"] == {"meta": "display", "footer": "text", "text": "text"}


def test_one_phone_number_with_a_country_code_refuses_nothing():
    plain, dialed = [str(600_100_200 + 7 * i) for i in range(30)], "+40 21 555 0100"
    together, later = Learner(), Learner()
    together.add({"x": np.arange(31) / 2, "contact": [*plain, dialed]})
    assert together.status()["columns"]["contact"] == "display"
    later.add({"contact": plain})
    later.add({"contact": [dialed]})
    assert later.assignments(columns=True)["contact"].to_pylist() == [*plain, dialed]


def test_rows_sent_again_have_the_keys_that_format_1_gave_them():
    rows = {
        "sum": [D("12345678.91")],
        "at": ["2024-03-04T08:00:01.25+09:00"],
        "stamp": pa.array([1_700_000_000_123], pa.timestamp("ms", "Asia/Tokyo")),
        "n": [10**10 + 1],
        "floor": [3],
    }
    roles = zip(rows, ["number", "date", "date", "number", "category"], strict=True)
    stored = Schema.of([{"name": n, "role": role, "width": 0, "order": ""} for n, role in roles])
    schema, table = stored.admit(tables.to_table(rows), ["a"], Options())
    assert items.content_keys(table, Schema.from_json(schema.to_json())) == ["21d567331cae2e86a587"]


def test_all_columns_at_fault_are_named(new_project):
    project = new_project(roles={"a": "number", "b": "date"})
    with pytest.raises(InputError, match=r"row 2, column 'a'.*row 1, column 'b'"):
        project.add([{"a": "1", "b": "soon"}, {"a": "many", "b": "2024-01-01"}])


def test_a_duration_is_exported_with_its_unit(tmp_path):
    learner = Learner()
    learner.add(
        pa.table({"x": [1.5, 2.5, 4], "took": pa.array([90_500, None, -1], "duration[ms]")})
    )
    for suffix in ("csv", "jsonl"):
        learner.export(tmp_path / f"out.{suffix}")
        assert re.findall(r"PT.*?S", (tmp_path / f"out.{suffix}").read_text()) == [
            "PT90.5S",
            "PT-0.001S",
        ]
