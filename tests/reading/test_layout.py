"""Separators, headers, titles, footers and encodings of delimited text."""

import csv
import gzip
import io
import sys
import zipfile

import numpy as np
import pytest
from table_reading import gathered, read, write

from riata.errors import InputError
from riata.reading.source import Reading
from riata.reading.table import open_table

XY = {"x": [1.5, 2, 7], "y": [3, 4, 0.25]}


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,3\n2,4\n7,0.25",
        "x,y\r1.5,3\r2,4\r7,0.25\r",
        "x,y\r\r\n1.5,3\r\r\n2,4\r\r\n7,0.25\r\r\n",
        "\ufeffx;y\r\n1,5;3\r\n2;4\r\n7;0,25\r\n;\r\n",
        "x\ty\n1,5\t3\n2\t4\n7\t0,25\n",
        "x y\n1,5 3\n2 4\n7 0,25\n",
        "  x    y\n 1.5\t3\n  2   4  \n\n 7 .25\n",
        "x | y\n1.5 | 3\n2 | 4\n7 | 0.25\n",
        '"x", "y"\n"1.5", "3"\n"2", "4"\n"7", "0.25"\n',
        'x,y\n"1,5",3\n2,4\n7,"0,25"\n',
        "sep=:\nx:y\n1.5:3\n2:4\n7:0.25\n",
        "Sales, by shop\n\nx,y\n1.5,3\n2,4\n7,0.25\n",
        "Sales,\n,\nx,y\n1.5,3\n2,4\n7,0.25\nTotal,7.25\n",
        "Year,2020\nPlace,Lyon\n\nx,y\n1.5,3\n2,4\n7,0.25\n",
        "# made by a, b and c\n# on Monday\nx,y\n1.5,3\n# paused\n2,4\n7,0.25\n",
        "# x y\n1.5 3\n2 4\n7 0.25\n",
        "# x,y\n1.5,3\n2,4\n7,0.25\n",
        "x,y\nkg,m\n1.5,3\n2,4\n7,0.25\n\nSource: a survey\n",
        ",x,,y,\n,1.5,,3,\n,2,,4,\n,,,,\n,7,,0.25,\n",
        "x,y\n1.5,3,\n2,4,\n7,0.25,\n",
        "x,y,\n1.5,3\n2,4\n7,0.25\n",
        'x;y\n1,5;3\n2;4\n7;0,25\n"',
        "x,y,,\n1.5,3,,checked\n2,4,,\n7,0.25,,\n",
        "| x | y |\n|---|---|\n| 1.5 | 3 |\n| 2 | 4 |\n| 7 | 0.25 |\n",
        "  x  | y\n-----+---\n 1.5 | 3\n   2 | 4\n   7 | 0.25\n(3 rows)\n",
        "x,y\nHow long?,How wide?\nQID1,QID2\n1.5,3\n2,4\n7,0.25\n",
        "\ufeffx,y\n1.5,3\n\ufeffx,y\n2,4\nx,y\n7,0.25\n",
        "x\u200b,y\n1.5\u200e,3\n2,4\n7,0.25\n\x1a",
        "x,y\n1.5,3\n2,4\n7,0.25\n\n10.5,7.25\n",
        "x;y\n1,5;3\n2;4\n7;0,25\n;7,25\n",
    ],
)
def test_layouts_of_one_table(tmp_path, text):
    assert read(write(tmp_path, text)) == XY


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1,2,3\n4,6,5\n7,9,9\n", ["c1", "c2", "c3"]),
        ("a,1\nb,2\nc,3\n", ["c1", "c2"]),
        ("?,?,3\n1,2,4\n5,6,7\n", ["c1", "c2", "c3"]),
        ("x\n1,5\n2,25\n", ["x"]),
        ("land,2019,2020\nA,3.5,4\nB,7,1\n", ["land", "2019", "2020"]),
        ("2019,2020,2021\n3.5,4,1\n7,1,2\n", ["2019", "2020", "2021"]),
        ("y,900,902,904\n1,.3,.2,.4\n2,.1,.5,.2\n", ["y", "900", "902", "904"]),
        (",0,1\n0,.5,.25\n1,.75,.125\n", ["c1", "0", "1"]),
        ("k,2024-01-31,2024-02-29\nA,3.5,4\nB,7,1\n", ["k", "2024-01-31", "2024-02-29"]),
        ("2024-01-31,2024-02-29\n2024-03-01,2024-03-02\n", ["c1", "c2"]),
        ("a,b\nred,big\nblue,small\n", ["a", "b"]),
        ("a,a,,c3, b  c \n1,2,3,4,5\n", ["a", "a_2", "c3_2", "c3", "b c"]),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', ["c1", "x", "y"]),
        ("#,name,y\n1,a,2\n2,b,3\n", ["#", "name", "y"]),
        ("% fat,y\n1,2\n2,3\n", ["% fat", "y"]),
        ("5G,10k,y\n1,7,2\n2,3,3\n", ["5G", "10k", "y"]),
        ("0,1,2,3\n5,7,3,9\n2,8,1,4\n", ["0", "1", "2", "3"]),
        ("0,1,2,3\n1,2,3,4\n2,3,4,5\n", ["c1", "c2", "c3", "c4"]),
        ("full name,age in years\nAnn Lee,31\nBo Li,45\n", ["full name", "age in years"]),
    ],
)
def test_header_is_told_from_data(tmp_path, text, names):
    table = open_table(write(tmp_path, text))
    assert table.names == names
    assert len(gathered(table.read(names))[names[0]]) == text.count("\n") - table.has_header


