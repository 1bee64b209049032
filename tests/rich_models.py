"""Small fitted models that between them have every kind of term and of scale, with new rows."""

from functools import cache

import numpy as np
import polars as pl
from mixed_tables import listings

import riata

KINDS = ("shapes", "series", "poisson", "logistic")


def flats(rows, seed):
    rng = np.random.default_rng(seed)
    frame = listings(rows, seed)
    area, store = frame["area"].to_numpy(), rng.integers(1, 9, rows)
    city = rng.choice(["Lyon", "Metz", "Pau"], rows)
    rent = 40 * np.sin(area / 9) + (city == "Pau") * area + 60 * (store % 3) + rng.normal(size=rows)
    return frame.with_columns(
        area=frame["area"].scatter(np.arange(0, rows, 17), None),
        store=store,
        city=city,
        years=rng.uniform(0.5, 3, rows),
        rent=rent + 50 * frame["title"].str.contains("loft").fill_null(False).to_numpy(),
    )


def sales(days):
    rng, day = np.random.default_rng(0), np.array(days)
    growth = day / 900 + np.maximum(day - 700, 0) / 400 + np.sin(day * 2 * np.pi / 365.25) / 3
    amounts = np.exp(3 + growth + rng.normal(0, 0.02, len(day)))
    return pl.DataFrame({"day": np.datetime64("2018-01-01") + day, "sales": amounts})


@cache
def rich_model(kind):
    """A model, and rows that it has not seen."""
    if kind == "series":
        model = riata.fit(sales(range(0, 1500, 3)), time="day", log_target=True, folds=4)
        return model, sales(range(-200, 2600, 37))
    frame, new = flats(400, 0), flats(60, 1)
    new = new.with_columns(new["area"].scatter(1, 900.0), new["store"].scatter(2, 77))
    if kind == "shapes":
        terms = {"curve": ["area"], "interact": ["area:city"], "words": ["title"]}
        return riata.fit(frame.drop("years"), folds=3, **terms), new
    plain = {"terms": "linear", "curve": ["area"], "folds": 3}
    if kind == "logistic":
        return riata.fit(frame.with_columns(rent=pl.col("rent") > 110), **plain), new
    counts = (pl.col("rent").abs() * pl.col("years") / 30).round()
    return riata.fit(
        frame.with_columns(rent=counts), loss="poisson", exposure="years", **plain
    ), new
