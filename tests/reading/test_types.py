"""The kinds and values of columns, when fitting and when a format is replayed."""

import json
from datetime import datetime

import polars as pl
import pytest
from table_reading import column, gathered, read, write

from riata.errors import InputError
from riata.reading.source import Reading
from riata.reading.table import open_table
from riata.reading.types.column_format import ColumnFormat


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0.1", "-1.2345678901234567e-300", "+7."], [0.1, -1.2345678901234567e-300, 7]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1.234", "1.234,5", "0,125"], [1234, 1234.5, 0.125]),
        (["1\u00a0234,5", "1'000", "−2"], [1234.5, 1000, -2]),
        (["$1,200.50 ", "($3)", "-$4", "$-5", "6"], [1200.5, -3, -4, -5, 6]),
        (["3,5 €", "4 €", "5-"], [3.5, 4, -5]),
        ([" $  (1,234.50)", " $ -   ", "$   7.00"], [-1234.5, 0, 7]),
        (["$1,234", "$999"], [1234, 999]),
        (["CHF 12.–", "CHF 1'234.50"], [12, 1234.5]),
        (["1.0D+02", "2.5D-01"], [100, 0.25]),
        (["1", ".a", ".", ":", "Err:502", "#N/A N/A"], [1, *[None] * 5]),
        (["1:30:00", "47:15:00"], [1.5, 47.25]),
        (['=""A07""', "A07", "Le\u00a0Mans"], ["A07", "A07", "Le Mans"]),
        (["Mar-24", "04/2024", "2024-05"], [datetime(2024, month, 1) for month in (3, 4, 5)]),
        (["58.1%", "7 %"], [58.1, 7]),
        (["8GB", "16 GB"], [8, 16]),
        (["40 m²", "55 m²"], [40, 55]),
        (["8GB", "512MB", "1TB"], ["8GB", "512MB", "1TB"]),
        (["1", "None", "#DIV/0!", "-", "nan", "NAN", "inf"], [1, *[None] * 5, float("inf")]),
        (["None", "Brick ", "NA"], ["None", "Brick", None]),
        (["cafe\u0301", " café"], ["café", "café"]),
        (["TRUE", "false", ""], [True, False, None]),
        (["F", "F"], ["F", "F"]),
        (["18:30", "6:15 pm", "12:00 AM"], [18.5, 18.25, 0]),
        (["18.00.00", "10.12.36"], [18, 10.21]),
        (["1", "2", "3+", "3+"], ["1", "2", "3+", "3+"]),
        (["1.2.3", "10.0.0.1"], ["1.2.3", "10.0.0.1"]),
    ],
)
def test_spellings(tmp_path, cells, values):
    assert read(column(tmp_path, cells))["x"] == values


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-14", "2024/3/14", "14/03/2024", "3/14/24", "14.03.2024", "14-Mar-24"),
        *("March 14th, 2024", "Thu, 14 Mar 2024 00:00:00 GMT", "20240314T000000"),
        *("2024-03-14T00:00:00.000+05:30", "2024-03-14 00:00-0400", "3/14/2024 12:00 AM"),
        *("14mar2024", "14MAR2024:00:00:00", "Thu Mar 14 00:00:00 2024", "2024-03-14T00:00:00"),
        *("2024-03-14 00:00:00 +0000 UTC", "2024-03-14 00:00 EST", "3/14/2024 12:00:00 a.m."),
    ],
)
def test_dates(tmp_path, cell):
    assert read(column(tmp_path, [cell, "NA"]))["x"] == [datetime(2024, 3, 14), None]


@pytest.mark.parametrize(
    ("cells", "message", "override", "first"),
    [
        (["1,234", "5"], "line 2: '1,234'.*--decimal", {"decimal": ","}, 1.234),
        (["1,234", "5"], "line 2: '1,234'.*--decimal", {"decimal": "."}, 1234),
        (["1/2/2024"], "--date-format", {"date_format": "%m/%d/%Y"}, datetime(2024, 1, 2)),
        (["tbd", "1", "2"], "line 2.*'tbd'.*--na.*--categorical", {"na": ("tbd",)}, None),
        (["1", "2", "2x"], "line 4.*'2x'", {"as_text": ["x"]}, "1"),
        (["2,5", "1.5", "3.5"], "line 2.*'2,5'", {"na": ("2,5",)}, None),
        (["1/13/2024", "13/1/2024", "14/1/2024"], "day-first", {"na": ("1/13/2024",)}, None),
    ],
)
def test_doubt_gets_a_message_and_a_flag_settles_it(tmp_path, cells, message, override, first):
    path = column(tmp_path, cells)
    with pytest.raises(InputError, match=message):
        read(path, strict=True)
    assert read(path, strict=True, **override)["x"][0] == first


def test_a_common_word_among_measurements_is_no_level(tmp_path):
    assert read(column(tmp_path, [*range(20), *["unknown"] * 30]))["x"][19:21] == [19, None]


def test_other_columns_settle_the_decimal_mark(tmp_path):
    assert read(write(tmp_path, 'x,y\n"1,234",2.5\n'))["x"] == [1234]
    assert read(write(tmp_path, "x;y\n1.234;2,5\n"))["x"] == [1234]
    with pytest.raises(InputError, match="--decimal"):
        read(write(tmp_path, "x;y\n1.234;2\n"))


def test_a_date_format_may_be_all_digits(tmp_path):
    table = read(write(tmp_path, "day,y\n20240314,202411\n"), date_format="%Y%m%d")
    assert table == {"day": [datetime(2024, 3, 14)], "y": [202411]}


