"""The result of `riata score`, for a terminal and as a page."""

from collections.abc import Iterable, Iterator

from riata.outputs import PathLike, open_output
from riata.report.measures import FIGURES
from riata.report.numbers import figure
from riata.report.page.folders import Folders
from riata.report.screen import Screen, Span
from riata.report.subjects import Summary
from riata.wording import counted

_MEASURES = ("rmse", "mae", "r2", "deviance", "log_loss", "auc", "accuracy")
_COLUMNS_ON_SCREEN, _COLUMNS_ON_PAGE = 5, 40  # besides those that have shifted


def show_score(screen: Screen, score: Summary) -> None:
    screen.line(Span(f"The model of {score['target']} on {score['source']}", "bold"))
    screen.paragraph(_extent(score))
    screen.line()
    screen.paragraph(_verdict(score), "bold")
    if "rmse" in score:
        screen.line()
        screen.grid(["", "These rows", "Expected"], _measures(score))
    rows = [
        [Span(text, "bold yellow" if column["shifted"] else "") for text in _cells(column)]
        for column in _leading(score, _COLUMNS_ON_SCREEN)
    ]
    if rows:
        screen.line()
        screen.grid(["Column", "Drift", "In training", "Now"], rows, "<><<")
        screen.paragraph("A drift under 1 is ordinary for so many rows.", "dim")


def write_score_report(path: PathLike, score: Summary, inputs: Iterable[PathLike]) -> None:
    from riata.report.page.html import environment

    inputs = tuple(inputs)
    columns, folders = _leading(score, _COLUMNS_ON_PAGE), Folders([*inputs, score["source"]])
    page = environment().get_template("score.html")
    text = page.render(
        score=score,
        folders=folders,
        warnings=list(map(folders.hidden_in, score["warnings"])),
        extent=_extent(score),
        verdict=_verdict(score),
        measures=list(_measures(score)) if "rmse" in score else [],
        columns=[(column, _cells(column)) for column in columns],
    )
    with open_output(path, inputs) as stream:
        stream.write(text.encode())


def _extent(score: Summary) -> str:
    rows, known = counted(score["rows_read"], "row"), score.get("rows") if "rmse" in score else 0
    if not known:
        return f"{rows} without the target, so only drift is measured"
    return rows if known == score["rows_read"] else f"{rows}, {known:,} of them with the target"


def _verdict(score: Summary) -> str:
    shifted = sum(
        column["shifted"] for column in score["columns"] if column["name"] in score["drift"]
    )
    drift = f"{counted(shifted, 'column')} {'has' if shifted == 1 else 'have'} shifted."
    drift = drift if shifted else "No column has shifted."
    if "rmse" not in score:
        return drift
    expected = score["expected_rmse"]
    beside = "" if expected is None else f", where {figure(expected, 3)} was expected"
    return f"The RMSE is {figure(score['rmse'], 3)}{beside}. {drift}"


def _measures(score: Summary) -> Iterator[list[str]]:
    expected = score["expected"]
    for key in _MEASURES:
        # Under squared loss the deviance is the MSE, and under logistic twice the log loss.
        repeats = key == "deviance" and ("log_loss" in score or score.get(key) == score["mse"])
        if score.get(key) is not None and not repeats:
            yield [FIGURES[key], figure(score[key]), figure(expected.get(key))]
    yield ["Bias (predicted minus actual)", figure(score["bias"]), figure(expected["bias"])]
    if score["coverage"] is not None:
        yield ["Within the 90% intervals", f"{score['coverage']:.1%}", "90.0%"]


def _leading(score: Summary, quiet: int) -> list[Summary]:
    shifted = sum(column["shifted"] for column in score["columns"])
    return score["columns"][: max(shifted, quiet)]


def _cells(column: Summary) -> list[str]:
    return [column["name"], f"{column['drift']:.2f}", column["training"], column["now"]]
