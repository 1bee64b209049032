"""Moments that are taken, merged and subtracted, against sums in extended precision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from riata.matrices.matrix import as_matrix
from riata.matrices.moments import merge, merge_some, without


def assert_moments_of(moments, table, weights):
    table, weights = table.astype(np.longdouble), weights.astype(np.longdouble)
    mean = table[0] + weights @ (table - table[0]) / weights.sum()
    scatter = (table - mean).T * weights @ (table - mean)
    norms = np.sqrt(scatter.diagonal())
    assert moments.rows == np.count_nonzero(weights)
    assert_allclose(moments.weight, weights.sum(), rtol=1e-14)
    assert_allclose(moments.mean, mean, rtol=1e-13, atol=1e-13)
    assert (np.abs(moments.scatter - scatter) <= 1e-10 * np.outer(norms, norms)).all()


def in_blocks(table, weights, count, held=np.asarray):
    blocks = [np.arange(first, len(table), count) for first in range(count)]
    return as_matrix(held(table[:, :-1])).moments(table[:, -1:], weights, blocks)


@pytest.mark.parametrize("held", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(300, 2), (129, 7), (140, 8), (270, 17), (20, 645)])
def test_taking_and_merging(shape, held):
    rng = np.random.default_rng(0)
    table = rng.normal(size=shape) + rng.choice([0, 1e4], shape[1])
    table[:, 0], weights = 0.1, 10 ** rng.uniform(-3, 3, shape[0]) * (rng.random(shape[0]) < 0.9)
    parts = in_blocks(table, weights, 2, held)
    assert_moments_of(parts[1], table[1::2], weights[1::2])
    assert_moments_of(merge(parts), table, weights)


@pytest.mark.parametrize("hazard", [None, "outlier", "rare", "offset", "weight"])
def test_a_block_is_subtracted_only_where_nothing_cancels(hazard):
    rng = np.random.default_rng(0)
    table, weights = rng.normal(size=(90, 105)), rng.uniform(1, 2, 90)
    table[:, 1] = 0.1
    if hazard == "outlier":
        table[0, 2] = 1e9
    elif hazard == "rare":
        table[:, 2] = np.arange(90) == 0
    elif hazard == "offset":
        table[:, 2] += 1e4
    elif hazard == "weight":
        weights[0] = 1e12
    parts, rest = in_blocks(table, weights, 6), np.arange(90) % 6 > 0
    whole = merge(parts)
    assert (without(whole, parts[0]) is None) == bool(hazard)
    assert_moments_of(merge_some(parts, range(1, 6), whole), table[rest], weights[rest])
