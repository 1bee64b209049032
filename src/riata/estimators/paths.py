"""`enet_path` and `lasso_path`: `riata.path` with scikit-learn's arguments and shapes."""

import inspect
from typing import Any

import numpy as np

from riata.errors import InputError, suggestion
from riata.solvers.path import path

# They steer scikit-learn's coordinate descent, and cannot change an exact answer.
_UNUSED = frozenset(
    {"precompute", "Xy", "copy_X", "coef_init", "verbose", "check_input"}
    | {"random_state", "selection", "do_screening"}
)
_PASSED_ON = frozenset(inspect.signature(path).parameters) - {"fit_intercept"}


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: Any = None,
    n_alphas: int = 100,
    return_n_iter: bool = False,
    **keywords: Any,
) -> tuple[Any, ...]:
    """The elastic net without an intercept, at falling alphas, as scikit-learn returns it.

    The result is `alphas`, `coefs` (features, alphas), the duality gaps and, with
    `return_n_iter`, the rounds at each alpha. The other keywords are those of `riata.path`, which
    also fits an intercept and returns one named result.
    """
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        raise InputError(
            "y has several columns. For those, scikit-learn's path is the multi-task model, which "
            "riata does not have. Call this once for each target."
        )
    if "fit_intercept" in keywords:
        raise InputError("This path has no intercept to return. riata.path has one.")
    used = {name: value for name, value in keywords.items() if name not in _UNUSED}
    if unknown := next((name for name in used if name not in _PASSED_ON), None):
        raise InputError(f"This path has no keyword {unknown!r}.{suggestion(unknown, _PASSED_ON)}")
    grid = n_alphas if alphas is None else alphas
    fit = path(X, y, l1_ratio=l1_ratio, eps=eps, alphas=grid, fit_intercept=False, **used)
    coefs = fit.coefs.T if np.ndim(y) == 1 else fit.coefs.T[None]
    result = (fit.alphas, coefs, fit.gaps * fit.null_objective)
    return (*result, np.maximum(fit.rounds, 1).tolist()) if return_n_iter else result


def lasso_path(X: Any, y: Any, **keywords: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`."""
    return enet_path(X, y, l1_ratio=1.0, **keywords)
