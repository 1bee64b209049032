"""Options that each work alone keep their promises together."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import riata

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WEEKS = np.arange(200)
X, NOISE = np.random.default_rng(0).normal(size=(2, len(WEEKS)))


def days(weeks):
    return [date(2020, 1, 1) + timedelta(weeks=int(each)) for each in weeks]


def weekly(y):
    return pl.DataFrame({"day": days(WEEKS), "x": X, "y": y})


def test_the_logarithms_cap_does_not_move_against_a_monotone_date():
    rows = weekly(np.exp(WEEKS / 60 + X + NOISE / 10))
    model = riata.fit(rows, model="ridge", increasing="day", log_target=True, folds=3)
    for x in (-50.0, -9.0, 0.0, 9.0, 50.0):
        predicted = model.predict(pl.DataFrame({"day": days(range(-300, 600, 10)), "x": x}))
        assert np.diff(predicted).min() >= 0


def test_a_fold_does_not_fit_the_rounding_in_a_curve_beyond_its_rows():
    rows = weekly(np.sin(WEEKS / 30) + X + NOISE / 10)
    model = riata.fit(rows, model="ols", curve="day", increasing="x", time="day", folds=3)
    assert model.summary()["cv"]["rmse"] < 10


@pytest.mark.parametrize("loss", ["logistic", "tweedie"])
def test_a_past_without_events_gives_a_search_and_a_baseline_within_reason(loss):
    rows = weekly(1.0 * ((WEEKS > 120) & (X**2 > 0.6)))
    summary = riata.fit(rows, time="day", drop="day", loss=loss, folds=4).summary()
    assert summary["cv"]["deviance"] < summary["baseline"]["deviance"] < 20


def test_a_searched_curve_keeps_its_penalty_in_an_unpenalized_column():
    rows = weekly(np.abs(X) + NOISE / 2).drop("day")
    usual, exempt = (riata.fit(rows, folds=3, unpenalized=names) for names in ([], ["x"]))
    assert exempt.summary()["plain"] is not None
    assert exempt.predict(rows) == pytest.approx(usual.predict(rows), abs=0.05)


def test_the_trend_of_a_series_keeps_its_penalty_in_an_unpenalized_date():
    rows = weekly(np.sqrt(WEEKS) + np.sin(WEEKS / 8.3) + X + NOISE / 5)
    usual, exempt = (riata.fit(rows, folds=3, unpenalized=names) for names in ([], ["day"]))
    assert exempt.summary()["plain"] is not None
    assert exempt.summary()["cv"]["rmse"] == pytest.approx(usual.summary()["cv"]["rmse"], rel=0.05)


def test_a_month_can_be_in_a_named_pair_before_a_fold_has_seen_it_come_round():
    rows = pl.DataFrame({"year": 2000 + WEEKS // 12, "month": WEEKS % 12 + 1, "x": X})
    rows = rows.with_columns(y=WEEKS / 20 + np.sin(WEEKS / 8) + X + NOISE / 5)[:40]
    summary = riata.fit(rows, interact="month:x", folds=4).summary()
    assert summary["time"]["columns"] == ["year", "month"]
    assert any({*term["columns"]} == {"month", "x"} for term in summary["terms"])


def test_labels_have_no_logarithm():
    with pytest.raises(riata.InputError, match="two labels, which have no logarithm"):
        riata.fit(weekly(np.where(X > 0, "sold", "kept")), log_target=True)
