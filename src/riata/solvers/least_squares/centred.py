"""X and several targets as the least-squares solvers see them."""

from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.matrices.design import Design, centred_target
from riata.matrices.matrix import as_matrix


class CentredData(NamedTuple):
    """The rows that have weight, centred and multiplied by the roots of their weights."""

    design: Design
    targets: Floats  # (rows, targets)
    mean: Floats  # of the features, then the targets; zeros without an intercept
    norms: Floats  # of the design's columns


def centred(X: Any, Y: Floats, weights: Floats | None, intercept: bool) -> CentredData:
    weights = np.ones(len(Y)) if weights is None else weights
    problem = as_matrix(X).problem(np.ascontiguousarray(Y[:, 0]), weights, intercept)
    held = weights > 0
    pairs = (centred_target(y, weights[held], intercept) for y in Y[held].T)
    means, targets = zip(*pairs, strict=True)
    mean = np.append(problem.mean, means)
    return CentredData(problem.design, np.column_stack(targets), mean, problem.norms)
