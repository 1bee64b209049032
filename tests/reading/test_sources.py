"""Workbooks, frames, Parquet, several files, streaming, and other people's files."""

import gzip
import pickle
import subprocess
import sys
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from openpyxl import Workbook
from table_reading import gathered, read, save_workbook, write

from riata.errors import InputError
from riata.reading.formats import workbook
from riata.reading.table import open_table


def test_a_report_sheet(tmp_path):
    rows = [
        [],
        [None, "Sales"],
        [None, "shop", "day", "at", "x", "open"],
        [None, "A", date(2024, 1, 2), time(18, 30), 0.1234567890123456, True],
        [],
        [None, 7, date(2024, 1, 3), time(6), "n.a.", False],
        [None, "B", None, None, 1e-12, None],
        [None, "Total", None, None, 0.12],
    ]
    path = save_workbook(tmp_path, Notes=[["Read me"]], Data=rows)
    table = open_table(path)
    columns = table.read(table.names[1:])
    assert gathered(columns) == {
        "day": [datetime(2024, 1, 2), datetime(2024, 1, 3), None],
        "at": [18.5, 6, None],
        "x": [0.1234567890123456, None, 1e-12],
        "open": [True, False, None],
    }
    assert gathered(table.read(["shop"], as_text=["shop"])) == {"shop": ["A", "7", "B"]}
    assert columns.locate(0, np.arange(3)) == ["row 4", "row 6", "row 7"]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(path, sheet="Date")


def test_true_numbers_keep_their_value_beside_decimal_commas(tmp_path):
    rows = [["x", "at", "y"], [1.234, time(10, 30), "1,5"], ["2,5", "-", "1.234"], [0.5, None, 2]]
    assert read(save_workbook(tmp_path, S=rows)) == {
        "x": [1.234, 2.5, 0.5],
        "at": [10.5, None, None],
        "y": [1.5, 1234, 2],
    }


def test_sums_below_a_sheet(tmp_path):
    path = save_workbook(tmp_path, S=[["x", "y"], [1, 2], [3, 4], [5, 6], [], [9, 12]])
    assert read(path) == {"x": [1, 3, 5], "y": [2, 4, 6]}


def test_a_far_cell_is_refused_but_a_far_style_is_not(tmp_path):
    book = Workbook()
    book.active.append(["x", "y"])
    book.active.append([1, 2])
    book.active["XFD1000000"].number_format = "0.0"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == {"x": [1], "y": [2]}
    book.active["XFD1000000"] = "stray"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="spans 16,384,000,000 cells"):
        read(tmp_path / "t.xlsx")


def test_a_late_word_in_a_sheet_is_named(tmp_path):
    path = save_workbook(tmp_path, S=[["x", "y"], *[[1, 2]] * 1100, ["oops", 2]])
    with pytest.raises(InputError, match=r"row 1102.*'oops'"):
        read(path, sheet=1, strict=True)


def test_a_workbook_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="limit for a workbook"):
        read(save_workbook(tmp_path, S=[["x"], [1]]))


def test_pandas_dtypes():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None], dtype="Int64"),
            "level": pd.Categorical([3, None]),
            "text": [" a", None],
            "mixed": [1.5, "n/a"],
            "flag": pd.array([True, None], dtype="boolean"),
            "at": pd.to_datetime(["2024-01-02T00:00+01:00", None]),
            "stamp": pd.Series([pd.Timestamp("2024-01-02"), pd.NaT], [10, 3], dtype=object),
            "wait": pd.to_timedelta(["90min", None]),
            "money": [Decimal("1.25"), None],
            7: np.array([0.5, np.nan], dtype=np.float16),
        },
        index=[10, 3],
    )
    midnight = datetime(2024, 1, 2)
    firsts = [1, "3", "a", 1.5, True, midnight, midnight, 1.5, 1.25, 0.5]
    wanted = {str(name): [first, None] for name, first in zip(frame, firsts, strict=True)}
    assert read(frame) == wanted
    assert read(frame.rename_axis("id"))["id"] == [10, 3]


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None; import pandas as pd;"
        "from riata.reading.table import open_table;"
        "frame = pd.DataFrame({'a': ['u', None], 'b': pd.Categorical(['v', 'w'])});"
        "print(open_table(frame).read(['a', 'b']).parts[0].load().rows())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[('u', 'v'), (None, 'w')]", done.stderr


