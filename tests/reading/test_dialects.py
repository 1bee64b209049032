"""A table written in any dialect reads back the same, when fitting and when predicting."""

import csv
import gzip
import io
from datetime import date, datetime
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st
from table_reading import read, write

NAMES = ["city", "x", "n", "sold on"]
ROWS = st.lists(
    st.tuples(
        st.sampled_from(
            ["Lyon", "São Paulo", 'a "b"', "a,b", "a;b", "St. Malo", "two\nlines", "None"]
        ),
        st.none() | st.floats(allow_nan=False, allow_infinity=False),
        st.integers(-(10**12), 10**12),
        st.dates(date(1950, 1, 1), date(2050, 1, 1)),
    ),
    min_size=1,
    max_size=30,
)
SETTLING = ("Nice", 0.25, 1, date(2001, 1, 31))  # proves the decimal mark and the order of dates


class Dialect(NamedTuple):
    separator: str
    decimal: str
    quoting: int
    line_end: str
    encoding: str
    dates: str
    missing: str
    title: str
    footer: str
    packed: bool


DIALECTS = st.builds(
    Dialect,
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y", "%d%b%Y"]),
    missing=st.sampled_from(["NA", "?", "#N/A", "-", "."]),
    title=st.sampled_from(["", "Sales\n\n", "# exported today\n"]),
    footer=st.sampled_from(["", "\n\n", "\nProvisional\n"]),
    packed=st.booleans(),
)


def saved(folder, rows, dialect, name="table.csv"):
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=dialect.separator, quoting=dialect.quoting, lineterminator=dialect.line_end
    )
    writer.writerow(NAMES)
    for city, x, n, day in rows:
        number = dialect.missing if x is None else repr(x).replace(".", dialect.decimal)
        writer.writerow([city, number, n, day.strftime(dialect.dates)])
    data = (dialect.title + text.getvalue() + dialect.footer).encode(dialect.encoding)
    return write(folder, gzip.compress(data) if dialect.packed else data, name)


def as_columns(rows):
    *others, days = map(list, zip(*rows, strict=True))
    days = [datetime(day.year, day.month, day.day) for day in days]
    return dict(zip(NAMES, [*others, days], strict=True))


@given(rows=ROWS, dialect=DIALECTS, memory_limit=st.sampled_from([None, 1]))
@settings(max_examples=100)
def test_any_dialect_reads_back(tmp_path, rows, dialect, memory_limit):
    rows = [*rows, SETTLING]
    assert read(saved(tmp_path, rows, dialect), memory_limit=memory_limit) == as_columns(rows)


@given(rows=ROWS, dialect=DIALECTS)
def test_one_row_reads_as_it_did_in_training(tmp_path, rows, dialect):
    trained = saved(tmp_path, [*rows, SETTLING], dialect)
    new = saved(tmp_path, rows[:1], dialect, "new.csv")
    assert read(new, trained=trained) == as_columns(rows[:1])


@given(rows=ROWS, first=DIALECTS, second=DIALECTS)
def test_new_rows_may_come_in_another_dialect(tmp_path, rows, first, second):
    rows = [*rows, SETTLING]
    trained = saved(tmp_path, rows, first)
    new = saved(tmp_path, rows, second._replace(dates="%Y-%m-%d"), "new.csv")
    assert read(new, trained=trained) == as_columns(rows)
