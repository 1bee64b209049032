"""A model in use: its intervals' coverage, false alarms of drift, and the time for one row.

    python -m benchmarks.in_use [coverage] [alarms] [row]

Coverage is of 90% intervals on every fifth row of the public tables, which RIATA_DATA points to.
A level is large when it has 200 of those rows, so that chance moves its coverage by about 2%.
"""

import os
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.signal import lfilter

import riata
from benchmarks import layout
from benchmarks.timing import command_line
from riata.arrays import Floats
from riata.reading.table import open_table

DATA = Path(os.environ.get("RIATA_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Each file's target, by name or position, and the columns to drop.
TABLES: dict[str, tuple[str | int, list[str]]] = {
    "tables/insurance.csv": ("charges", []),
    "tables/bike_hours.csv": ("cnt", ["instant", "dteday", "casual", "registered"]),
    "tables/walmart.csv": ("Weekly_Sales", ["Date"]),
    "messy/Concrete_Data.xls": (-1, []),
    "messy/SeoulBikeData.csv": (1, ["Date"]),
    "textbook/california_housing.csv": ("median_house_value", []),
    "textbook/kc_house_data.csv": ("price", ["id", "date"]),
    "textbook/ames_train.csv": ("SalePrice", ["Id"]),
    "textbook/diabetes.tab.txt": ("Y", []),
    "coursework/housing.data": (-1, []),
    "coursework/winequality-white.csv": ("quality", []),
}
UNSEEN = ["test_scores", "house_prices", "check_times", "air_fares", "birth_weights"]
UNSEEN += ["fuel_economy", "humidity"]
MODELS: dict[str, dict[str, Any]] = {
    "default": {},
    "plain": {"terms": "linear"},
    "tree": {"model": "tree"},
    "knn": {"model": "knn"},
}
LARGE_LEVEL = 200


def split(file: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The training rows and every fifth row, with the target last."""
    target, dropped = TABLES.get(file, (-1, []))
    table = open_table(DATA / file)
    target = table.names[target] if isinstance(target, int) else target
    names = [name for name in table.names if name not in (target, *dropped)]
    rows = pl.concat(part.load() for part in table.read([*names, target]).parts)
    rows = rows.drop_nulls(target)
    rows = rows.unique(maintain_order=True) if "wine" in file else rows
    held = np.arange(rows.height) % 5 == 4
    return rows.filter(~held), rows.filter(held)


def coverage(files: list[str], models: list[str]) -> Iterator[list[str]]:
    for file in files:
        train, test = split(file)
        y = test[:, -1].to_numpy()
        for name in models:
            layout.progress(f"{file}: {name}")
            model = riata.fit(train, shuffle=True, **MODELS[name])
            prediction, lower, upper = model.intervals(test)
            inside = (lower <= y) & (y <= upper)
            quarters = np.array_split(inside[prediction.argsort(kind="stable")], 4)
            levels = [inside[rows] for rows in large_levels(test[:, :-1])]
            assert model.evidence is not None
            errors = np.abs(model.evidence.rows.y - model.evidence.rows.out_of_fold)
            width = np.mean(upper - lower) / (2 * np.quantile(errors, 0.9))
            shares = [f"{inside.mean():.1%}", ends(quarters), ends(levels)]
            yield [f"{Path(file).stem}, {name}", f"{len(y):,}", *shares, f"{width:.2f}"]


def large_levels(features: pl.DataFrame) -> Iterator[Floats]:
    for column in features:
        if column.n_unique() <= 30:
            for level, rows in column.drop_nulls().alias("level").value_counts().rows():
                if rows >= LARGE_LEVEL:
                    yield (column == level).arg_true().to_numpy()


def ends(groups: list[Floats]) -> str:
    shares = [group.mean() for group in groups]
    return f"{min(shares):.0%} to {max(shares):.0%}" if shares else layout.NOTHING


def alarms(trials: int) -> Iterator[list[str]]:
    """Skewed, whole-numbered and labelled columns, and noise with heavy tails."""
    rng, sizes = np.random.default_rng(0), (1, 10, 100, 1_000, 20_000)

    def table(rows: int, width: int) -> pl.DataFrame:
        X = rng.normal(size=(rows, width))
        kinds = (
            np.exp,
            np.round,
            np.asarray,
            lambda x: np.array([*"abcde"])[(x * 3).astype(int) % 5],
        )
        columns = {f"x{j}": kinds[j % 4](X[:, j]) for j in range(width)}
        return pl.DataFrame(columns | {"y": X[:, 1] + X[:, 2] + rng.standard_t(3, rows)})

    for rows, width in [(30, 4), (300, 4), (300, 200), (3_000, 20), (30_000, 8)]:
        layout.progress(f"{rows} x {width}")
        raised = np.zeros(len(sizes), int)
        for _ in range(trials):
            model = riata.fit(table(rows, width), model="ridge", folds=5)
            raised += [bool(model.score(table(size, width))["warnings"]) for size in sizes]
        yield [f"{rows:,} x {width}", *(f"{count} of {trials}" for count in raised)]


def series_alarms(trials: int) -> Iterator[list[str]]:
    """Daily sales with a trend, weather that lingers, a wandering price and holidays."""
    rng, changes = (
        np.random.default_rng(0),
        [pl.all(), (pl.col("heat") - 32) / 1.8, pl.col("sold") * 0.6],
    )

    def series(days: int) -> pl.DataFrame:
        day = np.arange(days) + rng.integers(18_000, 18_365)
        weather, mood = lfilter([1], [1, -0.7], rng.normal(size=(2, days)))
        heat = 60 - 20 * np.cos(2 * np.pi * day / 365.25) + 4 * weather
        price, holiday = 100 + np.cumsum(rng.normal(0.02, 0.1, days)), rng.random(days) < 0.03
        sold = 300 + 0.1 * np.arange(days) + 2 * heat + 50 * holiday + 10 * mood
        columns = {"heat": heat, "price": price, "holiday": holiday, "sold": sold}
        return pl.DataFrame({"day": day.astype("datetime64[D]"), **columns})

    for past, ahead, days in [
        (400, 0, 30),
        (400, 0, 120),
        (1000, 0, 7),
        (1000, 0, 30),
        (1000, 300, 90),
        (1000, 0, 365),
    ]:
        layout.progress(f"{past} days, then {days}")
        raised = np.zeros(len(changes), int)
        for _ in range(trials):
            table = series(past + ahead + days)
            model = riata.fit(table[:past], time="day", model="ridge", folds=5)
            raised += [
                bool(model.score(table[-days:].with_columns(each))["warnings"]) for each in changes
            ]
        yield [f"{past:,}", str(ahead), str(days), *(f"{count} of {trials}" for count in raised)]


def one_row(files: list[str]) -> Iterator[list[str]]:
    for file in files:
        train, test = split(file)
        model, row = riata.fit(train, shuffle=True), test[:1, :-1]
        forms = [row.to_dicts(), row, as_pandas(row)]
        calls = [
            *(partial(model.predict, form) for form in forms),
            partial(model.intervals, forms[0]),
        ]
        seconds = [min(timeit.repeat(call, number=50, repeat=7)) / 50 for call in calls]
        yield [Path(file).stem, str(len(model.summary()["terms"])), *map(layout.duration, seconds)]


def as_pandas(frame: pl.DataFrame) -> Any:
    import pandas as pd

    return pd.DataFrame(frame.to_dicts())


def main() -> None:
    parser = command_line(__doc__, repeats=20, budget=0)
    parser.add_argument("parts", nargs="*", default=["coverage", "alarms", "row"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["default", "plain"])
    parser.add_argument("--unseen", action="store_true", help="the tables that chose no default")
    given = parser.parse_args()
    files = [f"more/{name}.csv" for name in UNSEEN] if given.unseen else list(TABLES)
    if "coverage" in given.parts:
        head = ["Table", "Test rows", "Covered", "By quarter", "By large level", "Width / constant"]
        print(layout.table(head, coverage(files, given.models)))
    if "alarms" in given.parts:
        head = ["Trained on", "1 fresh row", "10", "100", "1,000", "20,000"]
        print(layout.table(head, alarms(given.repeats)))
        head = [
            "Days trained on",
            "Gap",
            "Days scored",
            "As they came",
            "°F to °C",
            "Sales cut by 40%",
        ]
        print(layout.table(head, series_alarms(given.repeats)))
    if "row" in given.parts:
        head = ["Table", "Terms", "List of a dict", "polars", "pandas", "With its interval"]
        print(layout.table(head, one_row(files)))
    print(layout.machine())


if __name__ == "__main__":
    main()
