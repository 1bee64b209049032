"""What the penalised solvers assume of float64."""

from typing import Any

import numpy as np

from riata.arrays import Floats

ROUNDING = 4 * np.finfo(np.float64).eps
JITTER = 1e-13  # of a Gram matrix's diagonal, so that a singular one still has a factor


def gradient_noise(target_norm: float, norms: Floats, coefs: Floats) -> Any:
    """For each row w of `coefs`, how far rounding may move a_j'(y - Aw), over the norm of a_j."""
    return ROUNDING * (target_norm + np.abs(coefs) @ norms)
