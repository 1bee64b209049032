"""What is said and drawn of a term is what the model predicts, and its range is the textbook's."""

import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import riata
from riata.report import plots, terminal
from riata.report.drivers import drivers
from riata.report.effects.profiles import Profiles
from riata.report.effects.uncertainty import draws_of
from riata.report.effects.units import Amounts, OddsRatios, Percentages
from riata.report.screen import Screen
from riata.report.subjects import abridged

Z = 1.645
SAMPLING = 0.12  # four standard errors of an SD from 500 draws


def statements_of(model):
    return {each.name: each.statements for each in drivers(Profiles(model, draws_of(model)), 99)}


def log_prices(model, **columns):
    """Of one apartment, but for these columns."""
    rest = riata.datasets.apartments(1).drop("price", *columns)
    return np.log(model.predict(pl.DataFrame(columns).join(rest, how="cross")))


def test_a_curve_is_the_change_in_the_prediction_and_its_band_holds_the_truth(searched):
    ax = plots.term_effect(searched, term="built")
    years, effects = ax.lines[0].get_data()
    predicted = log_prices(searched, built=years)
    assert effects - effects[0] == pytest.approx(predicted - predicted[0], abs=1e-9)

    def truth(built):
        return -0.28 * np.exp(-(((built - 1970) / 22) ** 2))

    band, true = ax.collections[0].get_paths()[0], truth(years) - truth(np.r_[1900:2025]).mean()
    assert band.contains_points(np.column_stack([years, true])[1:-1]).mean() > 0.7
    assert np.abs(band.vertices[:, 1]).max() < np.abs(effects).max() + 0.04


def test_a_pair_is_drawn_whole_and_stated_as_a_difference_of_differences(searched):
    lines = plots.term_effect(searched, term="floor × lift").lines[:2]
    floors = np.arange(len(lines[0].get_xdata()))
    without, lifted = (
        log_prices(searched, floor=floors, lift=[b] * len(floors)) for b in (False, True)
    )
    assert lines[1].get_ydata() - lines[0].get_ydata() == pytest.approx(lifted - without, abs=1e-9)

    (said,) = statements_of(searched)["floor × lift"]
    high, low = (int(word) for word in said.words.split() if word.isdigit())
    assert said.words == f"more for lift yes at floor {high} than at {low}"
    assert said.effect == pytest.approx((lifted - without)[high] - (lifted - without)[low])
    assert said.effect == pytest.approx(0.065 * (high - low), abs=2 * said.margin)


def test_a_heat_map_is_blank_where_there_are_no_rows():
    a, b = np.random.default_rng(0).uniform(0, 1, (2, 900))
    table = pl.DataFrame({"a": a, "b": a + b, "y": np.sin(4 * a) * b})
    model = riata.fit(table, model="ridge", alpha=0.1, interact="a:b", folds=0)
    cells = plots.term_effect(model, term="a × b").images[0].get_array()
    assert cells.mask[[0, -1], [-1, 0]].all()
    assert not cells.mask.diagonal().any()


def test_levels_are_measured_from_the_average_row(searched):
    ax = plots.term_effect(searched, term="condition")
    levels = [label.get_text() for label in ax.get_yticklabels()]
    assert levels == ["like new", "good", "fair", "to renovate"]
    rows = riata.datasets.apartments(4).with_columns(condition=pl.Series(levels))
    assert ax.lines[0].get_xdata() == pytest.approx(searched.explain(rows)["condition"].to_numpy())


def test_a_loaded_model_draws_the_same_curve_without_a_band(searched, tmp_path):
    searched.save(tmp_path / "model.json")
    fresh, loaded = map(plots.term_effect, (searched, riata.load(tmp_path / "model.json")))
    assert loaded.lines[0].get_xydata() == pytest.approx(fresh.lines[0].get_xydata())
    assert (len(fresh.collections), len(loaded.collections)) == (2, 1)  # the other is the histogram
    with pytest.raises(riata.InputError, match="no term 'areas'"):
        plots.term_effect(searched, term="areas")


def test_the_terminal_lists_terms_and_the_gain_within_80_columns(searched):
    stream, summary = io.StringIO(), searched.summary()
    terminal.show_fit(screen := Screen(stream), summary, searched)
    screen.show()
    lines = stream.getvalue().splitlines()
    gain = 1 - summary["cv"]["rmse"] / summary["plain"]["rmse"]
    assert any(line.startswith(f"The search cut the RMSE by {gain:.0%}") for line in lines)
    first = next(at for at, line in enumerate(lines) if line.startswith("  Term")) + 1
    assert max(map(len, lines[first : lines.index("", first)])) <= 80
    named = [line for line in lines[first:] if not line.startswith("   ")]
    for line, term in zip(named, summary["terms"][:6], strict=False):
        assert line.startswith(f"  {term['name']}  ")
        assert f"±{np.expm1(term['effect']) * 100:.2g}%" in line
    assert len(lines) < 40


