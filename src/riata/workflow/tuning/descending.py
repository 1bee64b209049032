"""`--solver gd`: the exact solver searches, and descent then fits at the settings it chose."""

from typing import Any

import numpy as np

from riata.selection.linear import Penalized
from riata.selection.scaling import largest_values
from riata.selection.search import Learner
from riata.solvers.gradient_descent.descent import DescentResult, DescentSettings, descend
from riata.solvers.penalty import PenaltyForm
from riata.solvers.samples import RowSample, Sample
from riata.workflow.training.base import Training
from riata.workflow.training.memory import require_room

_COPIES_OF_MOMENTS = 4


def descend_at(training: Training, learner: Learner, index: int, train: Sample) -> DescentResult:
    options, width = training.setup.options, train.n_features
    data: Any
    if isinstance(train, RowSample) and 2 * train.count <= width and not training.recipe.sparse:
        data = (train.matrix.values, train.y, train.weights)
    else:
        what = f"Gradient descent on {width:,} columns"
        require_room(training.setup, 8 * _COPIES_OF_MOMENTS * width**2, what)
        data = train.moments()
    form = learner.form_on(train) if isinstance(learner, Penalized) else PenaltyForm()
    penalty, alpha = form.on(train.problem(options.intercept)), learner.candidates["alpha"][index]
    scale = None  # standard deviations
    if options.scale != "standard":
        scale = largest_values(train) if options.scale == "max" else np.ones(width)
    return descend(
        data,
        alpha * penalty.l1,
        alpha * penalty.l2,
        fit_intercept=options.intercept,
        settings=DescentSettings(options.learning_rate, options.epochs, options.schedule),
        scale=scale,
        centre=options.scale == "standard",
        lower=penalty.lower,
        upper=penalty.upper,
    )
