"""The error to expect, and the model in words, from a summary."""

import math
from typing import NamedTuple

from riata.report.screen import figure
from riata.report.subjects import Summary

TITLES = {
    "elastic-net": "Elastic net",
    "lasso": "Lasso",
    "ridge": "Ridge",
    "ols": "Least squares",
    "knn": "Nearest neighbours",
    "tree": "Regression tree",
    "mean": "The mean",
}


class Estimate(NamedTuple):
    """The most trustworthy error that a fit has."""

    basis: str  # the summary's key: nested, cv, test or train
    rmse: float
    r2: float | None
    likely: tuple[float, float] | None  # from the MSE and two standard errors either way
    baseline: float | None  # the RMSE of predicting the mean

    @property
    def gain(self) -> float | None:
        """The share of the baseline's error that the model removes."""
        return 1 - self.rmse / self.baseline if self.baseline else None


def estimate(fit: Summary, bases: tuple[str, ...] = ("nested", "cv", "test", "train")) -> Estimate:
    basis = next(each for each in bases if fit[each])
    score, likely = fit[basis], None
    if score.get("se") and score["mse"]:
        # Taken on the log scale, where an MSE's error is nearer symmetric and never reaches zero.
        factor = math.exp(min(score["se"] / score["mse"], 5.0))
        likely = (score["rmse"] / factor, score["rmse"] * factor)
    folded = basis in ("nested", "cv") and fit["baseline"]
    baseline = fit["baseline"]["rmse"] if folded else score.get("baseline_rmse")
    return Estimate(basis, score["rmse"], score["r2"], likely, baseline)


class Place(NamedTuple):
    name: str
    fit: Summary
    error: Estimate
    best: bool
    close: bool  # within one standard error of the best


def ranking(comparison: Summary) -> list[Place]:
    """The models, by the error that all of them have."""
    fits = comparison["models"]
    shared = tuple(basis for basis in ("cv", "test", "train") if all(fit[basis] for fit in fits))
    places = [
        Place(
            fit["model"],
            fit,
            estimate(fit, shared),
            fit["model"] == comparison["best"],
            fit["model"] in comparison["within_one_se"],
        )
        for fit in fits
    ]
    return sorted(places, key=lambda place: (not place.best, place.error.rmse))


def settings(fit: Summary) -> str:
    """Such as 'alpha 0.01, L1 ratio 0.5'."""
    named = {
        "alpha": fit["alpha"] if fit["model"] != "ols" else None,
        "L1 ratio": fit["l1_ratio"] if fit["model"] == "elastic-net" else None,
        "relax": fit["relax"],
        "neighbours": fit["neighbors"],
        "depth": fit["max_depth"],
    }
    parts = [f"{name} {figure(value, 3)}" for name, value in named.items() if value is not None]
    parts += ["adaptive"] * fit["adaptive"] + ["Huber loss"] * (fit["loss"] == "huber")
    return ", ".join(parts)


def objective(fit: Summary) -> str | None:
    """What a linear model minimised."""
    if not fit["coefficients"]:
        return None
    error = f"{'log y' if fit['log_target'] else 'y'} − b − Xw"
    loss = f"Huber({error})" if fit["loss"] == "huber" else f"({error})²"
    if fit["model"] == "ridge":
        return f"sum of {loss} + alpha × sum of w²"
    penalty = {
        "ols": "",
        "lasso": " + alpha × sum of |w|",
        "elastic-net": " + alpha × sum of (ratio × |w| + (1 − ratio) × w² / 2)",
    }.get(fit["model"], "")
    return f"mean of {loss}{' / 2' * (fit['loss'] != 'huber')}{penalty}"


def r_squared(r2: float | None) -> str:
    return figure(r2, 2) if r2 is None or r2 < -100 else f"{r2:z.3f}"


def percent(share: float) -> str:
    """Never rounded up to the whole."""
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
