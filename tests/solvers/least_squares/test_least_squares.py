import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from memory import with_peak
from nist import certified
from numpy.testing import assert_allclose
from scipy import io, sparse

from riata.errors import InputError
from riata.matrices.dense_moments import dense_moments
from riata.solvers.least_squares.direct import least_squares, least_squares_from_moments
from riata.solvers.least_squares.rank_revealing import PivotedFactor

A, B = np.array([1.0, 1, -1, -1]), np.array([1.0, -1, 1, -1])
X4 = np.array([1.0, 2, 4, 7])
YEARS = np.arange(2000.0, 2021)
STORAGE = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]


def by_pseudo_inverse(X, Y, weights=None, intercept=True):
    weights = np.ones(len(X)) if weights is None else weights
    mean, y_mean = (np.average(each, 0, weights) * intercept for each in (X, Y))
    root = np.sqrt(weights)[:, None]
    U, s, Vt = np.linalg.svd(root * (X - mean), full_matrices=False)
    rank = np.count_nonzero(s > 1e-9)
    coefs = (Vt[:rank].T / s[:rank]) @ U[:, :rank].T @ (root * (Y - y_mean))
    return coefs.T, y_mean - mean @ coefs, rank


@pytest.mark.parametrize("store", STORAGE)
@pytest.mark.parametrize(
    ("columns", "y", "slopes", "intercept", "rank"),
    [
        ([A * 1e7, B], 10 + 3 * A + B, [3e-7, 1], 10, 2),
        ([A + 1e12, B], 10 + 3 * A + B, [3, 1], 10 - 3e12, 2),
        ([YEARS, YEARS**2, YEARS**3], (YEARS - 2010) ** 3, [12120300, -6030, 1], -(2010**3), 3),
        ([X4, X4 + 5], 2 * X4, [1, 1], -5, 1),
        ([X4 / 10, X4 / 10 + 1e4], X4 / 5, [1, 1], -1e4, 1),
        ([X4, 10 * X4], X4, [1 / 101, 10 / 101], 0, 1),
        ([[2, 4, 9]], [7, 13, 28], [3], 1, 1),
        ([X4, [0.1] * 4], 2 * X4 + 1, [2, 0], 1, 1),
        ([[0.1] * 4], X4, [0], 3.5, 0),
        ([X4 * 1e8, X4 * 1e8, B * 1e-8], 2 * X4 + B + 1, [1e-8, 1e-8, 1e8], 1, 2),
    ],
)
def test_known_answers(store, columns, y, slopes, intercept, rank):
    fit = least_squares(store(np.array(columns, float).T), np.array(y, float))
    assert_allclose(fit.coefs[0], slopes, rtol=1e-11)
    assert_allclose(fit.intercepts[0], intercept, rtol=1e-11, atol=1e-14)
    assert fit.rank == rank


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "name",
    ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
    + [f"Wampler{i}" for i in range(1, 6)],
)
def test_nist_certified_values(public_data, name, store):
    path = public_data / "nist" / f"{name}.dat"
    values, errors = certified(path)
    table = np.loadtxt(path, skiprows=60)
    intercept = not name.startswith("NoInt")
    X = table[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(values) + 1 - intercept)
    fit = least_squares(store(X), table[:, 0], fit_intercept=intercept)
    rtol = 1e-7 if name == "Filip" else 1e-12
    assert_allclose(np.append(fit.intercepts, fit.coefs)[not intercept :], values, rtol=rtol)
    found = np.append(fit.intercept_errors, fit.coef_errors)[not intercept :]
    assert_allclose(found, errors, rtol=1e-6, atol=0 if errors.all() else 1e-9)


@pytest.mark.parametrize(
    ("name", "header", "intercept"),
    [
        ("input.txt", 1, 4.880165322068354),
        ("input1.txt", 1, -0.2400076736875),
        ("input2.txt", 1, 1.9692940570801),
        ("input3.txt", 1, 0.1601615243695),
        ("boston.txt", 1, 36.459488385090),
        ("housing.data", 0, 36.459488385090),
    ],
)
def test_published_intercepts(public_data, name, header, intercept):
    table = np.loadtxt(public_data / "coursework" / name, skiprows=header)
    fit = least_squares(table[:, :-1], table[:, -1])
    assert fit.intercepts[0] == pytest.approx(intercept, abs=1e-11)


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 14),
    p=st.integers(1, 14),
    hidden=st.integers(1, 14),
    intercept=st.booleans(),
    weighted=st.booleans(),
)
def test_degenerate_problems_match_the_pseudo_inverse(seed, n, p, hidden, intercept, weighted):
    rng = np.random.default_rng(seed)
    X = (rng.integers(-2, 3, (n, hidden)) @ rng.integers(-1, 2, (hidden, p))).astype(float)
    Y = rng.normal(size=(n, 2))
    weights = np.append(1.0, rng.integers(0, 4, n - 1)) if weighted else None
    coefs, intercepts, rank = by_pseudo_inverse(X, Y, weights, intercept)
    fits = [least_squares(store(X), Y, weights, intercept) for store in STORAGE]
    fits.append(least_squares_from_moments(dense_moments(X, Y, weights), p, intercept))
    for fit in fits:
        assert fit.rank == rank
        assert_allclose(fit.coefs, coefs, atol=1e-8)
        assert_allclose(fit.intercepts, intercepts, atol=1e-8)


