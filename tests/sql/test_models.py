"""The query carries every kind of term and of scale."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rich_models import KINDS, rich_model

import riata


def test_the_models_have_the_terms_that_are_to_be_tested():
    predictors = [rich_model(kind)[0].contents.predictor for kind in KINDS]
    terms = [term for each in predictors for term, _ in each.weighted.in_use.values()]
    assert {term.tag for term in terms} >= {"curve", "codes", "pair", "words"}
    axes = {basis.axis.tag for term in terms for basis in getattr(term, "bases", ())}
    assert axes >= {"trend", "season"}
    assert [each.scale.kind for each in predictors] == [
        "identity",
        "logarithm",
        "log link",
        "logit",
    ]
    assert predictors[1].scale.headroom


@pytest.mark.parametrize("kind", KINDS)
def test_new_rows_get_the_models_predictions(database, kind):
    model, new = rich_model(kind)
    found = database.predictions(model.to_sql(dialect=database.dialect), new)
    np.testing.assert_allclose(found, model.predict(new), rtol=1e-9)


@pytest.mark.parametrize("name", ["elastic-net", "ridge-log", "ols-degree", "time-positive"])
def test_a_model_of_format_1_reads_its_units_and_day_first_dates(database, name):
    saved = Path(__file__).parents[1] / "model" / "fixtures" / "format-1"
    model, stored = riata.load(saved / f"{name}.json"), pl.read_csv(saved / "new.csv")
    found = database.predictions(model.to_sql(dialect=database.dialect), stored)
    np.testing.assert_allclose(found, model.predict(saved / "new.csv"), rtol=1e-9)
