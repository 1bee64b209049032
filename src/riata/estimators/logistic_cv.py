"""scikit-learn's `LogisticRegressionCV`, for two classes."""

from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer

from riata.arrays import Floats, Ints
from riata.compute.threads import limit_threads, parallel_map
from riata.errors import InputError
from riata.estimators.base import warn_of
from riata.estimators.logistic import LOGISTIC, Labelled, TwoClassModel
from riata.estimators.penalized_cv import fold_pairs
from riata.matrices.problem import checked_accuracy
from riata.matrices.validation import real_numbers
from riata.selection.splits import array_splits

_ACCURACY = (None, "warn", "accuracy")  # "warn" is scikit-learn's default


class _Fold(NamedTuple):
    """Arrays are (l1_ratios, Cs), and the parameters have a third axis."""

    parameters: Floats
    scores: Floats
    rounds: Ints
    shortfall: str | None


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegressionCV(TwoClassModel):
    """`LogisticRegression` at the C and l1_ratio with the best cross-validated `scoring`.

    Parameters and attributes are scikit-learn's, and those that `LogisticRegression` adds. As
    there, the default `scoring` is accuracy, and an integer `cv` means stratified folds.
    `ElasticNetCV(loss="logistic")` has a grid that fits the data, and the one-SE rule.
    """

    Cs: Any = 10
    l1_ratios: Any = None
    cv: Any = None
    penalty: Any = "deprecated"
    scoring: Any = None
    refit: bool = True
    use_legacy_attributes: Any = True

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        data = self._labelled(X, y, sample_weight)
        given = None if isinstance(self.l1_ratios, str) else self.l1_ratios
        ratios = np.ravel(self._l1_ratio(self.penalty, given))
        self.Cs_ = Cs = self._checked_Cs()
        forms, rising = [self._form(ratio) for ratio in ratios], Cs.argsort()
        as_given, accuracy = rising.argsort(), checked_accuracy(self.tol, self.max_iter)
        pairs = fold_pairs(self.cv, data.X, data.y, groups, stratified=True)

        def fit_fold(k: int) -> _Fold:
            paths = [self._path(splits.split(k)[0], form, Cs[rising]) for form in forms]
            parameters = np.array([self._parameters(path)[as_given] for path in paths])
            scores = np.array([self._scores(data, pairs[k][1], each) for each in parameters])
            rounds = np.array([path.rounds[as_given] for path in paths])
            shortfalls = (path.shortfall(accuracy) for path in paths)
            return _Fold(parameters, scores, rounds, next(filter(None, shortfalls), None))

        with limit_threads(self.n_jobs):
            splits = array_splits(data.matrix, data.y, data.fitting_weights, pairs, loss=LOGISTIC)
            folds = parallel_map(fit_fold, range(len(pairs)))
            warn_of(
                next((f"In a fold: {each.shortfall}" for each in folds if each.shortfall), None)
            )
            parameters, scores, rounds = (np.array([each[i] for each in folds]) for i in range(3))
            if self.refit:
                column, row = _best(scores.sum(axis=0))
                C, l1_ratio = Cs[column], ratios[row]
                self._fit_at(data, l1_ratio, C)
            else:  # the mean of each fold's own best
                columns, rows = np.array([_best(each) for each in scores]).T
                C, l1_ratio = Cs[columns].mean(), ratios[rows].mean()
                self._adopt(parameters[np.arange(len(folds)), rows, columns].mean(axis=0))
        self.C_: Any = float(C)
        self.l1_ratio_: Any = float(l1_ratio)
        self.scores_: Any = scores
        self.l1_ratios_, self.n_iter_ = ratios, rounds
        self.coefs_paths_: Any = parameters[
            ..., None, : self.n_features_in_ + bool(self.fit_intercept)
        ]
        if self.use_legacy_attributes:
            self._reshape_as_legacy(with_ratios=given is not None)
        return self

    def _checked_Cs(self) -> Floats:
        if isinstance(self.Cs, Integral):
            Cs = np.logspace(-4, 4, max(int(self.Cs), 0))
        else:
            Cs = np.array(real_numbers(self.Cs, "Cs"), dtype=np.float64, ndmin=1)
        if Cs.ndim != 1 or not Cs.size or not (Cs > 0).all():
            raise InputError(f"Cs must be a count, or a list of numbers above 0, not {self.Cs!r}.")
        return Cs

    def _scores(self, data: Labelled, rows: Ints, parameters: Floats) -> Floats:
        """Of each model on these held-out rows. The two usual scores need no scorer."""
        X, y = data.X[rows], data.y[rows]
        weights = None if data.weights is None else data.weights[rows]
        if self.scoring in (*_ACCURACY, "neg_log_loss"):
            eta = (X @ parameters[:, :-1].T + parameters[:, -1]).T
            by_row = (eta > 0) == y if self.scoring in _ACCURACY else -LOGISTIC.value(y, eta)
            return np.average(by_row, axis=1, weights=weights)
        model, scores = copy(self), []
        model.__dict__.pop("feature_names_in_", None)
        for each in parameters:
            model._adopt(each)
            scores.append(model._score(X, self.classes_[y.astype(np.intp)], weights))
        return np.array(scores)

    def _score(self, X: Any, y: Any, weights: ArrayLike | None) -> float:
        scorer = get_scorer("accuracy" if self.scoring in _ACCURACY else self.scoring)
        return scorer(self, X, y) if weights is None else scorer(self, X, y, sample_weight=weights)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """By `scoring`."""
        if self.scoring in _ACCURACY:
            return super().score(X, y, sample_weight)
        return self._score(X, y, sample_weight)

    def _reshape_as_legacy(self, with_ratios: bool) -> None:
        """The shapes of scikit-learn before 1.10, which are by class and put Cs before ratios."""

        def reordered(values: np.ndarray) -> np.ndarray:
            return values.swapaxes(1, 2) if with_ratios else values[:, 0]

        event = self.classes_[1]
        self.scores_ = {event: reordered(self.scores_)}
        self.coefs_paths_ = {event: reordered(self.coefs_paths_[..., 0, :])}
        self.n_iter_ = reordered(self.n_iter_)[None]
        self.C_ = np.array([self.C_])
        self.l1_ratio_ = np.array([self.l1_ratio_ if with_ratios else None])
        self.l1_ratios_ = self.l1_ratios_ if with_ratios else np.array([None])


def _best(scores: Floats) -> tuple[int, int]:
    """The places of the best C and l1_ratio. Of equals, the first C wins."""
    return divmod(int(scores.T.argmax()), len(scores))
