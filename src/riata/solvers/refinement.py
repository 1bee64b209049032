"""Exact coefficients under an L2 term: solving again where the Gram matrix has lost digits."""

import warnings

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.errors import ConvergenceWarning
from riata.matrices.moments import Moments
from riata.matrices.problem import Accuracy, Problem, RowProblem, Solutions
from riata.solvers.least_squares import rank_revealing
from riata.solvers.least_squares.centred import centred
from riata.solvers.least_squares.direct import dependence_holds
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.conditioning import RESOLVED, is_weak, unresolved
from riata.solvers.quadratic.ridge import is_ridge
from riata.solvers.quadratic.square_root import Face, SquareRoot, SquareRootSolver, shared_out
from riata.solvers.samples import Sample
from riata.solvers.thresholds import MOST_SQUARE_ROOT_CELLS

# Moments alone take columns that agree to six digits for dependent. That is the better guess only
# where the Gram matrix would leave fewer digits than this does.
_HOPELESS = 1e-11
_WELL_CONDITIONED = 1e5  # a `PivotedFactor.inflation` at which moments still give ten digits
_MOMENTS_RANK_TOL = 1e-9
_UNSETTLED = (
    "The penalty is too small beside the columns for max_iter steps to settle the coefficients, "
    "though the objective is within its gap. Standardise the columns, or raise alpha or max_iter."
)


def doubtful(
    sample: Sample,
    problem: Problem,
    penalty: Penalty,
    alphas: Floats,
    solved: tuple[Ints, Solutions],
    accuracy: Accuracy,
) -> Bools:
    """Which solutions need `refined`. The falling `alphas` include the weight."""
    (support, solutions), p = solved, len(problem.norms)
    none = np.zeros(len(alphas), dtype=bool)
    unique = alphas[-1] > 0 and penalty.l2.any() and not penalty.l1[penalty.l2 == 0].any()
    if not (unique and is_weak(problem, penalty, alphas[-1])):
        return none
    if isinstance(problem, RowProblem) and p * min(p, problem.rows) > MOST_SQUARE_ROOT_CELLS:
        return none
    kept = np.count_nonzero(alphas >= accuracy.kept_from * problem.weight)
    missed = solutions.gaps > max(accuracy.tol, Accuracy().tol) * problem.null
    chosen = missed & sample.has_rows
    if kept:
        coefs = _on_all_columns(solutions.values[:kept], support, p)
        least = RESOLVED if sample.has_rows else _HOPELESS
        chosen[:kept] |= unresolved(problem, penalty, alphas[:kept], coefs, least)
    return chosen & (solutions.rounds < accuracy.max_iter)


def refined(
    sample: Sample,
    fit_intercept: bool,
    problem: Problem,
    penalty: Penalty,
    alphas: Floats,
    solved: tuple[Ints, Solutions],
    accuracy: Accuracy,
) -> tuple[Ints, Solutions]:
    """`solved`, with each doubtful solution replaced by that of a stable factorisation."""
    chosen = np.flatnonzero(doubtful(sample, problem, penalty, alphas, solved, accuracy))
    if not len(chosen) or not (factored := _square_root(sample, fit_intercept, problem)):
        return solved
    (support, (values, gaps, rounds)), (root, columns, scale) = solved, factored
    coefs, gaps = _on_all_columns(values, support, len(problem.norms)), gaps.copy()
    l1, l2, lower, upper = own = penalty.take(columns)
    scaled = Penalty(l1 / scale, l2 / scale**2, lower * scale, upper * scale)
    if root.tolerance == _MOMENTS_RANK_TOL and is_ridge(penalty, alphas):
        # The basis is well conditioned, so G erred only along the exact dependences.
        near = chosen[alphas[chosen] * scaled.l2.min() >= _HOPELESS]
        near = near[gaps[near] <= 1e-3 * Accuracy().tol * problem.null]
        if len(near):
            cells, chosen = np.ix_(near, columns), np.setdiff1d(chosen, near)
            coefs[cells] = shared_out(root, scaled.l2, coefs[cells] * scale) / scale
    solver, w, steps = SquareRootSolver(root, scaled), np.empty(0), 0
    for t in chosen:
        # Where the Gram matrix had the wrong active set, the last optimum is the better start.
        start = w if steps > 3 else coefs[t, columns] * scale
        w, steps = solver.solve(alphas[t], start, accuracy.max_iter)
        if steps == accuracy.max_iter > 1:
            warnings.warn(_UNSETTLED, ConvergenceWarning, stacklevel=2)
            break
        at_bound = [w == scaled.lower, w == scaled.upper]
        coefs[t, columns] = np.select(at_bound, [lower, upper], np.clip(w / scale, *own[2:]))
        if sample.has_rows and gaps[t] > 1e-3 * Accuracy().tol * problem.null:
            gaps[t] = min(gaps[t], solver.face.gap(alphas[t], w))
    return np.arange(len(problem.norms)), Solutions(coefs, gaps, rounds)