@pytest.mark.parametrize(
    "source",
    [
        {"c1": [1, 2.5], "c2": np.array([3, 4])},
        [{"c1": 1, "c2": 3}, {"c2": 4, "c1": 2.5}],
        np.array([[1, 3], [2.5, 4]]),
        [[1, 3], [2.5, 4]],
        pl.LazyFrame({"c1": [1.0, 2.5], "c2": [3, 4]}),
    ],
)
def test_other_containers(source):
    assert read(source) == {"c1": [1, 2.5], "c2": [3, 4]}


def test_each_dask_partition_is_a_part():
    dask = pytest.importorskip("dask.dataframe")
    frame = dask.from_pandas(pd.DataFrame({"x": [1, 2, 3, 4], "s": list("abca")}), npartitions=2)
    columns = open_table(frame).read(["x", "s"])
    assert len(columns.parts) == 2
    assert gathered(columns) == {"x": [1, 2, 3, 4], "s": list("abca")}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda rows: rows["absent"], "Cannot compute partition 1"),
        (lambda rows: rows.rename(columns={"x": "z"}), "Partition 1 .* 'z'"),
    ],
)
def test_a_bad_dask_partition_is_named(fault, message):
    dask = pytest.importorskip("dask.dataframe")
    whole = pd.DataFrame({"x": [1, 2, 3, 4]})
    frame = dask.from_pandas(whole, npartitions=2).map_partitions(
        lambda rows: fault(rows) if rows.index[0] else rows, meta=whole[:0], enforce_metadata=False
    )
    with pytest.raises(InputError, match=message):
        read(frame)


@pytest.mark.parametrize("memory_limit", [None, 1000])
@pytest.mark.parametrize("damage", [slice(4, 400), slice(-200, None)])
def test_a_corrupt_parquet_file_is_named(tmp_path, memory_limit, damage):
    for name in "ab":
        pl.DataFrame({"x": np.arange(500) / 7}).write_parquet(tmp_path / f"{name}.parquet")
    data = bytearray((tmp_path / "b.parquet").read_bytes())
    data[damage] = b"\xff" * len(data[damage])
    write(tmp_path, bytes(data), "b.parquet")
    with pytest.raises(InputError, match=r"b\.parquet as Parquet"):
        read(tmp_path, memory_limit=memory_limit)


def test_a_wide_table_with_decimal_commas(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 20_000))
    pl.DataFrame(values).write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    assert np.array_equal(list(read(tmp_path / "t.csv").values()), values.T)


def pickling_map(function, items):
    function, items = pickle.loads(pickle.dumps((function, items)))
    return [pickle.loads(pickle.dumps(function(item))) for item in items]


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet"])
def test_streamed_files_read_as_they_do_in_memory(tmp_path, kind):
    first = pl.DataFrame({"x": range(300), "note": ['a "b",\nc', "d", None] * 100})
    last = pl.DataFrame({"NOTE ": ["late"], "x": [0.5]})
    for name, frame in (("2", first), ("10", last)):
        path = tmp_path / f"{name}.{kind}"
        if kind == "parquet":
            frame.write_parquet(path, row_group_size=64)
        else:
            path.write_bytes(
                (bytes if kind == "csv" else gzip.compress)(frame.write_csv().encode())
            )
    wanted = {"x": [*range(300), 0.5], "note": [*first["note"], "late"]}
    assert read(tmp_path / f"*.{kind}") == wanted
    table = open_table(tmp_path / f"*.{kind}", memory_limit=1000)
    columns = table.read(table.names, mapper=pickling_map)
    assert table.streamed and len(columns.parts) > 3
    frames = pickling_map(type(columns.parts[0]).load, columns.parts)
    assert pl.concat(frames).to_dict(as_series=False) == wanted
    place = "row 1" if kind == "parquet" else "line 2"
    assert columns.locate(len(frames) - 1, np.array([0])) == [f"{tmp_path}/10.{kind} {place}"]


