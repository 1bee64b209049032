"""What `riata compare` prints."""

from riata.report.screen import Screen, Span
from riata.report.subjects import Summary
from riata.report.terminal.errors import METRICS, errors_by_alpha, metric_column
from riata.report.terminal.lines import heading
from riata.report.terminal.weights import weights_side_by_side
from riata.report.verdict import ranking, settings
from riata.wording import counted

_SPLITS = {"cv": "Cross-validated", "test": "Test", "train": "Training"}


def show_comparison(screen: Screen, comparison: Summary) -> None:
    splits = [split for split in ("cv", "test", "train") if comparison["models"][0][split]]
    places, best = ranking(comparison), comparison["best"]
    models = [place.fit for place in places]
    heading(screen, f"{counted(len(models), 'model')} for {models[0]['target']}", models[0])
    rivals = [place.name for place in places if place.close and not place.best]
    screen.line()
    screen.paragraph(
        f"Best: {best}. Within one standard error of it: {', '.join(rivals) or 'none'}.", "bold"
    )
    for split in splits:
        metrics = [name for name in ("rmse", "mse", "rss", "r2") if name in models[0][split]]
        columns = [metric_column(name, [model[split] for model in models]) for name in metrics]
        head = [_SPLITS[split], *map(METRICS.__getitem__, metrics)]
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
        errors_by_alpha(screen, model, f" for {model['model']}")
    linear = [each for each in comparison["models"] if each["importance"]]
    weights_side_by_side(screen, [each for each in linear if each["model"] != "mean"])
