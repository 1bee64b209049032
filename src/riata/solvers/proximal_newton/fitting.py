"""A sample and a loss in, a certified path out."""

from dataclasses import replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import serial_blas
from riata.errors import InputError
from riata.matrices.problem import Accuracy, GramProblem, Problem, RowProblem
from riata.solvers.engine import fit_path
from riata.solvers.losses import SQUARED, Loss
from riata.solvers.penalty import Penalty, PenaltyForm
from riata.solvers.proximal_newton.certificate import Objective
from riata.solvers.proximal_newton.continuation import (
    in_shared_passes,
    on_all_columns,
    on_working_sets,
)
from riata.solvers.proximal_newton.loop import ProximalNewton, minimise
from riata.solvers.proximal_newton.progress import Fits
from riata.solvers.proximal_newton.rows.held import HeldRows
from riata.solvers.proximal_newton.rows.protocol import LossRows, Question
from riata.solvers.proximal_newton.rows.streamed import StreamedRows
from riata.solvers.proximal_newton.rows.sums import CURVATURE, GRADIENT, LOSS, SQUARES
from riata.solvers.proximal_newton.steps import DiagonalSteps, GramSteps, Hessian
from riata.solvers.proximal_newton.task import Task
from riata.solvers.proximal_newton.trail import Solved, Trail
from riata.solvers.proximal_newton.wide_ridge.row_space import by_dual_ridge, in_row_space
from riata.solvers.quadratic.descent.layout import is_categorical
from riata.solvers.quadratic.ridge import is_ridge, uses_kernel
from riata.solvers.samples import Sample
from riata.solvers.solution import Path
from riata.solvers.thresholds import diagonal_pays, hessians_of_all_columns_pay, row_space_pays

_NO_COLUMNS = np.arange(0)
_MOST_RESCALINGS = 8
# Of the target's own spread. Where most rows can be fitted exactly, a scale would fall to zero.
_LEAST_SCALE = 1e-4


def pilot_ridge(sample: Sample) -> tuple[PenaltyForm, Floats]:
    """A form and an alpha that need no search: nearly least squares on many rows, and stable on
    few. It is the best ridge when half the variance is signal, spread over independent columns."""
    form = PenaltyForm(l1_ratio=0.0, standardize=True, factors=sample.weight, textbook=True)
    return form, np.array([sample.n_features / sample.count])


