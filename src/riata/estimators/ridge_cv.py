"""Ridge with its alpha chosen by exact leave-one-out, or on folds."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring

from riata.arrays import Floats, Ints
from riata.compute.threads import limit_threads
from riata.errors import InputError
from riata.estimators.base import warn_of
from riata.estimators.penalized_cv import SearchedModel
from riata.matrices.design import centred_target
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import checked_accuracy
from riata.selection.leave_one_out import decomposable, leave_one_out
from riata.selection.linear import Penalized
from riata.selection.search import Curve, checked_rule, choose, search
from riata.selection.splits import array_splits
from riata.solvers.grid import alpha_grid
from riata.solvers.multi_target import fit_targets, target_samples
from riata.solvers.samples import RowSample, Sample
from riata.solvers.solution import Path


@dataclass(eq=False, repr=False)
class RidgeCV(SearchedModel):
    """`Ridge` at the alpha with the least leave-one-out error, from one decomposition.

    Parameters
    ----------
    alphas : a list, or the size of a grid that spans the data's scales.
    cv : None for leave-one-out, or folds as for `ElasticNetCV`. `bounds` need folds.
    scoring : a scikit-learn scorer. As there, the default is the squared error for leave-one-out
        and R^2 on folds.
    alpha_per_target : choose an alpha for each target.
    store_cv_results : keep each row's leave-one-out squared error (with `scoring`, its prediction).

    The others are those of `ElasticNetCV`.

    Attributes
    ----------
    alpha_, best_score_, cv_results_ : as in scikit-learn.
    alpha_min_, alpha_1se_ : the alpha under each rule.
    alphas_, cv_mean_, cv_se_ : the falling alphas, the score at each with its sign turned (so by
        default the leave-one-out mean squared error), and its standard error.
    path_ : the `Path` on all rows, if there is one target.
    """

    alphas: Any = 100
    _: KW_ONLY
    scoring: Any = None
    alpha_per_target: bool = False
    store_cv_results: bool = False
    gcv_mode: str | None = None  # unused, as `copy_X` is

    _textbook: ClassVar[bool] = True

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        X, Y, weights = self._training_data(X, y, sample_weight, check_finite=False)
        form, rule, intercept = self._form(0.0), checked_rule(self.rule), bool(self.fit_intercept)
        accuracy, matrix = checked_accuracy(self.tol, self.max_iter), as_matrix(X)
        with limit_threads(self.n_jobs):
            samples = target_samples(matrix, Y, weights, intercept, every_column=True)
            if not 1e-100 < samples[0].weight < 1e100:
                raise InputError(
                    f"The weights sum to {samples[0].weight:.0e}, and ridge's alphas are in their "
                    "units. Divide sample_weight by its mean."
                )
            if self.cv is None:
                samples = decomposable(samples)
            self.alphas_ = alphas = alpha_grid(samples[0], form, intercept, self.alphas)
            learner = Penalized(form, intercept, alphas, accuracy)
            if self.cv is None:
                (means, errors), fitted = self._leaving_one_out(samples, learner), None
            else:
                means, errors, fitted = self._on_folds(samples, learner, self._folds(X, Y, groups))
            minimum, one_se = np.array(
                [choose(*pair) for pair in zip(means, errors, strict=True)]
            ).T
            chosen = minimum if rule == "min" else one_se
            if len(samples) == 1:
                self.path_ = fitted or learner.fit(samples[0])
                paths = [self.path_.take(chosen)]
            else:
                each = np.broadcast_to(alphas[chosen], len(samples))
                paths = fit_targets(samples, form, intercept, each, accuracy)
        for path in paths:
            warn_of(path.shortfall(accuracy))
        self._adopt(paths)
        own = slice(None) if len(means) > 1 else 0
        self.alpha_, self.best_score_ = alphas[chosen][own], -means[range(len(means)), chosen][own]
        self.alpha_min_, self.alpha_1se_ = alphas[minimum][own], alphas[one_se][own]
        self.cv_mean_, self.cv_se_ = means[own], errors[own]
        return self

    def _leaving_one_out(
        self, samples: Sequence[Sample], learner: Penalized
    ) -> tuple[Floats, Floats]:
        """The curve and its standard errors: one row, or one for each target."""
        if self.positive or self.bounds is not None:
            raise InputError("Leave-one-out has no shortcut under bounds. Give cv, such as cv=10.")
        if not learner.alphas.all():
            raise InputError("Leave-one-out needs every alpha above 0. Remove it, or give cv.")
        whole, keep = samples[0].rows(), self.store_cv_results or self.scoring is not None
        weights = whole.row_weights()
        kept = np.zeros((len(weights) if keep else 0, len(samples), len(learner.alphas)))

        def add_up(rows: Ints, residuals: Floats) -> Floats:
            if keep:
                kept[rows] = residuals
            squares = np.square(residuals, out=residuals)
            if len(samples) > 1 and not self.alpha_per_target:
                squares = squares.mean(axis=1, keepdims=True)
            first = np.tensordot(weights[rows], squares, 1)
            return np.array(
                [first, np.tensordot(weights[rows], np.square(squares, out=squares), 1)]
            )

        parts = leave_one_out(samples, learner.form, learner.fit_intercept, learner.alphas, add_up)
        means, squares = np.sum(parts, axis=0) / whole.weight
        errors = np.sqrt(np.maximum(squares - means**2, 0.0) / (whole.count - 1))
        if self.scoring is not None:
            Y = np.array([sample.rows().y for sample in samples]).T
            kept = Y[:, :, None] - kept
            sets = range(len(samples)) if self.alpha_per_target else [slice(None)]
            means = np.array([self._losses(Y[:, t], kept[:, t], whole.weights) for t in sets])
            errors = self._without_errors(means)
        elif keep:
            kept = kept**2 * weights[:, None, None]
        if self.store_cv_results:
            given = learner.alphas if np.ndim(self.alphas) == 0 else np.asarray(self.alphas)
            kept = kept[:, :, np.searchsorted(-learner.alphas, -given)]
            self.cv_results_ = kept[:, 0] if self._flat_target else kept
        return means, errors

    def _on_folds(
        self, samples: Sequence[Sample], learner: Penalized, folds: Any
    ) -> tuple[Floats, Floats, Path]:
        """As `_leaving_one_out`, and the search's path on all rows for the last target."""
        if self.store_cv_results:
            raise InputError("store_cv_results keeps leave-one-out errors. Leave cv as None.")
        scored = _Scored(learner.form, learner.fit_intercept, learner.alphas, learner.accuracy)
        scored.losses = self._losses if self.scoring is not None else None
        curves = []
        for rows in (sample.rows() for sample in samples):
            splits = array_splits(rows.matrix, rows.y, rows.weights, folds)
            choice = search([scored], splits, keep_fits=False, pooled=False)
            warn_of(choice.shortfall)
            curves.append(choice.curve)
        if not self.alpha_per_target:
            errors = np.mean([curve.errors for curve in curves], axis=0)
            curves = [Curve(scored, errors, curves[0].weights, [])]
        means, errors = np.array([(c.mean, c.standard_error) for c in curves]).swapaxes(0, 1)
        return means, errors, choice.fit

    def _losses(self, y: Floats, predictions: Floats, weights: Floats | None) -> Floats:
        """The user's score, with its sign turned, for each alpha along the last axis."""
        scorer = check_scoring(self, self.scoring)
        weighted = {} if weights is None else {"sample_weight": weights}
        columns = np.moveaxis(predictions, -1, 0)
        return -np.array([scorer(_Echo(), each, y, **weighted) for each in columns])

    def _without_errors(self, means: Floats) -> Floats:
        if self.rule != "min":
            raise InputError("A score of all rows has no standard error for the rule. Give cv.")
        return np.zeros_like(means)


class _Echo(RegressorMixin, BaseEstimator):
    """Hands predictions to a scorer, which expects an estimator."""

    def predict(self, X: Floats) -> Floats:
        return X


class _Scored(Penalized):
    """Scores a fold by `losses` or, without it, by R^2 with its sign turned."""

    losses: Callable[[Floats, Floats, Floats | None], Floats] | None = None

    def errors(self, family: Path, test: Sample) -> Floats:
        if self.losses is None:
            return test.squared_errors(family) / (_variance(test.rows()) or 1.0) - 1
        held = test.rows()
        y, weights = held.y[held.indices], held.row_weights()[held.indices]
        predictions = y[:, None] - held.residuals(family, held.indices)
        return self.losses(y, predictions, None if (weights == 1).all() else weights)


def _variance(sample: RowSample) -> float:
    target = centred_target(sample.y, sample.row_weights(), fit_intercept=True)[1]
    return float(target @ target / sample.weight)
