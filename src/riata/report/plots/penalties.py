"""Plots along a setting, such as alpha, for a table's model, a `Path` or a CV estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from riata.arrays import Floats, Ints
from riata.model.fitted import FittedModel
from riata.report.drivers import spreads
from riata.report.measures import DEVIANCE, LOG_LOSS, RMSE, error_label
from riata.report.numbers import figure
from riata.report.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    SERIES,
    legend,
    name_axes,
    prepared,
    scale_x,
)
from riata.report.subjects import NothingToDraw, evidence_of, shortened
from riata.solvers.solution import Path

if TYPE_CHECKING:
    from riata.model.evidence import Tuning

_SETTINGS = {
    "alpha": "Alpha (a stronger penalty to the right)",
    "C": "C (a weaker penalty to the right)",
    "neighbors": "Neighbours",
    "max_depth": "Depth of the tree",
}
_MOST_LINES = 60
_MOST_STEPS = 300


class _ValidationErrors(NamedTuple):
    setting: str
    values: Floats  # of the setting
    errors: Floats  # (3, values): the mean less a standard error, the mean, and the mean plus one
    training: Floats | None
    measure: str
    minimum: float  # the setting under each rule
    one_se: float | None
    rule: str


class _WeightLines(NamedTuple):
    values: Floats  # of the setting
    weights: Floats  # (values, names)
    names: Sequence[str]
    measure: str
    chosen: float | None
    setting: str = "alpha"


def validation_curve(model: Any, ax: Axes | None = None) -> Axes:
    """Validation error against alpha, neighbours or depth, with the choice of both rules.

    `model` is from `riata.fit`, or is a fitted estimator such as `LassoCV`.
    """
    curve = _errors_of_table(model) if isinstance(model, FittedModel) else _errors_of_arrays(model)
    ax = prepared(ax)
    along = np.flatnonzero(np.isfinite(curve.values))
    along = along[_spaced(len(along))]
    x, (low, mean, high) = curve.values[along], curve.errors[:, along]
    ax.fill_between(x, low, high, color=BLUE, alpha=0.14, lw=0)
    entries: list[tuple[Any, str]] = [
        (ax.plot(x, mean, color=BLUE, linewidth=1.8)[0], "validation ± 1 SE")
    ]
    if curve.training is not None:
        entries.append((ax.plot(x, curve.training[along], color=GREY, lw=1.2)[0], "training"))
    one_se = curve.rule == "1se"
    choices = [(curve.minimum, "minimum", not one_se), (curve.one_se, "one-SE rule", one_se)]
    for value, name, used in choices:
        if value is None:
            continue
        line = ax.axvline(value, color=ORANGE, linewidth=1.2, ls="-" if used else ":")
        entries.append((line, f"{name}: {figure(value, 3)}{' (used)' * used}"))
    legend(ax, entries)
    scale_x(ax, x, whole=curve.setting not in ("alpha", "C"))
    name_axes(ax, _SETTINGS[curve.setting], curve.measure)
    return ax


def coefficient_paths(
    model: Any, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Axes:
    """Each coefficient against alpha, with the largest named.

    `model` is from `riata.fit`, whose coefficients are drawn times their columns' SDs; or it is a
    `Path` or a fitted estimator such as `LassoCV`, whose columns `names` can name.
    """
    lines = _lines_of_table(model) if isinstance(model, FittedModel) else _lines_of(model, names)
    ax = prepared(ax)
    along = _spaced(len(lines.values))
    x, weights = lines.values[along], lines.weights[along]
    at_choice = np.abs(weights[np.abs(x - (lines.chosen or 0.0)).argmin()])
    order = np.lexsort((-np.abs(weights).max(axis=0), -at_choice))[:_MOST_LINES]
    named, rest = order[: len(SERIES)], order[len(SERIES) :]
    scale_x(ax, x, whole=False)
    others = [np.column_stack([x, weights[:, j]]) for j in rest]
    ax.add_collection(LineCollection(others, colors=PALE, linewidths=0.7, zorder=1.5))
    entries = [
        (ax.plot(x, weights[:, j], color=colour, linewidth=1.5)[0], shortened(lines.names[j], 16))
        for j, colour in zip(named, SERIES, strict=False)
    ]
    if lines.chosen is not None:
        ax.axvline(lines.chosen, color=GREY, linewidth=1, linestyle="--")
    legend(ax, entries, columns=3)
    part = f" ({len(order)} of {len(lines.names):,})" if len(order) < len(lines.names) else ""
    name_axes(ax, _SETTINGS[lines.setting], lines.measure + part)
    return ax


def _errors_of_table(model: FittedModel) -> _ValidationErrors:
    tuning, summary = evidence_of(model).tuning, model.contents.summary
    setting = next((name for name in _SETTINGS if tuning and name in tuning.curve.candidates), None)
    if tuning is None or setting is None or len(along := _alongside(tuning)) < 2:
        raise NothingToDraw("No setting of this model was chosen by cross-validation.")
    values = np.asarray(tuning.curve.candidates[setting], np.float64)
    errors = _within_one_se(tuning.curve.mean[along], tuning.curve.standard_error[along])
    errors, measure = _as_shown(np.vstack([errors, tuning.training_errors[along]]), summary["loss"])
    measure += " of the log" * summary["log_target"]
    choices = values[tuning.minimum], values[tuning.one_se]
    return _ValidationErrors(
        setting, values[along], errors[:3], errors[3], measure, *choices, summary["rule"]
    )


def _errors_of_arrays(estimator: Any) -> _ValidationErrors:
    if hasattr(estimator, "Cs_"):
        Cs, scores, _ = _folds_by_c(estimator)
        errors = _within_one_se(
            -scores.mean(axis=0), scores.std(axis=0) / (len(scores) - 1 or 1) ** 0.5
        )
        chosen = np.ravel(estimator.C_).item()
        return _ValidationErrors("C", Cs, errors, None, "Minus the score", chosen, None, "min")
    if not hasattr(estimator, "cv_mean_"):
        raise NothingToDraw(
            f"This {type(estimator).__name__} holds no validation errors. Pass a model from "
            "riata.fit, or a fitted estimator whose name ends in CV."
        )
    path = getattr(estimator, "path_", None)
    mean, spread = estimator.cv_mean_, estimator.cv_se_
    if mean.ndim == 2:
        if path is None:
            raise NothingToDraw("Each target has a curve of its own. Fit one target to see it.")
        own = np.ravel(estimator.l1_ratio).tolist().index(estimator.l1_ratio_)
        mean, spread = mean[own], spread[own]
    alphas = estimator.alphas_ if path is None else path.alphas
    errors, measure = _within_one_se(mean, spread)[:, : len(alphas)], "Minus the score"
    by_a_score = hasattr(estimator, "scoring") and (estimator.scoring or estimator.cv) is not None
    if not by_a_score:
        errors, measure = _as_shown(errors, "squared" if path is None else path.loss.name)
    choices = estimator.alpha_min_, estimator.alpha_1se_
    return _ValidationErrors("alpha", alphas, errors, None, measure, *choices, estimator.rule)


def _within_one_se(mean: Floats, standard_error: Floats) -> Floats:
    return mean + np.outer([-1, 0, 1], standard_error)


def _as_shown(scores: Floats, loss: str) -> tuple[Floats, str]:
    """From the mean of the loss's `score` to the measure that the rest of the report uses."""
    if loss == "huber":
        return scores, "Huber score"
    measure = {"squared": RMSE, "logistic": LOG_LOSS}.get(loss, DEVIANCE)
    return measure.of({"mse": np.maximum(scores, 0.0)}), error_label(measure)


