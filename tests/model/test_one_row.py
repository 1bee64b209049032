"""A few ready rows skip the reader, and give the bits that it gives."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from houses import plain_houses
from hypothesis import example, given
from hypothesis import strategies as st

import riata
from riata.model import predicting
from riata.reading.table import open_table
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.ready_cells import ready_cells

NEW = plain_houses(100, seed=5).drop("price")
OPTIONS = [
    {},
    {"missing": "knn"},
    {"degree": 2, "log_target": True},
    {"model": "knn"},
    {"model": "tree"},
]
FORMATS = [
    *(ColumnFormat(kind) for kind in ("number", "boolean", "date", "text")),
    *(ColumnFormat(kind, na="-200\nunknown\n0") for kind in ("number", "boolean", "text")),
    ColumnFormat("number", ",", True, "€", ";"),
    ColumnFormat("number", unit="%"),
    ColumnFormat("number", unit="kg", needs_unit=True),
    ColumnFormat("date", zone="Europe/Paris"),
    *(ColumnFormat("date", order=order) for order in ("dmy", "mdy", "ymd")),
    ColumnFormat("number", ".", True, separator=","),
    ColumnFormat("number", ",", separator=";"),
]
ODD = [-200, -200.0, 0, -0.0, 1, 8.0, 2**60, np.float32(0.1), np.int64(3), np.True_, pd.NaT, pd.NA]
ODD += [
    "unknown",
    "Yes",
    "NA",
    " a",
    "a  b",
    '="007"',
    "é",
    "e\u0301",
    "a\u00a0b",
    "a\xadb",
    "1,5",
    "007",
]
ODD += ["2024-03-04", "2024-02-30", "2024-03-04T05:06:07", "2024-03-04 05:06:07", "04/03/2024"]
ODD += [date(2024, 3, 4), datetime(2024, 3, 4, 5, tzinfo=UTC), pd.Timestamp("2024-03-04 05:06")]
ODD += [
    "4.3.2024",
    "13-03-2024 05:06",
    "03/13/2024 23:59:59",
    "04/03/2024T05:06",
    "2024-03-04 05:06",
]
ODD += ["1.234", "-0.1", "-200.0", "0.30000000000000004", "123456789012345.678", "-0", "1."]


def check_against_the_reader(cell, form):
    if (ready := ready_cells([{"x": cell}], {"x": form})) is not None:
        table = open_table([{"x": cell}], expected=["x"])
        assert ready["x"] == table.read(["x"], formats={"x": form}).parts[0].load()["x"].to_list()


@pytest.mark.parametrize("form", FORMATS)
def test_odd_cells_are_read_alike_or_left_to_the_reader(form):
    for cell in ODD:
        check_against_the_reader(cell, form)


@given(st.floats() | st.integers() | st.booleans() | st.datetimes(), st.sampled_from(FORMATS))
def test_so_are_any_values(cell, form):
    check_against_the_reader(cell, form)


@given(st.text(st.characters(max_codepoint=0x300), max_size=6))
@example("".join(filter(str.isprintable, map(chr, range(0x21, 0x250)))))
def test_and_any_text(cell):
    check_against_the_reader(cell, ColumnFormat("text"))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_row_alone_has_the_bits_of_its_batch(options, monkeypatch):
    model = riata.fit(plain_houses(300), folds=3, terms="linear", **options)
    batch, frame = np.array(model.intervals(NEW)), NEW.to_pandas()
    monkeypatch.delattr(predicting, "read_as_trained")
    for at, row in enumerate(NEW.head(30).to_dicts()):
        for alone in ([row], row, NEW[at : at + 1], frame[at : at + 1]):
            assert np.array(model.intervals(alone))[:, 0].tolist() == batch[:, at].tolist()


def test_so_it_has_with_curves_pairs_and_a_trend():
    table = plain_houses(400).drop_nulls(["sold", "area"])
    table = table.with_columns(
        pl.col("price") + (pl.col("area") - 80) ** 2 * pl.col("rooms").fill_null(2) / 20
    )
    asked = {"curve": ["area", "sold"], "interact": "area:city,area:rooms,sold:lift"}
    model = riata.fit(table, time="sold", folds=2, model="ridge", **asked)
    assert {"curve", "pair"} <= {term["kind"] for term in model.summary()["terms"]}
    later = NEW.with_columns(pl.col("sold").dt.offset_by("1y"), pl.col("area") * 2)
    for rows in (NEW, later):
        batch = np.vstack([model.intervals(rows), model.explain(rows).to_numpy().T]).T
        for row, expected in zip(rows.to_dicts(), batch.tolist(), strict=True):
            assert [*np.ravel(model.intervals(row)), *model.explain(row).row(0)] == expected


def test_other_rows_still_get_the_readers_help_and_errors():
    model, row = riata.fit(plain_houses(), model="ridge"), plain_houses(1, gaps=0).to_dicts()[0]
    loose = {name.upper(): str(cell) for name, cell in row.items()}
    assert model.predict([loose]) == model.predict([row])
    with pytest.raises(riata.InputError, match="row 1: column 'area' is inf"):
        model.predict([row | {"area": np.inf}])
    with pytest.raises(riata.InputError, match="lacks the column 'area'"):
        model.predict([{name: row[name] for name in row if name != "area"}])
