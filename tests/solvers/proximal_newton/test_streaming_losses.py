import pickle
import threading
from functools import reduce
from operator import add

import numpy as np
import pytest
from glm_optimality import make_target
from numpy.testing import assert_allclose
from scipy import sparse

from riata import InputError
from riata.matrices.matrix import as_matrix
from riata.selection.linear import penalized
from riata.selection.search import search
from riata.selection.splits import Splits
from riata.solvers.losses import loss_named
from riata.solvers.penalty import PenaltyForm
from riata.solvers.samples import MomentSample, RowSample
from riata.solvers.streaming import SharedPasses


class Table:
    """Rows in three batches. The first fold sees its columns through a linear map."""

    def __init__(self, loss, folds, fail_at=None):
        rng = np.random.default_rng(0)
        self.X, self.offset = rng.normal(size=(600, 5)), rng.normal(size=600)
        self.y = make_target(loss, self.X[:, 0] - self.X[:, 1] / 2 + self.offset, rng)
        self.weights, self.block = rng.uniform(0.5, 2, 600), np.arange(600) * folds // 600
        self.loss, self.folds, self.passes, self.fail_at = loss_named(loss), folds, 0, fail_at
        self.shared = SharedPasses(self.over_batches)

    def over_batches(self, work):
        self.passes += 1
        if self.passes == self.fail_at:
            raise InputError("The file has changed.")
        work = pickle.loads(pickle.dumps(work))
        columns = (self.X, self.y, self.weights, self.offset, self.block)
        return reduce(add, (work(*(c[top : top + 200] for c in columns)) for top in (0, 200, 400)))

    def search(self, streamed, alphas, **options):
        def sample(blocks, mapping=None):
            matrix = as_matrix(self.X if mapping is None else self.X @ mapping)
            held = RowSample(
                matrix, self.y, self.weights * np.isin(self.block, blocks), self.offset
            )
            stream = self.shared.rows(blocks, mapping)
            return MomentSample(held.moments(), stream=stream) if streamed else held

        def split(k):
            mapping = None if k else sparse.csr_array(np.eye(5) + np.eye(5, k=1))
            return sample(np.delete(every, k), mapping), sample([k], mapping)

        every = np.arange(self.folds)
        whole, forms = sample(every), [PenaltyForm(ratio, True) for ratio in (1.0, 0.0)]
        options |= {"eps": 1e-4, "loss": self.loss}
        learners = [penalized(whole, form, True, alphas, **options) for form in forms]
        return search(learners, Splits(whole, self.folds, split))


@pytest.mark.parametrize(
    ("loss", "options"), [("logistic", {}), ("poisson", {"adaptive": True, "relax": True})]
)
def test_batches_give_the_models_and_errors_of_rows_in_memory(loss, options):
    held, streamed = (Table(loss, 3).search(each, 12, **options) for each in (False, True))
    assert streamed.shortfall is None
    for ours, theirs in zip(streamed.curves, held.curves, strict=True):
        assert_allclose(ours.errors, theirs.errors, rtol=1e-6)
    assert_allclose(streamed.fit.coefs, held.fit.coefs, atol=1e-7)


@pytest.mark.parametrize(("relax", "most"), [(False, 32), (True, 46)])
def test_passes_do_not_grow_with_the_alphas_or_the_folds(relax, most):
    few, many = Table("logistic", 2), Table("logistic", 8)
    few.X += 3  # a refit takes its own copy of some columns, which it centres
    few.search(True, 15, relax=relax)
    many.search(True, 90, relax=relax)
    assert many.passes <= few.passes + 4 <= most


def test_with_room_for_one_hessian_all_alphas_still_share_the_passes(monkeypatch):
    held = Table("poisson", 2).search(False, 60)
    monkeypatch.setattr("riata.solvers.proximal_newton.rows.streamed._HESSIAN_BYTES", 0)
    streamed = (table := Table("poisson", 2)).search(True, 60)
    assert_allclose(streamed.fit.coefs, held.fit.coefs, atol=1e-7)
    assert table.passes <= 45


def test_a_failed_pass_ends_every_fit():
    before = set(threading.enumerate())
    with pytest.raises(InputError, match="changed"):
        Table("logistic", 3, fail_at=7).search(True, 10)
    for thread in set(threading.enumerate()) - before:
        if thread.daemon:
            thread.join(5)
            assert not thread.is_alive()
