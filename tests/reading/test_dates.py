"""Dates: periods, two-digit years and local hours."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest
from table_reading import column, gathered, notes_of, read, write

from riata.errors import InputError
from riata.reading.table import open_table
from riata.reading.types.column_format import ColumnFormat

DAYS = [datetime(2023, 1, 1) + timedelta(n) for n in range(90)]
MONTHS = [datetime(year, month, 1) for year in range(2015, 2024) for month in range(1, 13)]
BIRTHS = [datetime(year, 8, 25) for year in range(1945, 2005, 3)]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024Q2", "2024-Q2", "2024 Q2", "Q2 2024", "q2-24", "2Q24", "2024M04", "2024m4"),
        *("2024 Apr", "2024-April", "Apr 2024", "04-2024", "2024年4月", "2024-W14"),
    ],
)
def test_a_period_is_its_first_day(tmp_path, cell):
    path = column(tmp_path, [cell, "2024 H2"])
    assert read(path)["x"] == [datetime(2024, 4, 1), datetime(2024, 7, 1)]


def test_square_metres_are_no_months(tmp_path):
    assert read(column(tmp_path, ["1750 m2", "2000 m2", "90 m2"]))["x"] == [1750, 2000, 90]


@pytest.mark.parametrize(
    ("days", "pattern"),
    [
        (DAYS, "%y-%m-%d"),
        (DAYS, "%y/%m/%d %H:%M"),
        (DAYS, "%d-%m-%y"),
        (DAYS, "%d.%m.%y"),
        (DAYS, "%m/%d/%y"),
        (MONTHS, "%y-%m-%d"),
        (BIRTHS, "%m/%d/%y"),
        (BIRTHS, "%d-%b-%y"),
        (BIRTHS, "%y-%m-%d"),
    ],
)
def test_two_digit_years(tmp_path, days, pattern):
    trained = column(tmp_path, [day.strftime(pattern) for day in days])
    assert read(trained)["x"] == days
    assert read({"x": [days[1].strftime(pattern)]}, trained=trained)["x"] == [days[1]]


@pytest.mark.parametrize(
    ("days", "pattern"),
    [
        (DAYS[:10], "%y-%m-%d"),
        (MONTHS, "%d/%m/%y"),
        ([month.replace(day=15) for month in MONTHS], "%y-%m-%d"),
        (MONTHS, "%m-%d-%Y %H:%M"),
        ([day.replace(day=3) for day in BIRTHS], "%m/%d/%y"),
    ],
)
def test_a_question_offers_the_format_that_reads_the_column(tmp_path, days, pattern):
    path = column(tmp_path, [day.strftime(pattern) for day in days])
    with pytest.raises(InputError) as question:
        read(path)
    offers = re.findall(r"--date-format (\S*[dyY])", str(question.value))
    assert days in [read(path, date_format=offer)["x"] for offer in offers]


def test_a_long_year_in_the_format_takes_short_ones(tmp_path):
    assert read(column(tmp_path, ["01/02/23"]), date_format="%d/%m/%Y")["x"] == [DAYS[31]]


def test_days_and_months_swapped_in_some_rows_are_questioned(tmp_path):
    cells = [f"{day:%d/%m/%Y}" for day in DAYS[:-2]] + [f"{day:%m/%d/%Y}" for day in DAYS[-2:]]
    with pytest.raises(InputError, match="the day or the month first"):
        read(column(tmp_path, cells))


PARIS = [datetime(2023, month, 10, 8, tzinfo=ZoneInfo("Europe/Paris")) for month in (1, 2, 7)]


def hours(source, trained=None):
    return [time.hour for time in read(source, trained=trained)["x"]]


@pytest.mark.parametrize(
    "times",
    [
        {"x": [time.isoformat() for time in PARIS]},
        {"x": [datetime.fromisoformat(time.isoformat()) for time in PARIS]},
        {"x": PARIS},
        pd.DataFrame({"x": PARIS}),
    ],
)
def test_hours_are_local(times):
    assert hours(times) == [8, 8, 8]
    new = {"x": ["2024-07-10T08:00:00+02:00", "2024-01-10 08:00", "2024-01-10T07:00:00Z"]}
    assert hours(new, trained=times) == [8, 8, 8]
    assert hours({"x": [PARIS[0].astimezone(UTC)]}, trained=times) == [8]


def test_a_model_in_utc_converts_new_times():
    assert hours({"x": PARIS}, trained={"x": ["2023-01-10T08:00:00Z"]}) == [7, 7, 6]
    before_zones = {"x": ColumnFormat.from_json({"kind": "date", "order": "mdy"})}
    table = open_table({"x": ["2023-07-10T08:00+02:00", "08/01/45"]})
    assert gathered(table.read(["x"], formats=before_zones))["x"] == [
        datetime(2023, 7, 10, 6),
        datetime(2045, 8, 1),
    ]


@pytest.mark.parametrize("memory_limit", [None, 1])
def test_an_offset_of_half_an_hour(tmp_path, memory_limit):
    frame = pd.DataFrame({"x": pd.to_datetime(["2024-01-02T08:00+05:30", None]), "y": [1, 2]})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_feather(tmp_path / "t.arrow")
    for source in (frame, tmp_path / "t.parquet", tmp_path / "t.arrow"):
        assert read(source, memory_limit=memory_limit)["x"] == [datetime(2024, 1, 2, 8), None]


def test_typed_dates_are_no_numbers():
    with pytest.raises(InputError, match="holds numbers"):
        read(pl.DataFrame({"x": [date(2024, 1, 2)]}), trained={"x": [1.5]})


@pytest.mark.parametrize("memory_limit", [None, 1])
def test_a_spreadsheet_s_serial_numbers_under_the_name_of_a_date(tmp_path, memory_limit):
    path = write(tmp_path, "SaleDate,sales_to_date,day\n45365,45365,1\n45366.5,45366,2\n")
    assert read(path, memory_limit=memory_limit) == {
        "SaleDate": [datetime(2024, 3, 14), datetime(2024, 3, 15, 12)],
        "sales_to_date": [45365, 45366],
        "day": [1, 2],
    }
    assert "could be a spreadsheet's dates (put date in the name): 'sales_to" in notes_of(path)
    for new in ([45365], ["2024-03-14"], [date(2024, 3, 14)]):
        assert read({"SaleDate": new}, trained=path) == {"SaleDate": [datetime(2024, 3, 14)]}


@pytest.mark.parametrize("memory_limit", [None, 1])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_digits_under_the_name_of_a_date(tmp_path, suffix, memory_limit):
    numbers = {"code": [20240314, 20240401], "week": [202403, 202404], "period": [202412, 202413]}
    frame = pl.DataFrame({"OrderDate": [20240314, None], "month": [202403, 202404]} | numbers)
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"table.{suffix}")
    dated = {
        "OrderDate": [datetime(2024, 3, 14), None],
        "month": [datetime(2024, 3, 1), datetime(2024, 4, 1)],
    }
    assert read(path, memory_limit=memory_limit) == dated | numbers
    for new in (frame, frame.cast(pl.Float64), frame.cast(pl.String), dated | numbers):
        assert read(new, trained=path) == dated | numbers


def test_digits_among_other_dates_do_not_settle_their_order():
    cells = ["03/04/2024", "03/14/2024", "03/15/2024", "20240316"]
    assert read({"date": cells}) == {"date": [*(datetime(2024, 3, d) for d in (4, 14, 15)), None]}
    assert read({"date": ["20240316", "-", " 20240317"]})["date"][::2] == [
        datetime(2024, 3, day) for day in (16, 17)
    ]
