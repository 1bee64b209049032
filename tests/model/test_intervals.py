"""Intervals hold their share of each kind of row, on rows that the model never saw."""

import numpy as np
import polars as pl
import pytest
from houses import linear_data, numeric_table
from policies import policies, settings

import riata
from riata.workflow.finishing.intervals.spread_fitting import BinnedColumn, fit_spread


def held(model, table, level=0.9):
    _, lower, upper = model.intervals(table, level)
    y = table[:, -1].to_numpy()
    return (lower <= y) & (y <= upper)


def quarters(values):
    return np.array_split(np.argsort(values), 4)


def shops(rows, seed):
    """The noise depends on a level, and on a number that has no effect on the mean."""
    rng = np.random.default_rng(seed)
    x, bustle, kind = rng.normal(size=rows), rng.normal(size=rows), rng.integers(0, 3, rows)
    noise = [rng.normal(size=rows), 6 * rng.uniform(-1, 1, rows), rng.exponential(3, rows) - 3]
    y = 3 * x + np.choose(kind, noise) * np.exp(bustle / 2)
    return pl.DataFrame({"x": x, "bustle": bustle, "kind": np.array([*"abc"])[kind], "y": y})


def proportional(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.1, 10, rows)
    return pl.DataFrame({"x": x, "y": 10 * x * rng.lognormal(0, 0.4, rows)})


@pytest.mark.parametrize("name", ["ridge", "knn", "tree"])
def test_every_level_and_range_is_covered(name):
    model, new = riata.fit(shops(4000, 0), model=name, folds=5), shops(12_000, 1)
    inside = held(model, new)
    groups = [(new["kind"] == kind).to_numpy() for kind in "abc"]
    groups += quarters(new["bustle"]) + quarters(model.predict(new))
    assert inside.mean() == pytest.approx(0.9, abs=0.015)
    assert [inside[rows].mean() for rows in groups] == pytest.approx([0.9] * 11, abs=0.04)
    for level in (0.5, 0.99):
        assert held(model, new, level).mean() == pytest.approx(level, abs=(1 - level) / 20 + 0.005)


@pytest.mark.parametrize("rows", [300, 4000])
@pytest.mark.parametrize("noise", ["exponential", "lognormal"])
def test_skewed_noise_gives_lopsided_intervals_no_wider_than_symmetric_ones(noise, rows):
    X, y = linear_data(rows + 4000, noise=0.0)
    table = numeric_table(X, y + getattr(np.random.default_rng(2), noise)(size=len(y)))
    model = riata.fit(table[:rows], model="ols")
    prediction, lower, upper = model.intervals(table)
    errors = np.abs(model.evidence.rows.y - model.evidence.rows.out_of_fold)
    assert np.mean(upper - lower) < 1.03 * 2 * np.quantile(errors, 0.9, method="higher")
    assert rows < 1000 or np.mean(upper - prediction) > 1.3 * np.mean(prediction - lower)
    assert held(model, table[rows:]).mean() == pytest.approx(0.9, abs=0.7 / rows**0.5 + 0.005)


def test_small_amounts_are_centred_where_they_lie_and_not_where_the_line_passes():
    misses = []
    for seed in range(8):
        model = riata.fit(proportional(600, seed), model="ols")
        prediction, lower, upper = model.intervals({"x": [0.2]})
        assert lower <= max(prediction, 0) <= upper
        misses.append(upper - 2 * np.exp(0.658))
    assert np.abs(misses).mean() < 1.0


def test_the_public_case_of_proportional_noise(public_data):
    model = riata.fit(public_data / "cases/het.csv", target="y")
    _, lower, upper = model.intervals({"x": [0.2]})
    assert [*lower, *upper] == pytest.approx([1, 4], rel=0.2)


@pytest.mark.parametrize("sign", [1, -1])
def test_small_amounts_get_narrow_intervals_on_their_side_of_zero(sign):
    table = proportional(2000, 0).with_columns(pl.col("y") * sign)
    model = riata.fit(table, model="ols")
    ends = sign * np.array(model.intervals({"x": [0.3, 9.5, -5.0]})[1:])[::sign]
    assert ends[0, 0] > 0.5 and ends[1, 0] < 9  # truly 1.6 to 5.8
    assert ends[:, 1] == pytest.approx(95 * np.exp([-0.658, 0.658]), rel=0.15)
    assert ends[0, 2] == 0 < ends[1, 2]


