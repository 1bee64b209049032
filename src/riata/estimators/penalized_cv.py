"""The lasso and the elastic net with their penalty chosen by cross-validation."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from riata.arrays import Floats, Ints
from riata.compute.threads import limit_threads, parallel_map
from riata.errors import InputError
from riata.estimators.base import warn_of
from riata.estimators.paths import enet_path, lasso_path
from riata.estimators.penalized import PenalizedModel, WithNamedLoss
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import checked_accuracy
from riata.matrices.validation import checked_offset
from riata.selection.linear import BLENDS, penalized
from riata.selection.search import Choice, ValidationCurve, checked_rule, search
from riata.selection.splits import Partition, Splits, array_splits, contiguous_partition
from riata.solvers.losses import SQUARED, Logistic


@dataclass(eq=False, repr=False, kw_only=True)
class CrossValidatedModel(PenalizedModel):
    """The folds and the rule of every estimator that chooses its own alpha."""

    cv: Any = None
    rule: str = "min"

    # With metadata routing, a splitter that needs groups gets them, as in scikit-learn's classes.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def _folds(
        self, X: Any, y: Floats, groups: Any, stratified: bool = False
    ) -> Partition | list[tuple[Ints, Ints]]:
        if not stratified and (self.cv is None or isinstance(self.cv, Integral)):
            return contiguous_partition(len(y), 5 if self.cv is None else int(self.cv))
        return fold_pairs(self.cv, X, y, groups, stratified)


def fold_pairs(
    cv: Any, X: Any, y: Floats, groups: Any, stratified: bool
) -> list[tuple[Ints, Ints]]:
    """Each fold's training and held-out rows. A number of folds must be `stratified` by y."""
    if stratified and (cv is None or isinstance(cv, Integral)):
        from sklearn.model_selection import check_cv

        cv, groups = check_cv(cv, y, classifier=True), None
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise InputError(f"cv must be a number of folds, a splitter or pairs, not {cv!r}.")
    every, pairs = np.arange(len(y)), cv
    if hasattr(cv, "split"):
        pairs = cv.split(X, y) if groups is None else cv.split(X, y, groups)
    folds = [_row_numbers(pair, every) for pair in pairs]
    if not folds:
        raise InputError("cv gave no splits. If it is a generator, give a list of its items.")
    return folds


def _row_numbers(pair: Any, every: Ints) -> tuple[Ints, Ints]:
    """Rows may be given as masks or slices, or counted from the end."""
    try:
        train, test = (
            every[rows] if isinstance(rows, slice) else every[np.asarray(rows) if len(rows) else []]
            for rows in pair
        )
        if train.ndim == test.ndim == 1:
            return train, test
        raise ValueError("they are not flat lists")
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"Each split in cv must be a pair: training and held-out row numbers ({error}). "
            "For a list of each row's fold, use sklearn.model_selection.PredefinedSplit."
        ) from error