def test_only_the_columns_asked_for_can_stop_the_run(tmp_path):
    path = write(tmp_path, "x,y\n" + "1,2\n" * 200 + "oops,3\n")
    assert gathered(open_table(path).read(["y"]))["y"][-1] == 3


def test_labels_stay_as_written_and_native_numbers_are_canonical(tmp_path):
    cells = ["00123", "12345678901234567890"]
    assert read(column(tmp_path, cells), as_text=["x"])["x"] == cells
    native = {"x": [3.0, 2.5, float("nan")], "y": [2**62 + 1, 3, None]}
    assert read(native, as_text=["x", "y"]) == {
        "x": ["3", "2.5", None],
        "y": [str(2**62 + 1), "3", None],
    }


def test_a_numeric_marker_matches_by_value_and_is_replayed(tmp_path):
    table = open_table(write(tmp_path, "x;y\n-200,0;1\n2,5;-200\n"), Reading(na=("-200",)))
    columns = table.read(table.names)
    assert gathered(columns) == {"x": [None, 2.5], "y": [1, None]}
    later = open_table({"x": [-200.0, 1.0]}).read(["x"], formats=columns.formats)
    assert gathered(later) == {"x": [None, 1]}


TRAINING = "day;price;ram;zip;new\n31/01/2024;1.234,5;8GB;A1;yes\n01/02/2024;2,5;16GB;007;no\n"


@pytest.mark.parametrize(
    "new",
    [
        "day;price;ram;zip;new\n01/02/2024;1.234;8GB;7;yes\n",
        "day,price,ram,zip,new\n2024-02-01,1234.0,8,7,1\n",
        {"day": [datetime(2024, 2, 1)], "price": [1234], "ram": [8], "zip": [7.0], "new": [True]},
    ],
)
def test_one_row_of_any_kind_reads_as_in_training(tmp_path, new):
    source = write(tmp_path, new, "new.csv") if isinstance(new, str) else new
    assert read(source, trained=write(tmp_path, TRAINING)) == {
        "day": [datetime(2024, 2, 1)],
        "price": [1234],
        "ram": [8],
        "zip": ["7"],
        "new": [True],
    }


def test_a_point_stays_decimal_in_a_file_of_another_dialect(tmp_path):
    trained = write(tmp_path, TRAINING)
    assert read(column(tmp_path, ["1.234"], "a.csv"), trained=column(tmp_path, ["2,5"], "b", ";"))[
        "x"
    ] == [1.234]
    assert read({"price": [1.234]}, trained=trained) == {"price": [1.234]}


@pytest.mark.parametrize(
    "new",
    [
        {"ram": ["512MB"]},
        {"day": ["01/31/2024"]},
        {"day": [45000]},
        {"price": ["cheap"]},
        {"price": [datetime(2024, 1, 1)]},
        {"price": ["1,234"]},
    ],
)
def test_replay_refuses_what_it_could_misread(tmp_path, new):
    with pytest.raises(InputError, match="row 1"):
        read(new, trained=write(tmp_path, TRAINING))


def test_missing_columns_keep_their_trained_dtypes(tmp_path):
    training = open_table(write(tmp_path, TRAINING))
    columns = training.read(training.names)
    for new in (dict.fromkeys(training.names), write(tmp_path, TRAINING[:22] + ";;;;\n", "n")):
        table = open_table(new, expected=training.names)
        frame = table.read(table.names, formats=columns.formats).parts[0].load()
        assert frame.schema == columns.parts[0].load().schema
        assert frame.rows() == [(None,) * 5]


@pytest.mark.parametrize(
    ("training", "new", "wanted"),
    [
        ("a,x\nu,1\n", "a,x\n,\nu,2\n\nTotal,2\n,\n\n", [None, 2, 2, None]),
        ("x,y\n1,2\n", "x\n1\n\nNA\n3\n", [1, None, None, 3]),
        ("x,y\n1,2\n", "X\n1,5\n", [1.5]),
        ("x,y\nu,2\n", "X\n007\n", ["007"]),
        ("x,y\nu,2\n", "x\nLe Mans\n", ["Le Mans"]),
        ("x,z,y\n1,2,3\n", "x,z\nNA,NA\n", [None]),
        ("u,1,2\nv,3,4\n", "u,5\n", [5]),
        ("u,1,2\nv,3,4\n", ",\nu,\nv,5\n", [None, None, 5]),
    ],
)
def test_prediction_keeps_one_row_for_each_record(tmp_path, training, new, wanted):
    table = read(write(tmp_path, new, "new.csv"), trained=write(tmp_path, training))
    assert next(table[name] for name in ("x", "X", "c2") if name in table) == wanted


def test_formats_survive_json_and_are_checked(tmp_path):
    table = open_table(write(tmp_path, TRAINING))
    for form in table.read(table.names).formats.values():
        assert ColumnFormat.from_json(json.loads(json.dumps(form.to_json()))) == form
    for bad in (
        {"kind": "code"},
        {"decimal": "x"},
        {"unit": 3},
        {"pattern": "%Q"},
        {"zone": "Mars"},
    ):
        with pytest.raises(InputError):
            ColumnFormat(**{"kind": "date", **bad})


def test_a_nested_column_is_refused_only_when_asked_for():
    table = open_table(pl.DataFrame({"tags": [[1], [2]], "y": [1, 2]}))
    assert gathered(table.read(["y"])) == {"y": [1, 2]}
    with pytest.raises(InputError, match="'tags' holds lists"):
        table.read(["tags"])
