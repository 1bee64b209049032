"""Scoring a model on new rows, followed by the page if one is asked for."""

from typing import Any

from riata.model.fitted import FittedModel
from riata.options.catalogue import Options
from riata.outputs import PathLike, check_output, refuse_table_name
from riata.watcher import Watcher


def score_with(
    model: FittedModel,
    data: Any,
    options: Options,
    report: PathLike | None = None,
    watcher: Watcher | None = None,
) -> dict[str, Any]:
    from riata.model.monitoring.scoring import score_table

    if report is not None:
        check_output(report, model.inputs)
        refuse_table_name(report)
    score, table = score_table(model.contents, data, options, watcher)
    if report is not None:
        from riata.report.score import write_score_report

        write_score_report(report, score, [*model.inputs, *table.paths])
    return score
