"""A table in, a cross-validated model out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from riata.model.fitted import FittedModel
from riata.options.catalogue import Options
from riata.outputs import check_output, refuse_table_name
from riata.passes.fit_setup import FitSetup, set_up
from riata.passes.workers.dispatch import workers_for
from riata.watcher import Watcher
from riata.workflow.choosing import Chosen, better_than_plain
from riata.workflow.finishing.finish import measure_all
from riata.workflow.searching import prepare_terms
from riata.workflow.training.routes import Routes, check_streamable
from riata.workflow.tuning.learners import check_tunable
from riata.workflow.tuning.tune import tune


def fit_table(data: Any, options: Options, watcher: Watcher | None = None) -> FittedModel:
    """Survey, tune and measure. Every warning goes into the summary, and none is raised."""
    check_tunable(options)
    with setting_up(data, options, watcher) as setup:
        return fit_prepared(setup, options.command("fit", data)).model.finish()


def fit_prepared(setup: FitSetup, command: str) -> Chosen:
    kind = setup.options.model_kind
    setup, search = prepare_terms(setup)
    plain = measure_all(setup, [tune(kind, Routes(setup).training(kind))], command)[0]
    return (search and better_than_plain(search, plain)) or Chosen(plain, setup)


@contextmanager
def setting_up(data: Any, options: Options, watcher: Watcher | None) -> Iterator[FitSetup]:
    """Survey the table, once all that could be refused without reading it has been."""
    outputs = [path for path in (options.output, options.report) if path]
    for path in outputs:
        check_output(path)
    if options.scheduler:
        check_streamable(options, "with --scheduler", "Leave one of them out")
    with workers_for(data, options, watcher) as workers:
        table = workers.open(data, options)
        test = None if options.test is None else workers.open(options.test, options, table.names)
        for path in outputs:
            check_output(path, [*table.paths, *(test.paths if test else ())])
            refuse_table_name(path)
        if table.streamed:
            remedy = "Raise --memory-limit" if table.paths else "Pass the frame's .compute()"
            why = f"and {table.name} is read part by part"
            check_streamable(options, why, f"{remedy}, or leave the option out")
        yield set_up(table, test, options, workers)
