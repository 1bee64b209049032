"""The reported error counts the search."""

import numpy as np
import polars as pl
import pytest

import riata


def rows(count, seed, signal):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 6))
    y = signal * (np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]) + rng.normal(size=count)
    return pl.DataFrame(X, schema=list("abcdef")).with_columns(y=y)


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"increasing": "d"}])
@pytest.mark.parametrize("fold", [0, 7])
def test_a_fold_is_predicted_the_same_whatever_its_own_targets(options, fold):
    frame = rows(400, 0, signal=3)
    own = np.arange(400) // 40 == fold
    # Reversed, they plant other curves and pairs, which a search that saw them would follow.
    changed = frame.with_columns(y=pl.when(pl.Series(own)).then(-pl.col("y")).otherwise("y"))
    models = [riata.fit(each, shuffle=False, **options) for each in (frame, changed)]
    assert all(model.summary()["plain"] for model in models)
    first, second = (model.evidence.rows.out_of_fold for model in models)
    assert second[own] == pytest.approx(first[own], abs=1e-9)
    assert np.abs(second - first)[~own].max() > 0.1


@pytest.mark.parametrize("signal", [0, 1.5])
def test_the_reported_error_is_not_below_the_error_on_new_rows(signal):
    new, ratios = rows(4000, 99, signal), []
    for seed in range(10):
        model = riata.fit(rows(500, seed, signal), folds=5)
        real = np.mean((model.predict(new) - new["y"].to_numpy()) ** 2)
        ratios.append(model.summary()["cv"]["mse"] / real)
    assert 0.95 < np.mean(ratios) < 1.2
