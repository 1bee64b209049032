"""Choose a model's settings, and fit it at those: to all the training rows, and in each fold."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from riata.compute.threads import parallel_map
from riata.model.evidence import ErrorCurve, Tuning
from riata.model.predictor import Linear
from riata.options.model_kinds import ModelKind
from riata.selection.linear import Penalized
from riata.selection.search import Choice, Learner, ValidationCurve, search
from riata.selection.splits import Splits
from riata.solvers.samples import Sample
from riata.workflow.training.base import Fit, Training
from riata.workflow.tuning.certifying import complete_linear
from riata.workflow.tuning.learners import learners_for, model_at
from riata.workflow.tuning.nested import NESTED_ROWS, nested_choices
from riata.workflow.tuning.outcome import Outcome

# Past this many folds times columns, refitting the chosen candidate beats keeping every path.
_MOST_KEPT_COLUMNS = 100_000


def tune(kind: ModelKind, training: Training) -> Outcome:
    setup, learners = training.setup, learners_for(kind, training)
    choice = _search(kind.name, learners, training)
    learner = choice.curve.learner
    core = model_at(learner, choice.fit, choice.index)
    settings = choice.settings if kind.penalized or kind.setting else {}
    outcome = Outcome(kind, training, core, settings, _tuning(choice, training.whole))
    outcome.warnings += [choice.shortfall] if choice.shortfall else []
    if kind.linear:
        complete_linear(outcome, choice)

    fit = cache(partial(_fit_in_fold, training, outcome.descent is not None))
    folds = range(setup.folds.count)
    outcome.held_out = parallel_map(lambda fold: fit(fold, choice.curve, choice.index), folds)
    if setup.count < NESTED_ROWS and sum(each.errors.shape[1] for each in choice.curves) > 1:
        progress = partial(setup.rows.workers.watcher.progress, f"Nested search for {kind.name}")
        own = nested_choices(training, [curve.learner for curve in choice.curves], progress)
        outcome.nested = [
            fit(fold, choice.curves[pick[0]], pick[1]) if pick else outcome.held_out[fold]
            for fold, pick in enumerate(own if any(own) else ())
        ]
    return outcome


def _search(name: str, learners: Sequence[Learner], training: Training) -> Choice:
    setup, whole = training.setup, training.whole
    if not setup.folds.count:
        (learner,) = learners
        curve, fit = ValidationCurve(learner, np.empty((0, 1)), np.empty(0), []), learner.fit(whole)
        return Choice([curve], curve, 0, 0, 0, fit, learner.shortfall(fit))

    def samples(fold: int) -> tuple[Sample, Sample]:
        split = setup.folds.split(fold)
        return training.train_sample(split.train), training.test_sample(split)

    progress = partial(setup.rows.workers.watcher.progress, f"Cross-validating {name}")
    paths = isinstance(learners[0], Penalized)
    keep = not paths or setup.folds.count * whole.n_features <= _MOST_KEPT_COLUMNS
    splits = Splits(whole, setup.folds.count, samples)
    return search(learners, splits, setup.options.rule, progress, keep_fits=keep)


def _fit_in_fold(
    training: Training, descends: bool, fold: int, curve: ValidationCurve, index: int
) -> Fit:
    split = training.setup.folds.split(fold)
    learner: Any = curve.learner
    if descends:
        from riata.workflow.tuning.descending import descend_at

        result = descend_at(training, learner, index, training.train_sample(split.train))
        return Fit(split, Linear(result.intercept, result.coef))
    if curve.fits:
        return Fit(split, model_at(learner, curve.fits[fold], index))
    family = learner.only(index).keeping(None).fit(training.train_sample(split.train))
    return Fit(split, model_at(learner, family, 0))


def _tuning(choice: Choice, whole: Sample) -> Tuning | None:
    if not len(choice.curve.errors):
        return None
    curves = [
        ErrorCurve(each.learner.candidates, each.mean, each.standard_error)
        for each in choice.curves
    ]
    return Tuning(
        curves,
        curves[choice.curves.index(choice.curve)],
        choice.index,
        choice.minimum,
        choice.one_se,
        choice.curve.learner.errors(choice.fit, whole),
    )