def test_decisions_are_noted_and_can_be_overridden(tmp_path):
    path = write(tmp_path, "Report\n2019;2020\n1;5\n7;3\n")
    assert [note.split()[-1] for note in open_table(path).notes] == [
        "(--separator)",
        "(--skip-rows)",
        "(--no-header)",
    ]
    assert read(path, header=False, skip_rows=1) == {"c1": [2019, 1, 7], "c2": [2020, 5, 3]}
    assert read(path, header=True, skip_rows=2) == {"1": [7], "5": [3]}
    assert read(write(tmp_path, "a~b\n1~2\n"), separator="~") == {"a": [1], "b": [2]}


def test_unnamed_columns_are_dropped_only_if_empty_to_the_end(tmp_path):
    path = write(tmp_path, "Unnamed: 0,x,,,z\n" + "1,2,,,\n" * 300 + "1,2,3,,\n")
    table = open_table(path)
    assert (table.names, table.unnamed) == (["c1", "x", "c3", "z"], ["c1", "c3"])
    assert table.read(["z"]).formats["z"].kind == "number"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("5,6", "line 153: found 2 fields"),
        ("5,6,7,8", "line 153: found 4 fields"),
        ("5,6\n5,6,7,8", "line 153: found 2 fields"),
        ('5,6,"open', "line 153: a quotation mark"),
    ],
)
@pytest.mark.parametrize("memory_limit", [None, 1000])
def test_a_ragged_row_is_named(tmp_path, bad, message, memory_limit):
    path = write(tmp_path, "Title\na,b,c\n" + "1,2,u\n" * 150 + bad + "\n" + "1,2,v\n" * 150)
    with pytest.raises(InputError, match=message):
        open_table(path, memory_limit=memory_limit).read(["a"])


def test_a_file_cut_short_is_not_taken_for_a_footnote(tmp_path):
    with pytest.raises(InputError, match="line 4: found 2 fields"):
        read(write(tmp_path, "a,b,c\nu,2,3\nv,5,6\nw,8"))


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ("Total sales,all,42,21", False),
        (",,42,21", False),
        ("six shops,any,42,21", False),
        ("Total,FR,3,9", True),
        ("Total Recall,US,90,70", True),
        (",,2,5", True),
        ("Cuba,,,", True),
    ],
)
@pytest.mark.parametrize("memory_limit", [None, 1])
def test_totals_are_told_from_rows_that_resemble_them(tmp_path, last, kept, memory_limit):
    rows = "".join(f"n{n},UK,{2 * n},{n}\n" for n in range(1, 7))
    path = write(tmp_path, f"name,land,x,y\n{rows}{last}\n")
    assert len(read(path, memory_limit=memory_limit)["y"]) == 6 + kept


