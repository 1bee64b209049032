"""What `riata compare` prints."""

from riata.report.descriptions import settings
from riata.report.measures import FIGURES, RMSE, measure_of, ranking
from riata.report.screen import Screen, Span
from riata.report.subjects import Summary
from riata.report.terminal.errors import errors_by_alpha, metric_column
from riata.report.terminal.lines import heading
from riata.report.terminal.weights import weights_side_by_side
from riata.report.verdict import rivals
from riata.wording import counted

_SPLITS = {"cv": "Cross-validated", "test": "Test", "train": "Training"}


def show_comparison(screen: Screen, comparison: Summary) -> None:
    splits = [split for split in ("cv", "test", "train") if comparison["models"][0][split]]
    places, best = ranking(comparison), comparison["best"]
    models = [place.fit for place in places]
    heading(screen, f"{counted(len(models), 'model')} for {models[0]['target']}", models[0])
    close = [place.name for place in places if place.close and not place.best]
    screen.line()
    screen.paragraph(
        f"Best: {best}. Within one standard error of it: {', '.join(close) or 'none'}.", "bold"
    )
    for sentence in rivals(models[0]):
        screen.paragraph(sentence)
    measure = measure_of(models[0])
    metrics = ("rmse", "mse", "rss", "r2") if measure == RMSE else measure.figures[:3]
    for split in splits:
        columns = [metric_column(name, [model[split] for model in models]) for name in metrics]
        head = [_SPLITS[split], *map(FIGURES.__getitem__, metrics)]
        if split == splits[0]:
            head.append("")
            # All were judged by the one loss, so no row names it.
            columns.append([settings({**model, "loss": "squared"}) for model in models])
        styles = ["bold green" if model["model"] == best else "" for model in models]
        rows = zip([model["model"] for model in models], *columns, strict=True)
        screen.line()
        screen.grid(
            head,
            ([Span(text, style) for text in row] for row, style in zip(rows, styles, strict=True)),
            "<" + ">" * len(metrics) + "<" * (split == splits[0]),
        )
    for model in comparison["models"]:
        errors_by_alpha(screen, model, f" for {model['model']}")
    linear = [each for each in comparison["models"] if each["importance"]]
    plain = [each for each in linear if each["model"] not in ("mean", "auto")]
    # Under a link, least squares' weights are on another scale than the others'.
    weights_side_by_side(screen, [each for each in plain if each["loss"] == plain[-1]["loss"]])
