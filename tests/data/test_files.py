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
from samekind.data import tables, typed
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
    table = tables.concat(list(read_file(file, name, ReadOptions(**options))))
    return table.select([n for n in table.column_names if not typed.is_companion(n)]).to_pylist()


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


def tsv(texts):
    return "n\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))


STRAY = ["fine", '"Never again, I told them', "ok", 'The 24" screen came', '"Green" roofs', '"Hi"']


def test_stray_quotes_are_text():
    assert [row["text"] for row in read(tsv(STRAY), "f.tsv")] == STRAY
    assert read('a,b\n1,"Green" roofs\n2,"x, y"\n3,5" nail\n') == [
        {"a": "1", "b": '"Green" roofs'},
        {"a": "2", "b": "x, y"},
        {"a": "3", "b": '5" nail'},
    ]


@pytest.mark.parametrize("delimiter", "\t,")
def test_quotes_that_would_swallow_rows_are_refused(delimiter):
    texts = ["fine", '"Never again', "ok", 'It is 24"', "end"]
    data = tsv(texts).replace("\t", delimiter)
    with pytest.raises(InputError, match=r"row 2: the quote .* further rows"):
        read(data)
    assert [row["text"] for row in read(data, quotes=False)] == texts
    assert len(read(data, quotes=True)) == 3


def test_padding_is_judged_on_the_rows():
    assert [row["b"] for row in read("a, b\n1,x\n2,  y\n3,z\n")] == ["x", "  y", "z"]
    assert [row["b"] for row in read('a,b\n1, "x, y"\n2, z\n')] == ["x, y", "z"]


@pytest.mark.parametrize("name", ["f.txt", "app.log", "app.log.1"])
@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, is it me", "Well, no", '"Quoted, too'],
        [f"2024-01-01 10:00:0{i},123 INFO started" for i in range(3)],
        ["[error] disk full", "{user} left", "Total"],
    ],
)
def test_plain_text_is_one_item_a_line(name, header, lines):
    assert read("\r\n".join(lines), name, header=header) == [{"text": line} for line in lines]


def test_a_table_or_json_in_a_text_file_is_still_that():
    assert read(SAVED["tabs"].encode("utf-16"), "f.txt") == ITEMS
    assert read("\n".join(map(json.dumps, ROWS)), "f.log") == FLAT


def test_repeated_headings_are_numbered():
    assert list(read("Labels,Labels,Labels.1,Labels\na,b,c,d\n")[0]) == [
        "Labels",
        "Labels.2",
        "Labels.1",
        "Labels.3",
    ]


@pytest.mark.parametrize(
    "more",
    [
        "Start Date,How old are you?,Why?\n" + ",".join(['"{""ImportId"":""q""}"'] * 3) + "\n",
        "Start Date,How old are you?,Why?\n",
        ",Response,Open-Ended Response\n",
    ],
)
def test_a_survey_has_further_rows_of_headings(more):
    rows = "".join(f"2024-01-0{i} 10:00:00,3{i},because\n" for i in range(1, 5))
    assert [row["Q1"] for row in read(f"StartDate,Q1,Q2\n{more}{rows}")] == ["31", "32", "33", "34"]


def test_a_first_row_of_words_is_not_taken_for_headings():
    assert len(read("a,b\nunknown,refused to say\n" + "1,2\n" * 5)) == 6


def test_one_row_of_a_survey_s_questions_is_no_item():
    text = "Age,Score,Note\nHow old are you?,How did we do?,Anything else?\n" + "31,4,fine\n" * 5
    assert read(text) == [{"Age": "31", "Score": "4", "Note": "fine"}] * 5