def stable_inverse_roots(
    sample: Sample, fit_intercept: bool, problem: Problem, penalty: Penalty, alphas: Floats
) -> dict[int, Floats]:
    """For ridge: at each alpha where G would give the wrong leverages, M with MM' = H^-1.

    Exact dependences do no harm to leverages, so only an ill-conditioned basis counts.
    """
    p = len(problem.norms)
    if not is_weak(problem, penalty, alphas[-1] * RESOLVED / _HOPELESS):
        return {}
    lost = unresolved(problem, penalty, alphas, np.ones((len(alphas), p)), _HOPELESS)
    factored = lost.any() and _square_root(sample, fit_intercept, problem)
    if not factored or factored[0].tolerance == _MOMENTS_RANK_TOL:
        return {}
    root, columns, scale = factored
    face, found = Face(root, np.arange(len(columns)), penalty.l2[columns] / scale**2), {}
    for t in np.flatnonzero(lost).tolist():
        own = face.inverse_root(alphas[t])
        found[t] = np.zeros((p, own.shape[1]))
        found[t][columns[face.columns]] = own / scale[face.columns, None]
    return found


def _on_all_columns(values: Floats, support: Ints, p: int) -> Floats:
    coefs = np.zeros((len(values), p))
    coefs[:, support] = values
    return coefs


def _square_root(
    sample: Sample, fit_intercept: bool, problem: Problem
) -> tuple[SquareRoot, Ints, Floats] | None:
    """The loss on the columns that vary, which those are, and what each was divided by."""
    p, rows = len(problem.norms), sample.rows() if sample.has_rows else None
    if p < problem.rows or rows is None:
        # Exact dependences among well-conditioned columns, such as a full block of levels, can be
        # read from the Gram matrix and confirmed in one pass.
        factor = rank_revealing.from_moments(_moments(problem), p, fit_intercept)
        clear = 0 < factor.inflation <= _WELL_CONDITIONED
        if clear and (rows is None or dependence_holds(factor, rows.matrix.values, rows.weights)):
            R1 = factor.R[:, : factor.rank]
            R = np.hstack([R1, R1 @ rank_revealing.combinations(R1, factor.R[:, factor.rank :])])
            q, rss = factor.projected[:, 0], float(factor.rss[0])
            root = SquareRoot(R, q, rss, _MOMENTS_RANK_TOL, factor.rank)
            return root, factor.order, factor.scale[factor.order]
    if rows is None:
        return None
    data = centred(rows.matrix.values, rows.y[:, None], rows.weights, fit_intercept)
    reduced = rank_revealing.reduced_rows(data.design, data.targets)
    offset = data.mean[:p] * np.sqrt(problem.weight)
    columns = rank_revealing.varying(data.norms, offset)
    scale = rank_revealing.noise_scale(data.norms, offset)[columns]
    most_rank = problem.rows - fit_intercept
    root = SquareRoot(
        reduced[:, columns] / scale, reduced[:, p], 0.0, rank_revealing.RANK_TOL, most_rank
    )
    return root, columns, scale


def _moments(problem: Problem) -> Moments:
    p = len(problem.norms)
    scatter = np.empty((p + 1, p + 1))
    scatter[:p, :p] = problem.gram_of(np.arange(p))
    scatter[p] = scatter[:, p] = np.append(problem.correlations, problem.target_norm**2)
    return Moments(
        problem.rows, problem.weight, np.append(problem.mean, problem.target_mean), scatter
    )