def _lines_of_table(model: FittedModel) -> _WeightLines:
    evidence = evidence_of(model)
    path, tuning = _drawable(evidence.path), evidence.tuning
    along = _alongside(tuning) if tuning else np.arange(len(path.alphas))
    design = evidence.recipe.matrix(evidence.rows.frame)[:, path.support]
    effects = path.values[along] * spreads(design, evidence.rows.weights)
    names = [evidence.recipe.names[j] for j in path.support]
    chosen = model.contents.summary["alpha"]
    return _WeightLines(path.alphas[along], effects, names, "Weight × SD", chosen)


def _lines_of(fitted: Any, names: Sequence[str] | None) -> _WeightLines:
    if hasattr(fitted, "Cs_"):
        Cs, _, weights = _folds_by_c(fitted)
        every = _column_names(fitted, names, fitted.n_features_in_)
        chosen = np.ravel(fitted.C_).item()
        return _WeightLines(
            Cs, weights.mean(axis=0), every, "Mean weight in the folds", chosen, "C"
        )
    path = _drawable(fitted if isinstance(fitted, Path) else getattr(fitted, "path_", None))
    every = _column_names(fitted, names, path.n_features)
    used = [every[j] for j in path.support]
    return _WeightLines(path.alphas, path.values, used, "Weight", getattr(fitted, "alpha_", None))


def _column_names(fitted: Any, names: Sequence[str] | None, count: int) -> list[str]:
    names = getattr(fitted, "feature_names_in_", None) if names is None else names
    if names is not None and len(names) != count:
        raise NothingToDraw(f"names has {len(names):,} entries for {count:,} columns.")
    return [f"x{j}" for j in range(count)] if names is None else list(map(str, names))


def _folds_by_c(classifier: Any) -> tuple[Floats, Floats, Floats]:
    """The rising Cs of a `LogisticRegressionCV`, and each fold's scores and weights along them.

    They are those of the l1_ratio with the best score, from either of scikit-learn's layouts.
    """
    scores, weights, order = classifier.scores_, classifier.coefs_paths_, classifier.Cs_.argsort()
    if isinstance(scores, dict):  # by class, with the Cs before any ratios
        (scores,), (weights,) = scores.values(), weights.values()
        scores = np.atleast_3d(scores)
        scores, weights = scores.swapaxes(1, 2), weights.reshape(*scores.shape, -1).swapaxes(1, 2)
    ratio = scores.mean(axis=0).max(axis=1).argmax()
    weights = weights.reshape(*scores.shape, -1)[:, ratio, order, : classifier.n_features_in_]
    return classifier.Cs_[order], scores[:, ratio, order], weights


def _drawable(path: Path | None) -> Path:
    if path is None or len(path.alphas) < 2 or not len(path.support):
        raise NothingToDraw("The model has no path of coefficients over several alphas.")
    return path


def _spaced(count: int) -> Ints:
    return np.unique(np.linspace(0, count - 1, _MOST_STEPS).round().astype(np.intp))


def _alongside(tuning: Tuning) -> Ints:
    """The candidates that differ from the chosen one only in the setting that is plotted."""
    relax = tuning.curve.candidates.get("relax")
    if relax is None:
        return np.arange(len(tuning.curve.mean))
    return np.flatnonzero(relax == relax[tuning.chosen])
