"""The ways in which large or scattered tables are read sooner must not change what is read."""

import re
import threading
import unicodedata

import numpy as np
import polars as pl
import pytest
from table_reading import column, gathered, read, write

from riata.compute.threads import limit_threads
from riata.errors import InputError
from riata.passes.workers.local import Workers
from riata.reading.source import Reading
from riata.reading.table import open_table
from riata.reading.types import cells
from riata.watcher import Watcher


def small_files(folder, stray="12.5"):
    for number in range(20):
        rows = [f"{stray if (number, row) == (4, 2) else row + 0.25},{number}" for row in range(9)]
        write(folder, "\n".join(["x,y", *rows]), f"{number}.csv")
    return str(folder / "*.csv")


@pytest.mark.parametrize("stream", [False, True])
def test_small_files_are_joined_and_their_rows_still_found(tmp_path, stream):
    table = open_table(small_files(tmp_path, stray="$7.5"), stream=stream)
    columns = table.read(table.names)
    values = gathered(columns)
    assert values["y"] == np.repeat(range(20), 9).tolist()
    assert values["x"][37:40] == [1.25, 7.5, 3.25]
    assert len(columns.parts) == (2 if stream else 1)
    rows = np.array([38, 9, 53, 17]) - 9 * stream
    places = [place.removeprefix(f"{tmp_path}/") for place in columns.locate(-1, rows)]
    assert places == ["4.csv line 4", "1.csv line 2", "5.csv line 10", "1.csv line 10"]


def test_a_bad_cell_among_small_files_is_named(tmp_path):
    table = open_table(small_files(tmp_path, stray="oops"), Reading(strict=True))
    with pytest.raises(InputError, match=r"4\.csv, line 4: column 'x'"):
        table.read(table.names)


def test_small_parquet_files_may_differ_in_their_types(tmp_path):
    for number, x in enumerate([[1], [2], [3], [4.5], ["5"], *[[6]] * 15]):
        pl.DataFrame({"x": x, "y": 0.0}).write_parquet(tmp_path / f"{number}.parquet")
    assert read(str(tmp_path))["x"] == [1, 2, 3, 4.5, 5, *[6] * 15]


@pytest.mark.parametrize("end", ["\r\r\n", "\n\n"])
@pytest.mark.parametrize("label", ["a, b", "a\n\nb"])
def test_blank_lines_between_rows_go_and_those_in_quotes_stay(tmp_path, end, label):
    path = write(tmp_path, end.join(["x,y", "c,1", f'"{label}",2', "d,3", ""]))
    assert read(path) == {"x": ["c", label, "d"], "y": [1, 2, 3]}


@pytest.mark.parametrize(("words", "kind"), [(12_000, "text"), (6_000, "text"), (300, "number")])
def test_a_long_column_is_judged_by_a_sample_only_if_it_is_all_words(tmp_path, words, kind):
    written = [f"{row}.5" if row < 12_000 - words else f"id-{row}x" for row in range(12_000)]
    columns = open_table(column(tmp_path, written)).read(["x"])
    assert columns.formats["x"].kind == kind
    assert gathered(columns)["x"][-1] == (written[-1] if kind == "text" else None)


def test_text_that_passes_for_tidy_is_tidy():
    letters = [chr(code) for code in range(33, 0xD800) if not re.match(cells.UNTIDY, chr(code))]
    assert not any(map(unicodedata.combining, letters))
    text = pl.Series([f"a{letter}{letter}z" for letter in letters])
    assert cells._tidied(text).equals(text)


def test_the_first_bad_part_is_reported_though_a_later_one_fails_sooner():
    later_failed = threading.Event()

    def fail(part):
        later_failed.set() if part else later_failed.wait(5)
        raise InputError(f"part {part}")

    with limit_threads(2), pytest.raises(InputError, match="part 0"):
        Workers(Watcher(), 2**30).map(fail, [0, 1])
