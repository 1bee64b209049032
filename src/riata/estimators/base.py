"""What the scikit-learn adapters share: validation, and prediction from coefficients."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import exceptions
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from riata import errors
from riata.arrays import Floats, as_dense
from riata.matrices.validation import checked_weights, require_finite, require_switches

_FLOATS = (np.float64, np.float32)
_BLOCK_CELLS = 1 << 16
_SWITCHES = (
    *("fit_intercept", "standardize", "positive", "adaptive"),
    *("alpha_per_target", "store_cv_results"),
)


class EstimatorConvergenceWarning(errors.ConvergenceWarning, exceptions.ConvergenceWarning):
    """Caught by filters written for either library."""


def warn_of(shortfall: str | None, stacklevel: int = 2) -> None:
    """Warn if a solver stopped short. `stacklevel` counts from the caller, as `warn`'s does."""
    if shortfall:
        warnings.warn(shortfall, EstimatorConvergenceWarning, stacklevel=stacklevel + 1)


def _is_plain(values: Any, dimensions: tuple[int, ...]) -> bool:
    """Whether scikit-learn's checks, which cost more than a small fit, would change nothing."""
    return (
        type(values) is np.ndarray
        and values.ndim in dimensions
        and values.dtype in _FLOATS
        and values.size > 0
    )


class Estimator(BaseEstimator):
    """Validation for every estimator. Tags say whether sparse X and several targets are taken."""

    def _training_data(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, *, check_finite: bool = True
    ) -> tuple[Any, Floats, Floats | None]:
        """X (n, p), Y (n, targets) in float64, and the weights or None. Records the features.

        Dense X is float32 or float64, and is not copied if it already was; sparse X is CSC or CSR.
        With `check_finite=False` the caller must refuse NaN and infinity in X itself.
        """
        require_switches(**{name: getattr(self, name, False) for name in _SWITCHES})
        if _is_plain(X, (2,)) and _is_plain(y, (1,)) and len(X) == len(y):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            if check_finite:
                require_finite(X, "X")
        else:
            X, y = validate_data(
                self,
                X,
                y,
                multi_output=get_tags(self).target_tags.multi_output,
                y_numeric=True,
                ensure_all_finite=check_finite,
                **self._accepted(),
            )
        y = np.asarray(as_dense(y), dtype=np.float64)
        require_finite(y, "y")
        self._flat_target = y.ndim == 1
        return X, y.reshape(len(y), -1), checked_weights(sample_weight, len(y))

    def _query_data(self, X: Any) -> Any:
        """Rows to predict, checked against the features that were fitted."""
        if (
            _is_plain(X, (2,))
            and X.shape[1] == getattr(self, "n_features_in_", None)
            and not hasattr(self, "feature_names_in_")
        ):
            require_finite(X, "X")
            return X
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._accepted())

    def _accepted(self) -> dict[str, Any]:
        sparse = get_tags(self).input_tags.sparse
        return {"dtype": _FLOATS, "accept_sparse": ("csc", "csr") if sparse else False}


class Regressor(RegressorMixin, Estimator):
    pass


class LinearPredictor(Estimator):
    """An estimator whose predictions come from `X @ coef_.T + intercept_`."""

    coef_: Floats
    intercept_: Any

    def _linear_predictor(self, X: Any) -> Floats:
        X = self._query_data(X)
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        if isinstance(X, np.ndarray) and X.dtype != np.float64:
            # The product would first widen the whole of X.
            step = max(1, _BLOCK_CELLS // X.shape[1])
            blocks = [X[start : start + step] @ self.coef_.T for start in range(0, len(X), step)]
            return np.concatenate(blocks) + self.intercept_
        return X @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearModel(Regressor, LinearPredictor):
    def _per_target(self, values: np.ndarray) -> Any:
        """`values` (targets, ...) in scikit-learn's shape: without that axis if y was a vector."""
        return values[0] if self._flat_target else values

    def predict(self, X: Any) -> Floats:
        """Predictions in float64: (rows,), or (rows, targets) if y had two dimensions."""
        return self._linear_predictor(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
