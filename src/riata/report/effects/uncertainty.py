"""Other weights that the rows would have supported as well, from which every range follows.

A model that selects columns is refitted to bootstrap samples of its rows. Any other, and one too
large for that, is read as a posterior: about the fit, the weights are normal with covariance

    dispersion / rows * (X' C X + P)^-1,

where C is the loss's curvature at each row, as a share of the rows' weight, and P is the
penalty's. That takes one Cholesky factor.
"""

from __future__ import annotations

from contextlib import suppress
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import parallel_map
from riata.report.effects.hessian import loss_hessian
from riata.report.subjects import NothingToDraw, evidence_of, predictions
from riata.solvers.losses import SQUARED, Loss, loss_named

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

LEVEL = 0.9
RESAMPLES = 50

_FEWEST_RESAMPLES = 10
# Work is counted in cells read. These are about half a second and a second and a half of one core.
_USUAL_WORK, _MOST_WORK = 1.25e8, 4e8
_PRODUCTS_A_CELL = 40  # among the selected columns, which take as long as reading one cell
_NEWTON_ROUNDS = 10  # of a loss that is not squared

_POSTERIOR_DRAWS = 500


class Draws(NamedTuple):
    deviations: Floats  # (draws, design columns), from the model's weights
    reach: float = 0.0  # of a range, in standard deviations of the draws
    refits: Floats | None = None  # the weights themselves, if they come from refits

    def margin(self, values: Floats) -> Floats | None:
        """Half the range of something linear in the weights, from its value in each deviation."""
        return self.reach * values.std(axis=0, ddof=1) if len(values) else None


_known: WeakKeyDictionary[FittedModel, Draws] = WeakKeyDictionary()


def no_draws(model: FittedModel) -> Draws:
    return Draws(np.empty((0, len(weights_of(model)))))


def draws_of(model: FittedModel) -> Draws:
    """None of them for a loaded model, or for one too large for either method."""
    if model not in _known:
        found = no_draws(model)
        with suppress(NothingToDraw, np.linalg.LinAlgError):
            resamples = affordable_resamples(model) if selects(model) else 0
            found = _from_refits(model, resamples) if resamples else _from_posterior(model)
        _known[model] = found
    return _known[model]


def weights_of(model: FittedModel) -> Floats:
    weighted = model.contents.predictor.weighted
    if weighted is None:
        kind = model.contents.summary["model"]
        raise NothingToDraw(f"A {kind} model has no weights. Fit a linear one.")
    return weighted.coefs


def selects(model: FittedModel) -> bool:
    """Whether the model leaves columns out, and can be refitted to see which."""
    return bool(model.evidence and model.evidence.refit and model.contents.summary["l1_ratio"])


def affordable_resamples(model: FittedModel) -> int:
    """As many refits as a report can wait for, or 0 if those would be too few to mean much.

    It goes by size and never by a clock, so that the same run gives the same page.
    """
    recipe = model.contents.predictor.recipe
    width = recipe.cells_a_row if recipe.sparse else len(recipe.names)
    selected = np.count_nonzero(weights_of(model))
    work = len(evidence_of(model).rows.y) * (width + selected**2 / _PRODUCTS_A_CELL)
    if model.contents.summary["loss"] != "squared":
        work *= _NEWTON_ROUNDS
    if work * _FEWEST_RESAMPLES > _MOST_WORK:
        return 0
    return max(_FEWEST_RESAMPLES, min(RESAMPLES, int(_USUAL_WORK / work)))


def bootstrap_refits(model: FittedModel, resamples: int, seed: int = 0) -> Floats:
    """(resamples, design columns). The penalty stays as chosen."""
    evidence = evidence_of(model)
    refit, weights = evidence.refit, evidence.rows.weights
    assert refit is not None
    counted = np.flatnonzero(weights > 0)
    # Each outcome keeps its count, or a rare one might be absent, which leaves no finite model.
    strata = [counted]
    if model.contents.summary["loss"] in ("logistic", "poisson", "tweedie"):
        occurred = evidence.rows.y[counted] > 0
        strata = [counted[occurred], counted[~occurred]]

    def refitted(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        drawn = np.concatenate([rng.choice(rows, len(rows)) for rows in strata if len(rows)])
        return refit(weights * np.bincount(drawn, minlength=len(weights)))

    # The first refit builds the design matrix, which the threads then share.
    return np.array([refitted(0), *parallel_map(refitted, range(1, resamples))])


def _from_refits(model: FittedModel, resamples: int) -> Draws:
    from scipy.special import stdtrit

    refits = bootstrap_refits(model, resamples)
    # The model saw every row, and the refits perhaps only a sample.
    sampled = min(len(evidence_of(model).rows.y) / model.contents.summary["rows"], 1.0)
    reach = stdtrit(resamples - 1, (1 + LEVEL) / 2) * sampled**0.5
    return Draws(refits - weights_of(model), reach, refits)


def _from_posterior(model: FittedModel) -> Draws:
    evidence, weights, summary = evidence_of(model), weights_of(model), model.contents.summary
    loss = loss_named(summary["loss"], summary["power"])
    if loss.scale is not None:  # Huber's threshold, which only a penalised fit keeps
        loss = SQUARED if evidence.path is None else evidence.path.loss
    penalty = np.zeros(len(weights))
    if evidence.penalty is not None:
        # |w| is replaced by the parabola that touches it at the fit.
        penalty = evidence.penalty.l2 + evidence.penalty.l1 / np.where(weights, np.abs(weights), 1)
    deviations = loss_hessian(model, loss).normal_draws(penalty, _POSTERIOR_DRAWS)
    variance = _dispersion(model, loss, int(np.count_nonzero(weights))) / summary["rows"]
    return Draws(deviations * np.sqrt(variance), NormalDist().inv_cdf((1 + LEVEL) / 2))


def _dispersion(model: FittedModel, loss: Loss, columns: int) -> float:
    """The mean squared gradient over the mean curvature: for squared loss, the noise's variance."""
    if loss.link_name == "logit":
        return 1.0
    rows, scale = predictions(model), model.contents.predictor.scale
    # A prediction may have underflowed, and its logarithm must still be a number.
    predicted = np.maximum(rows.predicted, 1e-300) if scale.kind != "identity" else rows.predicted
    at = loss.derivatives(scale.as_fitted(rows.actual), loss.link(scale.as_fitted(predicted)))
    dispersion = rows.weights @ at.gradient**2 / np.sum(rows.weights * at.curvature)
    freedom = 1 if rows.held_out else 1 - (columns + 1) / model.contents.summary["rows"]
    if not (freedom > 0 and np.isfinite(dispersion)):
        raise NothingToDraw("Without folds, so few rows cannot show the size of the noise.")
    return float(dispersion / freedom)
