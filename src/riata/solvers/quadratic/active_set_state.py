"""The arrays that active-set Newton works on."""

from typing import NamedTuple

from riata.arrays import Floats, Ints

OUTSIDE, ACTIVE, DEFERRED = 0, 1, 2
COLUMNS, SIZE, STALE_STEPS = 0, 1, 2  # places in `counts`
FLOAT_VECTORS, INT_VECTORS = 15, 4  # the fields from `c` to `image`, and from `status` to `counts`


class State(NamedTuple):
    """The problem and the solver's place in it. Arrays may be longer than `counts[COLUMNS]`."""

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
    # By position in `order`:
    added: Floats
    slope_error: Floats
    solved: Floats  # scratch
    direction: Floats
    image: Floats  # (G_AA + diag(added)) @ direction
    status: Ints  # by column
    order: Ints  # the columns in the factor
    pending: Ints  # scratch
    counts: Ints
    last_alphas: Floats  # of w and of previous_w
