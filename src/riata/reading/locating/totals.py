"""Rows of totals and subtotals, recognised by their arithmetic where no label settles it.

This takes a pass over the table, so it is done only where the first or last rows hint at totals.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats
from riata.errors import InputError
from riata.reading.locating.footer import LABEL_COLUMNS, MENTIONS_TOTAL
from riata.reading.source import Chunk, OpenRequest, Source
from riata.reading.types.columns import read_columns
from riata.wording import counted, listed

_COLUMNS = 8
_ROUNDING = 2e-3  # a sheet sums its exact values, and then saves all of them rounded
_COARSE = 0.05  # the same for numbers of two digits or so
_CERTAIN = r"(?i)^(?:sub-?|grand )totals?:?$"  # no name of anything else


@dataclass(frozen=True)
class ChunkWithoutRows(Chunk):
    whole: Chunk
    left_out: tuple[int, ...]  # ascending

    def file_path(self) -> str | None:
        return self.whole.file_path()

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        frame = replace(self.whole, names=self.names).cells(names, verbatim)
        return frame.filter(~pl.int_range(frame.height, eager=True).is_in(self.left_out))

    def locate(self, rows: Sequence[int]) -> list[str]:
        return self.whole.locate(self._in_whole(rows))

    def lines(self, rows: Sequence[int]) -> list[int] | None:
        return self.whole.lines(self._in_whole(rows))

    def _in_whole(self, rows: Sequence[int]) -> list[int]:
        kept_before = np.array(self.left_out) - np.arange(len(self.left_out))
        return (np.array(rows) + np.searchsorted(kept_before, rows, side="right")).tolist()


def drop_totals(source: Source, request: OpenRequest) -> None:
    """Leave out the suspect rows whose numbers are the sums of other rows."""
    if not (hints := source.total_hints) or not source.chunks:
        return
    try:
        columns = read_columns(
            [source],
            [source.names[index] for index in hints.value_columns[-_COLUMNS:]],
            reading=replace(request.reading, strict=False),
            as_text=(),
            trained={},
            part_bytes=request.part_bytes,
            streamed=True,
        )
    except InputError:  # it is raised again if that column is asked for
        return
    numeric = [name for name, form in columns.formats.items() if form.kind == "number"]
    if not numeric:
        return
    places, labels, values = [], [], []
    running = [np.zeros(len(numeric) + 1)]  # sums and count of the other rows, up to each suspect
    so_far = running[0]
    for index, (chunk, part) in enumerate(zip(source.chunks, columns.parts, strict=True)):
        block = part.load()[numeric].with_columns(pl.lit(1.0).alias("")).to_numpy(writable=True)
        label = _labels(chunk)
        is_suspect = label.is_not_null().to_numpy(writable=True)
        is_suspect[:1] |= hints.first_row and index == 0
        is_suspect[-1:] |= hints.last_row and chunk is source.chunks[-1]
        rows = np.flatnonzero(is_suspect)
        places += [(index, row) for row in rows.tolist()]
        labels += label.gather(rows).fill_null("").to_list()
        values += list(block[rows, :-1])
        others = np.where(is_suspect[:, None] | ~np.isfinite(block), 0.0, block)
        sums = np.cumsum(np.vstack([so_far, others]), axis=0)
        running, so_far = running + list(sums[rows]), sums[-1]
    if not places:
        return
    is_total = _are_totals(np.array(values), np.array([*running, so_far]), labels)
    is_total[0] |= hints.first_is_total and labels.count(labels[0]) == 1
    for index, chunk in enumerate(source.chunks):
        left_out = tuple(
            row for (at, row), drop in zip(places, is_total, strict=True) if drop and at == index
        )
        if left_out:
            source.chunks[index] = ChunkWithoutRows(chunk.origin, chunk.names, chunk, left_out)
    if dropped := [label for label, drop in zip(labels, is_total, strict=True) if drop]:
        named = list(filter(None, dict.fromkeys(dropped)))
        note = f"Skipped {counted(len(dropped), 'row')} of totals"
        source.notes.append(f"{note}: {listed(named, 3)}" if named else note)


def _labels(chunk: Chunk) -> pl.Series:
    """For each row, the first of its leading cells that mentions a total."""
    names = chunk.names[:LABEL_COLUMNS]
    text = chunk.cells(names, names).select(pl.all().cast(pl.String).str.strip_chars())
    mention = pl.when(pl.all().str.contains(MENTIONS_TOTAL)).then(pl.all())
    return text.select(pl.coalesce(mention)).to_series()


def _are_totals(values: Floats, running: Floats, labels: Sequence[str]) -> Bools:
    """Which suspects sum all the other rows, or those up to the suspect before or after them."""
    between, everything = np.diff(running, axis=0), running[-1:]
    labelled = np.array(list(map(bool, labels)))

    def share_summed(blocks: Floats, rounding: float = _ROUNDING) -> Floats:
        is_sum = np.abs(blocks[:, :-1] - values) < rounding * np.abs(values)
        return is_sum.sum(axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)

    def sums_up(blocks: Floats, least_rows: int) -> Bools:
        # Beside a label one column will do, as the others may hold years, rates or means.
        share = share_summed(blocks)
        return (blocks[:, -1] >= least_rows) & np.where(labelled, share > 0, share >= 0.5)

    of_all = sums_up(everything, 3)
    if len(labels) == 1:
        proven = of_all | (labelled & sums_up(between[:-1], 3))
    else:
        proven = of_all | (labelled & (sums_up(between[:-1], 2) | sums_up(between[1:], 2)))
    is_total = of_all | pl.Series(labels).str.contains(_CERTAIN).to_numpy()
    # Some rows of a firm called Total add up by chance. Most subtotals do, and vouch for the rest:
    # those that nearly add up, follow other subtotals, or with the same label.
    of_one = (share_summed(between[:-1]) >= 0.5) | (share_summed(between[1:]) >= 0.5)
    if proven.any() and 2 * (proven | of_one)[labelled].sum() > labelled.sum():
        vouched = {label for label, sure in zip(labels, proven, strict=True) if sure}
        nearly = share_summed(between[:-1], _COARSE) + share_summed(between[1:], _COARSE) > 0
        adjoins = (between[:-1, -1] == 0) & np.roll(proven, 1)
        is_total |= labelled & (proven | nearly | adjoins | [label in vouched for label in labels])
    return is_total
