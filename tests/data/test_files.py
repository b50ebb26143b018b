"""Files as people, Windows and spreadsheets save them."""

import csv
import gzip
import io
import json
import os

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from samekind import InputError
from samekind.data import tables
from samekind.data.files.reading import ReadOptions, read_file, read_text

CLEAN = 'key,price,note\n007,1.5,"a, b"\n008,1234.25,café\n009,,"two\nlines"\n'
ITEMS = [
    {"key": "007", "price": "1.5", "note": "a, b"},
    {"key": "008", "price": "1234.25", "note": "café"},
    {"key": "009", "price": None, "note": "two\nlines"},
]
GERMAN = 'key;price;note\n007;1,5;a, b\n008;1.234,25;café\n009;;"two\nlines"\n'


def read(data, name="file.csv", **options):
    file = io.BufferedReader(io.BytesIO(data.encode() if isinstance(data, str) else data))
    return tables.concat(list(read_file(file, name, ReadOptions(**options)))).to_pylist()


SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons and decimal commas": GERMAN,
    "delimiter hint": "sep=;\n" + GERMAN,
    "tabs": 'key\tprice\tnote\n007\t1.5\ta, b\n008\t1234.25\tcafé\n009\t\t"two\nlines"',
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "title": "Prices, by key\nExported on Monday\n\n" + CLEAN,
    "padded title": "Prices;;\n;;\n" + GERMAN,
    "blank rows": "\n" + CLEAN.replace("\n008", "\n\n,,\n  \n008") + ",,\n\n",
    "column order": 'note,key,price\n"a, b",007,1.5\ncafé,008,1234.25\n"two\nlines",009,\n',
    "empty columns": CLEAN.replace("\n0", ",,\n0").rstrip() + ",,\n",
    "spaces": 'key, price, note\n007, 1.5, "a, b"\n008, 1234.25, café\n009, , "two\nlines"\n',
    "totals": CLEAN + "Total,1235.75,\n",
    "header again": CLEAN.replace("009", "key,price,note\n009"),
    "windows lines": CLEAN.replace("\n0", "\r\n0"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way):
    assert read(SAVED[way]) == ITEMS


@pytest.mark.parametrize(
    ("data", "message", "remedy"),
    [
        (CLEAN.encode("cp1252"), "line 3 is not utf-8", {"encoding": "cp1252"}),
        ("a;b\n1,234;x\n", "row 1, column 'a': '1,234' could be a fraction", {"decimal": ","}),
        ("1.5,2,x\n2.5,3,y\n", "looks like data", {"header": False}),
        ("a;b\n1,5;x\n2,5;y\n3.5;z\n", "row 3, column 'a'.*decimal mark", None),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 2: 3 cells, but the header has 2", None),
        ('a,b\n1,2\n3,"open\n4,5\n', "row 2: a quote is never closed", None),
        ("a,a\n1,2\n", "'a' appears twice", None),
        (b"PK\x03\x04rest", "spreadsheet", None),
        (gzip.compress(CLEAN.encode())[:-9], "gzip file is damaged", None),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(data, message, remedy):
    with pytest.raises(InputError, match=message):
        read(data)
    assert remedy is None or read(data, **remedy)


def test_one_column_of_sentences_keeps_its_commas():
    lines = ["Hello, is it me", "No commas here", "Also none"]
    assert read("text\n" + "\n".join(f'"{line}"' for line in lines)) == [{"text": x} for x in lines]


@pytest.mark.parametrize(("delimiter", "fraction"), [(",", "1.5"), (";", "1,5")])
def test_a_fraction_after_many_whole_numbers_is_read(delimiter, fraction):
    text = (
        f"n{delimiter}pad\n" + f"7{delimiter}{'x' * 50}\n" * 100_000 + f"{fraction}{delimiter}x\n"
    )
    assert read(text)[-1]["n"] == "1.5"


CELLS = st.text('ab ,;"\n', min_size=1, max_size=6).map(lambda text: f"x{text}")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.integers(1, 20))
def test_it_makes_no_difference_where_blocks_end(rows, size):
    text = io.StringIO()
    csv.writer(text).writerows([("p", "q"), *rows])
    expected = [{"p": p, "q": q} for p, q in rows]
    for form, data in [("csv", text.getvalue()), ("json", json.dumps(expected, indent=1))]:
        blocks = (data[start : start + size].encode() for start in range(0, len(data), size))
        parts = read_text(blocks, form, ReadOptions(delimiter=",", encoding="utf-8"))
        assert tables.concat(list(parts)).to_pylist() == expected


ROWS = [{"a": 1, "user": {"city": "Zürich"}}, {"a": 2.5, "tags": ["x"]}]
FLAT = [
    {"a": 1, "user.city": "Zürich", "tags": None},
    {"a": 2.5, "user.city": None, "tags": '["x"]'},
]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("f.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("f.jsonl", json.dumps(ROWS)),
        ("f.json", json.dumps(ROWS, indent=2).encode("utf-16")),
        ("f.json", json.dumps({"count": 2, "data": ROWS})),
        ("-", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
    ],
)
def test_json_reads_the_same_in_every_layout(name, data):
    assert read(data, name) == FLAT


def test_bad_json_is_named_by_line():
    with pytest.raises(InputError, match="line 2 is not valid JSON"):
        read('{"a": 1}\n{"a": oops}\n{"a": 3}\n', "f.jsonl")


def test_parquet_and_npy_are_read(tmp_path):
    parquet.write_table(pa.Table.from_pylist(ITEMS), tmp_path / "f.parquet")
    np.save(tmp_path / "f.npy", np.eye(2, dtype=">f8"))
    for name, rows in [
        ("f.parquet", ITEMS),
        ("f.npy", [{"features": [1, 0]}, {"features": [0, 1]}]),
    ]:
        with (tmp_path / name).open("rb") as file:
            assert next(read_file(file, name, ReadOptions())).to_pylist() == rows


@pytest.mark.parametrize("lines", [[b"a,b\n1,x\n", b"2,y\n"], [b'{"a": 1}\n', b'{"a": 2}\n']])
def test_a_pipe_gives_its_rows_before_it_ends(lines):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", 0) as sink:
        sink.write(lines[0])
        parts = read_file(source, "-", ReadOptions())
        assert str(next(parts)["a"][0]) == "1"
        sink.write(lines[1])
        assert str(next(parts)["a"][0]) == "2"
