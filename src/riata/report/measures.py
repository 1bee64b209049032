"""The error that a model is judged by, its best estimate, and models ranked by it."""

import math
from typing import Any, NamedTuple

from riata.report.subjects import Summary

# The figures that a summary may have for some rows.
FIGURES = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "rss": "RSS", "r2": "R²", "d2": "D²"}
FIGURES |= {"deviance": "Deviance", "log_loss": "Log loss", "auc": "AUC", "accuracy": "Accuracy"}
SHARES = ("r2", "d2", "auc", "accuracy")  # of those, the ones that run up to 1


class Measure(NamedTuple):
    """The error that models of one kind of target are judged by: a power of the mean deviance."""

    name: str  # as it stands in a sentence
    explained: str  # the key of the share of the null model's deviance that a model removes
    figures: tuple[str, ...]  # those that mean something for such a target, its own first
    factor: float = 1.0
    power: float = 1.0

    @property
    def title(self) -> str:
        return FIGURES[self.figures[0]]

    def of(self, score: Summary) -> Any:
        """A file of format 1 has only the MSE, which is its deviance."""
        return self.factor * score.get("deviance", score["mse"]) ** self.power


RMSE = Measure("RMSE", "r2", ("rmse", "mae", "r2"), power=0.5)
LOG_LOSS = Measure("log loss", "d2", ("log_loss", "auc", "accuracy", "d2"), factor=0.5)
DEVIANCE = Measure("deviance", "d2", ("deviance", "d2", "rmse", "mae"))


def error_label(measure: Measure) -> str:
    return f"Error ({measure.name})"


def measure_of(fit: Summary) -> Measure:
    """By its figures: in a comparison, a model may be judged by a loss that it did not minimise."""
    train = fit["train"]
    if "log_loss" in train:
        return LOG_LOSS
    linked = fit["loss"] not in ("squared", "huber")
    return DEVIANCE if linked or train.get("deviance", train["mse"]) != train["mse"] else RMSE


class Estimate(NamedTuple):
    """The most trustworthy error that a fit has."""

    basis: str  # the summary's key: nested, cv, test or train
    score: Summary  # all its figures
    measure: Measure
    value: float
    likely: tuple[float, float] | None  # from the deviance and two standard errors either way
    baseline: float | None  # the error of predicting the mean

    @property
    def explained(self) -> float | None:
        return self.score[self.measure.explained]

    @property
    def gain(self) -> float | None:
        """The share of the baseline's error that the model removes."""
        return 1 - self.value / self.baseline if self.baseline else None


def estimate(fit: Summary, bases: tuple[str, ...] = ("nested", "cv", "test", "train")) -> Estimate:
    basis = next(each for each in bases if fit[each])
    score, measure, likely, baseline = fit[basis], measure_of(fit), None, None
    value, deviance = measure.of(score), score.get("deviance", score["mse"])
    if (error := score.get("deviance_se", score.get("se"))) and deviance:
        # Taken on the log scale, where a mean's error is nearer symmetric and never reaches zero.
        factor = math.exp(min(2 * measure.power * abs(error) / deviance, 5.0))
        likely = (value / factor, value * factor)
    if basis in ("nested", "cv") and fit["baseline"]:
        baseline = measure.of(fit["baseline"])
    elif basis == "test":
        null = score.get("baseline_deviance", score["baseline_rmse"] ** 2)
        baseline = measure.of({"mse": null})
    return Estimate(basis, score, measure, value, likely, baseline)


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
            fit["model"] in comparison["within_one_se"] and not is_repeat(fit),
        )
        for fit in fits
    ]
    return sorted(places, key=lambda place: (not place.best, place.error.value))


def is_repeat(fit: Summary) -> bool:
    """In a comparison, a search that found nothing better has the elastic net's model."""
    return fit["model"] == "auto" and not fit["plain"]
