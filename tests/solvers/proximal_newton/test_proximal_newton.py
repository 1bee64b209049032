import numpy as np
import pytest
from glm_optimality import Glm, make_target
from numpy.testing import assert_allclose
from scipy import sparse

import riata
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import Accuracy
from riata.solvers.losses import loss_named
from riata.solvers.penalty import PenaltyForm
from riata.solvers.proximal_newton import continuation, fitting
from riata.solvers.proximal_newton.fitting import loss_path
from riata.solvers.proximal_newton.rows import held as held_rows
from riata.solvers.proximal_newton.rows import sums
from riata.solvers.proximal_newton.wide_ridge import dual_newton_cg
from riata.solvers.samples import RowSample
from riata.solvers.thresholds import StepMethod

LINKED = ["logistic", "poisson", "gamma", "tweedie"]
LOSSES = [*LINKED, "huber"]
SHAPES = {"tall": (300, 8), "wide": (50, 150)}


def problem(loss, shape=SHAPES["tall"], seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.5)
    return X, make_target(loss, X[:, :3] @ [1, -1, 0.5], rng), rng


def models(path):
    return zip(path.alphas, path.coefs, path.intercepts, strict=True)


@pytest.mark.parametrize("name", LOSSES)
def test_the_compiled_pass_gives_numpys_sums(name):
    X, y, rng = problem(name)
    loss, weights, offset = loss_named(name, 1.2), rng.random(300), rng.normal(size=300)
    held = held_rows.HeldRows.of(
        RowSample(as_matrix(X), y, weights, offset), loss, np.zeros(8), False
    )
    some = rng.normal(size=(11, 9)) * np.geomspace(1e-3, 20, 11)[:, None]
    found, (eta, slopes) = held.sums(loss, some, 11)
    assert_allclose(eta, some[:, :1] + some[:, 1:] @ X.T + offset, atol=1e-13)
    value, slope, curvature = loss.derivatives(y, eta)
    assert_allclose(slopes, slope * weights, rtol=1e-12, atol=1e-14)
    assert_allclose(found[:, sums.LOSS], value @ weights, rtol=1e-13)
    assert_allclose(found[:, sums.CURVATURE], curvature @ weights, rtol=1e-13)
    error = found[:, sums.GRADIENT + 1 :] - slope * weights @ X
    assert (np.abs(error).max(axis=1) < 1e-14 * found[:, sums.ABSOLUTE]).all()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_the_gap_recomputed_with_the_true_conjugate_is_within_the_certificate(
    loss, shape, l1_ratio
):
    X, y, rng = problem(loss, SHAPES[shape])
    given = {"sample_weight": rng.integers(4, size=len(y)) * 1.0, "offset": rng.normal(size=len(y))}
    path = riata.path(X, y, loss=loss, l1_ratio=l1_ratio, alphas=20, **given)
    objective = Glm(X, y, loss, l1_ratio, threshold=path.loss.scale, **given)
    objective.check(path)
    gaps = np.array([objective.gap(*model) for model in models(path)]) / path.null_objective
    assert (np.abs(gaps) <= path.gaps + 1e-10).all()  # the certificate forgives rounding
    assert_allclose(path.objectives, [objective.value(*model) for model in models(path)])
    if l1_ratio:
        assert np.abs(path.coefs[0]).max() < 1e-9 < np.abs(path.coefs[1]).max()
        assert path.null_objective == pytest.approx(path.objectives[0])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_the_gap_bounds_the_excess_of_an_unfinished_fit(loss, rounds):
    X, y, _ = problem(loss)
    options = {"loss": loss, "alphas": [0.05, 0.04, 1e-3], "l1_ratio": 1 if rounds % 2 else 0.5}
    with pytest.warns(riata.ConvergenceWarning, match="max_iter"):
        early = riata.path(X, y, max_iter=rounds, **options)
    excess = early.objectives - riata.path(X, y, **options).objectives
    assert excess.max() > 1e-9
    assert (excess <= early.gaps * early.null_objective).all()


@pytest.fixture(params=["alphas in turn", "alphas in lanes"])
def either_loop(request, monkeypatch):
    """Small problems go to the predictor-corrector loop, unless it is switched off."""
    if request.param == "alphas in lanes":
        monkeypatch.setattr(held_rows, "corrector_pays", lambda *shape: False)


