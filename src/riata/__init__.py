"""Exact, fast regularised linear regression, from a real table to a cross-validated model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riata import datasets, metrics
    from riata.api.model import Comparison, Model, load
    from riata.api.running import compare, fit
    from riata.errors import ConvergenceWarning, InputError
    from riata.estimators.baselines import DecisionTreeRegressor, KNeighborsRegressor
    from riata.estimators.glm import GammaRegressor, PoissonRegressor, TweedieRegressor
    from riata.estimators.gradient_descent import GradientDescentRegressor
    from riata.estimators.least_squares import LinearRegression
    from riata.estimators.logistic import LogisticRegression
    from riata.estimators.logistic_cv import LogisticRegressionCV
    from riata.estimators.paths import enet_path, lasso_path
    from riata.estimators.penalized import ElasticNet, Lasso, Ridge
    from riata.estimators.penalized_cv import ElasticNetCV, LassoCV
    from riata.estimators.ridge_cv import RidgeCV
    from riata.solvers.path import path
    from riata.solvers.solution import Path

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "ConvergenceWarning",
    "DecisionTreeRegressor",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "GradientDescentRegressor",
    "InputError",
    "KNeighborsRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "Path",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "TweedieRegressor",
    "compare",
    "datasets",
    "enet_path",
    "fit",
    "lasso_path",
    "load",
    "metrics",
    "path",
]

# Each name is imported on first use, so that a program pays only for the libraries it needs.
_HOMES = {
    "errors": ("ConvergenceWarning", "InputError"),
    "estimators.baselines": ("DecisionTreeRegressor", "KNeighborsRegressor"),
    "estimators.glm": ("GammaRegressor", "PoissonRegressor", "TweedieRegressor"),
    "estimators.gradient_descent": ("GradientDescentRegressor",),
    "estimators.least_squares": ("LinearRegression",),
    "estimators.logistic": ("LogisticRegression",),
    "estimators.logistic_cv": ("LogisticRegressionCV",),
    "estimators.paths": ("enet_path", "lasso_path"),
    "estimators.penalized": ("ElasticNet", "Lasso", "Ridge"),
    "estimators.ridge_cv": ("RidgeCV",),
    "estimators.penalized_cv": ("ElasticNetCV", "LassoCV"),
    "solvers.path": ("path",),
    "solvers.solution": ("Path",),
    "api.model": ("Comparison", "Model", "load"),
    "api.running": ("compare", "fit"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'riata' has no attribute {name!r}")
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"riata.{home}"), name))
    return import_module(f"riata.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
