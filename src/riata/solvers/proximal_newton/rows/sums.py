"""One pass over the rows: the loss and its gradient for many models at once.

A *model* is a vector: its level (the linear predictor at the columns' centre, without the offset)
and then its coefficients. Eight models share each SIMD instruction. A block of rows is read once,
and goes through Xw, the loss and X'v while it is in cache.
"""

from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.simd import LANES, larger, load, prefetch, splat, store
from riata.compute.simd_products import add_products
from riata.compute.tracing import Formula, evaluate

# A model's sums over the rows, each weighted, for the loss l, its slope v and its curvature h:
LOSS = 0  # l
ABSOLUTE = 1  # |v|
SQUARES = 2  # v^2
PEARSON = 3  # v^2 / h, which is Pearson's statistic for a canonical link
CURVATURE = 4  # h
GRADIENT = 5  # v, and from here on v times each centred column

LEAST_DAMPING = 1e-4  # see `held.working_weights`


class Targets(NamedTuple):
    """A value for each row that has weight."""

    y: Floats
    weights: Floats
    offset: Floats


class Pass(NamedTuple):
    """What one thread works on. Models, their sums and `eta` are in groups of lanes."""

    first: int
    last: int
    models: Floats  # (groups, 1 + columns, LANES)
    sums: Floats  # (groups, GRADIENT + 1 + columns or more, LANES)
    eta: Floats  # (rows in a block, LANES), scratch
    kept: Floats  # (2, the first models, rows): the linear predictors, and the weighted slopes


@subroutine
def _keep(work: Pass, top: int, count: int, group: int, out: Floats) -> None:
    for lane in range(min(len(out) - group * LANES, LANES)):
        row = out[group * LANES + lane, top:]
        for i in range(count):
            row[i] = work.eta[i, lane]


@subroutine
def add_row(loss: Formula, y: Any, weight: Any, eta: Any, totals: Any) -> tuple[Any, Any]:
    """The weighted slope at `eta`, and `totals` with this row added. They are the sums from LOSS to
    GRADIENT, in lanes that may stand for eight models or for eight rows."""
    value, slope, curvature = evaluate(loss, y, eta)
    weighted = weight * slope
    return weighted, (
        totals[LOSS] + weight * value,
        totals[ABSOLUTE] + larger(weighted, 0.0 - weighted),
        totals[SQUARES] + weighted * slope,
        totals[PEARSON] + weighted * slope / larger(curvature, 1e-300),
        totals[CURVATURE] + weight * curvature,
        totals[GRADIENT] + weighted,
    )


@subroutine
def _add_losses(
    loss: Formula, targets: Targets, top: int, count: int, group: int, work: Pass
) -> None:
    """Add the sums of this block of rows, and replace their eta by their weighted slopes."""
    eta, sums = work.eta, work.sums[group]
    _keep(work, top, count, group, work.kept[0])
    y, weights, zero = targets.y[top:], targets.weights[top:], splat(0.0)
    totals = (zero, zero, zero, zero, zero, zero)
    for i in range(count):
        slope, totals = add_row(loss, y[i], weights[i], load(eta, i), totals)
        store(eta, i, slope)
    _keep(work, top, count, group, work.kept[1])
    for k in range(len(totals)):
        store(sums, k, load(sums, k) + totals[k])


@lean_kernel
def gather_centred(
    X: Any, rows: Ints, columns: Ints, centre: Floats, places: Ints, out: Floats
) -> None:
    """out[:, places] = X[rows, columns] - centre, in tiles that suit either order of each."""
    height = 256 if X.strides[0] < X.strides[1] else LANES
    for top in range(0, len(rows), height):
        for t in range(len(columns)):
            j, place, middle = np.uintp(columns[t]), np.uintp(places[t]), centre[t]
            for i in range(np.uintp(top), np.uintp(min(top + height, len(rows)))):
                out[i, place] = X[np.uintp(rows[i]), j] - middle


@subroutine
def _fetch_part(X: Any, rows: Ints, part: int, parts: int) -> None:
    """Ask for one part of these rows, so that they arrive during the work on those before."""
    p = X.shape[1]
    if X.strides[0] < X.strides[1]:
        for j in range(part * p // parts, (part + 1) * p // parts):
            for i in range(0, len(rows), LANES - 1):
                prefetch(X, rows[i], j)
    else:
        for i in rows[part * len(rows) // parts : (part + 1) * len(rows) // parts]:
            for j in range(0, p + LANES - 1, LANES):
                prefetch(X, i, min(j, p - 1))


@lean_kernel
def add_dense_sums(
    loss: Formula,
    X: Any,
    rows: Ints,
    centre: Floats,
    space: Floats,
    gathered: bool,
    targets: Targets,
    work: Pass,
) -> None:
    """`space` holds the centred rows, if they are `gathered` already. Otherwise it is scratch for a
    block of them, in X's own order, with zeros that pad it to whole groups of columns."""
    p, eta = X.shape[1], work.eta
    for top in range(work.first, work.last, len(eta)):
        chosen, offset = rows[top : min(top + len(eta), work.last)], targets.offset[top:]
        count, block = len(chosen), space[top * gathered :]
        if gathered:
            pass
        elif X.strides[0] < X.strides[1]:
            for j in range(p):
                middle = centre[j]
                for i in range(count):
                    block[i, j] = X[np.uintp(chosen[i]), j] - middle
        else:
            for i in range(count):
                row, centred = X[chosen[i]], block[i]
                for j in range(p):
                    centred[j] = row[j] - centre[j]
        coming, parts = rows[top + count : top + 2 * count], 3 * len(work.models)
        for group in range(len(work.models)):
            models = work.models[group]
            for i in range(count):
                store(eta, i, load(models, 0) + offset[i])
            _fetch_part(X, coming, 3 * group, parts)
            add_products(block[:count, :p].T, models[1:], eta)
            _fetch_part(X, coming, 3 * group + 1, parts)
            _add_losses(loss, targets, top, count, group, work)
            _fetch_part(X, coming, 3 * group + 2, parts)
            add_products(block[:count], eta, work.sums[group, GRADIENT + 1 :])


@lean_kernel
def add_sparse_sums(
    loss: Formula,
    starts: Ints,
    columns: Any,
    values: Floats,
    centre: Floats,
    targets: Targets,
    work: Pass,
) -> None:
    """X is stored as in SciPy's CSR, and `centre` is yet to be taken from it."""
    eta = work.eta
    for group in range(len(work.models)):
        level, coefs = load(work.models[group], 0), work.models[group, 1:]
        gradient = work.sums[group, GRADIENT + 1 :]
        for j in range(len(centre)):
            level = level - centre[j] * load(coefs, j)
        for top in range(work.first, work.last, len(eta)):
            count, ends = min(len(eta), work.last - top), starts[top:]
            for i in range(count):
                predictor = level + targets.offset[top + i]
                for e in range(np.uintp(ends[i]), np.uintp(ends[i + 1])):
                    predictor = predictor + values[e] * load(coefs, columns[e])
                store(eta, i, predictor)
            _add_losses(loss, targets, top, count, group, work)
            for i in range(count):
                slope = load(eta, i)
                for e in range(np.uintp(ends[i]), np.uintp(ends[i + 1])):
                    store(gradient, columns[e], load(gradient, columns[e]) + values[e] * slope)
        slopes = load(work.sums[group], GRADIENT)
        for j in range(len(centre)):
            store(gradient, j, load(gradient, j) - centre[j] * slopes)
