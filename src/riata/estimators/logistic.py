"""scikit-learn's `LogisticRegression`, for two classes."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from riata.arrays import Floats
from riata.compute.threads import limit_threads
from riata.errors import InputError
from riata.estimators.base import LinearPredictor, warn_of
from riata.estimators.penalized import PenaltyParameters
from riata.matrices.matrix import Matrix, as_matrix
from riata.matrices.problem import checked_accuracy
from riata.matrices.validation import checked_weights
from riata.solvers.losses import Logistic
from riata.solvers.penalty import PenaltyForm
from riata.solvers.proximal_newton.fitting import loss_path
from riata.solvers.samples import RowSample, Sample
from riata.solvers.solution import Path

LOGISTIC = Logistic()
_RATIOS = {"l2": 0.0, "l1": 1.0, None: 0.0}  # that `penalty` stands for


class Labelled(NamedTuple):
    X: Any  # as it was given, once checked
    matrix: Matrix  # that is fitted
    y: Floats  # 1 for the second class
    weights: Floats | None  # as they were given
    fitting_weights: Floats | None  # with the classes' own


@dataclass(eq=False, repr=False, kw_only=True)
class TwoClassModel(ClassifierMixin, PenaltyParameters, LinearPredictor):
    """What both logistic estimators share: labels, the meaning of C, and predictions."""

    class_weight: Any = None
    solver: str = "lbfgs"
    intercept_scaling: float = 1.0
    # Unused, as `copy_X` is.
    dual: bool = False
    verbose: Any = 0

    @property
    def _penalizes_intercept(self) -> bool:
        """liblinear fits the intercept as the coefficient of a constant column."""
        return self.solver == "liblinear" and bool(self.fit_intercept)

    def _labelled(self, X: Any, labels: Any, sample_weight: ArrayLike | None) -> Labelled:
        if labels is None:
            raise InputError("This classifier requires y to be passed, but the target y is None.")
        labels = column_or_1d(labels, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        X, Y, weights = self._training_data(X, codes * 1.0, sample_weight, check_finite=False)
        if len(classes) != 2:
            raise InputError(
                f"Only binary classification is supported, and y has {len(classes)} class"
                f"{'' if len(classes) == 1 else 'es. For more, use OneVsRestClassifier'}."
            )
        self.classes_, fitting = classes, weights
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=classes, y=labels, sample_weight=weights
            )
            fitting = checked_weights(
                by_class[codes] * (1.0 if weights is None else weights), len(Y)
            )
        LOGISTIC.require_model(Y[:, 0], fitting, bool(self.fit_intercept))
        fitted = _with_constant(X, self.intercept_scaling) if self._penalizes_intercept else X
        return Labelled(X, as_matrix(fitted), Y[:, 0], weights, fitting)

    def _l1_ratio(self, penalty: Any, l1_ratio: Any) -> Any:
        if penalty in ("deprecated", "elasticnet"):
            if l1_ratio is None and penalty == "elasticnet":
                raise InputError("penalty='elasticnet' needs an l1_ratio.")
            return 0.0 if l1_ratio is None else l1_ratio
        if penalty not in _RATIOS:
            raise InputError(f"penalty must be 'l1', 'l2', 'elasticnet' or None, not {penalty!r}.")
        return _RATIOS[penalty]

    def _path(self, sample: Sample, form: PenaltyForm, Cs: Floats) -> Path:
        """The models at the rising `Cs`, which weigh a sum of losses where alpha weighs a mean."""
        intercept = bool(self.fit_intercept) and not self._penalizes_intercept
        if self._penalizes_intercept:
            factors, lower, upper = (
                np.append(np.full(self.n_features_in_, values), last)
                for values, last in ((form.factors, 1), (form.lower, -np.inf), (form.upper, np.inf))
            )
            form = replace(form, factors=factors, lower=lower, upper=upper)
        accuracy = checked_accuracy(self.tol, self.max_iter)
        return loss_path(sample, LOGISTIC, form, intercept, 1 / (Cs * sample.weight), accuracy)

    def _parameters(self, path: Path) -> Floats:
        """(models, features + 1), with the intercept last."""
        if not self._penalizes_intercept:
            return np.column_stack([path.coefs, path.intercepts])
        return path.coefs * np.append(np.ones(self.n_features_in_), self.intercept_scaling)

    def _adopt(self, parameters: Floats) -> None:
        self.coef_, self.intercept_ = parameters[None, :-1].copy(), parameters[-1:].copy()

    def _fit_at(self, data: Labelled, l1_ratio: float, C: float) -> Path:
        sample = RowSample(data.matrix, data.y, data.fitting_weights)
        path = self._path(sample, self._form(l1_ratio), np.array([C]))
        warn_of(path.shortfall(checked_accuracy(self.tol, self.max_iter)), stacklevel=3)
        self._adopt(self._parameters(path)[0])
        self.dual_gap_ = path.gaps[0] * path.null_objective
        return path

    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`."""
        return self._linear_predictor(X)[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        return LOGISTIC.mean(self.decision_function(X)[:, None] * [-1, 1])

    def predict_log_proba(self, X: Any) -> Floats:
        return -LOGISTIC.value(np.array([0.0, 1.0]), self.decision_function(X)[:, None])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(eq=False, repr=False)
class LogisticRegression(TwoClassModel):
    """The exact minimiser, for two classes, of

        C * weighted sum of log losses + sum_j f_j * (l1_ratio * |w_j| + (1 - l1_ratio) * w_j^2 / 2)

    Parameters
    ----------
    penalty : "l1", "l2" or None, in place of `l1_ratio` and `C=np.inf`.
    class_weight : "balanced", or a dict of each label's weight. It multiplies `sample_weight`.
    solver : changes nothing, except that with "liblinear" the intercept is penalised too, as the
        coefficient of a column that holds `intercept_scaling`.

    The others are those of `ElasticNet`, and the attributes are scikit-learn's, with `dual_gap_`.
    """

    penalty: Any = "deprecated"
    _: KW_ONLY
    C: float = 1.0
    l1_ratio: Any = 0.0
    warm_start: bool = False  # unused

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        data = self._labelled(X, y, sample_weight)
        if not (isinstance(self.C, Real) and self.C > 0):
            raise InputError(f"C must be a number above 0, not {self.C!r}.")
        C = np.inf if self.penalty is None else float(self.C)
        with limit_threads(self.n_jobs):
            path = self._fit_at(data, self._l1_ratio(self.penalty, self.l1_ratio), C)
        self.n_iter_ = path.rounds
        return self


def _with_constant(X: Any, value: float) -> Any:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise InputError(f"intercept_scaling must be a number above 0, not {value!r}.")
    constant = np.full((X.shape[0], 1), float(value))
    if isinstance(X, np.ndarray):
        return np.hstack([X, constant])
    from scipy import sparse

    return sparse.hstack([X, constant], format="csc")
