"""Yes-or-no targets, counts and series are each reported in their own terms."""

import io
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import riata
from riata.report import plots, terminal
from riata.report.page.html import page
from riata.report.screen import Screen

_rng = np.random.default_rng(0)
_age, _years = _rng.normal(40, 10, 1000), _rng.uniform(0.2, 3, 1000)
_value = 0.07 * (_age - 40) - 0.8
POLICIES = pl.DataFrame(
    {
        "age": _age,
        "noise": _rng.normal(size=1000),
        "years": _years,
        "left": np.where(_rng.random(1000) < 1 / (1 + np.exp(-_value)), "<gone>", "stayed"),
        "claims": _rng.poisson(_years * np.exp(_value)),
    }
)
PLAIN = {"features": "age,noise", "terms": "linear", "folds": 3}


def printed(show, *subjects):
    stream = io.StringIO()
    show(screen := Screen(stream), *subjects)
    screen.show()
    return stream.getvalue()


@pytest.fixture(scope="module")
def leaving():
    return riata.fit(POLICIES, target="left", **PLAIN)


@pytest.fixture(scope="module")
def claims():
    return riata.fit(POLICIES, target="claims", loss="poisson", exposure="years", **PLAIN)


def test_the_roc_curve_encloses_the_auc(leaving):
    x, y = plots.roc_curve(leaving).lines[0].get_data()
    auc = roc_auc_score(POLICIES["left"] == "<gone>", leaving.evidence.rows.out_of_fold)
    assert np.trapezoid(y, x) == pytest.approx(auc, abs=1e-3)


def test_calibration_is_by_tenths_of_the_held_out_probabilities(leaving):
    rows = leaving.evidence.rows
    tenths = np.argsort(rows.out_of_fold).reshape(10, -1)
    x, y = plots.calibration(leaving).lines[0].get_data()
    assert x == pytest.approx(rows.out_of_fold[tenths].mean(axis=1), abs=2e-3)
    assert y == pytest.approx(rows.y[tenths].mean(axis=1), abs=0.011)


def test_with_an_exposure_the_tenths_are_of_rates(claims):
    actual, expected = (line.get_ydata() for line in plots.actual_vs_expected(claims).lines)
    assert actual.mean() == pytest.approx(POLICIES["claims"].sum() / _years.sum(), rel=0.02)
    assert (np.diff(expected) > 0).all()
    with pytest.raises(riata.InputError, match="yes-or-no"):
        plots.roc_curve(claims)


def test_yes_or_no_has_odds_ratios_and_no_regression_figures(leaving):
    ratio = f"×{np.exp(10 * leaving.coefficients['age']):.2f}"
    html, text = page(leaving), printed(terminal.show_fit, leaving.summary(), leaving)
    for shown in (html, text):
        assert all(words in shown for words in (ratio, "Odds ratio", "AUC", "Log loss"))
        assert not any(words in shown for words in ("RMSE", "R²", "Actual − predicted"))
    assert all(words in html for words in ("Calibration", "ROC curve", "&lt;gone&gt;"))
    assert "<gone>" not in html


def test_counts_have_percentages_and_tenths(claims):
    change = f"+{np.expm1(10 * claims.coefficients['age']):.0%}"
    html, text = page(claims), printed(terminal.show_fit, claims.summary(), claims)
    assert f"{change} per 10" in text
    assert "Expected deviance" in text
    assert "Actual against expected" in html
    assert "Its deviance is" in html


def test_a_comparison_of_probabilities_is_by_log_loss():
    comparison = riata.compare(POLICIES, target="left", **PLAIN)
    summary = comparison.summary()
    text, html = printed(terminal.show_comparison, summary), page(comparison)
    assert all(f"{model['cv']['log_loss']:.4f}" in text for model in summary["models"])
    assert "RMSE" not in text + html
    widths = [bar.get_width() for bar in plots.model_errors(comparison).patches]
    assert widths == pytest.approx(sorted(each["cv"]["log_loss"] for each in summary["models"]))


@pytest.mark.parametrize(("walks", "outcome"), [(False, "beats by"), (True, "does not beat")])
def test_a_series_is_drawn_and_set_beside_repeating_itself(walks, outcome):
    rng, steps = np.random.default_rng(0), np.arange(96)
    level = 50 * np.sin(steps / 15) if walks else steps + 20 * (steps % 12 == 6)
    months = [date(2010 + step // 12, step % 12 + 1, 1) for step in steps]
    table = pl.DataFrame({"month": months, "sales": 100 + level + rng.normal(size=96)})
    model = riata.fit(table, time="month", model="ridge")
    best = min(each["rmse"] for each in model.summary()["time"]["naive"])
    html, text = page(model), printed(terminal.show_fit, model.summary(), model)
    for shown in (html, " ".join(text.split())):
        assert f"has an RMSE of {best:.3g}" in shown
        assert f"which the model {outcome}" in shown
    assert 'id="series"' in html
