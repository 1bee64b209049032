"""A table's rows, ready for passes; and the first pass, which counts and surveys them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Ints
from riata.errors import InputError
from riata.matrices.validation import SMALLEST_SQUARABLE
from riata.options.catalogue import LARGEST
from riata.passes.rows.batches import NumberedPart, RowFilter, naming_rows
from riata.passes.workers.local import Result, Workers
from riata.reading.table import Table
from riata.reading.types.parts import TypedColumns
from riata.recipe.profile import Survey, merge_surveys, only, survey
from riata.recipe.respellings import with_spellings_joined
from riata.selection.folds import Keys
from riata.wording import counted, shown


class RowCounts(NamedTuple):
    usable: tuple[int, ...]  # rows in each part, test rows among them
    training: tuple[int, ...]
    events: tuple[int, ...]  # among the training rows, if the target has two labels
    left_out: Counter[str]
    keys: Keys  # this and the rest are of the training rows
    survey: Survey
    target_range: tuple[float, float]


@dataclass(frozen=True)
class Rows:
    """A table that can be passed over again and again."""

    table: Table
    columns: TypedColumns
    row_filter: RowFilter
    parts: list[NumberedPart]
    workers: Workers

    def filtered(self, **changes: Any) -> "Rows":
        """With these fields of its row filter replaced."""
        return replace(self, row_filter=replace(self.row_filter, **changes))

    def reduce(
        self,
        label: str,
        function: Callable[[NumberedPart], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        with naming_rows(self.table.name, self.columns):
            return self.workers.reduce(label, function, self.parts, merge)

    def locator(self, parts: Ints, places: Ints) -> Callable[[Any], list[str]]:
        """From positions in these arrays to where a person finds the rows."""
        return partial(_locate, replace(self.columns, parts=[]), parts, places)


def count_rows(rows: Rows) -> tuple[Rows, RowCounts]:
    """Survey the rows, and tell each part how many come before it."""
    counts = rows.reduce("Surveying", partial(_count_part, rows.row_filter), _merge)
    counts = counts._replace(survey=with_spellings_joined(counts.survey))
    if counts.survey.rows < 2:
        reasons = "".join(f"; {n:,} with {why} left out" for why, n in counts.left_out.items())
        remedy = "Give more rows."
        if "missing values" in counts.left_out:
            remedy = "Use --missing mean, or --drop the columns with the most gaps."
        raise InputError(
            f"{rows.table.name} has {counted(counts.survey.rows, 'usable row')}, "
            f"and a fit needs at least 2{reasons}. {remedy}"
        )
    before = (
        accumulate(each, initial=0) for each in (counts.usable, counts.training, counts.events)
    )
    parts = [
        replace(part, usable_before=usable, training_before=training, events_before=events)
        for part, usable, training, events in zip(rows.parts, *before, strict=False)
    ]
    return replace(rows, parts=parts), counts


def _count_part(row_filter: RowFilter, part: NumberedPart) -> RowCounts:
    train, test, left_out = row_filter.apply(part)
    with np.errstate(invalid="ignore", over="ignore"):
        facts = survey(only(train.frame, row_filter.roles.features), train.weights)
    if (facts.quantities.low < -LARGEST).any() or (facts.quantities.high > LARGEST).any():
        train.require_finite()
    count = len(train.y)
    ends = train.y.min(initial=np.inf), train.y.max(initial=-np.inf)
    events = int(train.y.sum()) if row_filter.scale.labels else 0
    return RowCounts(
        (count + len(test.y),), (count,), (events,), left_out, Keys.of(train.keys), facts, ends
    )


def _merge(a: RowCounts, b: RowCounts) -> RowCounts:
    return RowCounts(
        a.usable + b.usable,
        a.training + b.training,
        a.events + b.events,
        a.left_out + b.left_out,
        a.keys.merge(b.keys),
        merge_surveys(a.survey, b.survey),
        (min(a.target_range[0], b.target_range[0]), max(a.target_range[1], b.target_range[1])),
    )


def require_squarable(table: str, target: str, counts: RowCounts) -> None:
    """A column whose squares underflow would pass for a constant."""
    facts, (low, high) = counts.survey.quantities, counts.target_range
    ranges = np.append(high - low, facts.high - facts.low)
    for j in np.flatnonzero((ranges > 0) & (ranges < SMALLEST_SQUARABLE)):
        name = [target, *counts.survey.positions][j]
        raise InputError(
            f"{table}: {shown(name)} varies by only {ranges[j]:.2g}, too little to square in "
            f"float64. Give it in smaller units, so that its range is above {SMALLEST_SQUARABLE:g}."
        )


def _locate(columns: TypedColumns, parts: Ints, places: Ints, positions: Any) -> list[str]:
    wanted = np.asarray(positions, np.intp)
    found = np.empty(len(wanted), object)
    for part in np.unique(parts[wanted]):
        inside = parts[wanted] == part
        found[inside] = columns.locate(int(part), places[wanted[inside]])
    return list(found)
