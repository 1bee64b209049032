import numpy as np
import pytest

from riata.selection.stratified import label_ranks, stratified_folds


@pytest.mark.parametrize("share", [0.004, 0.3, 0.9])
def test_each_fold_gets_its_share_of_both_labels_however_the_rows_are_cut(share):
    y = (np.random.default_rng(0).random(1003) < share) * 1.0
    assign, numbers = stratified_folds(10, len(y), int(y.sum()), 3).assign, np.arange(len(y))
    blocks = assign(numbers, label_ranks(y, 0, 0))
    assert np.ptp(np.bincount(blocks)) <= 1 and np.ptp(np.bincount(blocks, y)) <= 1
    parts = [
        assign(rows, label_ranks(y[rows], int(y[: rows[0]].sum()), rows[0]))
        for rows in np.split(numbers, [1, 8, 500])
    ]
    assert np.array_equal(np.concatenate(parts), blocks)
