"""Ridge's exact leave-one-out residuals at every alpha, from one decomposition.

With the penalty held fixed, leaving row i out turns its residual r_i into r_i / (1 - h_i), where
h_i is the row's leverage.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import checkpoint, parallel_map, serial_blas
from riata.errors import InputError
from riata.matrices.problem import GramProblem, RowProblem
from riata.solvers.multi_target import moment_samples
from riata.solvers.penalty import Penalty, PenaltyForm
from riata.solvers.quadratic.ridge import Pencil, RowKernel, inverse_root
from riata.solvers.refinement import stable_inverse_roots
from riata.solvers.samples import RowSample, Sample

Result = TypeVar("Result")
_LARGEST = 20_000
_BLOCK_CELLS = 1 << 17


def decomposable(samples: Sequence[Sample]) -> Sequence[Sample]:
    """The samples, as moments if those are the smaller side. The final fit can then share them."""
    first = samples[0]
    if first.count < 2:
        raise InputError("Leaving one row out needs two rows with weight, but n_samples=1.")
    if min(first.count, first.n_features) > _LARGEST:
        raise InputError(
            f"Leave-one-out is limited to {_LARGEST:,} rows or {_LARGEST:,} columns, and this "
            "data has more of both. Give a number of folds as cv."
        )
    if isinstance(first, RowSample) and first.count > first.n_features:
        return moment_samples([sample.rows() for sample in samples])
    return samples


def leave_one_out(
    samples: Sequence[Sample],
    form: PenaltyForm,
    fit_intercept: bool,
    alphas: Floats,
    visit: Callable[[Ints, Floats], Result],
) -> list[Result]:
    """`visit` of blocks of rows and their residuals (rows, samples, alphas), in row order.

    The samples are `decomposable`, and differ only in their targets.
    """
    rows = [sample.rows() for sample in samples]
    first, strengths = rows[0], alphas * rows[0].weight
    problems = [sample.problem(fit_intercept, every_column=True) for sample in samples]
    grams = [problem for problem in problems if isinstance(problem, GramProblem)]
    with serial_blas:
        # With hardly more rows than columns, leverages near 1 would cancel.
        if grams and first.count >= 1.2 * first.n_features + 2:
            return _by_columns(rows, grams, form.on(grams[0]), strengths, fit_intercept, visit)
        views = [problem for problem in problems if isinstance(problem, RowProblem)] or [
            first.matrix.problem(each.y, first.row_weights(), fit_intercept) for each in rows
        ]
        return [visit(first.indices, _by_rows(views, form.on(views[0]).l2, strengths))]


def _divided(residuals: Floats, room: Floats, targets: Floats, least: Floats | float) -> Floats:
    """A row that alone decides an unpenalised coefficient has no prediction but the mean."""
    undetermined = room <= least
    residuals /= np.where(undetermined, 1.0, room)[:, None]
    if undetermined.any():
        return np.where(undetermined[:, None], targets[:, :, None], residuals)
    return residuals


def _by_columns(
    samples: Sequence[RowSample],
    problems: Sequence[GramProblem],
    penalty: Penalty,
    alphas: Floats,
    fit_intercept: bool,
    visit: Callable[[Ints, Floats], Result],
) -> list[Result]:
    sample, problem = samples[0], problems[0]
    basis, inverses = Pencil(problem, penalty.l2, alphas).spectrum()
    rotated = np.array([each.correlations for each in problems]) @ basis
    coefs = (rotated[:, None] * inverses).reshape(len(problems) * len(alphas), -1)
    means, weights = np.array([each.target_mean for each in problems]), sample.row_weights()
    rotate = sample.matrix.row_products(basis, problem.mean)

    step = max(64, _BLOCK_CELLS // len(coefs))
    blocks = [sample.indices[top : top + step] for top in range(0, sample.count, step)]

    def centred_targets(rows: Ints) -> Floats:
        return np.array([each.y[rows] for each in samples]).T - means

    # Where the spectrum has lost digits: the function from rows to XM, and (XM)'y.
    stable = {}
    for t, root in stable_inverse_roots(sample, fit_intercept, problem, penalty, alphas).items():
        whiten = sample.matrix.row_products(root, problem.mean)
        parts = (whiten(rows).T @ (weights[rows, None] * centred_targets(rows)) for rows in blocks)
        stable[t] = whiten, sum(parts)

    def block(rows: Ints) -> Result:
        checkpoint()
        Z, targets = rotate(rows), centred_targets(rows)
        residuals = (Z @ coefs.T).reshape(len(rows), len(samples), -1)
        room = np.square(Z, out=Z) @ inverses.T
        for t, (whiten, projected) in stable.items():
            Z = whiten(rows)
            residuals[:, :, t], room[:, t] = Z @ projected, np.vecdot(Z, Z)
        np.subtract(targets[:, :, None], residuals, out=residuals)
        room *= -weights[rows, None]
        room += 1 - fit_intercept * weights[rows, None] / problem.weight
        return visit(rows, _divided(residuals, room, targets, 1e-10))

    return parallel_map(block, blocks)


def _by_rows(problems: Sequence[RowProblem], l2: Floats, alphas: Floats) -> Floats:
    """The residuals are alpha P y and the rooms 1 - h are alpha diag(P), where P is the inverse of
    K + alpha I with the intercept and the columns kept apart projected out."""
    kernel, design = RowKernel.of(problems[0], l2), problems[0].design
    eigenvalues, vectors = np.linalg.eigh(kernel.matrix)
    eigenvalues = np.maximum(eigenvalues, 0.0)
    targets = np.array([each.target for each in problems]).T
    dampings = alphas[:, None] / (eigenvalues + alphas[:, None])
    whole = vectors**2 @ dampings.T
    rotated, apart = vectors.T @ targets, kernel.columns_apart @ vectors
    damped = rotated[:, :, None] * dampings.T[:, None]
    residuals = (vectors @ damped.reshape(len(vectors), -1)).reshape(damped.shape)
    # The intercept is an eigenvector of K, which no target or other column has a part along.
    level = design.roots / np.linalg.norm(design.roots) * design.centred
    room, costs = whole - np.outer(level**2, dampings @ (level @ vectors) ** 2), l2[kernel.apart]
    for t, alpha in enumerate(alphas if len(apart) else ()):
        image = dampings[t] * apart
        image = inverse_root(image @ apart.T + np.diag(alpha * costs)).T @ image
        spread = vectors @ image.T
        residuals[:, :, t] -= spread @ (image @ rotated)
        room[:, t] -= np.vecdot(spread, spread)
    return _divided(residuals, room, targets, 1e-12 * whole) / design.roots[:, None, None]
