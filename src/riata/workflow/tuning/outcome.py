"""A tuned model, before its errors have been measured."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from riata.arrays import Floats
    from riata.model.evidence import Tuning
    from riata.options.model_kinds import ModelKind
    from riata.solvers.gradient_descent.descent import DescentResult
    from riata.solvers.least_squares.direct import LeastSquares
    from riata.solvers.penalty import Penalty
    from riata.solvers.samples import Sample
    from riata.solvers.solution import Path
    from riata.workflow.training.base import Fit, Training


class Sweep(NamedTuple):
    """The fit to all rows at each of the user's own alphas."""

    path: Path
    l1_ratios: Floats
    training_errors: Floats  # the mean deviance, which without a link is the MSE
    cv_errors: Floats


@dataclass(eq=False)
class Outcome:
    kind: ModelKind
    training: Training
    core: Any
    settings: dict[str, Any]
    tuning: Tuning | None
    held_out: list[Fit] = field(default_factory=list)  # each fold's model at `settings`
    nested: list[Fit] = field(default_factory=list)  # and at the settings that it chose itself
    warnings: list[str] = field(default_factory=list)  # that a solver stopped short

    # The rest is for linear models.
    gap: float | None = None
    objective: float | None = None
    path: Path | None = None
    sweep: Sweep | None = None
    descent: DescentResult | None = None
    least_squares: LeastSquares | None = None
    penalty: Penalty | None = None  # times alpha
    refit: Callable[[Sample], Floats] | None = None
