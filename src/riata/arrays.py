"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def frozen(values: np.ndarray) -> np.ndarray:
    """A read-only view. Kernels compile once for each flag, so users' arrays all get this one."""
    view = values.view(np.ndarray)
    view.flags.writeable = False
    return view


def as_dense(values: Any) -> Any:
    """A SciPy sparse matrix as an array; anything else as it is."""
    return values.toarray() if hasattr(values, "toarray") else values
