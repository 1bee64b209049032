"""The summaries of fit, compare and verify, laid out for a terminal."""

from collections.abc import Iterable, Sequence
from functools import partial

from riata.report.screen import Cell, Screen, Span, figure, figures, on_the_point
from riata.report.subjects import Summary, strongest
from riata.report.verdict import TITLES, estimate, ranking, settings
from riata.wording import counted

_METRICS = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "rss": "RSS", "r2": "R²"}
_SPLITS = {"cv": "Cross-validated", "test": "Test", "train": "Training"}
_MOST_WEIGHTS = 15
_STRONGEST = 10  # of more than that
_MOST_FOLDS = 20
_MOST_ALPHAS = 40
_BAR = 16
_BIAS = "(bias)"

_strongest = partial(strongest, few=_MOST_WEIGHTS, most=_STRONGEST)


def show_fit(screen: Screen, fit: Summary) -> None:
    _heading(screen, f"{TITLES[fit['model']]} for {fit['target']}", fit)
    screen.paragraph(_how_fitted(fit))
    if fit["cv"] or fit["test"]:
        screen.line()
        screen.paragraph(_verdict(fit), "bold")
    screen.line()
    _errors(screen, fit)
    if fit["cv"]:
        _folds(screen, fit["cv"]["folds"])
    _by_alpha(screen, fit)
    if fit["inference"]:
        _inference(screen, fit)
    elif fit["coefficients"]:
        _weights(screen, fit)


def show_comparison(screen: Screen, comparison: Summary) -> None:
    splits = [split for split in ("cv", "test", "train") if comparison["models"][0][split]]
    places, best = ranking(comparison), comparison["best"]
    models = [place.fit for place in places]
    _heading(screen, f"{counted(len(models), 'model')} for {models[0]['target']}", models[0])
    rivals = [place.name for place in places if place.close and not place.best]
    screen.line()
    screen.paragraph(
        f"Best: {best}. Within one standard error of it: {', '.join(rivals) or 'none'}.", "bold"
    )
    for split in splits:
        metrics = [name for name in ("rmse", "mse", "rss", "r2") if name in models[0][split]]
        columns = [_metric(name, [model[split] for model in models]) for name in metrics]
        head = [_SPLITS[split], *map(_METRICS.__getitem__, metrics)]
        if split == splits[0]:
            head, columns = [*head, ""], [*columns, [settings(model) for model in models]]
        styles = ["bold green" if model["model"] == best else "" for model in models]
        rows = zip([model["model"] for model in models], *columns, strict=True)
        screen.line()
        screen.grid(
            head,
            ([Span(text, style) for text in row] for row, style in zip(rows, styles, strict=True)),
            "<" + ">" * len(metrics) + "<" * (split == splits[0]),
        )
    for model in comparison["models"]:
        _by_alpha(screen, model, f" for {model['model']}")
    linear = [each for each in comparison["models"] if each["importance"]]
    _side_by_side(screen, [each for each in linear if each["model"] != "mean"])


def show_verification(screen: Screen, result: Summary) -> None:
    ours, theirs, fit = result["riata"], result["scikit-learn"], result["fit"]
    _heading(screen, f"{TITLES[fit['model']]} for {fit['target']}, solved twice", fit)
    screen.paragraph(_how_fitted(fit))
    either = {
        name: value or theirs["coefficients"][name] for name, value in ours["coefficients"].items()
    }
    names = _strongest(either, fit["importance"])
    pairs = [(_BIAS, ours["intercept"], theirs["intercept"])]
    pairs += [(name, ours["coefficients"][name], theirs["coefficients"][name]) for name in names]
    pairs += [("MSE", ours["mse"], theirs["mse"])]
    pairs += [("Objective", ours["objective"], theirs["objective"])]
    left, right = _column((a for _, a, _ in pairs), 10), _column((b for _, _, b in pairs), 10)
    rows: list[list[Cell]] = [
        [name, *texts, Span(figure(a - b, 2), "dim")]
        for (name, a, b), *texts in zip(pairs, left, right, strict=True)
    ]
    if hidden := len(ours["coefficients"]) - len(names):
        rows.insert(-2, [Span(f"and {hidden:,} more", "dim"), "", "", ""])
    rows.insert(-2, [""] * 4)
    screen.line()
    screen.grid(["", "riata", "scikit-learn", "difference"], rows)
    screen.line()
    screen.paragraph(f"The distance between the weights is {figure(result['distance'], 2)}.")
    screen.paragraph(result["verdict"], "bold green" if result["agrees"] else "bold red")


