"""Grids of a plain model's weights."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from riata.report.numbers import figure, on_the_point
from riata.report.screen import Cell, Screen, Span
from riata.report.subjects import Summary, shortened, strongest
from riata.report.terminal.lines import BAR_COLOURS, mention_more
from riata.wording import counted

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

BIAS = "(bias)"
_MOST_WEIGHTS = 15
_STRONGEST = 10  # of more than that
_BAR = 16

listed_weights = partial(strongest, few=_MOST_WEIGHTS, most=_STRONGEST)


def weight_grid(screen: Screen, model: FittedModel) -> None:
    fit = model.contents.summary
    coefficients, importance = fit["coefficients"], fit["importance"]
    names = listed_weights(coefficients, importance)
    largest = max((abs(importance[name]) for name in names), default=0.0) or 1.0
    bias, *texts = number_column([fit["intercept"], *map(coefficients.get, names)], 6)
    head = ["", weights_title(fit), "Effect of one SD"]
    rows: list[list[Cell]] = [[BIAS, bias, ""]]
    for name, text in zip(names, texts, strict=True):
        value, length = coefficients[name], round(_BAR * abs(importance[name]) / largest)
        bar = Span("■" * length, BAR_COLOURS[1 if value > 0 else -1])
        rows.append([name, Span(text, "" if value else "dim"), bar])
    if model.contents.predictor.scale.kind != "identity":
        head.insert(2, "Odds ratio" if fit["loss"] == "logistic" else "Change")
        for row, ratio in zip(rows, ["", *_ratios(model, names)], strict=True):
            row.insert(2, ratio)
    screen.line()
    screen.grid(head, rows, "<><<"[: len(head)])
    zeros = sum(value == 0 for value in coefficients.values())
    if len(names) < len(coefficients):
        weaker = len(coefficients) - zeros - len(names)
        counts = {"weaker weight": weaker, "zero": zeros}
        rest = (counted(count, noun) for noun, count in counts.items() if count)
        screen.line(Span(f"  And {' and '.join(rest)}, which --json lists.", "dim"))


def _ratios(model: FittedModel, names: list[str]) -> Iterator[str]:
    """What each weight multiplies the prediction or its odds by."""
    from riata.report.effects.units import step_of, units_of

    predictor, coefficients = model.contents.predictor, model.contents.summary["coefficients"]
    for name in names:
        if not coefficients[name]:
            yield ""
            continue
        step = step_of(model, predictor.recipe.names.index(name))
        yield f"{units_of(predictor.scale).text(coefficients[name] * step.size)} {step.words}"


def inference_grid(screen: Screen, fit: Summary) -> None:
    inference, coefficients = fit["inference"], fit["coefficients"]
    terms = inference["terms"]
    bias, terms = terms[: len(terms) - len(coefficients)], terms[-len(coefficients) :]
    by_name = {term["name"]: term for term in terms}
    shown = [by_name[name] for name in listed_weights(coefficients, fit["importance"])]
    listed = [*(term | {"name": BIAS} for term in bias), *shown]
    digits = {"estimate": 6, "se": 4, "t": 3}
    columns = [number_column((term[key] for term in listed), digits[key]) for key in digits]
    names, chances = [term["name"] for term in listed], [_p(term["p"]) for term in listed]
    rows = zip(names, *columns, chances, strict=True)
    screen.line()
    screen.grid(["", weights_title(fit), "Std. error", "t", "p"], rows)
    mention_more(screen, len(terms) - len(shown), "weight")
    freedom = f"{inference['residual_df']:,g} residual degrees of freedom"
    screen.line(Span(f"  Rank {inference['rank']:,}; {freedom}.", "dim"))


def weights_side_by_side(screen: Screen, models: list[Summary]) -> None:
    if not models:
        return
    strength: dict[str, float] = {}
    # Least squares has the fewest columns, and on collinear data the wildest weights.
    for model in sorted(models, key=lambda model: model["model"] == "ols"):
        strength = {name: abs(value) for name, value in model["importance"].items()} | strength
    order = max((model["coefficients"] for model in models), key=len)
    names = listed_weights(dict.fromkeys(order, 1.0), strength)
    columns = [
        number_column([m["intercept"], *map(m["coefficients"].get, names)], 5) for m in models
    ]
    rows = zip([BIAS, *names], *columns, strict=True)
    screen.line()
    screen.grid([weights_title(models[0]), *(model["model"] for model in models)], rows)
    mention_more(screen, len(order) - len(names), "weight")


def number_column(values: Iterable[float | None], digits: int) -> list[str]:
    return on_the_point([figure(value, digits) for value in values])


def weights_title(fit: Summary) -> str:
    if fit["loss"] == "logistic":
        return "Weight on log odds"
    logged = fit["log_target"] or fit["loss"] not in ("squared", "huber")
    return f"Weight on log {shortened(fit['target'], 24)}" if logged else "Weight"


def _p(value: float | None) -> str:
    return "-" if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"