@pytest.mark.parametrize("memory_limit", [None, 1000, 40_000])
def test_types_hold_for_the_whole_file(tmp_path, memory_limit):
    rows = ["007,1\n"] * 400 + [f"k{n},$2\n" for n in range(400)]
    path = write(tmp_path, "code,x\n" + "".join(rows))
    table = read(path, memory_limit=memory_limit)
    assert (table["code"][0], table["x"]) == ("007", [1] * 400 + [2] * 400)
    columns = open_table(path, memory_limit=memory_limit).read(["x"])
    last = len(columns.parts) - 1
    assert columns.locate(last, np.array([columns.parts[last].load().height - 1])) == ["line 801"]


def test_typed_parquet_takes_no_typing_pass(tmp_path):
    pl.DataFrame({"x": range(500), "day": [date(2024, 1, 2)] * 500}).write_parquet(tmp_path / "t")
    table = open_table(tmp_path / "t", memory_limit=1000)
    columns = table.read(table.names, mapper=lambda *_: pytest.fail("the rows were read"))
    assert [form.kind for form in columns.formats.values()] == ["number", "date"]


def test_files_that_disagree_are_named(tmp_path):
    paths = [write(tmp_path, "x,y\n1,2\n", "a.csv"), write(tmp_path, "x,z\n1,2\n", "b.csv")]
    with pytest.raises(InputError, match=r"b\.csv differ .* lacks 'y' and has 'z'"):
        open_table(paths)


@pytest.mark.parametrize(
    ("name", "rows", "kinds"),
    [
        ("coursework/housing.data", 506, {"number": 14}),
        ("coursework/winequality-white.csv", 4898, {"number": 12}),
        ("coursework/movie_data_detailed.xlsx", 30, {"number": 8, "text": 1}),
        ("textbook/prostate.data", 97, {"number": 10, "boolean": 1}),
        ("textbook/ames_train.csv", 1460, {"number": 38, "text": 43}),
        ("textbook/kc_house_data.csv", 21613, {"number": 20, "date": 1}),
        ("tables/used_cars.csv", 8128, {"number": 7, "text": 6}),
        ("wide/gasoline.csv", 60, {"number": 403}),
        ("wide/riboflavin.csv.gz", 71, {"number": 4089}),
        ("messy/AirQualityUCI.csv", 9357, {"number": 14, "date": 1}),
        ("messy/SeoulBikeData.csv", 8760, {"number": 10, "date": 1, "text": 2, "boolean": 1}),
        ("messy/auto-mpg.data", 398, {"number": 8, "text": 1}),
        ("messy/communities.data", 1994, {"number": 127, "text": 1}),
        ("messy/world-data-2023.csv", 195, {"number": 29, "text": 6}),
        ("messy/laptop_data.csv", 1303, {"number": 5, "text": 7}),
        ("messy/diagnosis.data", 120, {"number": 1, "boolean": 7}),
        ("messy/Concrete_Data.xls", 1030, {"number": 9}),
    ],
)
def test_public_tables(public_data, name, rows, kinds):
    table = open_table(public_data / name)
    columns = table.read(table.names)
    found = [form.kind for form in columns.formats.values()]
    assert {kind: found.count(kind) for kind in found} == kinds
    assert sum(part.load().height for part in columns.parts) == rows


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("algerian_forest_fires.csv", "line 12[56]: a second"),
        ("college_pricing_table2.xlsx", "row 53"),
    ],
)
def test_stacked_tables_are_refused_where_the_second_starts(public_data, name, place):
    with pytest.raises(InputError, match=place):
        read(public_data / "messy" / name)
