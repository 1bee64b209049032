"""Recognising a totals row by its arithmetic, where no label settles it."""

import polars as pl

from riata.errors import InputError
from riata.reading.source import OpenRequest, Source
from riata.reading.types.columns import read_columns

_COLUMNS = 8
_ROUNDING = 2e-3  # a sheet sums its exact values, and then saves all of them rounded


def drop_total(source: Source, request: OpenRequest) -> None:
    """Drop a last row that stands apart, if most of its numbers are their columns' sums."""
    if source.possible_total is None:
        return
    names, shortened = source.possible_total
    try:
        columns = read_columns(
            [source],
            names[-_COLUMNS:],
            reading=request.reading,
            as_text=(),
            trained={},
            part_bytes=request.part_bytes,
            mapper=map,
        )
        numeric = [name for name, form in columns.formats.items() if form.kind == "number"]
        if not numeric:
            return
        sums, rows = pl.zeros(len(numeric), eager=True), 0
        for part in columns.parts:
            frame = part.load()[numeric]
            sums += pl.Series(frame.sum().row(0), dtype=pl.Float64)
            rows += frame.height
    except InputError:  # it is raised again if that column is asked for
        return
    if rows > 3 and frame.height:
        last = pl.Series(frame.row(-1), dtype=pl.Float64)
        is_sum = (sums - 2 * last).abs() < _ROUNDING * last.abs()
        if 2 * is_sum.sum() >= len(numeric):
            source.chunks[-1] = shortened
            source.notes.append("Skipped the last row, which holds the sums of the others")
