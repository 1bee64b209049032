"""Titles and descriptions above tables that hold nothing but numbers."""

from itertools import product

import numpy as np
import pytest
from table_reading import gathered, read, write

from riata.errors import InputError
from riata.reading.table import open_table

PROLOGUES = {
    "title": "Survey\n",
    "caption": "Table 1: sales, by shop\nSource: office\n",
    "markers": "-BEGIN HEADER-\nDaily sky data\nFrom 01/01/2020 to 01/31\nSite: 1\n-END HEADER-\n",
    "prose": "".join(f"Remark {n} on the data{', and more' * (n % 4)}\n" for n in range(40)) + "\n",
    "settings": "".join(f"Gain of channel {letter} = 2\n" for letter in "abcdefghijkl"),
}


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("prologue", PROLOGUES)
def test_the_table_is_found_below(tmp_path, prologue, separator):
    rng = np.random.default_rng(0)
    for rows, width, step in product([8, 200], [2, 4], [1, 0.25]):
        values = rng.integers(1, 99, (rows, width)) * step
        names = list("abcd"[:width])
        lines = [names, *([f"{value:g}" for value in row] for row in values)]
        text = PROLOGUES[prologue] + "".join(separator.join(line) + "\n" for line in lines)
        assert read(write(tmp_path, text)) == dict(zip(names, values.T.tolist(), strict=True))


@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize("footnote", ["\nSource: the office, 2020", "* provisional", "Note: 1; 2"])
def test_a_footnote_may_hold_separators_and_numbers(tmp_path, separator, footnote):
    text = "a,b\nred,1\nblue,2\nred,4\n".replace(",", separator) + footnote
    assert read(write(tmp_path, text)) == {"a": ["red", "blue", "red"], "b": [1, 2, 4]}


def test_a_totals_row_among_new_rows_is_kept_and_noted(tmp_path):
    table = open_table(write(tmp_path, "shop,x\nA,1\nB,2\nTotal,3\n"), expected=["shop", "x"])
    assert gathered(table.read(["x"])) == {"x": [1, 2, 3]}
    assert table.notes == ["The last row, 'Total', is predicted like any other"]


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("Mean,2\nSD,1\n", 3),
        ("\nMin,1\nMax,3\nStd Dev,1\n\nSource: a survey\n", 3),
        ("Min,1\nAverage,2\nMax,3\n", 3),
        ("Max,7\n", 4),
        ("Max,7\nTotal,13\n", 4),
        ("SD,7\nSE,8\n\n", 5),
    ],
)
def test_a_block_of_statistics_is_told_from_names(tmp_path, ending, rows):
    assert len(read(write(tmp_path, f"who,x\nA,1\nB,2\nC,3\n{ending}"))["x"]) == rows


def test_starred_labels_are_not_footnotes(tmp_path):
    assert len(read(write(tmp_path, "stars,y\n" + "*,1\n**,2\n***,3\n" * 2))["y"]) == 6
    assert read(write(tmp_path, "land,x,y\nA,1,2\nB,3,4\n* C,5,6\n"))["y"] == [2, 4, 6]


def test_a_description_without_a_header(tmp_path):
    text = PROLOGUES["prose"] + "".join(f" {n}.5  {n * n}\n" for n in range(20))
    assert read(write(tmp_path, text))["c2"] == [n * n for n in range(20)]


def test_the_rows_that_pandas_writes_under_two_levels_of_names(tmp_path):
    text = "Price,Close,High\nTicker,ABC,ABC\nDate,,\n2024-01-02,1.5,2\n2024-01-03,2.5,3\n"
    assert read(write(tmp_path, text))["Close"] == [1.5, 2.5]


@pytest.mark.parametrize("between", ["", "\n", "\nd,e,f\n"])
def test_rows_of_data_are_never_taken_for_a_description(tmp_path, between):
    text = "a,b\n" + "1.5,2\n" * 10 + between + "1.5,2,3\n" * 30
    with pytest.raises(InputError, match=r"line \d+"):
        read(write(tmp_path, text))


@pytest.mark.parametrize(("name", "shape"), [("Longley", (16, 7)), ("Filip", (82, 2))])
def test_reference_data_sets(public_data, name, shape):
    path = public_data / "nist" / f"{name}.dat"
    table = read(path)
    assert next(iter(table)) == "y"
    np.testing.assert_array_equal(np.array([*table.values()]).T, np.loadtxt(path, skiprows=60))
    assert (len(table["y"]), len(table)) == shape
