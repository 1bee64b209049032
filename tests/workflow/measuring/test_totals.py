"""The predictions of a fitted logarithm add up to the target's total."""

from functools import reduce

import numpy as np
import polars as pl
import pytest

import riata
from riata.workflow.measuring.totals import Totals


def skewed(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return pl.DataFrame({"x": x, "cost": np.exp(2 + 2 * x + rng.normal(size=rows))})


def fitted(table, **options):
    return riata.fit(table, log_target=True, **{"model": "ols"} | options)


@pytest.mark.parametrize("options", [{}, {"folds": 0}, {"model": "tree"}, {"memory_limit": "64KB"}])
def test_totals_are_right_on_old_and_new_rows(tmp_path, options):
    table, new = skewed(3000), skewed(50_000, seed=1)
    table.write_csv(tmp_path / "t.csv")
    model = fitted(tmp_path / "t.csv", **options)
    assert model.predict(table).sum() == pytest.approx(table["cost"].sum(), rel=0.01)
    assert model.predict(new).sum() == pytest.approx(new["cost"].sum(), rel=0.06)


def test_the_weights_stay_those_of_the_logarithm_and_the_errors_are_of_what_is_predicted():
    table = skewed(500)
    model = fitted(table)
    line = np.polyfit(table["x"], table["cost"].log(), 1)
    assert [model.coefficients["x"], model.intercept] == pytest.approx(line)
    errors = model.predict(table) - table["cost"].to_numpy()
    assert model.summary()["train"]["mse"] == pytest.approx(np.mean(errors**2))


@pytest.mark.parametrize("column", ["cost", "x"])
def test_one_wild_row_does_not_scale_the_others(column):
    table = skewed(2000)
    wild = table.with_columns(table[column].clone().scatter(7, {"cost": 1e7, "x": 3.0}[column]))
    assert fitted(wild).predict(table).sum() == pytest.approx(table["cost"].sum(), rel=0.05)


def test_a_weight_counts_as_repeated_rows():
    rng = np.random.default_rng(0)
    y, predicted, times = *rng.lognormal(size=(2, 200)), rng.integers(1, 4, 200)
    totals = Totals.of(y, predicted, times, np.zeros(200, np.intp), 1)
    assert totals.by_block()[0] == pytest.approx(
        [y.repeat(times).sum(), predicted.repeat(times).sum()]
    )


def test_sums_do_not_depend_on_how_rows_are_cut():
    rng = np.random.default_rng(0)
    y, predicted, blocks = *rng.lognormal(size=(2, 300)), rng.integers(0, 3, 300)
    y[[5, 200]] = 1e6, 3e5
    parts = np.split(np.arange(300), [0, 2, 100, 299])
    merged = reduce(
        Totals.merge, (Totals.of(y[i], predicted[i], None, blocks[i], 3) for i in parts)
    )
    kept = y < 1e5
    expected = [[values[kept & (blocks == b)].sum() for values in (y, predicted)] for b in range(3)]
    assert merged.by_block() == pytest.approx(np.array(expected))