def test_a_logarithms_intervals_are_not_moved_by_its_correction():
    model = riata.fit(
        proportional(3000, 0).with_columns(pl.col("x").log()), log_target=True, model="ols"
    )
    _, lower, upper = model.intervals({"x": [0.0]})
    assert [*lower, *upper] == pytest.approx(10 * np.exp([-0.658, 0.658]), rel=0.05)


@pytest.mark.parametrize("rows", [60, 400, 3000])
def test_constant_noise_gets_one_symmetric_width(rows):
    X, y = linear_data(rows, 20, seed=rows)
    model = riata.fit(numeric_table(X, y - y.mean()), model="ols")
    prediction, lower, upper = model.intervals(X)
    errors = np.sort(np.abs(model.evidence.rows.y - model.evidence.rows.out_of_fold))
    width = errors[int(np.ceil(0.9 * (rows + 1))) - 1]
    assert upper - prediction == pytest.approx(width, rel=0.005)
    assert prediction - lower == pytest.approx(width, rel=0.005)


def test_pure_noise_seldom_admits_a_column():
    rng = np.random.default_rng(0)
    columns = [BinnedColumn(rng.integers(0, 6, 500), np.eye(6)) for _ in range(10)]
    fits = [fit_spread(rng.standard_t(3, 500), columns, in_order=False) for _ in range(100)]
    assert sum(bool(fit.effects or fit.lean) for fit in fits) <= 3


@pytest.mark.parametrize("y", [np.full(80, 3.0), np.arange(80.0), np.eye(80)[0], np.zeros(80)])
def test_targets_without_noise_have_finite_intervals(y):
    table = pl.DataFrame({"x": np.arange(80.0) + 0.5, "y": y})
    _, lower, upper = riata.fit(table, model="ols").intervals(table)
    assert (upper - lower).max() < 0.2 and (lower <= upper).all()


def test_counts_and_amounts_that_are_often_zero_reach_down_to_it():
    new = policies(4000, seed=1)
    for loss in ("poisson", "tweedie"):
        model = riata.fit(policies(2000), model="ridge", folds=4, **settings(loss))
        prediction, lower, _ = model.intervals(new)
        assert lower.min() == 0 and (lower[prediction < 1] == 0).mean() > 0.99


def test_a_probability_has_no_interval():
    model = riata.fit(policies(), model="ridge", folds=2, **settings("logistic"))
    with pytest.raises(riata.InputError, match="probability of an event"):
        model.intervals(policies())


def test_a_saved_model_names_no_rare_label(tmp_path):
    names = [f"person {row}" if row % 2 else "anonymous" for row in range(600)]
    riata.fit(
        shops(600, 0).insert_column(0, pl.Series("who", names)),
        terms="linear",
        output=tmp_path / "m.json",
    )
    contents = riata.load(tmp_path / "m.json").contents
    assert "person" not in str([contents.intervals.spread.to_json(), contents.reference.to_json()])


def test_bike_rentals_are_covered_at_every_hour(public_data):
    table = pl.read_csv(public_data / "tables/bike_hours.csv")
    table = table.drop("instant", "dteday", "casual", "registered")
    new = np.arange(table.height) % 2 == 1
    new ^= np.arange(table.height) // 24 % 2 == 1
    # Each half is held out in turn: on a fifth of the rows, chance alone moves an hour by 2.5%.
    inside, hours = np.empty(table.height), table["hr"].to_numpy()
    for half in (new, ~new):
        model = riata.fit(table.filter(~half), model="ridge", categorical="hr", shuffle=True)
        inside[half] = held(model, table.filter(half))
        assert model.intervals(table).lower.min() >= 0
    by_hour = np.bincount(hours, inside) / np.bincount(hours)
    assert by_hour == pytest.approx(np.full(24, 0.9), abs=0.06)


def test_smokers_are_covered_as_others_are(public_data):
    table = pl.read_csv(public_data / "tables/insurance.csv")
    inside, smokes = np.empty(table.height), (table["smoker"] == "yes").to_numpy()
    for new in np.arange(table.height) % 3 == np.arange(3)[:, None]:
        inside[new] = held(riata.fit(table.filter(~new)), table.filter(new))
    assert [inside[smokes].mean(), inside[~smokes].mean()] == pytest.approx([0.9, 0.9], abs=0.04)
