"""Work arrays whose memory is used again.

malloc hands a large freed block back to the system, and the next one is faulted in page by page,
which can take a third of a path's time. Its thresholds belong to the host process, so riata keeps
a few freed blocks of its own.
"""

import math
import weakref
from operator import mul

import numpy as np

from riata.arrays import Floats

# In float64 values. malloc reuses smaller blocks itself, and larger ones outlast their faults.
_SMALLEST, _LARGEST = 2**14, 2**21
_MOST_KEPT = 6 * 2**21  # 96 MB, enough for two folds at once of a large sparse path

# By size. Every operation on these lists is atomic, since an array may die in any thread.
_free: dict[int, list[Floats]] = {}


def work_array(*shape: int) -> Floats:
    """`np.empty(shape)`. Its memory is offered again once it and all its views are gone."""
    size = math.prod(shape)
    if not _SMALLEST <= size <= _LARGEST:
        return np.empty(shape)
    step = 1 << (int(size).bit_length() - 3)  # four sizes to each doubling
    capacity = -(-size // step) * step
    try:
        block = _free[capacity].pop()
    except LookupError:
        block = np.empty(capacity)
    # A view of `block` would refer straight to it. Views of this array keep this array alive.
    lent = np.frombuffer(block.data, count=size)
    weakref.finalize(lent, _keep, block).atexit = False
    return lent.reshape(shape)


def work_zeros(size: int) -> Floats:
    """`np.zeros(size)`, from `work_array`."""
    if not _SMALLEST <= size <= _LARGEST:
        return np.zeros(size)
    values = work_array(size)
    values.fill(0.0)
    return values


def _keep(block: Floats) -> None:
    free = _free.copy()
    if len(block) + sum(map(mul, free, map(len, free.values()))) > _MOST_KEPT:
        _free.clear()  # or the sizes of an earlier problem would crowd out this one's
    _free.setdefault(len(block), []).append(block)
