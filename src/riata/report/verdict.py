"""The error to expect, and the model in words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.report.screen import figure
from riata.report.subjects import NothingToDraw, Summary, predictions
from riata.wording import counted, rounded

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

TITLES = {
    "auto": "Searched model",
    "elastic-net": "Elastic net",
    "lasso": "Lasso",
    "ridge": "Ridge",
    "ols": "Least squares",
    "knn": "Nearest neighbours",
    "tree": "Regression tree",
    "mean": "The mean",
}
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


def nine_in_ten(model: FittedModel) -> float | None:
    """The error that nine tenths of the held-out rows stay within."""
    with suppress(NothingToDraw):
        rows = predictions(model)
        if rows.held_out and len(rows.actual) >= 20:
            misses = np.abs(rows.actual - rows.predicted)
            return float(np.quantile(misses, 0.9, weights=rows.weights, method="inverted_cdf"))
    return None


def commoner_share(model: FittedModel) -> float | None:
    """The accuracy of always giving the same answer."""
    reference = model.contents.reference
    share = reference.null_predictions[0] if reference and reference.null_predictions else None
    return None if share is None else max(share, 1 - share)


def in_plain_words(model: FittedModel) -> str:
    """The expected error, for a reader who has never met an RMSE or a log loss."""
    error = estimate(model.contents.summary)
    if error.measure == LOG_LOSS:
        right, always = error.score["accuracy"], commoner_share(model)
        beside = f"; always giving the commoner answer, {always:.1%}" if always else ""
        return f"It gets {right:.1%} of rows right{beside}."
    bound = nine_in_ten(model)
    within = "" if bound is None else f"; 9 in 10 rows are within {rough(bound)}"
    return f"It is off by about {rough(error.score['mae'])} on average{within}."


def rivals(fit: Summary) -> Iterator[str]:
    """How the model compares with the plain one, and with forecasts that need no model."""
    if (plain := fit.get("plain")) and fit["cv"]:
        measure = measure_of(fit)
        # A robust fit is not judged by the outliers that it was asked to resist.
        name, key = ("MAE", "mae") if fit["loss"] == "huber" else (measure.name, measure.figures[0])
        gain = percent(1 - fit["cv"][key] / plain[key] if plain[key] else 0.0)
        yield f"The search cut the {name} by {gain}, from the plain model's {rough(plain[key])}."
    if fit.get("time") and fit["time"]["naive"] and fit["cv"]:
        best, *others = sorted(fit["time"]["naive"], key=lambda each: each["rmse"])
        lead = 1 - estimate(fit).score["rmse"] / best["rmse"] if best["rmse"] else 0.0
        outcome = f"beats by {percent(lead)}" if lead >= 0.01 else "does not beat"
        rest = "".join(f" ({each['name']}: {rough(each['rmse'])})" for each in others)
        name = best["name"].replace("last value", "the last value")
        error = rough(best["rmse"]) + rest
        yield f"Repeating {name} has an RMSE of {error}, which the model {outcome}."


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
    return fit["model"] == "auto" and not fit.get("plain")


def title(fit: Summary) -> str:
    if fit["model"] == "ols" and fit["loss"] != "squared":
        return "Unpenalised model"
    return TITLES["auto" if fit.get("plain") else fit["model"]]


def has_shaped_terms(fit: Summary) -> bool:
    """Whether the model is read by its terms, and not by its weights."""
    kinds = {term["kind"] for term in fit["terms"] or ()}
    return bool(kinds and (fit.get("plain") or kinds - {"linear", "levels"}))


def settings(fit: Summary) -> str:
    """Such as 'alpha 0.01, L1 ratio 0.5', or '3 curves, 1 pair'."""
    if is_repeat(fit):
        return "found nothing better"
    named = {
        "alpha": fit["alpha"] if fit["model"] != "ols" else None,
        "L1 ratio": fit["l1_ratio"] if fit["model"] == "elastic-net" else None,
        "relax": fit["relax"],
        "neighbours": fit["neighbors"],
        "depth": fit["max_depth"],
    }
    parts = [f"{name} {figure(value, 3)}" for name, value in named.items() if value is not None]
    if fit.get("plain"):
        kinds = Counter(term["kind"] for term in fit["terms"])
        parts = [counted(kinds[kind], kind) for kind in ("curve", "pair") if kinds[kind]]
        parts = [*parts, *["words"] * bool(kinds["words"]), *["logarithm"] * fit["log_target"]]
        parts = parts or [counted(len(fit["terms"]), "term")]
    parts += ["adaptive"] * fit["adaptive"]
    if (loss := fit["loss"]) != "squared":
        parts += [f"{loss if loss in ('logistic', 'gamma') else loss.title()} loss"]
    return ", ".join(parts)


def objective(fit: Summary) -> str | None:
    """What a linear model minimised."""
    if not fit["coefficients"]:
        return None
    error = f"{'log y' if fit['log_target'] else 'y'} − b − Xw"
    mean = "logistic(b + Xw)" if fit["loss"] == "logistic" else "exp(b + Xw)"
    loss = {"squared": f"({error})²", "huber": f"Huber({error})"}.get(
        fit["loss"], f"deviance(y, {'exposure × ' * bool(fit.get('exposure'))}{mean})"
    )
    if fit["model"] == "ridge":
        return f"sum of {loss} + alpha × sum of w²"
    penalty = {
        "ols": "",
        "lasso": " + alpha × sum of |w|",
        "elastic-net": " + alpha × sum of (ratio × |w| + (1 − ratio) × w² / 2)",
    }.get(fit["model"], "")
    return f"mean of {loss}{' / 2' * (fit['loss'] != 'huber')}{penalty}"


def rough(value: float) -> str:
    return figure(rounded(value, 3))


def r_squared(r2: float | None) -> str:
    return figure(r2, 2) if r2 is None or r2 < -100 else f"{r2:z.3f}"


def percent(share: float) -> str:
    """Never rounded up to the whole."""
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
