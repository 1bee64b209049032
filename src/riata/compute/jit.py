"""The decorators that compile kernels.

Kernels are serial and release the GIL; `threads` runs them side by side. numba's cache watches
only a kernel's own file, so the files whose code or constants other kernels take in are listed
here, and their checksum is part of every cached kernel's name.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from riata.compute.numba_internals import dispatcher, linked

Function = TypeVar("Function", bound=Callable[..., Any])

SHARED = (
    "compute/blas.py",
    "compute/jit.py",
    "compute/rounding.py",
    "compute/simd.py",
    "compute/simd_products.py",
    "compute/substitution.py",
    "compute/tracing.py",
    "matrices/compressed.py",
    "solvers/proximal_newton/certificate.py",
    "solvers/proximal_newton/predictor_corrector/columns.py",
    "solvers/proximal_newton/predictor_corrector/secants.py",
    "solvers/proximal_newton/predictor_corrector/step.py",
    "solvers/proximal_newton/rows/sums.py",
    "solvers/quadratic/active_set_coordinates.py",
    "solvers/quadratic/active_set_state.py",
    "solvers/quadratic/cholesky.py",
    "solvers/quadratic/descent/anderson.py",
    "solvers/quadratic/descent/blocks.py",
    "solvers/quadratic/descent/levels.py",
    "solvers/quadratic/descent/residuals.py",
    "solvers/quadratic/duality_gap.py",
)
_PACKAGE = Path(__file__).parents[1]
_CHECKSUM = zlib.crc32(b"".join((_PACKAGE / name).read_bytes() for name in SHARED))
_VECTORISING = {"reassoc", "contract"}  # LLVM may reorder sums and fuse multiplications into them


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    return cast(Function, dispatcher(function, cache=True, **options))


def strict_kernel(function: Function) -> Function:
    """Compile with every operation in the order written, as compensated sums need."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """Compile with sums free to vectorise; NaN and infinity keep their meaning. It may allocate
    nothing, and so need not count references to its arrays."""
    return _compile(function, fastmath=_VECTORISING, _nrt=False, no_rewrites=True)


def subroutine(function: Function) -> Function:
    """A lean kernel that only other kernels call. It is cached as part of them."""
    linked(function, nrt=False, no_rewrites=True, error_model="numpy", fastmath=_VECTORISING)
    return function
