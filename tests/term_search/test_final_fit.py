"""The exact fit, under the penalties that the search passes on, is the model that it found."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import riata
from riata.term_search.growth import Growth

ROWS = 3000
WORDS = np.array(["bright", "quiet", "old", "large", "damp", "new", "near", "dark"])


def table():
    """Effects of every kind, most of them so weak that a wrong penalty would show."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, ROWS))
    zone, postcode, hour = (rng.integers(0, count, ROWS) for count in (250, 300, 24))
    words, flag, day = (
        rng.integers(0, 8, (ROWS, 3)),
        rng.random(ROWS) < 0.3,
        rng.integers(0, 900, ROWS),
    )
    signal = np.sin(2 * a) + a * b / 3 + flag / 5 + np.sin(day / 60) / 4
    signal += rng.normal(0, 0.4, 250)[zone] + rng.normal(0, 0.4, 300)[postcode]
    signal += rng.normal(0, 0.3, 24)[hour] + rng.normal(0, 0.2, 8)[words].sum(axis=1)
    columns = {
        "a": a * 1000,
        "b": np.where(rng.random(ROWS) < 0.1, np.nan, b),
        "zone": [f"z{each}" for each in zone],
        "postcode": postcode,
        "hour": hour,
        "flag": flag,
        "day": [date(2020, 1, 1) + timedelta(int(each)) for each in day],
        "title": [f"{' '.join(each)} {row}" for row, each in enumerate(WORDS[words])],
        "size": rng.uniform(0.5, 2, ROWS),
    }
    return pl.DataFrame(columns), signal, rng


TARGETS = {
    "squared": ({}, lambda s, rng: 50 * (s + rng.normal(size=ROWS))),
    "weighted": ({"weight": "size"}, lambda s, rng: s + rng.normal(size=ROWS)),
    "logistic": ({}, lambda s, rng: rng.logistic(size=ROWS) < 2 * s),
    "poisson": (
        {"loss": "poisson", "exposure": "size"},
        lambda s, rng: rng.poisson(np.exp(s / 2 + 1)),
    ),
    "gamma": ({"loss": "gamma"}, lambda s, rng: rng.gamma(4, 100 * np.exp(s / 2))),
}


@pytest.mark.parametrize("name", TARGETS)
def test_the_fitted_values_are_those_of_the_search(name, monkeypatch):
    (frame, signal, rng), (options, target), searches = table(), TARGETS[name], []
    prior = Growth.prior
    monkeypatch.setattr(Growth, "prior", lambda self: searches.append(self) or prior(self))
    model = riata.fit(frame.with_columns(y=target(signal, rng)), shuffle=True, folds=4, **options)
    (search,) = searches
    assert {term["kind"] for term in model.summary()["terms"]} >= {"curve", "levels", "words"}
    fitted, found = model.contents.predictor.values(search.space.frame), search.model.eta
    assert np.std(fitted - found) < 0.02 * np.std(found)
