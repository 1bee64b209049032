"""The query carries every kind of term and of scale."""

import numpy as np
import pytest
from rich_models import KINDS, rich_model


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
