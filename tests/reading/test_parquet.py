"""Parquet: chunks along row groups, and data sets partitioned into folders."""

from itertools import accumulate

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from table_reading import read

from riata.errors import InputError
from riata.reading.table import open_table


def grouped_file(folder, groups, **columns):
    """Eight columns of 8 bytes, or those given, in row groups of these lengths."""
    values = np.random.default_rng(0).normal(size=(sum(groups), 8))
    frame = pl.DataFrame(columns or values)
    with pq.ParquetWriter(folder / "t.parquet", frame.to_arrow().schema) as writer:
        for end, rows in zip(accumulate(groups), groups, strict=True):
            writer.write_table(frame[end - rows : end].to_arrow())
    return folder / "t.parquet", frame


@pytest.mark.parametrize(
    ("groups", "lengths"),
    [
        ([40] * 5, [80, 80, 40]),  # small groups are gathered
        ([300, 400, 1], [300, 400, 1]),  # a large one stays whole
        ([30, 1000, 30], [30, 333, 333, 334, 30]),  # unless it would not fit
    ],
)
def test_parts_follow_row_groups(tmp_path, groups, lengths):
    path, frame = grouped_file(tmp_path, groups)
    table = open_table(path, memory_limit=1600 * 64, stream=True)  # parts of 100 rows, up to 400
    for names in (table.names, table.names[::-3]):
        parts = [part.load() for part in table.read(names).parts]
        assert [part.height for part in parts] == lengths
        assert pl.concat(parts).equals(frame[names])


def test_a_bad_cell_in_a_later_group_is_located(tmp_path):
    path, _ = grouped_file(tmp_path, [100] * 3, x=[*map(str, range(250)), "oops", *["1"] * 49])
    with pytest.raises(InputError, match=r"row 251: .*'oops'"):
        read(path, memory_limit=1000, strict=True)


@pytest.mark.parametrize("memory_limit", [None, 1])
@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_partition_folders_are_columns(tmp_path, pattern, memory_limit):
    columns = {"year": [2023, 2024, 2024], "city": [None, "Le Mans", "Pau"], "y": [1.5, 2.5, 3.5]}
    folder = tmp_path / "run=3" / "sales"
    pq.write_to_dataset(pl.DataFrame(columns).to_arrow(), folder, ["year", "city"])
    found = read(folder / pattern, memory_limit=memory_limit)
    assert list(found.items()) == list(columns.items())