def show_generated(screen: Screen, rows: int, intercept: float, weights: dict[str, float]) -> None:
    """The answer that a fit to synthetic data should find."""
    kept = {name: value for name, value in weights.items() if value}
    screen.line(Span(f"{counted(rows, 'row')}, {counted(len(weights), 'feature')}", "bold"))
    screen.paragraph(f"True bias: {intercept:.15g}")
    listed = ", ".join(f"{name}={value:.15g}" for name, value in kept.items())
    rest = "; the rest are 0" * (len(kept) < len(weights))
    screen.paragraph(f"True weights: {listed + rest if kept else 'all 0'}")


def _heading(screen: Screen, title: str, fit: Summary) -> None:
    source = fit["source"]
    screen.line(Span(title, "bold"))
    used = counted(len(fit["treatments"]), "feature")
    screen.paragraph(f"{source['name']}: {counted(fit['rows'], 'training row')}, {used}")
    left_out = [f"{counted(count, 'row')} ({why})" for why, count in source["left_out"].items()]
    left_out += [f"{name} ({why})" for name, why in fit["dropped"].items()]
    if left_out:
        more = f" and {len(left_out) - 8:,} more" * (len(left_out) > 8)
        screen.paragraph(f"Left out: {', '.join(left_out[:8])}{more}")


def _how_fitted(fit: Summary) -> str:
    parts = [settings(fit) + " (one-SE rule)" * (fit["rule"] == "1se" and bool(settings(fit)))]
    if fit["epochs"] is not None:
        epochs = counted(fit["epochs"], "epoch")
        parts += [f"descent to a loss of {figure(fit['final_loss'], 6)} in {epochs}"]
    if fit["gap"] is not None:
        parts += [f"duality gap {figure(fit['gap'], 1)}"]
    return f"Fit: {'; '.join(filter(None, parts))}"


def _verdict(fit: Summary) -> str:
    error = estimate(fit)
    ours, theirs, *ends = figures([error.rmse, error.baseline, *(error.likely or ())])
    likely = f", likely {' to '.join(ends)}" if ends else ""
    return f"Expected RMSE {ours}{likely}. Predicting the mean: {theirs}."


def _metric(name: str, scores: Sequence[Summary]) -> list[str]:
    values = [score.get(name) for score in scores]
    texts = [_r2(value) for value in values] if name == "r2" else figures(values)
    return [text if name in score else "" for text, score in zip(texts, scores, strict=True)]


def _r2(value: float | None, decimals: int = 4) -> str:
    return figure(value, 3) if value is None or value <= -10 else f"{value:z.{decimals}f}"


def _errors(screen: Screen, fit: Summary) -> None:
    scores = {"Training": fit["train"]}
    if fit["cv"]:
        scores["Cross-validated"] = fit["cv"]
    scores |= {"Nested, tuning too": fit["nested"], "Test": fit["test"]}
    scores = {label: score for label, score in scores.items() if score}
    columns = [_metric(name, list(scores.values())) for name in _METRICS]
    screen.grid(["", *_METRICS.values()], zip(scores, *columns, strict=True))