@pytest.mark.parametrize("seed", range(40))
def test_every_option_at_once(seed, either_loop):
    loss, shape = LOSSES[seed % 5], SHAPES["wide" if seed % 3 == 0 else "tall"]
    X, y, rng = problem(loss, shape, seed)
    (n, p), coin = shape, lambda: bool(rng.integers(2))
    X *= 10.0 ** rng.uniform(-1, 1, p)
    X[:, 4], X[:, 5], X[:, 6] = X[:, 0], 3.0, X[:, 6] + 20
    factors, lower = rng.uniform(0.5, 2, p), np.where(rng.random(p) < 0.5, -0.1, -np.inf)
    factors[1], lower[2] = coin(), 0.01 if coin() else 0.0
    options = {
        "l1_ratio": rng.choice([1, 0.3, 0]),
        "sample_weight": rng.integers(4, size=n) * 1.0,
        "offset": rng.normal(size=n),
        "fit_intercept": coin(),
        "standardize": coin(),
        "penalty_factor": factors,
        "bounds": (lower, np.where(rng.random(p) < 0.3, 0.2, np.inf)),
    }
    held = sparse.csr_array if loss == "logistic" and seed % 2 else np.asarray
    path = riata.path(held(X), y, loss=loss, alphas=8, **options)
    Glm(X, y, loss, threshold=path.loss.scale, **options).check(path)


@pytest.mark.parametrize("method", [StepMethod.ROWS, StepMethod.DESCENT])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_steps_from_reweighted_rows_reach_the_same_models(monkeypatch, l1_ratio, method):
    X, y, _ = problem("logistic", SHAPES["wide"])
    X = sparse.csc_array(X)
    options = {"loss": "logistic", "l1_ratio": l1_ratio, "alphas": [0.1, 0.01], "positive": True}
    shared = riata.path(X, y, **options)
    monkeypatch.setattr(held_rows, "corrector_pays", lambda *shape: False)
    monkeypatch.setattr(
        held_rows, "step_method", lambda n, p, entries: method if p else StepMethod.GRAM
    )
    assert_allclose(riata.path(X, y, **options).coefs, shared.coefs, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_ridge_with_free_columns_and_repeated_rows(shape, fit_intercept):
    X, y, _ = problem("poisson", SHAPES[shape])
    X[1], factors = X[0], 1.0 * (np.arange(X.shape[1]) > 1)
    options = {"l1_ratio": 0, "penalty_factor": factors, "fit_intercept": fit_intercept}
    path = riata.path(X, y, loss="poisson", alphas=12, **options)
    Glm(X, y, "poisson", **options).check(path)


@pytest.mark.parametrize("most_products", [1500, 12])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_sparse_wide_ridge_by_conjugate_gradients(monkeypatch, fit_intercept, most_products):
    loss = "logistic"
    monkeypatch.setattr(fitting, "uses_kernel", lambda *problem: False)
    monkeypatch.setattr(dual_newton_cg, "_MOST_PRODUCTS", most_products)
    X, y, rng = problem(loss, SHAPES["wide"])
    X[:, 3], X[:, 4] = 0.0, rng.normal(size=len(y)) + 5 * fit_intercept
    given = {"sample_weight": rng.integers(4, size=len(y)) * 1.0, "offset": rng.normal(size=len(y))}
    given |= {"l1_ratio": 0, "fit_intercept": fit_intercept, "standardize": True}
    path = riata.path(sparse.csr_array(X), y, loss=loss, alphas=11, **given)
    Glm(X, y, loss, **given).check(path)
    assert (path.rounds.max() == 1) == (most_products > 12)  # one round certifies a right guess


@pytest.mark.parametrize("shape", SHAPES)
def test_a_warm_start_changes_only_the_rounds(shape):
    X, y, _ = problem("poisson", SHAPES[shape])
    sample = RowSample(as_matrix(X), y)
    task = (sample, loss_named("poisson"), PenaltyForm(0.5), True, np.array([0.02]), Accuracy())
    cold = loss_path(*task)
    warm, wild = (loss_path(*task, start) for start in (cold.coef(0), np.full(X.shape[1], 1e3)))
    assert warm.rounds[0] < cold.rounds[0]
    assert_allclose([warm.coefs, wild.coefs], [cold.coefs] * 2, atol=1e-7)


@pytest.mark.parametrize("l1_ratio", [1, 0.2])
@pytest.mark.parametrize("shape", [(43, 900), (700, 30)])
def test_the_corrector_needs_no_help_with_repeated_columns_or_a_full_model(
    monkeypatch, shape, l1_ratio
):
    X, y, _ = problem("poisson", shape)
    X[:, 7], X[:, 8] = X[:, 0], X[:, 1] + X[:, 2]
    monkeypatch.setattr(continuation, "minimise", None)
    path = riata.path(X, y, loss="poisson", l1_ratio=l1_ratio, eps=1e-3)
    Glm(X, y, "poisson", l1_ratio).check(path)
    assert path.rounds.mean() < 12


@pytest.mark.parametrize(("loss", "l1_ratio"), [("logistic", 1), ("poisson", 0), ("huber", 0.5)])
def test_tall_data_with_many_columns_is_solved_without_their_gram_matrix(loss, l1_ratio):
    X, y, _ = problem(loss, (2900, 710))
    options = {"l1_ratio": l1_ratio, "standardize": True}
    path = riata.path(X, y, loss=loss, alphas=3, eps=0.05, **options)
    Glm(X, y, loss, threshold=path.loss.scale, **options).check(path)


@pytest.mark.parametrize("seed", range(12))
def test_one_ridge_fit_may_start_from_the_diagonal(monkeypatch, seed):
    monkeypatch.setattr(held_rows, "corrector_pays", lambda *shape: False)
    monkeypatch.setattr(fitting, "diagonal_pays", lambda p: True)
    loss = ["logistic", "poisson", "huber"][seed % 3]
    X, y, rng = problem(loss, (300, 20), seed)
    X[:, 4], X[:, 5:] = 3.0, X[:, 5:] + seed // 4 * X[:, :1]
    options = {"l1_ratio": 0, "fit_intercept": seed % 2 == 0}
    options["penalty_factor"] = rng.integers(3, size=20) * 1.0
    path = riata.path(X, y, loss=loss, alphas=[1e-3], **options)
    Glm(X, y, loss, threshold=path.loss.scale, **options).check(path)


def test_columns_far_from_zero_or_in_another_layout_give_the_same_model():
    X, y, _ = problem("logistic")
    X = X.astype(np.float32).astype(np.float64)
    expected = riata.path(X, y, loss="logistic", alphas=5).coefs
    for held in (X + 1e6, sparse.csr_array(X + 1e6), np.asfortranarray(X, np.float32)):
        assert_allclose(riata.path(held, y, loss="logistic", alphas=5).coefs, expected, atol=1e-7)


@pytest.mark.parametrize("alphas", [[0], [1e-12], 30])
def test_separable_classes_give_a_finite_model(alphas, either_loop):
    X, _, _ = problem("logistic")
    y = (X[:, 0] + X[:, 1] > 0.1) * 1.0
    path = riata.path(X, y, loss="logistic", alphas=alphas)
    assert path.gaps.max() <= 1e-9
    assert np.isfinite(path.coefs).all()
    assert ((path.predict(X)[:, -1] > 0.5) == y).all()


@pytest.mark.parametrize("loss", ["logistic", "poisson", "tweedie"])
def test_an_unpenalised_level_with_no_events_is_predicted_to_have_none(loss):
    X, y, rng = problem(loss)
    levels = np.eye(4)[rng.integers(4, size=len(y))]
    y[levels[:, 0] == 1] = 0
    X = np.hstack([X, levels])
    path = riata.path(X, y, loss=loss, alphas=[0])
    Glm(X, y, loss).check(path)
    assert path.predict(X)[levels[:, 0] == 1].max() < 1e-8
    assert np.abs(path.coefs).max() < 100


def test_one_event_in_a_thousand():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 6))
    y = make_target("logistic", X[:, 0] - 7.4, rng)
    assert 2 <= y.sum() <= 10
    Glm(X, y, "logistic").check(riata.path(X, y, loss="logistic"), 1e-10)


