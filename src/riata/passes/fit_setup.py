"""What is settled before any model is fitted: the columns, the rows used, and their folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riata.arrays import Bools, Ints
from riata.errors import InputError
from riata.options.catalogue import Options
from riata.outputs import same_file
from riata.passes.rows.batches import Batch, NumberedPart, RowFilter, numbered_parts
from riata.passes.rows.counting import RowCounts, Rows, count_rows, require_squarable
from riata.passes.rows.matching import read_as_trained
from riata.passes.rows.roles import Roles, assign_roles
from riata.passes.splitting import held_out_for_test, settle_folds
from riata.passes.target import check_learnable, settle_target, target_note
from riata.passes.time_order.deciding import (
    decision_note,
    numbered_series,
    settle_time_order,
)
from riata.passes.workers.local import Result, Workers
from riata.reading.names import caseless
from riata.reading.table import Table
from riata.reading.types.column_format import ColumnFormat
from riata.recipe.clock import Timeline
from riata.recipe.planning import FREE_TEXT, Preparing, dropped_columns
from riata.recipe.prior import Prior, is_exempt
from riata.recipe.recipe import Recipe, plan
from riata.recipe.respellings import respelling_note
from riata.recipe.target_scale import TargetScale
from riata.recipe.terms.base import Term
from riata.recipe.terms.dates import CalendarPart
from riata.selection.folds import Folds
from riata.solvers.losses import SQUARED, Loss
from riata.wording import counted, shown


@dataclass(frozen=True)
class FitSetup:
    """All that is settled before any model is fitted."""

    options: Options
    rows: Rows
    counts: RowCounts
    preparing: Preparing
    dropped: dict[str, str]
    folds: Folds
    notes: list[str]
    timeline: Timeline | None = None  # if the rows are held out in time order
    test: Rows | None = None  # of --test
    named_terms: tuple[Term, ...] = ()  # by --curve, --interact and --words
    prior: Prior | None = None  # once a search has chosen the terms

    @property
    def roles(self) -> Roles:
        return self.rows.row_filter.roles

    @property
    def scale(self) -> TargetScale:
        return self.rows.row_filter.scale

    @property
    def loss(self) -> Loss:
        return self.rows.row_filter.loss

    def with_squared_loss(self) -> "FitSetup":
        """For a model that a comparison judges by the loss, but that cannot minimise it."""
        scale = (
            self.scale
            if self.loss.link_name == "identity"
            else TargetScale(labels=self.scale.labels)
        )
        options = replace(self.options, loss="squared")
        return replace(self, options=options, rows=self.rows.filtered(scale=scale, loss=SQUARED))

    @property
    def count(self) -> int:
        """Of the training rows."""
        return self.counts.survey.rows

    @property
    def formats(self) -> dict[str, ColumnFormat]:
        return self.rows.columns.formats

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self.rows.workers.watcher.note(text)

    def reduce_training(
        self,
        label: str,
        work: Callable[[Batch, Ints], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        """One pass, in which `work` gets each part's training rows and the block of each."""
        run = partial(_on_training_rows, self.rows.row_filter, self.folds, work)
        return self.rows.reduce(label, run, merge)

    def penalized(self, recipe: Recipe) -> Bools:
        """Which design columns --unpenalized leaves to the penalty."""
        names = set(self.roles.unpenalized)
        exempt = [
            is_exempt(term, names) if self.prior else names.issuperset(term.sources)
            for term in recipe.terms
        ]
        return ~np.array(exempt, bool)[recipe.owners]

    def plain_recipe(self, *, drop_first_level: bool = False) -> Recipe:
        preparing = replace(self.preparing, drop_first_level=drop_first_level)
        recipe = plan(self.counts.survey, preparing, self.dropped)
        # Months and weekdays come round again, so a monotone date cannot have them.
        monotone = self.roles.monotone
        cyclic = {t for t in recipe.terms if isinstance(t, CalendarPart) and t.source in monotone}
        return recipe.restricted(set(recipe.terms) - cyclic)[0] if cyclic else recipe

    def recipe(self, *, drop_first_level: bool = False) -> Recipe:
        recipe = self.plain_recipe(drop_first_level=drop_first_level).with_terms(self.named_terms)
        if self.prior is not None:
            terms = (term.learn(self.counts.survey) for term in self.prior.variances)
            recipe = replace(recipe, terms=()).with_terms(terms)
        if not recipe.names:
            reasons = [f"{shown(name)} ({why})" for name, why in list(self.dropped.items())[:8]]
            raise InputError(
                f"{self.rows.table.name} has no column to predict {shown(self.roles.target)} from: "
                f"left out were {', '.join(reasons)}. Give it a column that varies; --features "
                "keeps one that was taken for an identifier."
            )
        return recipe


