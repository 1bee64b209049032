"""Grids of errors: by split, by fold and by alpha."""

from collections.abc import Sequence

from riata.report.screen import Screen, Span, figure, figures
from riata.report.subjects import Summary
from riata.report.terminal.lines import mention_more

METRICS = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "rss": "RSS", "r2": "R²"}
_MOST_FOLDS = 20
_MOST_ALPHAS = 40


def error_grid(screen: Screen, fit: Summary) -> None:
    scores = {"Training": fit["train"]}
    if fit["cv"]:
        scores["Cross-validated"] = fit["cv"]
    scores |= {"Nested, tuning too": fit["nested"], "Test": fit["test"]}
    scores = {label: score for label, score in scores.items() if score}
    columns = [metric_column(name, list(scores.values())) for name in METRICS]
    screen.grid(["", *METRICS.values()], zip(scores, *columns, strict=True))


def fold_grid(screen: Screen, folds: list[Summary]) -> None:
    shown = folds[:_MOST_FOLDS]
    mse = [fold["mse"] for fold in shown]
    rows = [
        [str(number) for number in range(1, len(shown) + 1)],
        figures(mse, 3 if 0.01 <= min(mse) <= max(mse) < 1e4 else 2, largest=1e4),
        [r2_text(fold["r2"], 3) for fold in shown],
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
    mention_more(screen, len(folds) - len(shown), "fold")


def errors_by_alpha(screen: Screen, fit: Summary, whose: str = "") -> None:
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
    mention_more(screen, len(entries) - len(shown), "alpha")


def metric_column(name: str, scores: Sequence[Summary]) -> list[str]:
    values = [score.get(name) for score in scores]
    texts = [r2_text(value) for value in values] if name == "r2" else figures(values)
    return [text if name in score else "" for text, score in zip(texts, scores, strict=True)]


def r2_text(value: float | None, decimals: int = 4) -> str:
    return figure(value, 3) if value is None or value <= -10 else f"{value:z.{decimals}f}"
