"""Ridge, the lasso and the elastic net at a given alpha, as scikit-learn estimators."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED

from riata.arrays import Floats
from riata.compute.threads import limit_threads
from riata.errors import InputError
from riata.estimators.base import Estimator, LinearModel, warn_of
from riata.estimators.paths import enet_path
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import checked_accuracy
from riata.matrices.validation import checked_offset
from riata.solvers.grid import falling_alphas
from riata.solvers.losses import SQUARED, Loss, loss_named
from riata.solvers.multi_target import fit_targets, target_samples
from riata.solvers.penalty import PenaltyForm, penalty_form
from riata.solvers.proximal_newton.fitting import loss_path
from riata.solvers.samples import RowSample
from riata.solvers.solution import Path


@dataclass(eq=False, repr=False, kw_only=True)
class PenaltyParameters(Estimator):
    """The parameters of every penalised estimator."""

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


@dataclass(eq=False, repr=False, kw_only=True)
class PenalizedModel(PenaltyParameters, LinearModel):
    """The fitted attributes of every penalised regressor."""

    def _adopt(self, paths: list[Path], index: int = 0) -> None:
        """Set the fitted attributes from model `index` of each target's path.

        As in scikit-learn, `coef_` is a vector for one target, even if y was a column.
        """
        coefs = np.array([path.coef(index) for path in paths])
        gaps = np.array([path.gaps[index] * path.null_objective for path in paths])
        rounds = [max(int(path.rounds[index]), 1) for path in paths]
        self.intercept_ = self._per_target(np.array([path.intercepts[index] for path in paths]))
        own: Any = slice(None) if len(paths) > 1 else 0
        self.coef_, self.dual_gap_, self.n_iter_ = coefs[own], gaps[own], rounds[own]
        self._fitted_loss = paths[0].loss

    @property
    def sparse_coef_(self) -> Any:
        from scipy import sparse

        return sparse.csr_array(np.atleast_2d(self.coef_))


class WithLoss(LinearModel):
    """A regressor that may have another loss than the squared one, and an offset."""

    _fitted_loss: Loss = SQUARED

    def _chosen_loss(self) -> Loss:
        raise NotImplementedError

    def predict(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """The mean, in float64: (rows,), or (rows, targets) if y had two dimensions. With the
        logistic loss it is the probability of a 1."""
        eta = self._linear_predictor(X)
        if offset is not None:
            eta = (eta.T + checked_offset(offset, len(eta))).T
        return self._fitted_loss.mean(eta)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        with suppress(InputError):  # `fit` reports it
            tags.target_tags.positive_only = self._chosen_loss().link_name == "log"
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class WithNamedLoss(WithLoss):
    loss: str = "squared"
    power: float = 1.5

    def _chosen_loss(self) -> Loss:
        return loss_named(self.loss, self.power)


@dataclass(eq=False, repr=False)
class FixedAlphaModel(PenalizedModel):
    alpha: Any = 1.0

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None,
        l1_ratio: float,
        loss: Loss = SQUARED,
        offset: ArrayLike | None = None,
    ) -> None:
        X, Y, weights = self._training_data(X, y, sample_weight, check_finite=False)
        form, accuracy = self._form(l1_ratio), checked_accuracy(self.tol, self.max_iter)
        intercept, targets = bool(self.fit_intercept), Y.shape[1]
        if len(falling_alphas(self.alpha)) not in (1, targets):
            raise InputError(f"alpha must be one number, or one for each of {targets} targets.")
        alphas = np.full(targets, self.alpha, dtype=np.float64)
        matrix, offset = as_matrix(X), None if offset is None else checked_offset(offset, len(Y))
        with limit_threads(self.n_jobs):
            if loss == SQUARED:
                Y = Y if offset is None else Y - offset[:, None]
                samples = target_samples(matrix, Y, weights, intercept, form.l1_ratio == 0)
                paths = fit_targets(samples, form, intercept, alphas, accuracy)
            else:
                paths = []
                for column, alpha in zip(Y.T, alphas[:, None], strict=True):
                    y, own = loss.checked_target(column, weights, offset, intercept)
                    sample = RowSample(matrix, y, weights, own)
                    paths.append(loss_path(sample, loss, form, intercept, alpha, accuracy))
        for path in paths:
            warn_of(path.shortfall(accuracy), stacklevel=3)
        self._adopt(paths)


@dataclass(eq=False, repr=False)
class Ridge(FixedAlphaModel):
    """Minimises `weighted sum of (y - b - Xw)^2 + alpha * sum_j f_j w_j^2`, exactly.

    The parameters are those of `ElasticNet`. `alpha` may have one value for each target. No answer
    depends on `solver`; `solver_` holds the name that scikit-learn would report.
    """

    _: KW_ONLY
    solver: str = "auto"

    _textbook: ClassVar[bool] = True

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        self._fit(X, y, sample_weight, l1_ratio=0.0)
        automatic = "lbfgs" if self.positive else "sparse_cg" if hasattr(X, "tocsc") else "cholesky"
        self.solver_ = automatic if self.solver == "auto" else self.solver
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNet(WithNamedLoss, FixedAlphaModel):
    """The exact minimiser of

        weighted mean of loss(y, b + Xw + offset)
            + alpha * sum_j f_j * (l1_ratio * |w_j| + (1 - l1_ratio) * w_j^2 / 2)

    Parameters
    ----------
    loss : "squared", which is (y - b - Xw)^2 / 2, or "huber"; or half the unit deviance of
        "logistic" (for y of 0 or 1), "poisson", "gamma" or "tweedie".
    power : Tweedie's, between 1 and 2.
    standardize : penalise as if the features, and a target without a link, had unit variance.
        `coef_` and `alpha` keep the data's units.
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
    # Unused, as `copy_X` is.
    precompute: Any = False
    selection: str = "cyclic"
    warm_start: bool = False

    path = staticmethod(enet_path)
    __metadata_request__fit: ClassVar[dict[str, str]] = {"check_input": UNUSED}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """The input is checked whatever `check_input` says, since that takes no extra pass."""
        self._fit(X, y, sample_weight, self.l1_ratio, self._chosen_loss(), offset)
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class Lasso(ElasticNet):
    """`ElasticNet` with `l1_ratio=1`."""

    l1_ratio: float = field(default=1.0, init=False)
