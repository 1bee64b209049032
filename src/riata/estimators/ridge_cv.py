"""Ridge with its alpha chosen by exact leave-one-out, or on folds."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing, indexable

from riata.arrays import Floats, Ints
from riata.compute.threads import limit_threads
from riata.errors import InputError
from riata.estimators.base import warn_of
from riata.estimators.penalized import PenalizedModel, Ridge
from riata.estimators.penalized_cv import CrossValidatedModel
from riata.matrices.design import centred_target
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import checked_accuracy
from riata.selection.leave_one_out import decomposable, leave_one_out
from riata.selection.linear import Penalized
from riata.selection.search import ValidationCurve, checked_rule, choose, search
from riata.selection.splits import Partition, array_splits
from riata.solvers.grid import alpha_grid
from riata.solvers.multi_target import fit_targets, target_samples
from riata.solvers.samples import RowSample, Sample
from riata.solvers.solution import Path

_SEEN_IN_FIT = ("n_features_in_", "feature_names_in_")


@dataclass(eq=False, repr=False)
class RidgeCV(CrossValidatedModel):
    """`Ridge` at the alpha with the least leave-one-out error, from one decomposition.

    Parameters
    ----------
    alphas : a list, or the size (at least 2) of a grid that spans the data's scales.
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
        given = X, y
        X, Y, weights = self._training_data(X, y, sample_weight, check_finite=False)
        form, rule, intercept = self._form(0.0), checked_rule(self.rule), bool(self.fit_intercept)
        if self.store_cv_results and self.cv is not None:
            raise InputError("store_cv_results keeps leave-one-out errors. Leave cv as None.")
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
            # A grid of one would be the empty model, so 1 is an alpha, as in scikit-learn.
            asked = [1.0] if np.array_equal(self.alphas, 1) else self.alphas
            self.alphas_ = alphas = alpha_grid(samples[0], form, intercept, asked)
            learner = Penalized(form, intercept, alphas, accuracy)
            fitted = None
            if self.cv is None:
                means, errors = self._leaving_one_out(samples, learner)
            else:
                folds = self._folds(X, self._per_target(Y.T).T, groups)
                if self.scoring is None:
                    curves, fitted = self._r2_on_folds(samples, learner, folds)
                else:
                    curves = self._scores_on_folds(samples, learner, folds, *given)
                means = np.array([curve.mean for curve in curves])
                errors = np.array([curve.standard_error for curve in curves])
            choices = [self._choose(*pair) for pair in zip(means, errors, strict=True)]
            minimum, one_se = np.array(choices).T
            chosen = minimum if rule == "min" else one_se
            if len(samples) == 1:
                self.path_ = fitted or learner.keeping(int(minimum[0])).fit(samples[0])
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

    def _given_order(self) -> Ints:
        """The position in `alphas_` of each alpha, in the order that the user listed them."""
        given = self.alphas_ if np.ndim(self.alphas) == 0 else np.asarray(self.alphas, np.float64)
        return np.searchsorted(-self.alphas_, -given)

    def _choose(self, mean: Floats, standard_error: Floats) -> tuple[int, int]:
        """The alpha under each rule. As in scikit-learn, tied scores go to the first listed."""
        if np.isnan(mean).all():
            raise InputError("scoring gave NaN at every alpha. R^2 needs two rows in each fold.")
        minimum, one_se = choose(mean, standard_error)
        if self.scoring is None:
            return minimum, one_se
        order = self._given_order()
        tied = np.isclose(mean[order], mean[minimum], rtol=1e-14, atol=0)  # averaging rounds
        return int(order[tied.argmax()]), one_se

    def _leaving_one_out(
        self, samples: Sequence[Sample], learner: Penalized
    ) -> tuple[Floats, Floats]:
        """The curve and its standard errors: one row, or one for each target."""
        if self.positive or self.bounds is not None:
            raise InputError("Leave-one-out has no shortcut under bounds. Give cv, such as cv=10.")
        if not learner.alphas.all():
            raise InputError("Leave-one-out needs every alpha above 0. Remove it, or give cv.")
        if self.scoring is not None and self.rule != "min":
            raise InputError("A score of all rows has no standard error for the rule. Give cv.")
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
            apart = self.alpha_per_target or self._flat_target
            sets = range(len(samples)) if apart else [slice(None)]
            means = np.array([self._losses(Y[:, t], kept[:, t], whole.weights) for t in sets])
            errors = np.zeros_like(means)
        elif keep:
            kept = kept**2 * weights[:, None, None]
        if self.store_cv_results:
            kept = kept[:, :, self._given_order()]
            self.cv_results_ = kept[:, 0] if self._flat_target else kept
        return means, errors

    def _r2_on_folds(
        self, samples: Sequence[Sample], learner: Penalized, folds: Any
    ) -> tuple[list[ValidationCurve], Path]:
        """The curves of minus R^2, and the search's path on all rows for the last target."""
        scored = _ScoredByR2(learner.form, learner.fit_intercept, learner.alphas, learner.accuracy)
        curves = []
        for rows in (sample.rows() for sample in samples):
            splits = array_splits(rows.matrix, rows.y, rows.weights, folds)
            choice = search([scored], splits, keep_fits=False, pooled=False)
            warn_of(choice.shortfall, stacklevel=3)
            curves.append(choice.curve)
        if not self.alpha_per_target:
            errors = np.mean([curve.errors for curve in curves], axis=0)
            curves = [ValidationCurve(scored, errors, curves[0].weights, [])]
        return curves, choice.fit

    def _scores_on_folds(
        self, samples: Sequence[Sample], learner: Penalized, folds: Any, X: Any, y: Any
    ) -> list[ValidationCurve]:
        """The curves of minus the user's score.

        As in a grid search, the scorer gets a fitted `Ridge`, and the held-out rows of X and y in
        the containers that the user gave.
        """
        rows, scorer = [sample.rows() for sample in samples], check_scoring(self, self.scoring)
        by_target = [array_splits(each.matrix, each.y, each.weights, folds) for each in rows]
        searches = [search([learner], splits, pooled=False) for splits in by_target]
        warn_of(next((each.shortfall for each in searches if each.shortfall), None), stacklevel=3)
        held_out = folds.blocks if isinstance(folds, Partition) else [test for _, test in folds]
        shares, (X, y) = searches[0].curve.weights, indexable(X, y)
        apart = self.alpha_per_target and len(rows) > 1
        groups = (
            [([t], each.y) for t, each in enumerate(rows)] if apart else [(range(len(rows)), y)]
        )
        curves = []
        for targets, truth in groups:
            scores = np.zeros((len(shares), len(learner.alphas)))
            for k in np.flatnonzero(shares).tolist():
                test, paths = held_out[k], [searches[t].curve.fits[k] for t in targets]
                data = _safe_indexing(X, test), _safe_indexing(truth, test)
                weighted = _weights_keyword(scorer, rows[0].weights, test)
                scores[k] = [scorer(ridge, *data, **weighted) for ridge in self._ridges(paths)]
            curves.append(ValidationCurve(learner, -scores, shares, []))
        return curves

    def _ridges(self, paths: list[Path]) -> Iterator[Ridge]:
        """A fitted `Ridge` at each alpha of the targets' paths."""
        shared = {field.name: getattr(self, field.name) for field in fields(PenalizedModel)}
        seen = {name: value for name, value in vars(self).items() if name in _SEEN_IN_FIT}
        for index, alpha in enumerate(paths[0].alphas):
            ridge = Ridge(float(alpha), **shared)
            ridge.__dict__.update(seen)
            ridge._flat_target = len(paths) == 1
            ridge._adopt(paths, index)
            yield ridge

    def _losses(self, y: Floats, predictions: Floats, weights: Floats | None) -> Floats:
        """Minus the user's score of leave-one-out predictions, for each alpha on the last axis."""
        scorer = check_scoring(self, self.scoring)
        weighted = _weights_keyword(scorer, weights, slice(None))
        columns = np.moveaxis(predictions, -1, 0)
        return -np.array([scorer(_GivenPredictions(), each, y, **weighted) for each in columns])


def _weights_keyword(scorer: Any, weights: Floats | None, rows: Ints | slice) -> dict[str, Floats]:
    """The weights of `rows`, for a scorer that takes weights."""
    metric = getattr(scorer, "_score_func", scorer)
    if weights is None or "sample_weight" not in inspect.signature(metric).parameters:
        return {}
    return {"sample_weight": weights[rows]}


class _GivenPredictions(RegressorMixin, BaseEstimator):
    """Hands predictions to a scorer, which expects an estimator."""

    def predict(self, X: Floats) -> Floats:
        return X


class _ScoredByR2(Penalized):
    """Scores a fold by minus R^2, which is scikit-learn's default for ridge on folds."""

    def errors(self, family: Path, test: Sample) -> Floats:
        return test.squared_errors(family) / (_variance(test.rows()) or 1.0) - 1


def _variance(sample: RowSample) -> float:
    target = centred_target(sample.y, sample.row_weights(), fit_intercept=True)[1]
    return float(target @ target / sample.weight)
