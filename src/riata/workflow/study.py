"""The first pass over a table: which rows are used, what they hold, and how they are folded."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Ints
from riata.errors import InputError
from riata.outputs import same_file
from riata.selection import folds as schemes
from riata.selection.folds import Assignment, Folds, Keys
from riata.tables.formats import ColumnFormat
from riata.tables.recipe import Preparing, Recipe, dropped_columns, plan
from riata.tables.source import listed, shown
from riata.tables.survey import Survey, merge_surveys, survey
from riata.tables.table import Columns, Table
from riata.workflow.batches import Sieve, Slot, naming_rows
from riata.workflow.matching import read_as_trained
from riata.workflow.options import LARGEST, Options
from riata.workflow.roles import Roles, assign_roles
from riata.workflow.workers import Result, Workers

_NARROWEST = 1e-140  # of a range whose square, and a small share of that, is still a float


class Census(NamedTuple):
    usable: tuple[int, ...]  # rows in each part, test rows among them
    training: tuple[int, ...]
    left_out: Counter[str]
    keys: Keys  # this and the rest are of the training rows
    survey: Survey
    target_range: tuple[float, float]


@dataclass(frozen=True)
class Rows:
    """A table that can be passed over again and again."""

    table: Table
    columns: Columns
    sieve: Sieve
    slots: list[Slot]
    workers: Workers

    def reduce(
        self,
        label: str,
        function: Callable[[Slot], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        with naming_rows(self.table.name, self.columns):
            return self.workers.reduce(label, function, self.slots, merge)

    def locator(self, parts: Ints, places: Ints) -> Callable[[Any], list[str]]:
        """From positions in these arrays to where a person finds the rows."""
        return partial(_locate, replace(self.columns, parts=[]), parts, places)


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
                f"left out were {', '.join(reasons)}. Name an identifier in --features to keep it."
            )
        return recipe


def begin_study(table: Table, test: Table | None, options: Options, workers: Workers) -> Study:
    roles = assign_roles(table, options)
    as_text = {*roles.categorical} - {roles.time, roles.weight}
    if as_text != {*roles.categorical}:
        raise InputError("The --time or --weight column cannot be --categorical. Take it out.")
    columns = table.read(roles.columns, as_text=as_text, mapper=workers.map)
    roles.check_kinds(columns.formats, default_target=options.target is None)
    preparing = Preparing(
        options.missing, options.degree, unnamed=frozenset(table.unnamed), insisted=roles.insisted
    )

    rows = Rows(table, columns, Sieve(roles, options.log_target), _slots(columns), workers)
    rows, census = _count(rows)
    # Judged before rows are set aside, which would hide a counter, and an empty column would
    # leave no complete row.
    dropped = dropped_columns(census.survey, preparing)
    if options.missing == "drop":
        required = tuple(name for name in roles.features if name not in dropped)
        rows, census = _count(replace(rows, sieve=replace(rows.sieve, required=required)))
    if options.test_size:
        holdout = _test_split(options.test_size, options, census)
        rows, census = _count(replace(rows, sieve=replace(rows.sieve, holdout=holdout)))
    _require_squarable(table.name, roles.target, census)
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
    sieve = Sieve(roles, study.options.log_target, required)
    return Rows(test, columns, sieve, _slots(columns), rows.workers)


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


def _slots(columns: Columns) -> list[Slot]:
    return [Slot(part, position) for position, part in enumerate(columns.parts)]


def _count(rows: Rows) -> tuple[Rows, Census]:
    census = rows.reduce("Surveying", partial(_take_census, rows.sieve), _merge)
    if census.survey.rows < 2:
        reasons = "".join(f"; {n:,} with {why} left out" for why, n in census.left_out.items())
        remedy = "Give more rows."
        if "missing values" in census.left_out:
            remedy = "Use --missing mean, or --drop the columns with the most gaps."
        raise InputError(
            f"{rows.table.name} has {census.survey.rows} usable "
            f"row{'s' * (census.survey.rows != 1)}, and a fit needs at least 2{reasons}. {remedy}"
        )
    before = (accumulate(counts, initial=0) for counts in (census.usable, census.training))
    slots = [
        replace(slot, usable_before=usable, training_before=training)
        for slot, usable, training in zip(rows.slots, *before, strict=False)
    ]
    return replace(rows, slots=slots), census


def _take_census(sieve: Sieve, slot: Slot) -> Census:
    train, test, left_out = sieve.sort(slot)
    with np.errstate(invalid="ignore", over="ignore"):
        facts = survey(train.frame, train.weights)
    if (facts.quantities.low < -LARGEST).any() or (facts.quantities.high > LARGEST).any():
        train.require_finite()
    count = len(train.y)
    ends = train.y.min(initial=np.inf), train.y.max(initial=-np.inf)
    return Census((count + len(test.y),), (count,), left_out, Keys.of(train.keys), facts, ends)


def _merge(a: Census, b: Census) -> Census:
    return Census(
        a.usable + b.usable,
        a.training + b.training,
        a.left_out + b.left_out,
        a.keys.merge(b.keys),
        merge_surveys(a.survey, b.survey),
        (min(a.target_range[0], b.target_range[0]), max(a.target_range[1], b.target_range[1])),
    )


def _require_squarable(table: str, target: str, census: Census) -> None:
    """A column whose squares underflow would pass for a constant."""
    facts, (low, high) = census.survey.quantities, census.target_range
    ranges = np.append(high - low, facts.high - facts.low)
    for j in np.flatnonzero((ranges > 0) & (ranges < _NARROWEST)):
        name = [target, *census.survey.positions][j]
        raise InputError(
            f"{table}: {shown(name)} varies by only {ranges[j]:.2g}, too little to square in "
            f"float64. Give it in smaller units, so that its range is above {_NARROWEST:g}."
        )


def _test_split(share: float, options: Options, census: Census) -> Assignment:
    if options.time is not None:
        return schemes.time_test(share, census.keys)
    if options.group is not None:
        return schemes.grouped_test(share, census.keys, options.seed)
    if options.shuffle:
        return schemes.shuffled_test(share, census.survey.rows, options.seed)
    return schemes.contiguous_test(share, census.survey.rows)


def _folds(options: Options, census: Census) -> Folds:
    if not options.folds:
        return schemes.no_folds()
    if options.time is not None:
        return schemes.time_folds(options.folds, census.keys)
    if options.group is not None:
        return schemes.grouped_folds(options.folds, census.keys, options.seed)
    if options.shuffle:
        return schemes.shuffled_folds(options.folds, census.survey.rows, options.seed)
    return schemes.contiguous_folds(options.folds, census.survey.rows)


def _notes(study: Study) -> Iterator[str]:
    target, table = study.roles.target, study.rows.table
    if study.formats[target].kind == "boolean":
        yield f"The target {listed([target])} is yes or no, fitted as 1 or 0"
    if table.streamed:
        parts = len(study.rows.slots)
        how = "on the cluster" if study.rows.workers.remote else "(--memory-limit)"
        yield f"Streamed in {parts:,} part{'s' * (parts > 1)} {how}"


def _locate(columns: Columns, parts: Ints, places: Ints, positions: Any) -> list[str]:
    wanted = np.asarray(positions, np.intp)
    found = np.empty(len(wanted), object)
    for part in np.unique(parts[wanted]):
        inside = parts[wanted] == part
        found[inside] = columns.locate(int(part), places[wanted[inside]])
    return list(found)
