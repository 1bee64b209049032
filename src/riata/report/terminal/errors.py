"""Grids of errors: by split, by fold and by alpha."""

from collections.abc import Sequence

from riata.report.measures import FIGURES, RMSE, SHARES, measure_of
from riata.report.numbers import figure, figures
from riata.report.screen import Screen, Span
from riata.report.subjects import Summary
from riata.report.terminal.lines import mention_more

_MOST_FOLDS = 20
_MOST_ALPHAS = 40


def error_grid(screen: Screen, fit: Summary) -> None:
    scores = {"Training": fit["train"]}
    if fit["cv"]:
        scores["Cross-validated"] = fit["cv"]
    scores |= {"Nested, tuning too": fit["nested"], "Test": fit["test"]}
    scores = {label: score for label, score in scores.items() if score}
    measure = measure_of(fit)
    metrics = ("rmse", "mae", "mse", "rss", "r2") if measure == RMSE else measure.figures
    columns = [metric_column(name, list(scores.values())) for name in metrics]
    screen.grid(["", *map(FIGURES.__getitem__, metrics)], zip(scores, *columns, strict=True))


def fold_grid(screen: Screen, fit: Summary) -> None:
    folds, measure = fit["cv"]["folds"], measure_of(fit)
    shown, title = folds[:_MOST_FOLDS], "MSE" if measure == RMSE else measure.title
    sizes = [fold["mse"] if measure == RMSE else measure.of(fold) for fold in shown]
    rows = [
        [str(number) for number in range(1, len(shown) + 1)],
        figures(sizes, 3 if 0.01 <= min(sizes) <= max(sizes) < 1e4 else 2, largest=1e4),
        [_share(fold[measure.explained], 3) for fold in shown],
    ]
    widest = max(len(text) for row in rows for text in row)
    blocks = -(-len(shown) // max(1, (screen.width - 2 - max(len(title), 4)) // (widest + 2)))
    step = -(-len(shown) // blocks)
    screen.line()
    for start in range(0, len(shown), step):
        numbers, errors, shares = (
            [t.rjust(widest) for t in row[start : start + step]] for row in rows
        )
        screen.grid(["Fold", *numbers], [[title, *errors], [FIGURES[measure.explained], *shares]])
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
    texts = [_share(value) for value in values] if name in SHARES else figures(values)
    return [text if name in score else "" for text, score in zip(texts, scores, strict=True)]


def _share(value: float | None, decimals: int = 4) -> str:
    return figure(value, 3) if value is None or value <= -10 else f"{value:z.{decimals}f}"
