"""A seeded table of every kind of column, with a target, weights and groups."""

import numpy as np
import polars as pl
from mixed_tables import mixed_table


def houses(rows=120, seed=0, gaps=0.15):
    """`price` is last. `w` and `street` are not features unless a test leaves them in."""
    rng = np.random.default_rng([seed, 1])
    whole = mixed_table(rows, seed, gaps=0.0)
    price = (
        200
        + 2 * whole["area"].to_numpy()
        + 9 * whole["rooms"].to_numpy()
        + 15 * whole["lift"].to_numpy()
        + 25 * (whole["city"] == "Nice").to_numpy()
        + 0.05 * (whole["sold"].dt.epoch("d").to_numpy() - 18_000)
        + rng.normal(0, 10, rows)
    )
    return mixed_table(rows, seed, gaps).with_columns(
        w=pl.Series(rng.integers(1, 5, rows).astype(float)),
        street=pl.Series([f"street {n}" for n in rng.integers(0, 30, rows)]),
        price=pl.Series(price),
    )


def plain_houses(rows=120, seed=0, gaps=0.15):
    return houses(rows, seed, gaps).drop("w", "street")


def numeric_table(X, y):
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(X.T)} | {"y": y})


def linear_data(rows=80, columns=6, seed=0, noise=1.0):
    """The first three columns matter, and the columns have unlike scales."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = 5 + X[:, :3] @ [3.0, -2.0, 1.0] + noise * rng.normal(size=rows)
    return X * np.resize([1.0, 10.0, 0.2], columns) + 1, y


def slopes(model):
    return np.array(list(model.coefficients.values()))


def fold_errors(model):
    return [fold["mse"] for fold in model.summary()["cv"]["folds"]]
