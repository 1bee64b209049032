"""`riata.compare`: every model, each tuned, on the same folds."""

import copy
from dataclasses import dataclass
from typing import Any

from riata.errors import InputError
from riata.model.model import Model
from riata.options.catalogue import Options, options_from
from riata.outputs import PathLike
from riata.passes.study import Study
from riata.watcher import Watcher
from riata.workflow.finishing.finish import finish
from riata.workflow.fitting import studying, warn_of_shortfalls
from riata.workflow.training.from_rows import TooLarge
from riata.workflow.training.routes import Routes
from riata.workflow.tuning.tune import tune

# Simplest first, which is how a tie is settled.
CONTESTANTS = ("mean", "ols", "ridge", "lasso", "elastic-net", "knn", "tree")

_MOST_SECONDS = 60
_TIE = 1e-10
_TREE_SECONDS_A_CELL = 2e-7  # of one growth, sorting included


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    models: dict[str, Model]  # by name
    skipped: dict[str, str]  # each with the reason

    @property
    def best(self) -> Model:
        """The model with the lowest cross-validated mean squared error."""
        least = min(map(_error, self.models.values()))
        return next(each for each in self.models.values() if _error(each) <= least * (1 + _TIE))

    def summary(self) -> dict[str, Any]:
        """The object that `riata compare --json` prints."""
        summaries = [model.contents.summary for model in self.models.values()]
        best = self.best.contents.summary
        limit = best["cv"]["mse"] * (1 + _TIE) + (best["cv"]["se"] or 0.0)
        shortfalls = [
            f"{name}: {text}"
            for name, model in self.models.items()
            for text in model.shortfalls
            if text not in best["warnings"]
        ]
        summary = {
            "models": summaries,
            "best": best["model"],
            "within_one_se": [each["model"] for each in summaries if each["cv"]["mse"] <= limit],
            "skipped": self.skipped,
            "warnings": [*best["warnings"], *shortfalls],
            "notes": best["notes"],
        }
        return copy.deepcopy(summary)

    def report(self, path: PathLike) -> None:
        """Write a self-contained HTML report."""
        from riata.report.html import write_report

        write_report(path, self, self.best.inputs)

    def __repr__(self) -> str:
        return f"<comparison of {len(self.models)} models, won by {self.best!r}>"

    def _repr_html_(self) -> str:
        from riata.report.html import fragment

        return fragment(self)


def _error(model: Model) -> float:
    return model.contents.summary["cv"]["mse"]


def compare(data: Any, **options: Any) -> Comparison:
    """Fit the mean, the four linear models, nearest neighbours and a tree; as for `riata.fit`."""
    comparison = compare_with(data, options_from(options, "compare"))
    for model in comparison.models.values():
        warn_of_shortfalls(model)
    return comparison


def compare_with(data: Any, options: Options, watcher: Watcher | None = None) -> Comparison:
    if not options.folds:
        raise InputError("compare judges models by cross-validation. Give --folds 2 or more.")
    with studying(data, options, "elastic-net", watcher) as study:
        routes, outcomes, skipped = Routes(study, shared=True), [], {}
        for name in CONTESTANTS:
            try:
                _check_affordable(name, study, len(routes.recipe.names))
                outcomes.append(tune(name, routes.training(name)))
            except TooLarge as refusal:
                if not outcomes:
                    raise
                skipped[name] = str(refusal)
                study.note(f"Skipped {name}. {refusal}")
        models = finish(study, outcomes, options.command("compare", data))
    comparison = Comparison({each.contents.summary["model"]: each for each in models}, skipped)
    if options.output:
        comparison.best.save(options.output)
        if comparison.best is comparison.models.get("knn"):
            study.note("The saved knn model holds every training row")
    if options.report:
        comparison.report(options.report)
    return comparison


def _check_affordable(name: str, study: Study, width: int) -> None:
    from riata.baselines.neighbors import estimated_seconds

    rows, fits = study.count, study.folds.count + 1
    if name in ("knn", "tree") and study.rows.table.streamed:
        raise TooLarge("It needs every row in memory, and the table is streamed.")
    seconds = {
        # Each row is looked up to tune, to be held out, and twice as a training row.
        "knn": estimated_seconds(rows, 4 * rows, width),
        "tree": _TREE_SECONDS_A_CELL * rows * width * fits / 2,
        "ols": 1e-10 * rows * width * min(rows, width) * fits * (width > 1000),
    }.get(name, 0.0)
    if seconds > _MOST_SECONDS:
        raise TooLarge(
            f"It would take about {max(seconds / 60, 2):,.0f} minutes on {rows:,} rows and "
            f"{width:,} columns; riata fit --model {name} runs it."
        )
