"""SciPy's LAPACK without the GIL, which its wrappers hold, so that folds run side by side."""

import ctypes
from collections.abc import Callable
from functools import cache

from numba.extending import get_cython_function_address

from riata.arrays import Floats


def factorise(matrix: Floats) -> bool:
    """Replace the upper triangle of a symmetric matrix by R, with R'R the matrix (Cholesky).

    Returns whether the matrix was positive definite. The lower triangle is left as it was.
    """
    return _call("potrf", [b"L"], matrix)


def invert_triangle(matrix: Floats) -> bool:
    """Replace the upper triangle by its inverse."""
    return _call("trtri", [b"L", b"N"], matrix)


def _call(name: str, flags: list[bytes], matrix: Floats) -> bool:
    # LAPACK reads arrays by columns, so its lower triangle is our upper one.
    assert matrix.flags.c_contiguous and len(set(matrix.shape)) == 1
    name = {"float64": "d", "float32": "s"}[matrix.dtype.name] + name
    size, failed = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    _routine(name, len(flags) + 4)(*flags, size, matrix.ctypes.data, size, ctypes.byref(failed))
    return not failed.value


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