@pytest.mark.parametrize("loss", LINKED[1:])
@pytest.mark.parametrize("level", [-25, 30])
def test_targets_of_any_size(loss, level):
    X, _, rng = problem(loss)
    y = np.exp(level + 3 * X[:, 0] + rng.normal(size=len(X)) / 100)
    path = riata.path(X, y, loss=loss, alphas=[0])
    assert path.gaps.max() <= 1e-9
    assert_allclose([path.intercepts[0], path.coefs[0, 0]], [level, 3], atol=0.05)


@pytest.mark.parametrize("loss", LINKED)
@pytest.mark.parametrize("shift", [-1e3, 1e6])
def test_a_far_offset_moves_only_the_intercept(loss, shift):
    X, y, rng = problem(loss)
    offset = rng.normal(size=len(y))
    near, far = (riata.path(X, y, loss=loss, alphas=5, offset=offset + by) for by in (0, shift))
    assert_allclose(far.coefs, near.coefs, atol=1e-7)
    assert_allclose(far.predict(X, offset + shift), near.predict(X, offset), rtol=1e-6)


@pytest.mark.parametrize(
    ("loss", "y", "options", "message"),
    [
        ("logistic", [0, 1, 2], {}, r"y\[2\] is 2"),
        ("poisson", [1, -1, 2], {}, "zero or more"),
        ("logistic", [1, 1, 1], {}, "is 1 in every row"),
        ("tweedie", [0, 0, 3], {"sample_weight": [1, 1, 0]}, "is 0 in every row"),
        ("poisson", [1, 0, 2], {"offset": [0, 1]}, "offset has shape"),
        ("poisson", [1, 0, 2], {"offset": [0, 1, np.nan]}, "offset contains NaN"),
        ("poisson", [1, 0, 2], {"offset": 900, "fit_intercept": False}, "check the offset"),
    ],
)
def test_what_has_no_model_is_refused(loss, y, options, message):
    with pytest.raises(riata.InputError, match=message):
        riata.path(np.eye(3), y, loss=loss, **options)
