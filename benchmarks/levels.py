"""Tables whose categories have thousands of levels: `riata.fit` beside a grid search of ridge.

The grid search is scikit-learn's, with 10 alphas and 10 folds, on one-hot columns. riata searches
three L1 ratios and a grid of 100 alphas. "Process" is the processor time of the whole command.
"""

import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import riata
from benchmarks import layout
from benchmarks.timing import CORES, Effort, command_line, run_process, time_call

Codes = dict[str, np.ndarray]


def uneven(rng: Generator, n: int, levels: int) -> np.ndarray:
    """Codes whose frequency is 1 / (rank + 30)."""
    frequency = 1 / (np.arange(levels) + 30)
    return rng.choice(levels, n, p=frequency / frequency.sum())


def places(rng: Generator, n: int) -> Codes:
    codes, size = {"postcode": uneven(rng, n, 2_200)}, 2_200
    for name, coarser in {"city": 400, "county": 80, "state": 20}.items():
        codes[name], size = rng.integers(coarser, size=size)[[*codes.values()][-1]], coarser
    return codes


def cars(rng: Generator, n: int) -> Codes:
    model = uneven(rng, n, 1_500)
    return {"make": rng.integers(40, size=1_500)[model], "model": model}


def ratings(rng: Generator, n: int) -> Codes:
    return {"user": rng.integers(1_500, size=n), "item": uneven(rng, n, 700)}


def table(make: Callable[[Generator, int], Codes], n: int, by_level: int = 0) -> pl.DataFrame:
    """The categories, five numbers, and `by_level` more that describe the first one's levels."""
    rng = np.random.default_rng(0)
    codes = make(rng, n)
    first = next(iter(codes.values()))
    described = rng.normal(size=(first.max() + 1, by_level))[first]
    numbers = np.hstack([rng.normal(size=(n, 5)) + rng.normal(size=(n, 1)), described])
    y = numbers @ rng.normal(0, 0.5, numbers.shape[1]) + rng.normal(size=n)
    y += sum(rng.normal(0, 0.5, each.max() + 1)[each] for each in codes.values())
    labels = {name: [f"{name}_{code}_" for code in each] for name, each in codes.items()}
    return pl.DataFrame(labels).hstack(pl.DataFrame(numbers)).with_columns(y=y)


TABLES = {
    "nested": partial(table, places, 20_000),
    "numbers by level": partial(table, places, 20_000, 6),
    "models within makes": partial(table, cars, 5_400),
    "crossed": partial(table, ratings, 25_000),
}


def grid_search(frame: pl.DataFrame) -> float:
    features = frame.drop("y")
    labels = features.select(pl.col(pl.String)).columns
    encoder = make_column_transformer(
        (OneHotEncoder(), labels), remainder=StandardScaler(), sparse_threshold=1
    )
    search = GridSearchCV(
        Ridge(),
        {"alpha": np.geomspace(1e-2, 1e3, 10)},
        cv=KFold(10, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
        n_jobs=CORES,
    )
    return -search.fit(encoder.fit_transform(features), frame["y"].to_numpy()).best_score_


def processor_time(frame: pl.DataFrame, terms: str) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(file := Path(folder, "table.csv"))
        before = used()
        run_process([sys.executable, "-m", "riata", "fit", file, "--terms", terms], folder)
        return used() - before


def measure(name: str, effort: Effort, terms: str) -> list[str]:
    frame = TABLES[name]()
    fit = partial(riata.fit, frame, terms=terms)
    summary, error = fit().summary(), grid_search(frame)  # these compile, and start the workers
    ours, theirs = time_call(fit, effort), time_call(partial(grid_search, frame), effort)
    return [
        name,
        f"{len(frame):,} x {len(summary['coefficients']):,}",
        *map(layout.duration, (processor_time(frame, terms), ours, theirs)),
        layout.times(theirs / ours),
        f"{summary['cv']['mse'] / error:.3f}",
    ]


def main() -> None:
    parser = command_line(__doc__, repeats=3, budget=6.0)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES), metavar="TABLE")
    parser.add_argument("--terms", choices=("linear", "auto"), default="linear")
    options = parser.parse_args()
    effort = Effort(options.repeats, options.budget)
    rows = [measure(name, effort, options.terms) for name in options.only]
    header = ["Table", "n x p", "Process", "riata", "Grid search", "Ratio", "Error over its"]
    print(layout.table(header, rows))
    print(layout.machine())


if __name__ == "__main__":
    main()
