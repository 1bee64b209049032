"""From one part of a table to its training rows and its test rows."""

import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints
from riata.errors import InputError
from riata.options.catalogue import LARGEST
from riata.passes.rows.labels import NEITHER, coded
from riata.passes.rows.roles import Roles
from riata.reading.source import Chunk, ChunkHolder
from riata.reading.types.parts import Part, TypedColumns
from riata.recipe.columns import Columns
from riata.recipe.profile import as_floats, only
from riata.recipe.target_scale import Logarithm, TargetScale
from riata.selection.folds import Assignment
from riata.selection.stratified import label_ranks
from riata.solvers.losses import SQUARED, Loss
from riata.wording import listed, shown


class BadRow(Exception):
    """Its arguments are a part's position, a row in it, and what is wrong there."""


@contextmanager
def naming_rows(table: str, columns: TypedColumns) -> Iterator[None]:
    """Turn a BadRow, from any process, into a message with the line."""
    try:
        yield
    except BadRow as fault:
        part, row, problem = fault.args
        raise InputError(
            f"{table}, {columns.locate(part, np.array([row]))[0]}: {problem}"
        ) from None


@dataclass(frozen=True)
class NumberedPart(ChunkHolder):
    """A part, and how many rows come before it, once those have been counted."""

    part: Part
    position: int
    usable_before: int = 0
    training_before: int = 0
    events_before: int = 0  # among the training rows, if the target has two labels

    def stored_chunk(self) -> Chunk | None:
        return self.part.stored_chunk()

    def with_chunk(self, chunk: Chunk) -> "NumberedPart":
        return replace(self, part=self.part.with_chunk(chunk))

    def load(self) -> pl.DataFrame:
        return self.part.load()


def numbered_parts(columns: TypedColumns) -> list[NumberedPart]:
    return [NumberedPart(part, position) for position, part in enumerate(columns.parts)]


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows of one part."""

    part: NumberedPart
    source: pl.DataFrame  # the features and the exposure of every row of the part
    places: Ints  # of these rows in the part
    y: Floats  # in the target's units
    weights: Floats | None
    keys: Floats  # groups, times or ranks within a label; empty without them
    offsets: Floats | None = None  # the logarithm of the exposure

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.source if len(self.places) == self.source.height else self.source[self.places]

    @cached_property
    def numbers(self) -> Ints:
        """Of training rows, among all the table's."""
        return self.part.training_before + np.arange(len(self.y))

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def take(self, rows: Bools) -> "Batch":
        if rows.all():
            return self
        weights = None if self.weights is None else self.weights[rows]
        keys = self.keys[rows] if len(self.keys) else self.keys
        offsets = None if self.offsets is None else self.offsets[rows]
        places, y = self.places[rows], self.y[rows]
        return Batch(self.part, self.source, places, y, weights, keys, offsets)

    def detached_frame(self) -> pl.DataFrame:
        """To keep: a few rows' labels would otherwise keep all the text of their part alive."""
        frame = self.frame
        if frame is self.source:
            return frame
        labels = (column for column in frame.get_columns() if type(column.dtype) is pl.String)
        copies = [pl.Series(column.name, column.to_list(), pl.String) for column in labels]
        return frame.with_columns(copies) if copies else frame

    def require_finite(self) -> None:
        require_finite(self.frame, self.part.position, self.places)


class FilteredRows(NamedTuple):
    train: Batch
    test: Batch
    left_out: Counter[str]  # by reason


