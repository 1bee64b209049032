import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import riata
from riata.selection.folds import contiguous_folds
from riata.workflow.tuning.nested import inner_splits_by_triples


@pytest.mark.parametrize(("count", "fits"), [(9, 12), (10, 18)])
def test_each_fold_validates_once_on_each_other_block_and_never_sees_its_own(count, fits):
    inner = inner_splits_by_triples(contiguous_folds(count, 100))
    for fold, splits in enumerate(inner):
        validated = sorted(block for split in splits for block in split.test)
        assert validated == [block for block in range(count) if block != fold]
        assert not any(split.train & {fold, *split.test} for split in splits)
    assert len({split.train for splits in inner for split in splits}) == fits


def test_the_nested_error_of_a_wide_table_is_that_of_plain_loops():
    rng = np.random.default_rng(1)
    factors = rng.normal(size=(50, 25))
    X = factors @ rng.normal(size=(25, 1100))
    y = factors[:, :8].sum(axis=1) + rng.normal(size=50)
    blocks, alphas = np.arange(50) // 5, [3000, 1000, 300, 100, 30]

    def squares(train, test, alpha):
        train, test = np.isin(blocks, list(train)), np.isin(blocks, list(test))
        return np.sum((Ridge(alpha).fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2)

    folds = contiguous_folds(10, 50)
    chosen = [
        min(alphas, key=lambda alpha: sum(squares(*split, alpha) for split in splits))
        for splits in inner_splits_by_triples(folds)
    ]
    expected = sum(squares(*folds.split(fold), alpha) for fold, alpha in enumerate(chosen))
    table = pl.DataFrame(X).with_columns(y=y)
    model = riata.fit(table, model="ridge", alphas=alphas, scale="none", shuffle=False)
    assert len(set(chosen)) > 1
    assert model.summary()["nested"]["rss"] == pytest.approx(expected, rel=1e-8)