def _folds(screen: Screen, folds: list[Summary]) -> None:
    shown = folds[:_MOST_FOLDS]
    mse = [fold["mse"] for fold in shown]
    rows = [
        [str(number) for number in range(1, len(shown) + 1)],
        figures(mse, 3 if 0.01 <= min(mse) <= max(mse) < 1e4 else 2, largest=1e4),
        [_r2(fold["r2"], 3) for fold in shown],
    ]
    widest = max(len(text) for row in rows for text in row)
    blocks = -(-len(shown) // max(1, (screen.width - 6) // (widest + 2)))
    step = -(-len(shown) // blocks)
    screen.line()
    for start in range(0, len(shown), step):
        numbers, errors, shares = (
            [t.rjust(widest) for t in row[start : start + step]] for row in rows
        )
        screen.grid(["Fold", *numbers], [["MSE", *errors], ["R²", *shares]])
    _more(screen, len(folds) - len(shown), "fold")


def _by_alpha(screen: Screen, fit: Summary, whose: str = "") -> None:
    entries = fit["by_alpha"]
    if not entries:
        return
    entries = [each for each in entries if each["l1_ratio"] == fit["l1_ratio"]] or entries
    error = "deviance" if "cv_deviance" in entries[0] else "RSS"
    marks = {"chosen": fit["alpha"], f"lowest test {error}": fit["best_test_alpha"]}
    stride = -(-len(entries) // _MOST_ALPHAS)
    shown = [
        each
        for position, each in enumerate(sorted(entries, key=lambda each: each["alpha"]))
        if position % stride == 0 or each["alpha"] in marks.values()
    ]
    heads = {"train_rss": "Train RSS", "test_rss": "Test RSS", "cv_mse": "CV MSE"}
    heads |= {f"{each.lower()}_deviance": f"{each} deviance" for each in ("Train", "Test", "CV")}
    heads = {key: head for key, head in heads.items() if shown[0].get(key) is not None}
    columns = [figures([each[key] for each in shown], 6) for key in heads]
    alphas = [each["alpha"] for each in shown]
    remarks = [
        Span(", ".join(words for words, marked in marks.items() if marked == alpha), "green")
        for alpha in alphas
    ]
    screen.line()
    screen.grid(
        [f"alpha{whose}", *heads.values(), ""],
        zip(map(figure, alphas), *columns, remarks, strict=True),
        "<" + ">" * len(heads) + "<",
    )
    _more(screen, len(entries) - len(shown), "alpha")


def _column(values: Iterable[float | None], digits: int) -> list[str]:
    return on_the_point([figure(value, digits) for value in values])


def _weights_title(fit: Summary) -> str:
    return f"Weight on log {fit['target']}" if fit["log_target"] else "Weight"


def _weights(screen: Screen, fit: Summary) -> None:
    coefficients, importance = fit["coefficients"], fit["importance"]
    names = _strongest(coefficients, importance)
    largest = max((abs(importance[name]) for name in names), default=0.0) or 1.0
    bias, *texts = _column([fit["intercept"], *map(coefficients.get, names)], 6)
    rows: list[list[Cell]] = [[_BIAS, bias, ""]]
    for name, text in zip(names, texts, strict=True):
        value, length = coefficients[name], round(_BAR * abs(importance[name]) / largest)
        bar = Span("■" * length, "cyan" if value > 0 else "magenta")
        rows.append([name, Span(text, "" if value else "dim"), bar])
    screen.line()
    screen.grid(["", _weights_title(fit), "Effect of one SD"], rows, "<><")
    zeros = sum(value == 0 for value in coefficients.values())
    if len(names) < len(coefficients):
        weaker = len(coefficients) - zeros - len(names)
        rest = [counted(weaker, "weaker weight")] * bool(weaker) + [counted(zeros, "zero")] * bool(
            zeros
        )
        screen.line(Span(f"  And {' and '.join(rest)}, which --json lists.", "dim"))


def _inference(screen: Screen, fit: Summary) -> None:
    inference, coefficients = fit["inference"], fit["coefficients"]
    terms = inference["terms"]
    bias, terms = terms[: len(terms) - len(coefficients)], terms[-len(coefficients) :]
    by_name = {term["name"]: term for term in terms}
    shown = [by_name[name] for name in _strongest(coefficients, fit["importance"])]
    listed = [*(term | {"name": _BIAS} for term in bias), *shown]
    digits = {"estimate": 6, "se": 4, "t": 3}
    columns = [_column((term[key] for term in listed), digits[key]) for key in digits]
    names, chances = [term["name"] for term in listed], [_p(term["p"]) for term in listed]
    rows = zip(names, *columns, chances, strict=True)
    screen.line()
    screen.grid(["", _weights_title(fit), "Std. error", "t", "p"], rows)
    _more(screen, len(terms) - len(shown), "weight")
    freedom = f"{inference['residual_df']:,g} residual degrees of freedom"
    screen.line(Span(f"  Rank {inference['rank']:,}; {freedom}.", "dim"))


def _p(value: float | None) -> str:
    return "-" if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def _side_by_side(screen: Screen, models: list[Summary]) -> None:
    if not models:
        return
    strength: dict[str, float] = {}
    # Least squares has the fewest columns, and on collinear data the wildest weights.
    for model in sorted(models, key=lambda model: model["model"] == "ols"):
        strength = {name: abs(value) for name, value in model["importance"].items()} | strength
    order = max((model["coefficients"] for model in models), key=len)
    names = _strongest(dict.fromkeys(order, 1.0), strength)
    columns = [_column([m["intercept"], *map(m["coefficients"].get, names)], 5) for m in models]
    rows = zip([_BIAS, *names], *columns, strict=True)
    screen.line()
    screen.grid([_weights_title(models[0]), *(model["model"] for model in models)], rows)
    _more(screen, len(order) - len(names), "weight")


def _more(screen: Screen, count: int, noun: str) -> None:
    if count:
        screen.line(Span(f"  And {counted(count, f'more {noun}')}, which --json lists.", "dim"))
