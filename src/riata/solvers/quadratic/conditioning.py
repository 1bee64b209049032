"""Finding the alphas at which a Gram matrix cannot resolve the L2 term.

Rounding moves G's entries by about eps of its diagonal. With H = G + alpha diag(l2) scaled to a
unit diagonal, that moves the coefficients by about eps / (H's least eigenvalue) of their size,
along directions in which the objective is so flat that the duality gap shows nothing.
"""

from collections.abc import Callable

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.lapack import factorise
from riata.compute.rounding import gradient_noise
from riata.compute.threads import checkpoint
from riata.matrices.problem import Problem, RowProblem
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.layout import tree_columns
from riata.solvers.quadratic.redundancy import spanned_columns
from riata.solvers.quadratic.ridge import RowKernel, uses_kernel

RESOLVED = 1e-6  # the least eigenvalue that leaves about ten digits


def unresolved(
    problem: Problem, penalty: Penalty, alphas: Floats, coefs: Floats, least: float = RESOLVED
) -> Bools:
    """For each of the falling `alphas`, whether the solution in `coefs` may have lost digits."""
    if uses_kernel(problem, penalty, alphas):
        assert isinstance(problem, RowProblem)
        return _unresolved_by_kernel(problem, penalty, alphas, least)
    candidates = _determined(problem, penalty)
    if isinstance(problem, RowProblem):
        # A tree's elimination meets the dependences among its levels exactly, and never in G.
        candidates[tree_columns(problem)] = False
    shares = alphas[-1] * penalty.l2[candidates] / problem.norms[candidates] ** 2
    weak = np.flatnonzero(candidates)[shares < least]
    if 4 * len(weak) < len(shares):
        # A flat direction that the weak columns do not make alone must move the others too.
        needed = least / min(shares[shares >= least].min(), 1.0)
        if _curves_by(problem, penalty, alphas[-1], weak, needed):
            return np.zeros(len(alphas), dtype=bool)
    involved = candidates & _free_or_tied(problem, penalty, alphas, coefs)

    def resolves(alpha: float, columns: Bools) -> bool:
        return _resolves(problem, penalty, alpha, np.flatnonzero(columns), least)

    return _bisect(resolves, alphas, involved)


def is_weak(problem: Problem, penalty: Penalty, alpha: float) -> bool:
    """Whether any column's L2 term is small enough beside its size to need `unresolved`."""
    return bool((alpha * penalty.l2 < RESOLVED * problem.norms**2).any())


def _determined(problem: Problem, penalty: Penalty) -> Bools:
    """All columns but the constant ones, and the unpenalised ones that have no unique value."""
    determined = problem.norms > 0
    determined[spanned_columns(problem, np.flatnonzero(penalty.l2 == 0))] = False
    return determined


def _free_or_tied(problem: Problem, penalty: Penalty, alphas: Floats, coefs: Floats) -> Bools:
    """(alphas, columns): off every breakpoint, or held there by no more than rounding."""
    if not penalty.l1.any() and penalty.unbounded().all():
        return np.ones(coefs.shape, dtype=bool)
    pulls = problem.gradients(coefs) - np.outer(alphas, penalty.l2) * coefs
    thresholds = np.outer(alphas, penalty.l1)
    noises = 16 * np.outer(gradient_noise(problem.target_norm, problem.norms, coefs), problem.norms)
    rising = pulls + noises >= np.where(coefs >= 0, thresholds, -thresholds)
    falling = noises - pulls >= np.where(coefs <= 0, thresholds, -thresholds)
    may_rise, may_fall = coefs < penalty.upper, coefs > penalty.lower
    return (rising & may_rise) | (falling & may_fall) | (may_rise & may_fall & (coefs != 0))


def _bisect(resolves: Callable[[float, Bools], bool], alphas: Floats, involved: Bools) -> Bools:
    """More columns and a smaller alpha can only lower the least eigenvalue, so one test can
    settle a whole run of alphas."""
    checkpoint()
    if resolves(alphas[-1], np.logical_or.reduce(involved)):
        return np.zeros(len(alphas), dtype=bool)
    if len(alphas) == 1 or not resolves(alphas[0], np.logical_and.reduce(involved)):
        return np.ones(len(alphas), dtype=bool)
    halves = slice(len(alphas) // 2), slice(len(alphas) // 2, None)
    return np.concatenate([_bisect(resolves, alphas[half], involved[half]) for half in halves])


def _resolves(
    problem: Problem, penalty: Penalty, alpha: float, columns: Ints, least: float
) -> bool:
    shares = alpha * penalty.l2[columns] / problem.norms[columns] ** 2
    if shares.min(initial=1.0) >= least:
        return True
    if len(columns) > problem.rows:
        # G is singular, so the penalty alone curves some direction.
        if (shares < least).sum() > problem.rows:
            return False
        columns = columns[shares.argsort()[: problem.rows]]
    return _curves_by(problem, penalty, alpha, columns, least)


def _curves_by(
    problem: Problem, penalty: Penalty, alpha: float, columns: Ints, least: float
) -> bool:
    """Whether H on these columns, scaled to a unit diagonal, has no eigenvalue below `least`. If
    so, it is still positive definite without that share of its diagonal."""
    hessian = problem.gram_of(columns)
    diagonal = hessian.diagonal() + alpha * penalty.l2[columns]
    np.fill_diagonal(hessian, (1 - least) * diagonal)
    return factorise(np.ascontiguousarray(hessian))


def _unresolved_by_kernel(
    problem: RowProblem, penalty: Penalty, alphas: Floats, least: float
) -> Bools:
    """Here the matrices that matter are K + alpha I, and that of the columns kept apart from K."""
    kernel = RowKernel.of(problem, penalty.l2)
    size = float(np.abs(kernel.matrix).sum(axis=0).max())
    apart = kernel.apart[_determined(problem, penalty)[kernel.apart]]

    def resolves(alpha: float, _: Bools) -> bool:
        shift = alpha - least * (size + alpha)
        if shift < 0 and not factorise(kernel.matrix + shift * np.eye(problem.rows)):
            return False
        return _resolves(problem, penalty, alpha, apart, least)

    return _bisect(resolves, alphas, np.ones((len(alphas), 1), dtype=bool))
