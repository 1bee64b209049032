"""The loss, its gradient and its Hessian at one model, on chosen columns of a dense copy of X.

Here the SIMD lanes are eight rows, so a column that the model does not use costs nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import subroutine
from riata.compute.rounding import ROUNDING
from riata.compute.simd import LANES, larger, load, splat, store, total
from riata.compute.tracing import Formula, evaluate
from riata.solvers.proximal_newton.rows.sums import Targets, add_row

_CACHED_LINES = 6000  # of X, which a pass reads twice while they are in the second-level cache
HESSIAN_LINES = 80  # of each column, at a time


class DenseRows(NamedTuple):
    """Rows of no weight pad every vector to whole groups of lanes."""

    columns: Floats  # (1 + columns, rows): ones for the level, and then the centred columns
    targets: Targets
    eta: Floats  # at the last model evaluated
    slopes: Floats  # the same, weighted
    curvatures: Floats  # weighted, as they were when the Hessian was last taken
    sums: Floats  # of the last model, in the order that `sums.py` gives
    scaled: Floats  # (4, HESSIAN_LINES * LANES), scratch


@subroutine
def _four(values: Floats, chosen: Ints, first: int) -> Any:
    """The rows `chosen[first:first + 4]`. The last one fills any places that are left."""
    last = len(chosen) - 1
    a, b = values[chosen[first]], values[chosen[min(first + 1, last)]]
    return a, b, values[chosen[min(first + 2, last)]], values[chosen[min(first + 3, last)]]


@subroutine
def _load_four(vectors: Any, line: int) -> Any:
    a, b, c, d = vectors
    return load(a, line), load(b, line), load(c, line), load(d, line)


@subroutine
def _add_times(sums: Any, four: Any, factor: Any) -> Any:
    a, b, c, d = sums
    return a + four[0] * factor, b + four[1] * factor, c + four[2] * factor, d + four[3] * factor


@subroutine
def _add_totals(sums: Any, chosen: Ints, first: int, out: Floats) -> None:
    totals = (total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3]))
    for k in range(min(4, len(chosen) - first)):
        out[np.uintp(chosen[first + k])] += totals[k]


@subroutine
def add_gradient(rows: DenseRows, chosen: Ints, lines: tuple[Any, Any], gradient: Floats) -> None:
    """Over these lines of rows. It goes backwards, to begin with the columns read last."""
    zero = splat(0.0)
    for first in range((len(chosen) - 1) // 4 * 4, -1, -4):
        four, sums = _four(rows.columns, chosen, first), (zero, zero, zero, zero)
        for line in range(lines[0], lines[1]):
            sums = _add_times(sums, _load_four(four, line), load(rows.slopes, line))
        _add_totals(sums, chosen, first, gradient)


@subroutine
def evaluate_model(
    loss: Formula, rows: DenseRows, chosen: Ints, used: int, w: Floats, g: Floats
) -> None:
    """Fill `rows.sums` up to the gradient, and the gradient `g` on the `chosen` columns. Only
    the first `used` of those have a coefficient in `w`."""
    (y, weights, offset), eta, zero = rows.targets, rows.eta, splat(0.0)
    lines, totals = len(y) // LANES, (zero, zero, zero, zero, zero, zero)
    height = lines // (lines * max(used, 24) // _CACHED_LINES + 1) + 1
    for j in chosen:
        g[j] = 0.0
    for top in range(0, lines, height):
        end = min(top + height, lines)
        for line in range(top, end):
            store(eta, line, load(offset, line))
        for first in range(0, used, 4):
            four, last = _four(rows.columns, chosen[:used], first), used - 1
            p, q = w[chosen[first]], w[chosen[min(first + 1, last)]] * (first + 1 < used)
            r = w[chosen[min(first + 2, last)]] * (first + 2 < used)
            s = w[chosen[min(first + 3, last)]] * (first + 3 < used)
            for line in range(top, end):
                a, b, c, d = _load_four(four, line)
                store(eta, line, load(eta, line) + a * p + b * q + c * r + d * s)
        for line in range(top, end):
            slope, totals = add_row(
                loss, load(y, line), load(weights, line), load(eta, line), totals
            )
            store(rows.slopes, line, slope)
        add_gradient(rows, chosen, (top, end), g)
    for k in range(len(totals) - 1):
        rows.sums[k] = total(totals[k])


@subroutine
def take_curvatures(loss: Formula, rows: DenseRows, damping: float) -> None:
    """At the last model evaluated, and damped as in `held.working_weights`."""
    y, weights, _ = rows.targets
    for line in range(len(y) // LANES):
        value, slope, curvature = evaluate(loss, load(y, line), load(rows.eta, line))
        least = damping * slope * (slope / larger(2.0 * value + ROUNDING * curvature, 1e-300))
        store(rows.curvatures, line, load(weights, line) * larger(least, curvature))


@subroutine
def fill_hessian(rows: DenseRows, order: Ints, start: int, hessian: Floats) -> None:
    """The entries of each column of `order[start:]` with itself and with those before it."""
    lines, zero = len(rows.eta) // LANES, splat(0.0)
    scaled = (rows.scaled[0], rows.scaled[1], rows.scaled[2], rows.scaled[3])
    for position in range(start, len(order)):
        entries = hessian[order[position]]
        for j in order:
            entries[np.uintp(j)] = 0.0
    for top in range(0, lines, HESSIAN_LINES):
        count = min(HESSIAN_LINES, lines - top)
        for new in range(start, len(order), 4):
            before = order[: new + 4]
            for k in range(len(before) - new):
                column, out = rows.columns[order[new + k]], rows.scaled[k]
                for line in range(count):
                    store(out, line, load(column, top + line) * load(rows.curvatures, top + line))
            for first in range(0, len(before), 4):
                four = _four(rows.columns, before, first)
                p = q = r = s = (zero, zero, zero, zero)
                for line in range(count):
                    values, (a, b, c, d) = _load_four(four, top + line), _load_four(scaled, line)
                    p, q = _add_times(p, values, a), _add_times(q, values, b)
                    r, s = _add_times(r, values, c), _add_times(s, values, d)
                tile = (p, q, r, s)
                for k in range(len(before) - new):
                    _add_totals(tile[k], before, first, hessian[order[new + k]])
