"""The linear learners. Each one's family is a `Path`, with a model for every candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from riata.arrays import Floats
from riata.matrices.problem import Accuracy
from riata.selection.search import Learner
from riata.solvers.engine import least_squares_path
from riata.solvers.grid import alpha_grid, at_empty_model, least_depth
from riata.solvers.losses import SQUARED, Loss
from riata.solvers.penalty import PenaltyForm
from riata.solvers.proximal_newton.fitting import loss_path
from riata.solvers.refits import adaptive_form, relaxed_path
from riata.solvers.samples import Sample
from riata.solvers.solution import Path, joined

BLENDS = np.array([1.0, 0.75, 0.5, 0.25, 0.0])  # the penalised model's share, against its refit
_MATERIAL_FALL = 0.005  # of the error, over the last halving of alpha
_STEEP_FALL = 0.02  # the same, at which the best alpha is far off, and a stage is twice as long
_FIRST_STAGE = 0.32  # of the alphas
_PAST_THE_BEST = 3  # a search in stages goes on to at least a third of the best alpha


class _Linear(Learner):
    accuracy: Accuracy

    def errors(self, family: Path, test: Sample) -> Floats:
        return test.squared_errors(family) if family.loss == SQUARED else test.mean_score(family)

    def shortfall(self, family: Path) -> str | None:
        return family.shortfall(self.accuracy)


class LeastSquaresLearner(_Linear):
    """No penalty: least squares or, with another loss, the least deviance."""

    def __init__(self, fit_intercept: bool = True, loss: Loss = SQUARED) -> None:
        self.fit_intercept, self.loss, self.accuracy = fit_intercept, loss, Accuracy()
        self.candidates, self.needs_rows = {"alpha": np.zeros(1)}, loss != SQUARED

    def fit(self, train: Sample) -> Path:
        if self.loss == SQUARED:
            return least_squares_path(train, self.fit_intercept)
        form = PenaltyForm(factors=0.0)
        return loss_path(train, self.loss, form, self.fit_intercept, np.zeros(1), self.accuracy)


@dataclass(eq=False)
class Penalized(_Linear):
    """A penalty at each of the falling `alphas` and, if relaxed, at each blend."""

    form: PenaltyForm
    fit_intercept: bool
    alphas: Floats
    accuracy: Accuracy = Accuracy()  # noqa: RUF009
    blends: Floats | None = None
    adaptive: bool = False
    loss: Loss = SQUARED
    # An automatic grid goes on while the error falls materially, and in any case down to this.
    least_depth: float | None = None
    untried: Floats | None = None  # the rest of a grid that is searched `in_stages`
    start: Floats | None = None  # coefficients for a warm start

    def __post_init__(self) -> None:
        alphas = self.alphas if self.blends is None else self.alphas.repeat(len(self.blends))
        relax = {} if self.blends is None else {"relax": np.tile(self.blends, len(self.alphas))}
        ratios = np.full(len(alphas), self.form.l1_ratio)
        self.candidates = {"alpha": alphas, "l1_ratio": ratios, **relax}
        self.needs_rows = self.loss != SQUARED

    def only(self, index: int) -> "Penalized":
        """The learner of this one candidate."""
        chosen = {name: values[index : index + 1] for name, values in self.candidates.items()}
        alphas, blends = chosen["alpha"], chosen.get("relax")
        return replace(self, alphas=alphas, blends=blends, least_depth=None, untried=None)

    def in_stages(self) -> "Penalized":
        """The same automatic grid, searched a few alphas at a time until the error has turned."""
        if self.least_depth is None:
            return self
        least = max(round(_FIRST_STAGE * len(self.alphas)), 3)
        return self._stage(self.alphas, max(least, (self.alphas > self.least_depth).sum()))

    def _stage(self, grid: Floats, count: int) -> "Penalized":
        return replace(self, alphas=grid[:count], untried=grid[count:])

    def keeping(self, index: int | None) -> "Penalized":
        alpha = np.inf if index is None else float(self.candidates["alpha"][index])
        return replace(self, accuracy=self.accuracy._replace(kept_from=alpha))

    def end_of(self, family: Path) -> Floats | None:
        if self.least_depth is None:
            return None
        return family.coef(-1 if self.blends is None else -len(self.blends))

    def resuming(self, end: Floats | None) -> "Penalized":
        return replace(self, start=end)

    def form_on(self, train: Sample) -> PenaltyForm:
        if not self.adaptive:
            return self.form
        return adaptive_form(train, self.form, self.fit_intercept, self.loss)

    def fit(self, train: Sample) -> Path:
        form, intercept = self.form_on(train), self.fit_intercept
        path = loss_path(train, self.loss, form, intercept, self.alphas, self.accuracy, self.start)
        if self.blends is None:
            return path
        return relaxed_path(train, self.loss, form, intercept, path, self.blends, self.accuracy)

    def further(self, mean_errors: Floats) -> "Penalized | None":
        alphas = self.alphas
        if self.least_depth is None or len(alphas) < 3 or alphas[-1] < 1e-16 * alphas[0]:
            return None
        errors = mean_errors.reshape(len(alphas), -1).min(axis=1)
        step = alphas[-1] / alphas[-2]
        halving = min(int(np.ceil(np.log(0.5) / np.log(step))), len(alphas) - 1)
        if self.untried is not None and len(self.untried):
            past = alphas[-1] <= min(alphas[errors.argmin()] / _PAST_THE_BEST, self.least_depth)
            rising = errors[-1] > max(errors[-1 - halving], (1 + _MATERIAL_FALL) * errors.min())
            # Under another loss, an alpha too many costs more than a stage does.
            far = self.loss == SQUARED and errors[-1 - halving] > (1 + _STEEP_FALL) * errors[-1]
            count = (8 if halving < 4 else 16) * (2 if far else 1)
            return None if past and rising else self._stage(self.untried, count)
        falling = errors[-1 - halving] > (1 + _MATERIAL_FALL) * errors[-1]
        promising = falling and errors[-1] <= 1.001 * errors.min()
        if errors[-1] <= 1e-12 * errors[0] or not (promising or alphas[-1] > self.least_depth):
            return None
        depth = min(1e-1, self.least_depth / alphas[-1])
        count = min(int(np.ceil(np.log(depth) / np.log(step))), len(alphas))
        return replace(self, alphas=alphas[-1] * step ** np.arange(1, count + 1))

    def joined(self, further: Learner) -> "Penalized":
        assert isinstance(further, Penalized)
        alphas = np.concatenate([self.alphas, further.alphas])
        return replace(self, alphas=alphas, untried=further.untried)

    def join(self, families: Sequence[Path]) -> Path:
        return joined(families)


def penalized(
    whole: Sample,
    form: PenaltyForm,
    fit_intercept: bool = True,
    alphas: Any = 100,
    *,
    eps: float | None = None,
    accuracy: Accuracy = Accuracy(),  # noqa: B008
    relax: bool = False,
    adaptive: bool = False,
    loss: Loss = SQUARED,
) -> Penalized:
    """`alphas` is a list, or a count for a grid that fits `whole`; without `eps` it may go on."""
    blends = BLENDS if relax and form.l1_ratio > 0 else None
    learner = Penalized(form, fit_intercept, np.empty(0), accuracy, blends, adaptive, loss)
    if not isinstance(alphas, Integral):
        return replace(learner, alphas=alpha_grid(whole, form, fit_intercept, alphas))
    form = learner.form_on(whole)
    grid = alpha_grid(whole, form, fit_intercept, alphas, eps, loss)
    if eps is not None:
        return replace(learner, alphas=grid)
    # Unscaled, a column in small units enters far down, and the error is flat until it does.
    uneven = not (form.standardize or adaptive) and whole.count > whole.n_features
    depth = least_depth(*at_empty_model(whole, form, fit_intercept, loss), uneven)
    return replace(learner, alphas=grid, least_depth=depth)
