"""Ridge, the lasso and the elastic net at a given alpha, as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from riata.compute.threads import limit_threads
from riata.errors import InputError
from riata.estimators.base import LinearModel, warn_of
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import checked_accuracy
from riata.solvers.grid import falling_alphas
from riata.solvers.multi_target import fit_targets, target_samples
from riata.solvers.penalty import PenaltyForm, penalty_form
from riata.solvers.solution import Path


@dataclass(eq=False, repr=False, kw_only=True)
class PenalizedModel(LinearModel):
    """The parameters and the fitted attributes of every penalised estimator."""

    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: Any = None
    bounds: Any = None
    positive: bool = False
    tol: float = 1e-9
    max_iter: int | None = 1000
    n_jobs: int | None = None
    # Accepted, so that a script written for scikit-learn runs. No answer depends on them.
    copy_X: bool = True
    random_state: Any = None

    _textbook: ClassVar[bool] = False

    def _form(self, l1_ratio: float) -> PenaltyForm:
        return penalty_form(
            self.n_features_in_,
            l1_ratio=l1_ratio,
            standardize=self.standardize,
            penalty_factor=self.penalty_factor,
            bounds=self.bounds,
            positive=self.positive,
            textbook=self._textbook,
        )

    def _adopt(self, paths: list[Path], index: int = 0) -> None:
        """Take a model from each target's path. As in scikit-learn, a lone one is flat."""
        coefs = np.array([path.coef(index) for path in paths])
        gaps = np.array([path.gaps[index] * path.null_objective for path in paths])
        rounds = [max(int(path.rounds[index]), 1) for path in paths]
        self.intercept_ = self._per_target(np.array([path.intercepts[index] for path in paths]))
        own: Any = slice(None) if len(paths) > 1 else 0
        self.coef_, self.dual_gap_, self.n_iter_ = coefs[own], gaps[own], rounds[own]

    @property
    def sparse_coef_(self) -> Any:
        from scipy import sparse

        return sparse.csr_array(np.atleast_2d(self.coef_))


@dataclass(eq=False, repr=False)
class _AtOneAlpha(PenalizedModel):
    alpha: Any = 1.0

    def _ratio(self) -> float:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        X, Y, weights = self._training_data(X, y, sample_weight, check_finite=False)
        form, accuracy = self._form(self._ratio()), checked_accuracy(self.tol, self.max_iter)
        intercept, targets = bool(self.fit_intercept), Y.shape[1]
        if len(falling_alphas(self.alpha)) not in (1, targets):
            raise InputError(f"alpha must be one number, or one for each of {targets} targets.")
        alphas = np.full(targets, self.alpha, dtype=np.float64)
        with limit_threads(self.n_jobs):
            samples = target_samples(as_matrix(X), Y, weights, intercept, form.l1_ratio == 0)
            paths = fit_targets(samples, form, intercept, alphas, accuracy)
        for path in paths:
            warn_of(path.shortfall(accuracy))
        self._adopt(paths)
        return self


@dataclass(eq=False, repr=False)
class Ridge(_AtOneAlpha):
    """Minimises `weighted sum of (y - b - Xw)^2 + alpha * sum_j f_j w_j^2`, exactly.

    The parameters are those of `ElasticNet`. `alpha` may have one value for each target.
    """

    _: KW_ONLY
    solver: str = "auto"  # unused, as `copy_X` is

    _textbook: ClassVar[bool] = True

    def _ratio(self) -> float:
        return 0.0


@dataclass(eq=False, repr=False)
class Lasso(_AtOneAlpha):
    """`ElasticNet` with `l1_ratio=1`."""

    _: KW_ONLY
    # Unused, as `copy_X` is.
    precompute: Any = False
    selection: str = "cyclic"
    warm_start: bool = False

    def _ratio(self) -> float:
        return 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNet(Lasso):
    """The exact minimiser of

        weighted mean of (y - b - Xw)^2 / 2
            + alpha * sum_j f_j * (l1_ratio * |w_j| + (1 - l1_ratio) * w_j^2 / 2)

    Parameters
    ----------
    standardize : penalise as if features and target had unit variance. `coef_` and `alpha` keep
        the data's units.
    penalty_factor : f, one for each column. Zero leaves a column unpenalised.
    bounds : (lower, upper) for the coefficients; each is None, a number or one for each column.
    positive : a lower bound of zero.
    tol : the duality gap allowed, as a share of the objective at w = 0.
    max_iter : rounds of steps at each alpha. Stopping short raises a `ConvergenceWarning`.
    n_jobs : threads. By default, all cores.

    Attributes
    ----------
    coef_, intercept_, n_iter_ : as in scikit-learn, always in float64.
    dual_gap_ : a bound on how far the objective is above its minimum.
    """

    l1_ratio: float = 0.5

    def _ratio(self) -> float:
        return self.l1_ratio
