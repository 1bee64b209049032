"""scikit-learn's own checks, with no exemptions."""

import pytest
from sklearn.utils import estimator_checks

import riata

NAMES = [name for name in riata.__all__ if hasattr(getattr(riata, name), "get_params")]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", NAMES)
def test_scikit_learn_checks(name):
    results = estimator_checks.check_estimator(getattr(riata, name)(), on_fail=None)
    # The array API check skips itself unless SciPy was imported in its array API mode.
    results = [r for r in results if "SCIPY_ARRAY_API" not in str(r["exception"])]
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"] == []


@pytest.mark.parametrize("alpha", [1e-2, 1e-4, 1e-6, 0.0])
@pytest.mark.parametrize("kind", [riata.Ridge, riata.Lasso, riata.ElasticNet])
@pytest.mark.parametrize("standardize", [False, True])
def test_weights_equal_repeats_at_small_alphas(kind, alpha, standardize):
    model = kind(alpha, standardize=standardize)
    estimator_checks.check_sample_weight_equivalence_on_dense_data(kind.__name__, model)
    estimator_checks.check_sample_weight_equivalence_on_sparse_data(kind.__name__, model)