def _on_training_rows(
    row_filter: RowFilter, folds: Folds, work: Callable[[Batch, Ints], Result], part: NumberedPart
) -> Result:
    batch = row_filter.apply(part).train
    return work(batch, folds.assign(batch.numbers, batch.keys))


def set_up(table: Table, test: Table | None, options: Options, workers: Workers) -> FitSetup:
    given, roles = options, assign_roles(table, options)
    as_text = {*roles.categorical} - {roles.time, roles.weight}
    if as_text != {*roles.categorical}:
        raise InputError("The --time or --weight column cannot be --categorical. Take it out.")
    columns = table.read(roles.columns, as_text=as_text, mapper=workers.map)
    roles.check_kinds(columns.formats)
    preparing = Preparing(
        options.missing, options.degree, unnamed=frozenset(table.unnamed), insisted=roles.insisted
    )

    rows = Rows(table, columns, RowFilter(roles), numbered_parts(columns), workers)
    rows, options = settle_target(rows, options)
    rows, counts = count_rows(rows)
    # Judged before rows are set aside, which would hide a counter, and an empty column would
    # leave no complete row.
    dropped = dropped_columns(counts.survey, preparing)
    if options.missing == "drop":
        required = tuple(name for name in roles.features if name not in dropped)
        rows, counts = count_rows(rows.filtered(required=required))
    rows, counts, timeline = settle_time_order(rows, counts, options, dropped)
    if options.terms == "auto" and (labels := numbered_series(timeline, counts, roles)):
        again = replace(given, categorical=(*given.categorical, *labels))
        return set_up(table, test, again, workers)
    options = replace(options, time=rows.row_filter.roles.time)
    if options.test_size:
        holdout = held_out_for_test(options.test_size, options, counts)
        rows, counts = count_rows(rows.filtered(holdout=holdout))
    require_squarable(table.name, roles.target, counts)
    check_learnable(rows.row_filter, counts, options)
    rows, folds = settle_folds(rows, counts, options, timeline)
    setup = FitSetup(options, rows, counts, preparing, dropped, folds, [], timeline)
    for note in (*table.notes, *columns.notes, *_notes(setup)):
        setup.note(note)
    return setup if test is None else replace(setup, test=_test_rows(setup, test))


def _test_rows(setup: FitSetup, test: Table) -> Rows:
    """The rows of another table, read as the training table was."""
    rows = setup.rows
    _check_apart(setup, test)
    dropped = dropped_columns(setup.counts.survey, setup.preparing) | setup.dropped
    inputs = tuple(name for name in setup.roles.features if name not in dropped)
    # A text that has no levels may yet be split into words.
    searched = dropped if setup.options.terms == "auto" else setup.roles.words
    texts = tuple(name for name in searched if dropped.get(name) in FREE_TEXT)
    present = {*map(caseless, test.names)} if test.has_header else {*map(caseless, texts)}
    texts = tuple(name for name in texts if caseless(name) in present or name in setup.roles.words)
    roles = Roles(
        setup.roles.target, inputs + texts, setup.roles.weight, exposure=setup.roles.exposure
    )
    formats = {name: setup.formats[name] for name in roles.columns}
    columns = read_as_trained(test, formats, [rows.table.names], rows.workers)
    for note in (*test.notes, *columns.notes):
        if note not in setup.notes:
            setup.note(f"{test.name}: {note}")
    required = inputs if setup.options.missing == "drop" else ()
    row_filter = RowFilter(roles, setup.scale, required, loss=setup.loss)
    return Rows(test, columns, row_filter, numbered_parts(columns), rows.workers)


def _check_apart(setup: FitSetup, test: Table) -> None:
    """A glob of training files may take in the test file unnoticed."""
    training = setup.rows.table.paths
    shared = [path for path in training if any(same_file(path, each) for each in test.paths)]
    if shared and len(shared) < len(training):
        raise InputError(
            f"The --test file {shared[0]} is also among the training files, so its error would "
            "be too hopeful. Leave it out of them."
        )
    if shared:
        setup.note("The --test rows include the training rows, so the test error is too hopeful")


def _notes(setup: FitSetup) -> Iterator[str]:
    target, table = setup.roles.target, setup.rows.table
    if note := target_note(setup.rows.row_filter, setup.formats[target].kind):
        yield note
    if setup.timeline and "time" not in setup.options.given:
        yield decision_note(setup.timeline.clock)
    if respelled := setup.counts.survey.respelled:
        yield respelling_note(respelled)
    if table.streamed:
        how = "on the cluster" if setup.rows.workers.remote else "(--memory-limit)"
        yield f"Streamed in {counted(len(setup.rows.parts), 'part')} {how}"