@dataclass(frozen=True)
class RowFilter:
    """Which rows are used, and which of those are held out."""

    roles: Roles
    scale: TargetScale = TargetScale()  # noqa: RUF009
    required: tuple[str, ...] = ()  # a row that lacks one of these is left out
    holdout: Assignment | None = None
    loss: Loss = SQUARED  # a target outside its domain is refused
    stratified: bool = False  # whether the training rows' keys are their ranks within a label

    def apply(self, part: NumberedPart, loaded: pl.DataFrame | None = None) -> FilteredRows:
        roles, frame = self.roles, part.load() if loaded is None else loaded
        labels, target = self.scale.labels, frame.get_column(roles.target)
        y = _floats(frame, roles.target) if labels is None else coded(target, labels)
        weights = None if roles.weight is None else _floats(frame, roles.weight)
        keys = _keys(frame, roles)
        reasons = {"no target": np.isnan(y)}
        if weights is not None:
            reasons |= {"no weight": np.isnan(weights), "zero weight": weights == 0}
        if roles.exposure is not None:
            exposure = _floats(frame, roles.exposure)
            reasons["no exposure"] = np.isnan(exposure)
            reasons["zero exposure"] = (exposure == 0) & (y == 0)
        if roles.time is not None:
            reasons["no time"] = np.isnan(keys)
        if self.required:
            reasons["missing values"] = incomplete(only(frame, self.required))
        usable = np.ones(frame.height, bool)
        left_out: Counter[str] = Counter()
        for reason, rows in reasons.items():
            left_out[reason] = int(np.count_nonzero(rows & usable))
            usable &= ~rows

        places = np.arange(frame.height)
        source, offsets = only(frame, roles.inputs), self.scale.offsets(frame)
        batch = Batch(part, source, places, y, weights, keys, offsets).take(usable)
        held = np.zeros(len(batch.y), bool)
        if self.holdout is not None:
            held = self.holdout(part.usable_before + np.arange(len(held)), batch.keys) == 1
        self._check(batch, frame, held)
        train = batch.take(~held)
        if self.stratified:
            ranks = label_ranks(train.y, part.events_before, part.training_before)
            train = replace(train, keys=ranks)
        return FilteredRows(train, batch.take(held), +left_out)

    def _check(self, batch: Batch, frame: pl.DataFrame, held: Bools) -> None:
        def refuse(bad: Bools, role: str, remedy: str) -> None:
            if bad.any():
                row, name = int(batch.places[bad.argmax()]), getattr(self.roles, role)
                cell = frame.get_column(name)[row]
                text = f"{cell:g}" if isinstance(cell, float) else shown(str(cell))
                problem = f"the {role} {shown(name)} is {text}. {remedy}"
                raise BadRow(batch.part.position, row, problem)

        y, loss = batch.y, self.loss
        refuse(np.abs(y) > LARGEST, "target", _TOO_LARGE)
        if labels := self.scale.labels:
            refuse(y == NEITHER, "target", f"The model knows only {listed(labels)}: correct it.")
        remedy = (
            f"With --loss {loss.name} it must be {loss.domain}: correct it, or change the loss."
        )
        refuse(loss.outside(y), "target", remedy)
        if isinstance(self.scale, Logarithm):
            # A test row is only scored, and the search may take the logarithm without seeing it.
            remedy = "--log-target needs values above 0: leave it out, or correct the row."
            refuse((y <= 0) & ~held, "target", remedy)
        if (weights := batch.weights) is not None:
            remedy = "Weights must be finite, not negative, and under 1e150: correct it."
            refuse((weights < 0) | (weights > LARGEST), "weight", remedy)
        if batch.offsets is not None:
            remedy = "It must be finite and above 0, or 0 where the target is too: correct it."
            refuse(~np.isfinite(batch.offsets), "exposure", remedy)


_TOO_LARGE = "Numbers must be finite, and under 1e150 in size: correct it, or leave the cell empty."


def require_finite(frame: pl.DataFrame, part: int, places: Ints | None = None) -> None:
    """Refuse infinities, and numbers too large to square."""
    for column, dtype in zip(frame.get_columns(), frame.dtypes, strict=True):
        if type(dtype) is not pl.Float64:
            continue
        ends: list = [column.min() or 0.0, column.max() or 0.0]
        if max(map(abs, ends)) > LARGEST:
            row = int((np.abs(column.to_numpy()) > LARGEST).argmax())
            problem = f"column {shown(column.name)} is {column[row]:g}. {_TOO_LARGE}"
            raise BadRow(part, row if places is None else int(places[row]), problem)


def _floats(frame: pl.DataFrame, name: str) -> Floats:
    return as_floats(frame, [name]).to_series().to_numpy(writable=True)


def incomplete(frame: pl.DataFrame) -> Bools:
    rows = np.zeros(frame.height, bool)
    for column in frame.get_columns():
        if column.has_nulls():
            rows |= column.is_null().to_numpy()
    return rows


def _keys(frame: pl.DataFrame, roles: Roles) -> Floats:
    """Times as numbers, and groups as a checksum of their label, the same in every process.

    Rows without a group form one. Two labels may share a checksum, and then share a fold.
    """
    if roles.clock is not None:
        return roles.clock.times(Columns(frame)) + 0.0
    if roles.time is not None:
        return _floats(frame, roles.time) + 0.0  # -0.0 becomes 0.0
    if roles.group is None:
        return np.empty(0)
    labels = frame.get_column(roles.group).alias("label")
    if labels.dtype != pl.String:
        return np.nan_to_num(_floats(frame, roles.group), nan=-np.inf) + 0.0
    distinct = labels.drop_nulls().unique()
    sums = pl.Series([zlib.crc32(label.encode()) for label in distinct], dtype=pl.Float64)
    return labels.replace_strict(distinct, sums, default=-1.0, return_dtype=pl.Float64).to_numpy()