def test_standard_errors_with_weights_and_dependent_columns():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(30, 3)) + 2, rng.normal(size=30), rng.uniform(1, 2, 30)
    design = np.column_stack([np.ones(30), X]) * np.sqrt(weights)[:, None]
    rss = np.linalg.lstsq(design, y * np.sqrt(weights))[1][0]
    expected = np.sqrt(rss / 26 * np.linalg.inv(design.T @ design).diagonal())
    fit = least_squares(np.column_stack([X, 2 * X[:, 2]]), y, weights)
    assert fit.residual_df == 26
    assert_allclose(fit.intercept_errors, expected[0])
    assert_allclose(fit.coef_errors[0], [*expected[1:3], np.nan, np.nan])
    assert np.isnan(least_squares(np.column_stack([X, X[:, 2] + 1]), y).intercept_errors).all()


@pytest.mark.parametrize(("gap", "trusted"), [(1.0, True), (1e-5, False), (1e-9, False)])
def test_nearly_dependent_columns(gap, trusted):
    a, b = np.random.default_rng(0).normal(size=(2, 40_000))
    X = np.column_stack([a, a + gap * b])
    Y = X @ [[2.0], [-1.0]]
    assert least_squares_from_moments(dense_moments(X, Y), 2).trusted == trusted
    assert_allclose(least_squares(X, Y).coefs, [[2, -1]], rtol=1e-6)


def test_wide_data_in_mixed_units_is_interpolated():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 60)), rng.normal(size=20)
    X[:, :3] *= 1e10
    fit = least_squares(X, y)
    assert fit.rank == 19
    assert_allclose(X @ fit.coefs[0] + fit.intercepts, y, atol=1e-10)


@pytest.mark.parametrize("gap", [1.0, 1e-3, 1e-5])
def test_mapped_float32_gives_the_float64_answer_without_a_copy(tmp_path, gap):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60_000, 100), np.float32), rng.normal(size=60_000)
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    np.save(tmp_path / "X.npy", X)
    expected = least_squares(X.astype(float), y)
    fit, peak = with_peak(least_squares, np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    assert_allclose(fit.coefs, expected.coefs, rtol=1e-9)
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("shape", [(9000, 4500), (1500, 6000), (100, 6000)])
def test_large_sparse_problems_are_solved_with_least_norm(shape):
    rng = np.random.default_rng(0)
    X = sparse.random_array(shape, density=0.004, rng=rng, format="csc")
    X = sparse.hstack([X, 2 * X[:, :5]])
    y, weights = rng.normal(size=shape[0]), rng.uniform(1, 2, shape[0])
    fit = least_squares(X, y, weights)
    pull = weights * (y - X @ fit.coefs[0] - fit.intercepts)
    assert_allclose(np.append(X.T @ pull, pull.sum()), 0, atol=1e-8)
    assert_allclose(fit.coefs[0, -5:], 2 * fit.coefs[0, :5], atol=1e-8)


def test_well1850(public_data):
    X = io.mmread(public_data / "wide" / "well1850_X.mtx", spmatrix=False)
    y = np.loadtxt(public_data / "wide" / "well1850_y.txt")
    fit = least_squares(X, y, fit_intercept=False)
    assert np.linalg.norm(y - X @ fit.coefs[0]) == pytest.approx(1.278139346, abs=1e-9)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(5, 2), (2, 5)])
def test_nan_is_refused(store, shape):
    X = np.ones(shape)
    X[1, 1] = np.nan
    with pytest.raises(InputError, match="NaN"):
        least_squares(store(X), np.ones(shape[0]))


def test_repeated_rows_of_wide_data_are_pooled():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(6, 30))[[0, 1, 1, 2, 3, 4, 5, 1, 0]], rng.normal(size=(9, 2))
    weights = np.arange(9.0)
    fit = least_squares(X, Y, weights)
    assert_allclose(fit.coefs, by_pseudo_inverse(X, Y, weights)[0])
    assert (fit.rank, fit.residual_df) == (5, 2)


def test_least_norm_when_a_dependent_column_leans_on_no_other():
    """Overwhelming weights at large offsets can leave a column nothing but rounding."""
    R, order = np.array([[1.0, 1e-14]]), np.arange(2)
    factor = PivotedFactor(
        9, 9.0, True, np.zeros(3), np.ones(2), order, R, np.ones((1, 1)), np.ones(1)
    )
    assert_allclose(factor.least_norm(np.array([[2.0], [0.0]])), [[2], [0]])
