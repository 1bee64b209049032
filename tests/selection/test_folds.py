import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from riata.errors import InputError
from riata.selection import folds as schemes
from riata.selection.folds import Keys

NO_KEYS = np.empty(0)


def in_chunks(assign, rows, cuts, keys=NO_KEYS):
    assign = pickle.loads(pickle.dumps(assign))
    chunks = np.split(np.arange(rows), sorted(cut % (rows + 1) for cut in cuts))
    return np.concatenate([assign(each, keys[each] if len(keys) else keys) for each in chunks])


cuts = st.lists(st.integers(0, 500), max_size=6)


@given(st.integers(2, 12), st.integers(0, 200), st.integers(0, 2**70), cuts)
def test_shuffled_folds_are_balanced_however_the_rows_are_cut(count, extra, seed, cuts):
    rows = count + extra
    assign = schemes.shuffled_folds(count, rows, seed).assign
    blocks = assign(np.arange(rows), NO_KEYS)
    assert np.ptp(np.bincount(blocks, minlength=count)) <= 1
    assert np.array_equal(blocks, in_chunks(assign, rows, cuts))


def test_shuffled_folds_follow_the_seed_and_no_period_of_the_rows():
    numbers = np.arange(50_000)
    first, second = (schemes.shuffled_folds(10, 50_000, s).assign(numbers, NO_KEYS) for s in (0, 1))
    assert 0.09 < np.mean(first == second) < 0.11
    places = np.bincount(first * 10 + numbers % 10)
    assert places.min() > 420 and places.max() < 580


@pytest.mark.parametrize(("count", "rows"), [(2, 2), (3, 10), (5, 104), (10, 100)])
def test_contiguous_folds_are_those_of_scikit_learn(count, rows):
    blocks = schemes.contiguous_folds(count, rows).assign(np.arange(rows), NO_KEYS)
    for fold, (_, test) in enumerate(KFold(count).split(blocks)):
        assert np.array_equal(np.flatnonzero(blocks == fold), test)


def test_groups_stay_whole_and_folds_are_even():
    keys = np.random.default_rng(0).integers(0, 60, 1000).astype(float)
    assign = schemes.grouped_folds(5, Keys.of(keys), 0).assign
    blocks = in_chunks(assign, 1000, [17, 400], keys)
    assert all(len(set(blocks[keys == key])) == 1 for key in set(keys))
    assert np.ptp(np.bincount(blocks)) < 15


@given(st.lists(st.integers(1, 500), min_size=5, max_size=30))
def test_time_folds_train_on_the_past_and_leave_no_period_empty(counts):
    keys = np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)) * 1.5, counts))
    folds = schemes.time_folds(4, Keys.of(keys))
    blocks = folds.assign(np.arange(len(keys)), keys)
    assert set(blocks) == set(range(5))
    for split in map(folds.split, range(4)):
        train, test = (keys[np.isin(blocks, list(side))] for side in split)
        assert train.max() < test.min()
        assert len(train) == np.count_nonzero(keys < test.min())


def test_past_the_limit_keys_are_a_sample_that_ignores_the_cuts(monkeypatch):
    monkeypatch.setattr(schemes, "MAX_KEYS", 500)
    keys = np.random.default_rng(0).integers(0, 9000, 30_000).astype(float)
    whole, merged = Keys.of(keys), Keys.of(keys[:7]).merge(Keys.of(keys[7:999]))
    merged = merged.merge(Keys.of(keys[999:]))
    assert not whole.complete
    assert np.array_equal(whole, merged)
    for folds in (schemes.grouped_folds(4, whole, 0), schemes.time_folds(3, whole)):
        blocks = folds.assign(np.arange(len(keys)), keys)
        assert len(set(zip(keys, blocks, strict=True))) == len(set(keys))
        assert np.allclose(np.bincount(blocks) / len(keys), 0.25, atol=0.06)
    held = schemes.grouped_test(0.2, whole, 0)(np.arange(len(keys)), keys)
    assert held.mean() == pytest.approx(0.2, abs=0.02)


@given(st.integers(1, 90), st.integers(20, 300), cuts)
def test_the_test_split_has_the_asked_size_however_the_rows_are_cut(percent, rows, cuts):
    for assign in (
        schemes.shuffled_test(percent / 100, rows, 3),
        schemes.contiguous_test(percent / 100, rows),
    ):
        held = assign(np.arange(rows), NO_KEYS)
        assert held.sum() == -(-percent * rows // 100)
        assert np.array_equal(held, in_chunks(assign, rows, cuts))


def test_the_test_split_respects_groups_and_time():
    keys = np.random.default_rng(0).integers(0, 50, 1000).astype(float)
    grouped = schemes.grouped_test(0.2, Keys.of(keys), 0)(np.arange(1000), keys) == 1
    latest = schemes.time_test(0.2, Keys.of(keys))(np.arange(1000), keys) == 1
    assert not set(keys[grouped]) & set(keys[~grouped])
    assert keys[latest].min() > keys[~latest].max()
    assert np.allclose([grouped.mean(), latest.mean()], 0.2, atol=0.02)


def test_a_sample_is_bounded_and_takes_every_row_when_few():
    assert schemes.sampled(np.arange(1000), 37, 1000, 0).sum() == 37
    assert schemes.sampled(np.arange(20), 37, 20, 0).all()


def test_too_few_rows_groups_or_times_say_how_many_folds_would_do():
    three = Keys.of(np.array([1.0, 2, 3, 3]))
    with pytest.raises(InputError, match=r"at least 10 rows.*--folds 7 or fewer"):
        schemes.shuffled_folds(10, 7, 0)
    with pytest.raises(InputError, match=r"at least 4 groups.*--folds 3 or fewer"):
        schemes.grouped_folds(4, three, 0)
    with pytest.raises(InputError, match=r"at least 4 different times.*--folds 2 or fewer"):
        schemes.time_folds(3, three)
