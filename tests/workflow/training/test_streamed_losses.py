"""Every loss gives the in-memory model from parts of a table, in a bounded number of passes."""

import polars as pl
import pytest
from policies import policies, settings
from same_model import write_parts

import riata
from riata.api.running import fit_with
from riata.options.catalogue import options_from
from riata.watcher import Watcher

TABLE = policies(900).with_columns(
    age=pl.when(pl.col("size") < 1.2).then("age"), huber=pl.col("gamma") ** 2
)
SMALL = {"memory_limit": "40KB"}


@pytest.fixture(autouse=True)
def few_parts(monkeypatch):
    monkeypatch.setattr("riata.reading.table._PARTS_IN_LIMIT", 1)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_parts(TABLE, tmp_path_factory.mktemp("parts"), [1, 400], "parquet")


@pytest.mark.parametrize(
    ("loss", "options"),
    [
        ("logistic", {"loss": None, "model": "lasso", "test_size": 0.2}),
        ("logistic", {"model": "ols", "weight": "years"}),
        ("poisson", {"model": "ridge", "alphas": "1,10,100"}),
        ("gamma", {"alpha": 0.01, "folds": 0, "scale": "max"}),
        ("tweedie", {"alphas": "0.01,0.1", "adaptive": True}),
        ("huber", {"alphas": "0.01,0.1", "exposure": None, "weight": "years"}),
    ],
)
def test_streaming_gives_the_model_that_memory_gives(files, loss, options):
    options = settings(loss) | {"folds": 3} | options
    streamed, held = riata.fit(files, **options | SMALL), riata.fit(TABLE, **options)
    ours, theirs = streamed.summary(), held.summary()
    assert ours["source"]["streamed"] and ours["gap"] <= 1e-9
    for key in ("alpha", "objective"):
        assert ours[key] == (theirs[key] and pytest.approx(theirs[key], rel=1e-8))
    assert streamed.predict(TABLE) == pytest.approx(held.predict(TABLE), rel=1e-5)
    for basis in ("train", "cv", "test"):
        for key in {"deviance", "d2", "auc"}.intersection(theirs[basis] or ()):
            assert ours[basis][key] == pytest.approx(theirs[basis][key], rel=1e-6)


class _PassCounter(Watcher):
    passes = 0

    def progress(self, label, done, total):
        self.passes += label == "Fitting" and done == 0


def test_passes_do_not_grow_with_the_alphas_or_the_folds(files):
    counts = []
    for alphas, folds in (("0.001:0.1:5", 2), ("0.001:0.1:60", 6)):
        options = (
            settings("logistic") | SMALL | {"model": "lasso", "alphas": alphas, "folds": folds}
        )
        fit_with(files, options_from(options), counter := _PassCounter())
        counts.append(counter.passes)
    assert 0 < counts[1] <= counts[0] + 4