def test_doubling_is_no_total(tmp_path):
    rows = "".join(f"{2**n},{3 * 2**n}\n" for n in range(15))
    assert read(write(tmp_path, "x,y\n" + rows))["x"][-1] == 2**14


def test_long_ranges_of_quoted_text_end_where_rows_end(tmp_path):
    path = write(tmp_path, "note,y\n" + "".join(f'"a,\nb",{n}\n' for n in range(100_000)))
    table = open_table(path, memory_limit=2**24)
    assert gathered(table.read(["y"]))["y"] == list(range(100_000))


@pytest.mark.parametrize(
    ("late", "value"), [("1.234", 1234), ("NA", None), ("-", None), ("1,234", 1.234)]
)
def test_late_spellings_among_decimal_commas(tmp_path, late, value):
    path = write(tmp_path, "x;note\n" + "2,5;a.b, c\n" * 300 + f"{late};d\n")
    table = read(path)
    assert (table["x"][0], table["x"][-1], table["note"][0]) == (2.5, value, "a.b, c")


def test_lines_allow_for_titles_blanks_and_line_breaks(tmp_path):
    path = write(tmp_path, 'Title\n\nx,note\n1,"two\nlines"\n\n2,5" pipe\n3,plain\n')
    columns = open_table(path).read(["x", "note"])
    assert gathered(columns)["note"] == ["two\nlines", '5" pipe', "plain"]
    assert columns.locate(0, np.array([2, 0, 1])) == ["line 8", "line 4", "line 7"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_an_accent_on_the_last_line(tmp_path, encoding):
    text = "city,y\n" + "Lyon and its many suburbs,1\n" * 40_000 + "Orléans,2\n"
    assert read(write(tmp_path, text.encode(encoding)))["city"][-1] == "Orléans"


def test_an_archive_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "x,y\n1.5,3\n2,4\n7,0.25\n")
        archive.writestr("__MACOSX/._t.csv", "")
    assert read(tmp_path / "t.zip") == XY
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("u.csv", "")
    with pytest.raises(InputError, match="archive of 2 files"):
        read(tmp_path / "t.zip")


def test_a_line_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="line of over 16 MB"):
        read(write(tmp_path, b"1," * 2**23))


def test_gzip_and_standard_input(tmp_path, monkeypatch):
    packed = gzip.compress(b"x,y\n1.5,3\n2,4\n7,0.25\n")
    assert read(write(tmp_path, packed, "t [1].csv.gz")) == XY
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert read("-") == XY


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"x,y\n", "no rows"),
        (b'[{"x": 1, "y": 2}', "as JSON"),
        (b"SQLite format 3\0", "holds an SQLite database"),
        (b"<html><table>", "holds HTML"),
        (b"\x89PNG\0\0\x81\x8d", "as text"),
        (b"PK\x03\x04 not a workbook", "Cannot unpack"),
        (b"PAR1 not Parquet", "as Parquet"),
        (gzip.compress(b"x,y\n1,2\n")[:-9], "Cannot unpack"),
    ],
)
def test_what_is_no_table_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, content))


@pytest.mark.parametrize(
    "override",
    [{"separator": "ab"}, {"decimal": "x"}, {"encoding": "nope"}, {"skip_rows": -1}],
)
def test_a_bad_override_names_its_flag(override):
    with pytest.raises(InputError, match="--" + next(iter(override)).replace("_", "-")):
        Reading(**override)


def test_finding_columns_and_files(tmp_path):
    table = open_table(write(tmp_path, "Price,ab,AB,2\n1,2,3,4\n"))
    assert [table.find(each) for each in (" price", "AB", "2", 2, "3")] == [
        *("Price", "AB", "2", "ab", "AB")
    ]
    with pytest.raises(InputError, match="Did you mean 'Price'"):
        table.find("prize")
    with pytest.raises(InputError, match="could be 'ab', 'AB'"):
        table.find("Ab")
    with pytest.raises(InputError, match=r"Did you mean .*table\.csv"):
        open_table(tmp_path / "tabel.csv")


def test_a_long_field_is_read_without_raising_the_limit_of_the_csv_module(tmp_path):
    path = write(tmp_path, f'note,y\n"{"a " * 100_000}a",1\n\nb,2\n')
    assert len(read(path)["note"][0]) > csv.field_size_limit() == 2**17
