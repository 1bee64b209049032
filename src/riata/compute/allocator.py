"""Tuning of the C allocator, for processes that riata owns. The library never calls it."""

import numpy as np


def keep_freed_memory() -> None:
    """Make glibc reuse freed arrays, rather than return them to the system and fault them in again.

    It keeps up to twice the largest block that it has seen freed, counting blocks up to 32 MB.
    """
    np.empty(30 * 2**20, np.uint8)
