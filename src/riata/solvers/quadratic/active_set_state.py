"""The arrays that active-set Newton works on."""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.buffers import work_array
from riata.compute.simd import LANES, lane_array

OUTSIDE, ACTIVE, DEFERRED = 0, 1, 2
COLUMNS, SIZE, STALE_STEPS = 0, 1, 2  # places in `counts`


class NewtonState(NamedTuple):
    """The problem and the current iterate. Arrays may be longer than `counts[COLUMNS]`."""

    gram: Floats
    factor: Floats  # upper triangle, by position in `order`
    panel: Floats  # lanes, for the columns that are being factored
    # By column:
    c: Floats
    norm: Floats
    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats
    w: Floats
    g: Floats
    previous_w: Floats
    previous_g: Floats
    status: Ints
    # By position in `order`:
    order: Ints  # the columns in the factor
    added: Floats
    slope_error: Floats
    direction: Floats
    image: Floats  # (G_AA + diag(added)) @ direction
    # Scratch:
    solved: Floats
    pending: Ints
    # A few numbers:
    counts: Ints
    last_alphas: Floats  # of w and of previous_w


def empty_state(gram: Floats) -> NewtonState:
    """Room for every column of `gram`, with none admitted yet."""
    size = len(gram)
    # An odd number of cache lines to a row keeps the rows from competing for the same ones.
    lines = size // LANES + 1 | 1
    width = lines * LANES
    vectors = iter(lane_array(len(NewtonState._fields), lines).reshape(-1, width))
    return NewtonState(
        gram=gram,
        factor=lane_array(size, lines).reshape(size, width),
        panel=lane_array(size),
        c=next(vectors),
        norm=next(vectors),
        l1=next(vectors),
        l2=next(vectors),
        lower=next(vectors),
        upper=next(vectors),
        w=next(vectors),
        g=next(vectors),
        previous_w=next(vectors),
        previous_g=next(vectors),
        status=np.zeros(width, np.intp),
        order=np.zeros(width, np.intp),
        added=next(vectors),
        slope_error=next(vectors),
        direction=next(vectors),
        image=next(vectors),
        solved=next(vectors),
        pending=np.zeros(width, np.intp),
        counts=np.zeros(3, np.intp),
        last_alphas=np.zeros(2),
    )


def enlarged(old: NewtonState, size: int) -> NewtonState:
    """The same state, with room for `size` columns."""
    new = empty_state(work_array(size, size))
    columns, active = old.counts[COLUMNS], old.counts[SIZE]
    new.gram[:columns, :columns] = old.gram[:columns, :columns]
    new.factor[:active, :active] = old.factor[:active, :active]
    for source, target in zip(old, new, strict=True):
        if source.ndim == 1:
            target[: len(source)] = source
    return new
