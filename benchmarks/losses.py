"""Logistic, Poisson, gamma and Tweedie fits: riata beside glmnet, adelie, glum and scikit-learn.

Everyone gets the same data, alphas, folds and cores. riata is exact; the peers run at their
defaults. A run by a peer is cut off once it passes both the budget and another peer's time.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks import paths, workloads
from benchmarks.check_losses import LinkedProblem
from benchmarks.workloads import Recipe, autoregressive, factors, independent, words

NOTES = """\
Ratio: the fastest peer's time over riata's, which counts only if riata's gap is at most 1e-8.
Gap: the worst duality gap, recomputed from the raw data, over the objective of the model with \
only an intercept; for cross-validation, that of the final model. Wrong: columns wrongly in or \
out, at the worst alpha.
With s the planted signal at unit variance, cut at ±4, the log odds are 2s - 0.5 and the log mean \
is 0.7s. Tweedie's power is 1.5. Cross-validation includes the final fit. One fit is ridge at \
alpha = 1/n, which is LogisticRegression's default. scikit-learn has no path with these losses, \
and adelie no gamma or Tweedie loss. glmnet fits those two through R's family objects, and is \
not timed on them; with glum as their only peer, they stay out of the mean."""


class Case(NamedTuple):
    loss: str
    recipe: Recipe | None  # None for wheat
    kinds: tuple[str, ...] = ("path", "cv")


_TALL, _ALL = partial(autoregressive, 0.5), ("path", "cv", "fit")
CASES = {
    "logistic-small": Case(
        "logistic", Recipe(5_000, 12, partial(factors, 3, 0.7), 6, 1, 1e-4), _ALL
    ),
    "logistic-tall": Case("logistic", Recipe(100_000, 100, _TALL, 20, 1, 1e-4), _ALL),
    "logistic-correlated": Case(
        "logistic", Recipe(10_000, 300, partial(factors, 10, 0.9), 50, 0.5, 1e-3), _ALL
    ),
    "logistic-wide": Case("logistic", Recipe(200, 20_000, independent, 20, 1, 1e-2), _ALL),
    "logistic-wheat": Case("logistic", None),
    "logistic-text": Case(
        "logistic", Recipe(10_000, 50_000, partial(words, 75), 500, 1, 0.1), _ALL
    ),
    "poisson-tall": Case("poisson", Recipe(100_000, 50, _TALL, 20, 0.5, 1e-4), _ALL),
    "poisson-wide": Case("poisson", Recipe(300, 5_000, partial(factors, 10, 0.5), 20, 1, 1e-2)),
    "gamma": Case("gamma", Recipe(50_000, 50, _TALL, 20, 0.5, 1e-4), ("path",)),
    "tweedie": Case("tweedie", Recipe(50_000, 50, _TALL, 20, 1, 1e-4), ("path",)),
}


def _target(loss: str, signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    signal = signal.clip(-4, 4)
    if loss == "logistic":
        return (rng.random(len(signal)) < expit(2 * signal - 0.5)) * 1.0
    mean = np.exp(0.7 * signal)
    if loss == "gamma":
        return rng.gamma(2, mean / 2)
    if loss == "tweedie":  # a Poisson number of exponential amounts
        return rng.gamma(rng.poisson(2 * mean**0.5), mean**0.5 / 2)
    return rng.poisson(mean) * 1.0


def load(name: str, scale: float = 1.0) -> LinkedProblem:
    loss, recipe, _ = CASES[name]
    if recipe is None:
        X, y, *_ = workloads.load("wheat")
        return LinkedProblem(workloads.workload(X, (y > np.median(y)) * 1.0, 0.5, 1e-2), loss=loss)
    X, signal, rng = recipe.planted(scale)
    data = workloads.workload(X, _target(loss, signal, rng), recipe.l1_ratio, recipe.depth)
    return LinkedProblem(data, loss=loss)


def problems(name: str, scale: float) -> list[tuple[LinkedProblem, tuple[str, ...]]]:
    problem, kinds = load(name, scale), CASES[name].kinds
    ridge = problem.data._replace(l1_ratio=0.0, alphas=np.array([1 / len(problem.data.y)]))
    single = [(LinkedProblem(ridge, loss=problem.loss), kinds[2:])] if "fit" in kinds else []
    return [(problem, kinds[:2]), *single]


SUITE = paths.Suite(
    description=__doc__,
    names=tuple(CASES),
    available=lambda name: CASES[name].recipe is not None or workloads.available("wheat"),
    problems=problems,
    peers=("glmnet", "adelie", "glum", "scikit-learn"),
    targets={"path": (2, 3), "cv": (3, 6), "fit": (2, 2)},
    notes=NOTES,
    budget=1.5,
    unaveraged=("gamma", "tweedie"),
)

if __name__ == "__main__":
    paths.main(SUITE)
