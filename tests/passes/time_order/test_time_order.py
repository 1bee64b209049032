"""With neither --shuffle nor --time, folds run in time order just where shuffling would flatter."""

import calendar

import numpy as np
import polars as pl
import pytest
from series import days, monthly, sales, shops, walk

import riata

GROWING = monthly(lambda t: 100 + 2 * t)


def fit(table, **options):
    return riata.fit(table, **{"target": "y", "model": "ridge", "alpha": 1e-3} | options).summary()


def by_year(label):
    month = GROWING["month"].dt
    return pl.DataFrame({"year": month.year(), "mon": map(label, month.month()), "y": GROWING["y"]})


def cars():
    rng = np.random.default_rng(0)
    year, size = rng.integers(1995, 2020, 800), rng.integers(1, 6, 800)
    y = np.exp((year - 1995) / 8) + size + rng.normal(size=800)
    return pl.DataFrame({"year": year, "size": size, "y": y})


def independent_days():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    return pl.DataFrame({"day": days(400), "x": x, "y": x + noise})


IN_ORDER = {
    "months": (GROWING, ["month"], []),
    "months, shuffled": (GROWING.sample(fraction=1, shuffle=True, seed=0), ["month"], []),
    "months with gaps": (GROWING.sample(fraction=0.75, seed=0), ["month"], []),
    "a level shift": (monthly(lambda t: 100 + 8 * (t > 70)), ["month"], []),
    "twelve years": (pl.DataFrame({"Jahr": range(2000, 2012), "y": range(12)}), ["Jahr"], []),
    "a short series that wanders": (
        pl.DataFrame({"year": range(2000, 2014), "y": [3, 4, 6, 5, 8, 9, 9, 8, 9, 7, 5, 6, 4, 3]}),
        ["year"],
        [],
    ),
    "fractions of years": (
        pl.DataFrame({"time": 1990 + np.arange(120) / 4, "y": GROWING["y"]}),
        ["time"],
        [],
    ),
    "year and month": (by_year(int), ["year", "mon"], []),
    "year and month's name": (by_year(calendar.month_abbr.__getitem__), ["year", "mon"], []),
    "year and month's code": (by_year("m{:02}".format), ["year", "mon"], []),
    "numbered weeks": (pl.DataFrame({"Week No": range(120), "y": GROWING["y"]}), ["Week No"], []),
    "a panel of numbered weeks": (
        shops().with_columns(pl.col("week").rank("dense")),
        ["week"],
        ["shop"],
    ),
    "a panel": (shops(), ["week"], ["shop"]),
    "a panel with gaps": (shops().sample(fraction=0.7, seed=0), ["week"], ["shop"]),
    "a panel of two keys": (
        shops(count=12).with_columns(shop=pl.col("shop") % 4, aisle=pl.col("shop") % 3),
        ["week"],
        ["shop", "aisle"],
    ),
    "sales in a moving market": (sales(walk), ["sold"], None),
}
SHUFFLED = {
    "a sale date": sales(np.zeros_like),
    "a sale date, sorted": sales(np.zeros_like).sort("sold", "y"),
    "steady inflation": sales(lambda day: day / 100).sort("sold"),
    "a date with a smooth effect": sales(lambda day: ((day - 400) / 200) ** 2),
    "birthdays, sorted": sales(walk).sort("sold").rename({"sold": "BirthDate"}),
    "model years": cars(),
    "model years, sorted": cars().sort("year"),
    "ages in months": pl.DataFrame({"months": range(120), "y": GROWING["y"]}),
    "a day on events": cars().with_columns(pl.col("year") * 3 - 5980).rename({"year": "day"}),
    "independent days": independent_days(),
    "a panel that stands still": shops(wander=0.0),
}


@pytest.mark.parametrize("case", IN_ORDER)
def test_rows_that_drift_are_validated_in_time_order(case):
    table, columns, series = IN_ORDER[case]
    summary = fit(table)
    assert summary["cv"]["scheme"].endswith("in time order")
    assert (summary["time"]["columns"], summary["time"]["series"]) == (columns, series)
    assert any("time order" in note and "--shuffle" in note for note in summary["notes"])


@pytest.mark.parametrize("case", SHUFFLED)
def test_a_date_on_independent_rows_changes_nothing(case):
    summary, shuffled = fit(SHUFFLED[case]), fit(SHUFFLED[case], shuffle=True)
    aside = dict.fromkeys(["command", "warnings"])
    assert summary | aside == shuffled | aside


@pytest.mark.parametrize(
    ("options", "scheme"),
    [
        ({"shuffle": True}, "shuffled"),
        ({"shuffle": False}, "contiguous"),
        ({"group": "shop"}, "whole groups"),
    ],
)
def test_folds_that_the_user_chose_are_kept(options, scheme):
    assert scheme in fit(shops(), folds=4, **options)["cv"]["scheme"]


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (shops(), "week"),
        (by_year(int), "year"),
        (by_year(int), "mon"),
        (by_year(calendar.month_abbr.__getitem__), "year"),
    ],
)
def test_the_decision_gives_what_naming_the_column_gives(table, column):
    decided, named = fit(table), fit(table, time=column)
    assert (decided["cv"], decided["time"]) == (named["cv"], named["time"])


def test_a_named_year_need_not_be_a_feature_and_leaves_a_dropped_month_alone():
    table = by_year(int).with_columns(x=pl.col("y").sqrt())
    assert fit(table, time="year", features=["mon", "x"])["time"]["columns"] == ["year", "mon"]
    assert fit(table, time="year", drop="mon")["time"]["columns"] == ["year"]


def test_a_test_share_takes_the_latest_rows():
    held_out = fit(GROWING.reverse(), test_size=0.25, folds=0)["test"]
    assert held_out == pytest.approx(fit(GROWING[:90], test=GROWING[90:], folds=0)["test"])


def test_streaming_decides_alike(tmp_path, monkeypatch):
    monkeypatch.setattr("riata.passes.time_order.deciding._SAMPLE_ROWS", 1_500)
    shops(200, 30).write_csv(path := tmp_path / "shops.csv")
    whole, streamed = fit(path), fit(path, memory_limit="300KB")
    assert streamed["source"]["streamed"]
    assert whole["time"]["series"] == streamed["time"]["series"] == ["shop"]
    assert whole["time"]["naive"] == streamed["time"]["naive"]
    assert whole["cv"]["rmse"] == pytest.approx(streamed["cv"]["rmse"])


def test_few_times_make_fewer_folds_unless_the_folds_were_given():
    table = by_year(int).rename({"mon": "shop"})
    assert fit(table, time="year")["cv"]["scheme"] == "9 folds in time order"
    assert len(fit(table[:24], time="year")["cv"]["folds"]) == 1
    with pytest.raises(riata.InputError, match="9 or fewer"):
        fit(table, time="year", folds=10)


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("textbook/kc_house_data.csv", "price"),
        ("textbook/ames_train.csv", "SalePrice"),
    ],
)
def test_public_tables_of_sales_stay_shuffled(public_data, file, target):
    assert fit(public_data / file, target=target, folds=2)["time"] is None