@dataclass(eq=False, repr=False, kw_only=True)
class _PathSearchModel(WithNamedLoss, CrossValidatedModel):
    """Cross-validates a path for each of `_ratios`, and keeps the best model."""

    alphas: Any = 100
    eps: float | None = None
    relax: Any = False
    adaptive: bool = False
    # Unused, as `copy_X` is.
    precompute: Any = "auto"
    selection: str = "cyclic"
    verbose: Any = False

    def _ratios(self) -> list[float]:
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        X, Y, weights = self._training_data(X, y, sample_weight, check_finite=False)
        blends = _checked_blends(self.relax)
        if blends is not None and self.adaptive:
            raise InputError("relax and adaptive both undo the shrinkage. Choose one of them.")
        forms, rule = [self._form(ratio) for ratio in self._ratios()], checked_rule(self.rule)
        loss, accuracy = self._chosen_loss(), checked_accuracy(self.tol, self.max_iter)
        offset = None if offset is None else checked_offset(offset, len(Y))
        y, offset = loss.checked_target(Y[:, 0], weights, offset, bool(self.fit_intercept))
        with limit_threads(self.n_jobs):
            folds = self._folds(X, Y[:, 0], groups, stratified=isinstance(loss, Logistic))
            splits = array_splits(as_matrix(X), y, weights, folds, offset, loss)
            learners = [
                penalized(
                    splits.whole,
                    form,
                    bool(self.fit_intercept),
                    100 if self.alphas is None else self.alphas,
                    eps=self.eps,
                    accuracy=accuracy,
                    adaptive=self.adaptive,
                    loss=loss,
                )
                for form in forms
            ]
            if blends is not None:  # ridge drops no column, so it has nothing to relax
                learners = [
                    replace(each, blends=blends) if each.form.l1_ratio else each
                    for each in learners
                ]
            choice = search(learners, splits, rule, keep_fits=loss != SQUARED, pooled=False)
            squares = [_squared_errors(curve, splits) for curve in choice.curves]
        warn_of(choice.shortfall)
        self._adopt([choice.fit], choice.index)
        self._describe(choice, squares)
        return self

    def _describe(self, choice: Choice, squares: list[Floats]) -> None:
        settings, tried = choice.settings, choice.curve.learner.candidates["alpha"]
        self.alpha_, self.l1_ratio_ = settings["alpha"], settings["l1_ratio"]
        self.relax_ = settings.get("relax", 1.0)
        self.alpha_min_, self.alpha_1se_ = tried[choice.minimum], tried[choice.one_se]
        # A relaxed search shows its curves at the chosen blend.
        self.path_ = choice.fit.take(self._shown(choice.curve.learner.candidates))
        columns = []
        for curve, mse in zip(choice.curves, squares, strict=True):
            candidates = curve.learner.candidates
            parts = (candidates["alpha"], mse.T, curve.errors.T, curve.mean, curve.standard_error)
            columns.append([part[self._shown(candidates)] for part in parts])
        self.alphas_, self.mse_path_, self.deviance_path_, self.cv_mean_, self.cv_se_ = map(
            _stacked, zip(*columns, strict=True)
        )
        if self.alphas_.ndim == 2 and np.ndim(self.alphas):
            self.alphas_ = self.alphas_[0]

    def _shown(self, candidates: dict[str, Floats]) -> Any:
        return candidates["relax"] == self.relax_ if "relax" in candidates else slice(None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class LassoCV(_PathSearchModel):
    """`ElasticNetCV` with `l1_ratio=1`."""

    path = staticmethod(lasso_path)

    def _ratios(self) -> list[float]:
        return [1.0]


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNetCV(_PathSearchModel):
    """`ElasticNet` at the alpha and l1_ratio with the least cross-validated deviance.

    Parameters
    ----------
    l1_ratio : a number, or a list to choose from.
    alphas : a list, or the size of a grid that starts where the model is empty.
    eps : the grid's last alpha over its first. By default the grid fits the data, and gains
        alphas for as long as the error still falls.
    cv : a number of contiguous folds (5 by default; stratified with the logistic loss), a
        splitter, or pairs of row numbers.
    rule : "min", or "1se" for the largest alpha within one standard error of the minimum.
    relax : blend each model with the unpenalised fit on its columns. True chooses the penalised
        model's share; a number from 0 to 1 fixes it, and a list gives the shares to choose from.
    adaptive : divide each column's penalty by a first estimate of its effect, fold by fold.

    The others are those of `ElasticNet`.

    Attributes
    ----------
    alpha_, l1_ratio_, relax_ : the choice. `relax_` is the penalised model's share of the blend.
    alpha_min_, alpha_1se_ : the alpha under each rule.
    alphas_, mse_path_ : as in scikit-learn. Where one ratio's grid went further, the others end
        in repeats of their last entry.
    deviance_path_ : shaped as `mse_path_`, the error that is minimised: each fold's mean unit
        deviance or, with Huber's loss, its mean absolute error.
    cv_mean_, cv_se_ : the mean of `deviance_path_` over the folds, and its standard error.
    path_ : the `Path` on all rows, at the chosen ratio and blend.
    """

    l1_ratio: Any = 0.5

    path = staticmethod(enet_path)

    def _ratios(self) -> list[float]:
        ratios = np.ravel(self.l1_ratio).tolist()
        if not ratios:
            raise InputError("l1_ratio is empty. Give at least one number between 0 and 1.")
        return ratios


def _squared_errors(curve: ValidationCurve, splits: Splits) -> Floats:
    """(folds, candidates). The folds' fits are kept only where another error chose among them."""
    if not curve.fits:
        return curve.errors

    def of_fold(k: int) -> Floats:
        test, path = splits.split(k)[1], curve.fits[k]
        if not test.count:
            return np.zeros(len(path.alphas))
        return test.rows().mean_score(path, lambda y, eta: (y - path.loss.mean(eta)) ** 2)

    return np.array(parallel_map(of_fold, range(splits.count)))


def _checked_blends(relax: Any) -> Floats | None:
    """The penalised model's shares to try, largest first, or None for no relaxing."""
    if isinstance(relax, bool | np.bool_):
        return BLENDS if relax else None
    shares = list(relax) if np.iterable(relax) else [relax]
    if not shares or not all(
        isinstance(share, Real) and not isinstance(share, bool) and 0 <= float(share) <= 1
        for share in shares
    ):
        raise InputError(
            f"relax must be True, False, or one or more shares from 0 to 1, not {relax!r}."
        )
    return np.unique(np.array(shares, dtype=np.float64))[::-1].copy()


def _stacked(rows: tuple[Floats, ...]) -> Floats:
    """One array of all the ratios' curves. A shorter one repeats its last entry."""
    if len(rows) == 1:
        return rows[0]
    steps = np.arange(max(map(len, rows)))
    return np.array([row.take(steps, axis=0, mode="clip") for row in rows])