class LossProblem:
    """A sample under a loss, and what all its paths share: the loss's scale and the null model."""

    def __init__(self, sample: Sample, loss: Loss, fit_intercept: bool) -> None:
        self.rows: LossRows
        self.plain: Problem  # least squares on the same rows, which knows the columns' scales
        if sample.stream is not None:
            self.plain = sample.problem(fit_intercept)
            self.rows = StreamedRows(sample.stream, self.plain.mean)
        else:
            held = sample.rows()
            if hessians_of_all_columns_pay(sample.count, sample.n_features, held.matrix.sparse):
                self.plain = sample.problem(fit_intercept)
            else:
                self.plain = held.row_problem(fit_intercept)
            self.rows = HeldRows.of(held, loss, self.plain.mean, fit_intercept)
        self.loss, self.fit_intercept = loss, fit_intercept
        self.level = self.rows.null_level(loss) if fit_intercept else 0.0
        self.null, self.one_valued = 0.0, not np.isfinite(self.level)
        if self.one_valued:
            # A fold may train on no events, where the whole table has some. Its best level is
            # infinite, so it gets the constant model of half an event, which can be scored.
            rare = loss.link(np.array(0.5 / (sample.count + 1)))
            self.level = float(-np.sign(self.level) * rare) - self.rows.mean_offset()
            return
        if loss.scale is not None:
            self._learn_scale(sample)
        self._fit_null_model()

    @classmethod
    def of(cls, sample: Sample, loss: Loss, fit_intercept: bool) -> "LossProblem":
        known = _KNOWN.setdefault(sample, {})
        if (loss, fit_intercept) not in known:
            with serial_blas:
                known[loss, fit_intercept] = cls(sample, loss, fit_intercept)
        return known[loss, fit_intercept]

    def penalty(self, form: PenaltyForm) -> Penalty:
        """Coefficients on the scale of a link have no units, so the target is not standardised."""
        if self.loss.link_name == "identity":
            return form.on(self.plain)
        return form.on(replace(self.plain, target_norm=self.plain.weight**0.5))

    def task(self, penalty: Penalty, accuracy: Accuracy) -> Task:
        plain = self.plain
        objective = Objective(penalty, plain.norms, plain.rows, plain.weight, self.fit_intercept)
        return Task(self.loss, self.rows, objective, self.null, accuracy)

    def path(
        self, penalty: Penalty, alphas: Floats, accuracy: Accuracy, start: Floats | None = None
    ) -> Path:
        with serial_blas:
            solved = self._solve(self.task(penalty, accuracy), alphas * self.plain.weight, start)
        return self._as_path(alphas, solved)

    def _solve(self, task: Task, alphas: Floats, start: Floats | None) -> list[Solved]:
        """The choice of route. These `alphas` include the weight."""
        plain, penalty = self.plain, task.objective.penalty
        if self.one_valued:
            models = np.tile(np.append(self.level, penalty.start()), (len(alphas), 1))
            fits = Fits(models, 0 * alphas, 0 * alphas, np.zeros(len(alphas), np.intp))
            return [Solved(np.arange(len(plain.norms)), fits)]
        if isinstance(plain, RowProblem) and is_ridge(penalty, alphas):
            if uses_kernel(plain, penalty, alphas) and row_space_pays(plain.rows, len(plain.norms)):
                return in_row_space(task, alphas, self._trail(penalty, None), plain)
            wide = plain.design.sparse and np.count_nonzero(plain.norms) > plain.rows
            if wide and penalty.l2.all() and not is_categorical(plain):
                return by_dual_ridge(task, alphas, self._trail(penalty, None))
        trail = self._trail(penalty, start)
        if isinstance(self.rows, StreamedRows):
            return in_shared_passes(task, alphas, trail, self.rows.runs_at_once)
        if isinstance(plain, RowProblem) and penalty.l1.any() and not is_categorical(plain):
            return on_working_sets(task, alphas, trail, plain)
        if len(alphas) == 1 and is_ridge(penalty, alphas) and diagonal_pays(len(plain.norms)):
            return on_all_columns(task, alphas, trail, partial(self._diagonal_hessian, task))
        if isinstance(plain, GramProblem) and start is None:
            return on_all_columns(task, alphas, trail, partial(self._null_hessian, task, plain))
        return on_all_columns(task, alphas, trail)

    def refits(self, penalty: Penalty, path: Path, accuracy: Accuracy) -> Path:
        """For each model, the fit without a penalty on the columns that it uses, within bounds."""
        whole, zeros = self.task(penalty, accuracy), np.zeros(len(path.alphas))

        def loop(t: int) -> tuple[Ints, ProximalNewton]:
            columns = np.flatnonzero(coef := path.coef(t))
            start = np.append(path.levels[t] - self.rows.origin, coef[columns])
            return columns, ProximalNewton(
                whole.on(columns), zeros[:1], start[None], start, np.full(1, np.inf)
            )

        at_once, solved = self.rows.runs_at_once if isinstance(self.rows, StreamedRows) else 1, []
        with serial_blas:
            for first in range(0, len(zeros), at_once):
                loops = [loop(t) for t in range(len(zeros))[first : first + at_once]]
                minimise([each for _, each in loops])
                solved += [Solved(columns, each.fits) for columns, each in loops]
        return self._as_path(zeros, solved)

    def linearised(self, pinned: Penalty | None) -> Problem:
        """Least squares with the loss's gradient and mean curvature: at the null model, or at the
        optimum under this penalty."""
        if pinned is None:
            sums, plain = self._null_sums, self.plain
        else:
            fit, plain = self.path(pinned, np.ones(1), Accuracy()), self.plain
            sums = self._sums(np.append(fit.levels[0] - self.rows.origin, fit.coef(0)))
        root = (sums[CURVATURE] / plain.weight) ** 0.5 or 1.0
        pulls = np.where(plain.norms > 0, -sums[GRADIENT + 1 :], 0.0)
        size = sums[SQUARES] ** 0.5 / root
        return replace(plain, norms=plain.norms * root, target_norm=size, correlations=pulls)

    def _diagonal_hessian(self, task: Task) -> Hessian:
        curvature = self._null_sums[CURVATURE] or 1.0
        return Hessian(DiagonalSteps(task, curvature), curvature)

    def _null_hessian(self, task: Task, plain: GramProblem) -> Hessian:
        """Without an offset, every row has about the same curvature at the null model. So the
        Gram matrix that gave the columns' scales saves the first Hessian."""
        rows = self.rows.on(_NO_COLUMNS)
        null = Question(self.loss, np.array([[self.level]]), columns=rows.columns)
        squares, curvature = rows.answer([null])[0].sums[0, [SQUARES, CURVATURE]]
        size = curvature / plain.weight or 1.0
        scaled = replace(
            plain,
            gram=size * plain.gram,
            norms=size**0.5 * plain.norms,
            weight=size * plain.weight,
            target_norm=(squares / size) ** 0.5,
        )
        return Hessian(GramSteps(scaled, task, free=False), curvature)

    @cached_property
    def _null_sums(self) -> Floats:
        return self._sums(np.append(self.level, np.zeros(len(self.plain.norms))))

    def _sums(self, model: Floats) -> Floats:
        return self.rows.answer([Question(self.loss, model[None])])[0].sums[0]

    def _trail(self, penalty: Penalty, start: Floats | None) -> Trail:
        empty = np.append(self.level, penalty.start())
        loss = self._sums(empty)[LOSS] if empty[1:].any() else self.null
        if not np.isfinite(loss) or loss > 1e100 * self.null > 0:
            raise InputError("The bounds force predictions that overflow. Bring them nearer zero.")
        if start is None or not start.any():
            return Trail(penalty, empty, loss)
        coef = np.where(self.plain.norms > 0, start.clip(penalty.lower, penalty.upper), empty[1:])
        warm = np.append(self.level, coef)
        sums, linked = self._sums(warm), self.loss.link_name != "identity"
        for _ in range(3 * (self.fit_intercept and linked)):  # find the level that goes with them
            shift = sums[GRADIENT] / sums[CURVATURE] if 0 < sums[CURVATURE] < np.inf else 0.0
            if not abs(shift) > 0.1:
                break
            warm[0] -= np.clip(shift, -2, 2)
            sums = self._sums(warm)
        return (
            Trail(penalty, warm, sums[LOSS]) if sums[LOSS] < loss else Trail(penalty, empty, loss)
        )

    def _fit_null_model(self) -> None:
        none = Penalty(*np.zeros((4, len(self.plain.norms))))
        task, model = self.task(none, Accuracy(1e-12)).on(_NO_COLUMNS), np.array([self.level])
        trail = Trail(task.objective.penalty, model, np.inf)
        fits = on_all_columns(replace(task, null=np.inf), np.ones(1), trail)[0].fits
        self.level, self.null = float(fits.models[0, 0]), max(float(fits.objectives[0]), 0.0)
        if not self.null < 1e150:
            raise InputError(
                f"The {self.loss.name} loss overflows even for a model with no columns. Rescale "
                "the target, or check the offset, which is a logarithm."
            )

    def _learn_scale(self, sample: Sample) -> None:
        """From the residuals of a robust ridge fit, so that it is the same at every alpha.

        The fit is exact, or the scale would depend on the route that the solver took.
        """
        rows, (form, alpha) = self.rows, pilot_ridge(sample)
        penalty, empty = form.on(self.plain), np.append(self.level, np.zeros(sample.n_features))
        typical = rows.typical_residual(self.loss, empty)
        self.loss, model, least = self.loss.scaled_to(typical), empty, _LEAST_SCALE * typical
        for _ in range(_MOST_RESCALINGS):
            self.null = float(self._sums(empty)[LOSS])
            trail = Trail(penalty, model, np.inf)
            on_all_columns(self.task(penalty, Accuracy()), alpha * sample.weight, trail)
            model, before = trail.model, typical
            typical = max(rows.typical_residual(self.loss, model), least)
            self.loss = self.loss.scaled_to(typical)
            if typical >= 0.8 * before:
                break

    def _as_path(self, alphas: Floats, solved: list[Solved]) -> Path:
        used = [np.flatnonzero(run.fits.models[:, 1:].any(axis=0)) for run in solved]
        runs = list(zip(solved, used, strict=True))
        support = np.flatnonzero(
            np.bincount(np.concatenate([run.columns[own] for run, own in runs]))
        )
        values, top = np.zeros((len(alphas), len(support))), 0
        for run, own in runs:
            coefs = run.fits.models[:, 1 + own]
            values[top : top + len(coefs), support.searchsorted(run.columns[own])] = coefs
            top += len(coefs)
        parts = [(run.fits.models[:, 0], *run.fits[1:]) for run in solved]
        levels, objectives, gaps, rounds = map(np.concatenate, zip(*parts, strict=True))
        weight, centre = self.plain.weight, self.plain.mean
        shares = gaps / self.null if self.null else np.zeros(len(gaps))
        path = Path(
            alphas,
            shares,
            support,
            values,
            centre,
            levels + self.rows.origin,
            rounds,
            self.null / weight,
        )
        return replace(path, loss=self.loss, objectives=objectives / weight)


# A grid and the paths of several l1_ratios all need the same null model, and the same scale.
_KNOWN: WeakKeyDictionary[Sample, dict[tuple[Loss, bool], LossProblem]] = WeakKeyDictionary()


def loss_path(
    sample: Sample,
    loss: Loss,
    form: PenaltyForm,
    fit_intercept: bool,
    alphas: Floats,
    accuracy: Accuracy,
    start: Floats | None = None,
) -> Path:
    """The optimum at each of the falling `alphas`. `start` holds coefficients for a warm start."""
    if loss == SQUARED:
        return fit_path(sample, form, fit_intercept, alphas, accuracy, start)
    problem = LossProblem.of(sample, loss, fit_intercept)
    return problem.path(problem.penalty(form), alphas, accuracy, start)
