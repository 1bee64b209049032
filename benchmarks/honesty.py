"""Whether the default model's reported error holds on new rows, in simulation.

Each table has 8 normal columns, a code, a category and noise of variance 1. The figure is the mean
over the tables of the reported MSE divided by the MSE on 10,000 new rows, with its standard error.
"""

import argparse

import numpy as np
import polars as pl

import riata
from benchmarks import layout

SIGNALS = {
    "pure noise": lambda X, code, kind: 0.0,
    "a line": lambda X, code, kind: X[:, 0] - X[:, 1] / 2 + (kind == 1),
    "curves, codes and a pair": lambda X, code, kind: (
        1.5 * np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + np.cos(code**2)
    ),
}
TABLES = {100: 60, 250: 40, 2_000: 15}  # for each number of rows


def table(rows: int, signal: str, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng([rows, seed])
    X, code, kind = rng.normal(size=(rows, 8)), rng.integers(0, 8, rows), rng.integers(0, 3, rows)
    y = SIGNALS[signal](X, code, kind) + rng.normal(size=rows)
    return pl.DataFrame(X).with_columns(code=code, kind=np.array(list("abc"))[kind], y=y)


def cell(rows: int, signal: str) -> str:
    new, ratios, searched = table(10_000, signal, 0), [], 0
    for seed in range(TABLES[rows]):
        model = riata.fit(table(rows, signal, seed))
        summary, real = model.summary(), np.mean((model.predict(new) - new["y"].to_numpy()) ** 2)
        ratios.append((summary["nested"] or summary["cv"])["mse"] / real)
        searched += summary["plain"] is not None
    error = np.std(ratios, ddof=1) / np.sqrt(len(ratios))
    return f"{np.mean(ratios):.2f} ± {error:.2f} ({searched} of {len(ratios)})"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = [[signal, *(cell(rows, signal) for rows in TABLES)] for signal in SIGNALS]
    header = ["Reported over real (searched models kept)", *(f"{n:,} rows" for n in TABLES)]
    print(layout.table(header, rows))


if __name__ == "__main__":
    main()
