"""From a model's name and the options to the learners whose candidates are searched."""

from typing import Any

from riata.errors import InputError
from riata.model.predictor import Linear
from riata.options.catalogue import Options
from riata.options.declaring import flag
from riata.options.model_kinds import ModelKind
from riata.selection.linear import LeastSquaresLearner, penalized
from riata.selection.search import Learner
from riata.solvers.engine import is_direct
from riata.solvers.losses import SQUARED
from riata.solvers.penalty import PenaltyForm
from riata.solvers.solution import Path
from riata.solvers.thresholds import FEW_COLUMNS
from riata.workflow.training.base import Training
from riata.workflow.training.memory import require_room
from riata.workflow.tuning.penalties import (
    scaling_of,
    searched_alpha,
    searched_l1_ratio,
    signs_of,
    unscaled_form,
)

_ALPHAS = 100
_ALPHAS_OVER_ROWS = 30  # with any other loss, each takes passes over the rows
_STAGED_COLUMNS = 500  # with more, the alphas far below the best take most of the time
_STAGED_ROWS_PER_COLUMN = 100  # under another loss they do so sooner, unless rows are plentiful
_COPIES_OF_ROWS = 4  # that a search for neighbours, or a growing tree, holds


def check_tunable(options: Options) -> None:
    """Without folds, nothing may be left to choose."""
    if options.folds:
        return
    model = options.model_kind
    open_settings = {
        "Fix --alpha": model.penalized and options.alpha is None and len(options.alphas or ()) != 1,
        "Give one --l1-ratio": len(_ratios(model, options)) > 1,
        "Leave out --relax": options.relax,
    }
    if model.setting:
        open_settings[f"Fix {flag(model.setting)}"] = getattr(options, model.setting) is None
    for remedy, is_open in open_settings.items():
        if is_open:
            raise InputError(
                f"With --folds 0 there is no cross-validation to choose the settings of --model "
                f"{model.name}. {remedy}, or give --folds 2 or more."
            )


def learners_for(model: ModelKind, training: Training) -> list[Learner]:
    options, scaling = training.setup.options, scaling_of(training)
    if not model.linear:
        return [_baseline(model, training)]
    loss, refined = training.setup.loss, model.selects
    if not model.penalized and not signs_of(training).any():
        return [LeastSquaresLearner(options.intercept, loss)]

    alphas: Any = options.alphas or (_ALPHAS if loss == SQUARED else _ALPHAS_OVER_ROWS)
    if not model.penalized or options.alpha is not None:
        alphas = [options.alpha if model.penalized else 0.0]
    ratios = _ratios(model, options)
    if training.setup.prior is not None:
        alphas, ratios = [searched_alpha(model, training)], (searched_l1_ratio(model, options),)
    learners: list[Learner] = []
    for ratio in ratios:
        form = unscaled_form(model, training, ratio)
        learner = penalized(
            training.whole,
            scaling.form(form, training.whole),
            options.intercept,
            alphas,
            relax=options.relax and refined,
            adaptive=options.adaptive and refined,
            loss=loss,
        )
        width = len(training.recipe.owners)
        overfits = width > FEW_COLUMNS and training.whole.count < _STAGED_ROWS_PER_COLUMN * width
        wide = width > _STAGED_COLUMNS or (loss != SQUARED and overfits)
        if wide and not (loss == SQUARED and is_direct(training.whole, form, options.intercept)):
            learner = learner.in_stages()
        learners.append(scaling.in_each_fold(learner))
    return learners


def model_at(learner: Any, family: Any, index: int) -> Any:
    """One candidate of a fitted family, as a core that predicts."""
    if isinstance(family, Path):
        return Linear(float(family.intercepts[index]), family.coef(index))
    return learner.model(family, index)


def _ratios(model: ModelKind, options: Options) -> tuple[float, ...]:
    if not model.mixes:
        return model.l1_ratios or (1.0,)
    if options.l1_ratio:
        return tuple(sorted(set(options.l1_ratio), reverse=True))
    # Both refine a selection of columns, and pure ridge makes none.
    return model.l1_ratios[:-1] if options.relax or options.adaptive else model.l1_ratios


def _baseline(model: ModelKind, training: Training) -> Learner:
    from riata.baselines.learners import MeanLearner, NeighborsLearner, TreeLearner

    setup, width = training.setup, len(training.recipe.names)
    if model.setting is None and setup.roles.exposure is not None:
        # The mean rate is the intercept of a model whose weights are all held at zero.
        no_weights = PenaltyForm(lower=0.0, upper=0.0)
        return penalized(training.whole, no_weights, True, [1.0], loss=setup.loss)
    if model.setting is None:
        return MeanLearner()
    rows, k = setup.count, setup.options.neighbors
    what = f"--model {model.name} on {rows:,} rows and {width:,} columns"
    require_room(setup, 8 * _COPIES_OF_ROWS * rows * width, what)
    if model.setting == "max_depth":
        return TreeLearner(rows, setup.options.max_depth)
    if k is not None and k > rows:
        raise InputError(f"--neighbors {k:,} is more than the {rows:,} training rows. Lower it.")
    return NeighborsLearner(scaling_of(training), rows, k)
