"""--positive binds numbers and booleans: a level's sign depends on how it is spelled."""

import numpy as np
import polars as pl
import pytest

import riata


def patients(non_smoker, smoker):
    rng = np.random.default_rng(0)
    age, sport, smokes = rng.normal(40, 9, 200), rng.normal(size=200), rng.random(200) < 0.3
    known = rng.random(200) < 0.8
    cost = 2 * age - 3 * sport + 50 * smokes + 20 * known + rng.normal(size=200)
    return pl.DataFrame(
        {
            "age": np.where(known, age, np.nan),
            "sport": sport,
            "habit": np.where(smokes, smoker, non_smoker),
            "cost": cost,
        }
    )


@pytest.mark.parametrize("options", [{"model": "ols"}, {"model": "lasso", "alpha": 0.1}], ids=str)
def test_the_fit_does_not_depend_on_the_spelling_of_labels(options):
    tables = patients("absent", "present"), patients("never", "current")
    first, second = (riata.fit(table, positive=True, folds=0, **options) for table in tables)
    np.testing.assert_allclose(first.predict(tables[0]), second.predict(tables[1]), rtol=1e-7)
    weights = second.coefficients
    assert weights["sport"] == 0
    assert weights["habit=never"] < -45 and weights["age missing"] < -10
