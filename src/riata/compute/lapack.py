"""SciPy's LAPACK without the GIL, which its wrappers hold, so that folds run side by side.

LAPACK reads arrays by columns, so its lower triangle is our upper one, and its right-hand sides
are our rows. Every array must be contiguous, and is overwritten.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from riata.arrays import Floats

_PANEL = 64  # columns of work space, which let LAPACK work in blocks


def factorise(matrix: Floats) -> bool:
    """Replace the upper triangle of a symmetric matrix by R, with R'R the matrix (Cholesky).

    Returns whether the matrix was positive definite. The lower triangle is left as it was.
    """
    return _call("potrf", b"L", len(matrix), matrix, len(matrix))


def invert_triangle(matrix: Floats) -> bool:
    """Replace the upper triangle by its inverse."""
    return _call("trtri", b"L", b"N", len(matrix), matrix, len(matrix))


def substitute(R: Floats, rows: Floats, transposed: bool = False) -> None:
    """Replace each row b by the solution of Rx = b, or of R'x = b."""
    p = len(R)
    _call("trtrs", b"L", b"N" if transposed else b"T", b"N", p, len(rows), R, p, rows, p)


def whiten(matrix: Floats, R: Floats) -> None:
    """Replace the upper triangle of a symmetric matrix M by that of R'^-1 M R^-1."""
    _call("sygst", 1, b"L", len(R), matrix, len(R), R, len(R))


class Tridiagonal:
    """A symmetric matrix as Q T Q', with Q orthogonal. This is the first step of an
    eigendecomposition, and about a quarter of its cost."""

    def __init__(self, matrix: Floats) -> None:
        p, self._reflectors = len(matrix), matrix
        self.diagonal, self.beside, self._scales = parts = np.zeros((3, p))
        _call("sytrd", b"L", p, matrix, p, *parts, np.empty(_PANEL * p), _PANEL * p)
        # LAPACK sets these to 1 while it rotates, and then back, which other threads might see.
        matrix.flat[1 :: p + 1] = 1.0

    def rotate(self, rows: Floats, transposed: bool = False) -> None:
        """Replace each row b by Qb, or by Q'b."""
        p, work = len(self.diagonal), np.empty(_PANEL * (len(rows) + _PANEL + 1))
        flags, Q = (b"L", b"L", b"T" if transposed else b"N"), (self._reflectors, p, self._scales)
        _call("ormtr", *flags, p, len(rows), *Q, rows, p, work, len(work))

    def solve_shifted(self, multiples: Floats, rows: Floats) -> None:
        """Replace row t by the solution of (I + multiples[t] T) x = row, or all by zeros."""
        # End to end, the systems are one, since `beside` ends in a zero.
        below, diagonal = np.outer(multiples, self.beside), 1 + np.outer(multiples, self.diagonal)
        if not _call("gtsv", rows.size, 1, below, diagonal, below.copy(), rows, rows.size):
            rows[:] = 0.0


def _call(name: str, *arguments: bytes | int | np.ndarray) -> bool:
    if not all(each.size for each in arguments if isinstance(each, np.ndarray)):
        return True  # LAPACK would print a complaint about the sizes
    pointers: list[object] = []
    failed, precision = ctypes.c_int(), "d"
    for each in arguments:
        if isinstance(each, np.ndarray):
            assert each.flags.c_contiguous
            precision = {"f": "s", "d": "d"}[each.dtype.char]
            pointers.append(each.ctypes.data)
        else:
            pointers.append(each if isinstance(each, bytes) else ctypes.byref(ctypes.c_int(each)))
    _routine(precision + name, len(pointers) + 1)(*pointers, ctypes.byref(failed))
    return not failed.value


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
