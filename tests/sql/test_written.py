"""The query is right on the very table that trained the model, or export says what to convert."""

import warnings
from datetime import datetime, time, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

import riata
from riata.reading.types.written import WrittenCells

ROWS = 48
RNG = np.random.default_rng(0)
SIZES = RNG.integers(5, 4000, ROWS)
MOMENTS = [
    datetime(1998, 12, 20) + timedelta(minutes=int(each)) for each in RNG.integers(0, 2e6, ROWS)
]


def dated(pattern):
    return [each.strftime(pattern) for each in MOMENTS]


def cycled(*labels):
    return [labels[row % len(labels)] for row in range(ROWS)]


COLUMNS = {
    "Area ": [f"{each} CC" for each in SIZES[:-2]] + ["-", "7 litres"],
    "price\nlisted": [f"${each * 1.25:,.2f}" for each in SIZES[::-1]],
    "re\u0301gion": cycled("Saint\u00a0Lo", "Pau\t", "Be\u0301ziers", "Pau", "NULL", "\u200bNice"),
    "city": ["LYON", "Lyon.", *cycled("Lyon", "Lyon", "Metz")[2:]],
    "share": [f"{each % 97}%" for each in SIZES],
    "followers": [f"{each / 100:.1f}k" if each > 999 else str(each) for each in np.sort(SIZES)],
    "balance": [f"({each})" if each % 2 else str(each) for each in SIZES],
    "lift": cycled("Yes", "no", "yes\t", "", "No"),
    "sold": dated("%d/%m/%Y %H:%M"),
    "built": [f"{each.month}/{each.day}/{each:%y} {each:%I:%M %p}" for each in MOMENTS[::-1]],
    "seen": dated("%d-%b-%Y"),
    "stamp": dated("%Y%m%dT%H%M%S"),
    "order date": dated("%Y%m%d"),
    "month": dated("%Y%m")[::-1],
    "quarter": [f"{each.year}Q{each.day % 4 + 1}" for each in MOMENTS],
    "opens": dated("%H:%M"),
}


def check(database, stored, model, table=None):
    with warnings.catch_warnings(action="error"):
        sql = model.to_sql(dialect=database.dialect)
    expected = model.predict(stored if table is None else table)
    np.testing.assert_allclose(database.predictions(sql, stored), expected, rtol=1e-9, atol=1e-9)


def fitted(table, **options):
    return riata.fit(table, target="y", model="ridge", alpha=1, folds=0, **options)


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    stored = pl.DataFrame(COLUMNS | {"y": RNG.normal(size=ROWS)})
    folder = tmp_path_factory.mktemp("untidy")
    stored.write_csv(folder / "table.csv")
    fitted(folder / "table.csv").save(folder / "model.json")
    return stored, riata.load(folder / "model.json"), folder / "table.csv"


def test_the_training_table_as_it_was_written(database, untidy):
    formats = untidy[1].contents.formats
    assert [name for name in formats if formats[name].kind == "text"] == ["région", "city"]
    check(database, *untidy)


def test_streaming_records_the_same_spellings(untidy):
    assert fitted(untidy[2], memory_limit=2000).contents.written == untidy[1].contents.written


def test_decimal_commas_as_text_or_already_converted(database, tmp_path):
    amounts = SIZES * 1.125
    text = [f"{each:,.3f} €".translate(str.maketrans(",.", ".,")) for each in amounts]
    stored = pl.DataFrame({"rent": text, "y": SIZES % 7})
    stored.write_csv(tmp_path / "t.csv", separator=";")
    model = fitted(tmp_path / "t.csv")
    for rows in (stored, stored.with_columns(rent=amounts)):
        check(database, rows, model, tmp_path / "t.csv")


def test_times_intervals_and_markers(database):
    stored = pl.DataFrame(
        {
            "at": [time(each.hour, each.minute, 7, 250_000) for each in MOMENTS],
            "took": [timedelta(minutes=int(each)) for each in SIZES[3:]]
            + [timedelta(days=2), None, timedelta(hours=-1)],
            "level": np.where(SIZES % 5, SIZES, -200),
            "y": SIZES % 7,
        }
    )
    check(database, stored, fitted(stored, na=["-200"]))


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        ([f"{each % 5 + 1}h {each % 50 + 10}m" for each in SIZES], "plain numbers, in 'hours'"),
        (dated("%A, %B %d, %Y"), "dates, or text such as"),
    ],
)
def test_a_column_that_the_query_cannot_read_is_named(database, cells, advice):
    stored = pl.DataFrame({"odd": cells, "y": SIZES % 7})
    with pytest.warns(UserWarning, match=f"cells of 'odd' .* Convert that column to {advice}"):
        sql = fitted(stored).to_sql(dialect=database.dialect)
    assert sql.startswith("-- The query cannot read cells of 'odd'")
    assert np.isnan(database.predictions(sql, stored)).all()


def test_duckdb_finds_names_that_it_trimmed_itself(tmp_path):
    rows = "".join(f"{each}, {each % 11}, {each % 7}\n" for each in SIZES)
    (path := tmp_path / "t.csv").write_text(f"x (m) , n, y\n{rows}")
    model = fitted(path)
    assert [each.header for each in model.contents.written.values()] == ["x (m) ", " n"]
    with duckdb.connect() as database:
        database.read_csv(path).to_view("data")
        found = database.sql(model.to_sql(dialect="duckdb")).fetchnumpy()["prediction"]
    np.testing.assert_allclose(found, model.predict(path))


def test_local_times_are_read_as_written_and_not_once_moved_to_utc(database):
    stamps = [f"{each:%Y-%m-%dT%H:%M:%S}+0{1 + (3 < each.month < 11)}:00" for each in MOMENTS]
    stored = pl.DataFrame({"at": stamps, "y": SIZES % 7})
    model = fitted(stored)
    with pytest.warns(UserWarning, match="reads 'at' in local time"):
        sql = model.to_sql(dialect=database.dialect)
    np.testing.assert_allclose(database.predictions(sql, stored), model.predict(stored), rtol=1e-9)
    in_utc = stored[:1].with_columns(at=pl.lit("2001-02-03 04:05:06+00"))
    assert np.isnan(database.predictions(sql, in_utc)).all()


def test_a_long_column_keeps_its_rare_shapes_and_spellings():
    amounts = [f"{each} kg" for each in range(10_000, 15_000)]
    stored = pl.DataFrame({"n": [*amounts, "7kg", "7"], "c": ["a"] * 5_000 + ["a\t", "NULL"]})
    found = WrittenCells.of(stored, [])
    assert found.of_kind("n", "number") == ("1kg", "11111 kg")
    assert found.of_kind("c", "text") == ("a\t",)
