"""The summaries of fit, compare and verify, laid out for a terminal."""

from collections.abc import Sequence
from typing import Any

from riata.report.screen import Cell, Screen, Span, counted, figure, figures

Summary = dict[str, Any]

_TITLES = {
    "elastic-net": "Elastic net",
    "ols": "Least squares",
    "knn": "Nearest neighbours",
    "tree": "Regression tree",
}
_METRICS = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "rss": "RSS", "r2": "R²"}
_SPLITS = {"cv": "Cross-validated", "test": "Test", "train": "Training"}
_MOST_WEIGHTS = 15
_MOST_FOLDS = 20
_MOST_ALPHAS = 40
_BAR = 16
_BIAS = "(bias)"


def show_fit(screen: Screen, fit: Summary) -> None:
    title = _TITLES.get(fit["model"], fit["model"].capitalize())
    _heading(screen, f"{title} for {fit['target']}", fit)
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
    models = sorted(comparison["models"], key=lambda model: model[splits[0]]["mse"])
    best, close = comparison["best"], comparison["within_one_se"]
    _heading(screen, f"{counted(len(models), 'model')} for {models[0]['target']}", models[0])
    rivals = [model["model"] for model in models if model["model"] in set(close) - {best}]
    screen.line()
    screen.paragraph(
        f"Best: {best}. Within one standard error of it: {', '.join(rivals) or 'none'}.", "bold"
    )
    for split in splits:
        metrics = [name for name in ("rmse", "mse", "rss", "r2") if name in models[0][split]]
        columns = [_metric(name, [model[split] for model in models]) for name in metrics]
        head = [_SPLITS[split], *map(_METRICS.__getitem__, metrics)]
        if split == splits[0]:
            head, columns = [*head, ""], [*columns, [_settings(model) for model in models]]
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
    _side_by_side(screen, [model for model in comparison["models"] if model["importance"]])


def show_verification(screen: Screen, result: Summary) -> None:
    ours, theirs = result["riata"], result["scikit-learn"]
    title = _TITLES.get(result["model"], result["model"].capitalize())
    screen.line(Span(f"{title} for {result['target']}, solved twice", "bold"))
    screen.paragraph(", ".join(filter(None, [counted(result["rows"], "row"), _settings(result)])))
    names = _strongest(ours["coefficients"], result["importance"])
    pairs = [(_BIAS, ours["intercept"], theirs["intercept"])]
    pairs += [(name, ours["coefficients"][name], theirs["coefficients"][name]) for name in names]
    pairs += [("MSE", ours["mse"], theirs["mse"])]
    pairs += [("Objective", ours["objective"], theirs["objective"])]
    rows: list[list[Cell]] = [
        [name, figure(a, 10), figure(b, 10), Span(figure(a - b, 2), "dim")] for name, a, b in pairs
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


def _settings(fit: Summary) -> str:
    names = ["alpha", *["l1_ratio"] * (fit["model"] == "elastic-net")]
    names = [*names * (fit["model"] != "ols"), "relax", "neighbors", "max_depth"]
    given = (name for name in names if fit.get(name) is not None and fit[name] is not False)
    return ", ".join(f"{name} {figure(fit[name])}" for name in given)


def _how_fitted(fit: Summary) -> str:
    parts = [_settings(fit) + " (one-SE rule)" * (fit["rule"] == "1se")]
    parts += ["adaptive penalty"] * bool(fit["adaptive"])
    parts += ["Huber loss"] * (fit["loss"] == "huber")
    if fit["epochs"] is not None:
        parts += [f"descent to a loss of {figure(fit['final_loss'], 6)}"]
        parts[-1] += f" in {counted(fit['epochs'], 'epoch')}"
    if fit["gap"] is not None:
        parts += [f"duality gap {figure(fit['gap'], 1)}"]
    return "; ".join(filter(None, parts))


def _verdict(fit: Summary) -> str:
    if fit["cv"]:
        error, baseline = (fit["nested"] or fit["cv"])["rmse"], fit["baseline"]["rmse"]
    else:
        error, baseline = fit["test"]["rmse"], fit["test"]["baseline_rmse"]
    ours, theirs = figures([error, baseline])
    return f"Expected error {ours} (RMSE), against {theirs} for predicting the mean."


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
        figures(mse, 3)
        if max(mse) < 1e4
        else [f"{each:.1e}".replace("e+0", "e").replace("e+", "e") for each in mse],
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
    marks = {"chosen": fit["alpha"], "lowest test RSS": fit["best_test_alpha"]}
    stride = -(-len(entries) // _MOST_ALPHAS)
    shown = [
        each
        for position, each in enumerate(sorted(entries, key=lambda each: each["alpha"]))
        if position % stride == 0 or each["alpha"] in marks.values()
    ]
    heads = {"train_rss": "Train RSS", "test_rss": "Test RSS", "cv_mse": "CV MSE"}
    heads = {key: head for key, head in heads.items() if shown[0][key] is not None}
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


def _strongest(coefficients: dict[str, float], strength: dict[str, float]) -> list[str]:
    """Every column in its own order if they are few; else the strongest that are not zero."""
    if len(coefficients) <= _MOST_WEIGHTS:
        return list(coefficients)
    kept = [name for name, value in coefficients.items() if value]
    return sorted(kept, key=lambda name: -abs(strength.get(name) or 0.0))[:_MOST_WEIGHTS]


def _weights_title(fit: Summary) -> str:
    return f"Weight on log {fit['target']}" if fit["log_target"] else "Weight"


def _weights(screen: Screen, fit: Summary) -> None:
    coefficients, importance = fit["coefficients"], fit["importance"]
    names = _strongest(coefficients, importance)
    largest = max((abs(importance[name]) for name in names), default=0.0) or 1.0
    rows: list[list[Cell]] = [[_BIAS, figure(fit["intercept"], 6), ""]]
    for name in names:
        value, length = coefficients[name], round(_BAR * abs(importance[name]) / largest)
        bar = Span("■" * length, "cyan" if value > 0 else "magenta")
        rows.append([name, Span(figure(value, 6), "" if value else "dim"), bar])
    screen.line()
    screen.grid(["", _weights_title(fit), "Effect of one SD"], rows, "<><")
    if len(names) < len(coefficients):
        kept = sum(value != 0 for value in coefficients.values())
        counts = f"{kept:,} of {len(coefficients):,} weights are not zero"
        screen.line(Span(f"  {counts}; the strongest are shown, and --json lists all.", "dim"))


def _inference(screen: Screen, fit: Summary) -> None:
    inference, coefficients = fit["inference"], fit["coefficients"]
    terms = inference["terms"]
    bias, terms = terms[: len(terms) - len(coefficients)], terms[-len(coefficients) :]
    by_name = {term["name"]: term for term in terms}
    shown = [by_name[name] for name in _strongest(coefficients, fit["importance"])]
    rows = (
        [
            term["name"],
            figure(term["estimate"], 6),
            figure(term["se"]),
            figure(term["t"], 3),
            _p(term["p"]),
        ]
        for term in [*(term | {"name": _BIAS} for term in bias), *shown]
    )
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
    rows = [[_BIAS, *(figure(model["intercept"], 5) for model in models)]]
    rows += [[name, *(figure(m["coefficients"].get(name), 5) for m in models)] for name in names]
    screen.line()
    screen.grid([_weights_title(models[0]), *(model["model"] for model in models)], rows)
    _more(screen, len(order) - len(names), "weight")


def _more(screen: Screen, count: int, noun: str) -> None:
    if count:
        screen.line(Span(f"  And {counted(count, f'more {noun}')}, which --json lists.", "dim"))