def test_slopes_are_per_a_step_that_a_person_can_picture():
    rng = np.random.default_rng(0)
    days, km, share = rng.integers(0, 2000, 300), rng.normal(7e4, 4e4, 300), rng.random(300)
    rare, owners = (rng.random(300) < 0.05) * 1, rng.poisson(0.2, 300)
    y = 0.01 * days - 3e-5 * km + 5 * share + 7 * rare + 2 * owners
    sold = [date(2020, 1, 1) + timedelta(int(each)) for each in days]
    table = pl.DataFrame({"sold": sold, "km": km, "share": share, "rare": rare, "owners": owners})
    said = statements_of(riata.fit(table.with_columns(y=y), model="ols", folds=0))
    for name, effect, words in [
        ("sold trend", 3.652425, "per year"),
        ("km", -0.3, "per 10,000"),
        ("share", 0.5, "per 0.1"),
        ("rare", 7, "if 1, against 0"),
        ("owners", 2, "per unit"),
    ]:
        assert (said[name][0].effect, said[name][0].words) == (pytest.approx(effect), words)


@pytest.mark.parametrize("intercept", [True, False])
def test_without_a_penalty_the_range_is_the_confidence_interval(houses, intercept):
    model = riata.fit(houses, model="ols", features="area,rooms,age", folds=0, intercept=intercept)
    errors = [term["se"] for term in model.summary()["inference"]["terms"]][intercept:]
    assert draws_of(model).deviations.std(axis=0) == pytest.approx(errors, rel=SAMPLING)
    assert statements_of(model)["age"][0].margin == pytest.approx(10 * Z * errors[2], rel=SAMPLING)


@pytest.mark.parametrize("levels", [3, 1001])
def test_with_ridge_the_range_is_the_posteriors(levels):
    rng = np.random.default_rng(0)
    shop = np.arange(3003) % levels
    x = rng.normal(size=levels)[shop] + 0.2 * rng.normal(size=len(shop))
    y = x + rng.normal(size=levels)[shop] + rng.normal(size=len(shop))
    table = pl.DataFrame({"x": x, "shop": [f"s{each:04}" for each in shop], "y": y})
    model = riata.fit(table, model="ridge", alpha=2, scale="none", folds=2)
    X = np.column_stack([x, np.eye(levels)[shop]])
    X -= X.mean(axis=0)
    covariance = model.summary()["cv"]["mse"] * np.linalg.inv(X.T @ X + 2 * np.eye(levels + 1))
    deviations = draws_of(model).deviations[:, :4]
    assert deviations.std(axis=0) == pytest.approx(covariance.diagonal()[:4] ** 0.5, rel=SAMPLING)


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_an_odds_ratio_has_the_range_of_fishers_information(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    y = rng.random(800) < 1 / (1 + np.exp(1 - x))
    table = pl.DataFrame({"x": x, "y": y})
    model = riata.fit(table, model=kind, alpha=1e-6, folds=0)
    p, X = model.predict(table), np.column_stack([np.ones(800), x])
    error = np.linalg.inv(X.T * (p * (1 - p)) @ X)[1, 1] ** 0.5
    (said,) = statements_of(model)["x"]
    assert said.margin == pytest.approx(Z * error, rel=SAMPLING if kind == "ridge" else 0.3)


def test_effects_are_said_in_the_units_of_their_scale():
    assert [Amounts().text(each) for each in (1234.5, -0.04567)] == ["+1,230", "-0.0457"]
    ratios = np.log([1.234, 0.5, 3.456, 25, 0.001])
    assert list(map(Percentages().text, ratios)) == ["+23%", "-50%", "+246%", "×25", "-99.9%"]
    assert list(map(OddsRatios().text, ratios)) == ["×1.23", "×0.50", "×3.46", "×25", "×0.001"]


def test_a_long_name_loses_its_brackets_before_its_columns():
    name = "Cement (component 1)(kg in a m^3 mixture) × Age (day)"
    assert [abridged(name, most) for most in (60, 26, 10)] == [name, "Cement × Age", "Ce…t × Age"]
