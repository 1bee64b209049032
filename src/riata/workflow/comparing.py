"""Every model, each tuned, on the same folds."""

from typing import Any

from riata.errors import InputError
from riata.model.fitted import Contest
from riata.options.catalogue import Options
from riata.options.model_kinds import MODEL_KINDS, ModelKind
from riata.passes.fit_setup import FitSetup
from riata.solvers.losses import SQUARED
from riata.watcher import Watcher
from riata.workflow.choosing import better_than_plain
from riata.workflow.finishing.finish import measure_all
from riata.workflow.fitting import setting_up
from riata.workflow.searching import prepare_terms
from riata.workflow.training.from_rows import TooLarge
from riata.workflow.training.routes import Routes
from riata.workflow.tuning.tune import tune

# Simplest first, which is how a tie is settled.
CONTESTANTS = ("mean", "ols", "ridge", "lasso", "elastic-net", "knn", "tree")

_MOST_SECONDS = 60
_TREE_SECONDS_A_CELL = 2e-7  # of one growth, sorting included


def run_contest(data: Any, options: Options, watcher: Watcher | None = None) -> Contest:
    if not options.folds:
        raise InputError("compare judges models by cross-validation. Give --folds 2 or more.")
    with setting_up(data, options, watcher) as setup:
        setup, search = prepare_terms(setup)
        routes, outcomes, skipped = Routes(setup, shared=True), [], {}
        squared = (
            routes if setup.loss == SQUARED else Routes(setup.with_squared_loss(), shared=True)
        )
        for name in CONTESTANTS:
            try:
                _check_affordable(name, setup, len(routes.recipe.names))
                kind = MODEL_KINDS[name]
                own = routes if _takes_the_loss(kind, setup) else squared
                outcomes.append(tune(kind, own.training(kind)))
            except TooLarge as refusal:
                if not outcomes:
                    raise
                skipped[name] = str(refusal)
                setup.note(f"Skipped {name}. {refusal}")
        models = measure_all(setup, outcomes, options.command("compare", data))
        by_name = {each.summary["model"]: each for each in models}
        if options.terms == "auto" and (plain := by_name.get("elastic-net")):
            better = search and better_than_plain(search, plain)
            by_name["auto"] = better.model if better else plain
        contest = Contest({name: each.finish() for name, each in by_name.items()}, skipped)
    if options.output and contest.best is contest.models.get("knn"):
        setup.note("The saved knn model holds every training row")
    return contest


def _takes_the_loss(kind: ModelKind, setup: FitSetup) -> bool:
    """As in `riata fit`, least squares takes another loss only if the user names it."""
    if kind.linear:
        return kind.penalized or "loss" in setup.options.given
    return setup.roles.exposure is not None  # then the mean is a rate


def _check_affordable(name: str, setup: FitSetup, width: int) -> None:
    from riata.baselines.neighbors import estimated_seconds

    rows, fits = setup.count, setup.folds.count + 1
    if MODEL_KINDS[name].needs_rows and setup.rows.table.streamed:
        raise TooLarge("It needs every row in memory, and the table is streamed.")
    if MODEL_KINDS[name].needs_rows and setup.roles.exposure is not None:
        raise TooLarge("It cannot make its predictions proportional to --exposure.")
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
