"""What is settled before any model is fitted: the columns, the rows used, and their folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from riata.errors import InputError
from riata.options.catalogue import Options
from riata.outputs import same_file
from riata.passes.batches import Sieve, slots_of
from riata.passes.counting import Census, Rows, count_rows, require_squarable
from riata.passes.matching import read_as_trained
from riata.passes.roles import Roles, assign_roles
from riata.passes.workers import Workers
from riata.reading.source import listed, shown
from riata.reading.table import Table
from riata.reading.types.column_format import ColumnFormat
from riata.recipe.recipe import Preparing, Recipe, dropped_columns, plan
from riata.selection import folds as schemes
from riata.selection.folds import Assignment, Folds
from riata.wording import counted


@dataclass(frozen=True)
class Study:
    """All that is settled before any model is fitted."""

    options: Options
    rows: Rows
    census: Census
    preparing: Preparing
    dropped: dict[str, str]
    folds: Folds
    notes: list[str]
    test: Rows | None = None  # of --test

    @property
    def roles(self) -> Roles:
        return self.rows.sieve.roles

    @property
    def count(self) -> int:
        """Of the training rows."""
        return self.census.survey.rows

    @property
    def formats(self) -> dict[str, ColumnFormat]:
        return self.rows.columns.formats

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self.rows.workers.watcher.note(text)

    def recipe(self, *, drop_first_level: bool = False) -> Recipe:
        preparing = replace(self.preparing, drop_first_level=drop_first_level)
        recipe = plan(self.census.survey, preparing, self.dropped)
        if not recipe.names:
            reasons = [f"{shown(name)} ({why})" for name, why in list(self.dropped.items())[:8]]
            raise InputError(
                f"{self.rows.table.name} has no column to predict {shown(self.roles.target)} from: "
                f"left out were {', '.join(reasons)}. Give it a column that varies; --features "
                "keeps one that was taken for an identifier."
            )
        return recipe


def begin_study(table: Table, test: Table | None, options: Options, workers: Workers) -> Study:
    options = replace(options, loss=options.loss or "squared")
    roles = assign_roles(table, options)
    as_text = {*roles.categorical} - {roles.time, roles.weight}
    if as_text != {*roles.categorical}:
        raise InputError("The --time or --weight column cannot be --categorical. Take it out.")
    columns = table.read(roles.columns, as_text=as_text, mapper=workers.map)
    roles.check_kinds(columns.formats, default_target=options.target is None)
    preparing = Preparing(
        options.missing, options.degree, unnamed=frozenset(table.unnamed), insisted=roles.insisted
    )

    rows = Rows(table, columns, Sieve(roles, bool(options.log_target)), slots_of(columns), workers)
    rows, census = count_rows(rows)
    # Judged before rows are set aside, which would hide a counter, and an empty column would
    # leave no complete row.
    dropped = dropped_columns(census.survey, preparing)
    if options.missing == "drop":
        required = tuple(name for name in roles.features if name not in dropped)
        rows, census = count_rows(replace(rows, sieve=replace(rows.sieve, required=required)))
    if options.test_size:
        holdout = _test_split(options.test_size, options, census)
        rows, census = count_rows(replace(rows, sieve=replace(rows.sieve, holdout=holdout)))
    require_squarable(table.name, roles.target, census)
    study = Study(options, rows, census, preparing, dropped, _folds(options, census), [])
    for note in (*table.notes, *columns.notes, *_notes(study)):
        study.note(note)
    return study if test is None else replace(study, test=_test_rows(study, test))


def _test_rows(study: Study, test: Table) -> Rows:
    """The rows of another table, read as the training table was."""
    rows = study.rows
    _check_apart(study, test)
    dropped = dropped_columns(study.census.survey, study.preparing) | study.dropped
    inputs = tuple(name for name in study.roles.features if name not in dropped)
    roles = Roles(study.roles.target, inputs, study.roles.weight)
    formats = {name: study.formats[name] for name in roles.columns}
    columns = read_as_trained(test, formats, [rows.table.names], rows.workers)
    for note in (*test.notes, *columns.notes):
        if note not in study.notes:
            study.note(f"{test.name}: {note}")
    required = inputs if study.options.missing == "drop" else ()
    sieve = Sieve(roles, bool(study.options.log_target), required)
    return Rows(test, columns, sieve, slots_of(columns), rows.workers)


def _check_apart(study: Study, test: Table) -> None:
    """A glob of training files may take in the test file unnoticed."""
    training = study.rows.table.paths
    shared = [path for path in training if any(same_file(path, each) for each in test.paths)]
    if shared and len(shared) < len(training):
        raise InputError(
            f"The --test file {shared[0]} is also among the training files, so its error would "
            "be too hopeful. Leave it out of them."
        )
    if shared:
        study.note("The --test rows include the training rows, so the test error is too hopeful")


def _test_split(share: float, options: Options, census: Census) -> Assignment:
    if options.time is not None:
        return schemes.time_test(share, census.keys)
    if options.group is not None:
        return schemes.grouped_test(share, census.keys, options.seed)
    if options.shuffle is not False:
        return schemes.shuffled_test(share, census.survey.rows, options.seed)
    return schemes.contiguous_test(share, census.survey.rows)


def _folds(options: Options, census: Census) -> Folds:
    if not options.folds:
        return schemes.no_folds()
    if options.time is not None:
        return schemes.time_folds(options.folds, census.keys)
    if options.group is not None:
        return schemes.grouped_folds(options.folds, census.keys, options.seed)
    if options.shuffle is not False:
        return schemes.shuffled_folds(options.folds, census.survey.rows, options.seed)
    return schemes.contiguous_folds(options.folds, census.survey.rows)


def _notes(study: Study) -> Iterator[str]:
    target, table = study.roles.target, study.rows.table
    if study.formats[target].kind == "boolean":
        yield f"The target {listed([target])} is yes or no, fitted as 1 or 0"
    if table.streamed:
        how = "on the cluster" if study.rows.workers.remote else "(--memory-limit)"
        yield f"Streamed in {counted(len(study.rows.slots), 'part')} {how}"
