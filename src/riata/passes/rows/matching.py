"""Read new rows as the training table was read, whatever the order and case of their columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from riata.errors import InputError, suggestion
from riata.passes.workers.local import Workers
from riata.reading.formats.frames import renamed
from riata.reading.names import caseless
from riata.reading.source import Chunk
from riata.reading.table import Table
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.parts import Part, TypedColumns
from riata.wording import listed, shown


@dataclass(frozen=True, eq=False)
class RenamedPart(Part):
    part: Part
    names: list[str]

    def load(self) -> pl.DataFrame:
        return renamed(self.part.load(), self.names)

    def stored_chunk(self) -> Chunk | None:
        return self.part.stored_chunk()

    def with_chunk(self, chunk: Chunk) -> "RenamedPart":
        return replace(self, part=self.part.with_chunk(chunk))


def read_as_trained(
    table: Table,
    formats: Mapping[str, ColumnFormat],
    layouts: Sequence[Sequence[str]],
    workers: Workers,
) -> TypedColumns:
    """The columns of `formats`, under their training names.

    A table without a header has the columns of the first of `layouts` that is as wide as it is.
    """
    names = list(formats)
    found = _by_name(table, names) if table.has_header else _by_position(table, names, layouts)
    trained = dict(zip(found, formats.values(), strict=True))
    columns = table.read(found, formats=trained, mapper=workers.map)
    for name, own in zip(names, found, strict=True):
        if (kind := columns.formats[own].kind) != formats[name].kind:
            raise InputError(
                f"Column {shown(own)} of {table.name} is of kind {kind}, but was "
                f"{formats[name].kind} in training. Correct it."
            )
    if found == names:
        return columns
    return replace(columns, parts=[RenamedPart(part, names) for part in columns.parts])


def has_column(table: Table, name: str, trained: Sequence[str]) -> bool:
    """Whether the table has this one of the training table's columns, by name or by position."""
    if not table.has_header:
        return len(table.names) == len(trained)
    return name in table.names or caseless(name) in map(caseless, set(table.names) - set(trained))


def _by_name(table: Table, names: Sequence[str]) -> list[str]:
    exact, wanted = set(table.names), set(names)
    spare = defaultdict(list)
    for name in exact - wanted:
        spare[caseless(name)].append(name)
    found, absent = [], []
    for name in names:
        matches = [name] if name in exact else spare.pop(caseless(name), [])
        if len(matches) > 1:
            raise InputError(
                f"{shown(name)} could be {listed(sorted(matches))} in {table.name}. Rename one."
            )
        found += matches
        absent += [name] * (not matches)
    if absent:
        hint = suggestion(absent[0], sorted(exact.difference(found))[:2000])
        raise InputError(
            f"{table.name} lacks the column{'s' * (len(absent) > 1)} {listed(absent, 8)}, which "
            f"the model needs.{hint or ' Add the missing columns, even if they are empty.'}"
        )
    return found


def _by_position(table: Table, names: Sequence[str], layouts: Sequence[Sequence[str]]) -> list[str]:
    # An empty column that the reader passed over would move the later ones out of place.
    whole = table.names[-1] == f"c{len(table.names)}"
    for layout in layouts:
        if len(layout) == len(table.names) and (whole or list(layout) == table.names):
            own = dict(zip(layout, table.names, strict=True))
            return [own[name] for name in names]
    widths = " or ".join(f"{width:,}" for width in sorted({len(layout) for layout in layouts}))
    raise InputError(
        f"{table.name} has no column names and {len(table.names):,} columns, where the model can "
        f"place {widths}. Name the columns: it needs {listed(names, 8)}."
    )
