"""Every model, each tuned, on the same folds."""

from typing import Any

from riata.errors import InputError
from riata.model.fitted import Contest
from riata.options.catalogue import Options
from riata.options.model_kinds import MODEL_KINDS, ModelKind
from riata.passes.fit_setup import FitSetup
from riata.recipe.recipe import Recipe
from riata.solvers.losses import SQUARED
from riata.watcher import Watcher
from riata.workflow.choosing import better_than_plain
from riata.workflow.finishing.finish import measure_all
from riata.workflow.fitting import setting_up
from riata.workflow.searching import prepare_terms
from riata.workflow.training.memory import TooLarge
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
            kind = MODEL_KINDS[name]
            reason = _why_unsuited(kind, setup) or _why_too_slow(name, setup, routes.recipe)
            if reason is None:
                own = routes if _takes_the_loss(kind, setup) else squared
                try:
                    outcomes.append(tune(kind, own.training(kind)))
                except TooLarge as refusal:
                    if not outcomes:
                        raise
                    reason = str(refusal)
            if reason is not None:
                skipped[name] = reason
                setup.note(f"Skipped {name}. {reason}")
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


def _why_unsuited(kind: ModelKind, setup: FitSetup) -> str | None:
    """Neighbours and the tree must not win by ignoring what the options promise."""
    roles = setup.roles
    if not kind.needs_rows:
        return None
    if setup.rows.table.streamed:
        return "It needs every row in memory, and the table is streamed."
    if roles.exposure is not None:
        return "It cannot make its predictions proportional to --exposure."
    if roles.monotone:
        return f"It cannot keep to --{'increasing' if roles.increasing else 'decreasing'}."
    return None


def _why_too_slow(name: str, setup: FitSetup, recipe: Recipe) -> str | None:
    from riata.baselines.neighbors import estimated_seconds

    rows, width, fits = setup.count, len(recipe.names), setup.folds.count + 1
    seconds = {
        # Each row is looked up to tune, to be held out, and twice as a training row.
        "knn": estimated_seconds(rows, 4 * rows, width),
        "tree": _TREE_SECONDS_A_CELL * rows * width * fits / 2,
        "ols": 1e-10 * rows * width * min(rows, width) * fits * (width > 1000),
    }.get(name, 0.0)
    if seconds <= _MOST_SECONDS:
        return None
    return (
        f"It would take about {max(seconds / 60, 2):,.0f} minutes on {rows:,} rows and "
        f"{width:,} columns; riata fit --model {name} runs it."
    )
