"""Numbers: one decimal mark to a file, suffixes, and a few cells that cannot be read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars import Series
from table_reading import column, gathered, notes_of, read, save_workbook, write

from riata.errors import InputError
from riata.reading.source import Reading
from riata.reading.table import open_table
from riata.reading.types import numbers
from riata.reading.types.column_format import ColumnFormat

MEASURED = [50.5 + 3 * n for n in range(30)]


@given(st.text("0123456789.,' ", min_size=1, max_size=9).map(str.strip).filter(bool))
def test_one_cell_and_a_column_agree_on_what_is_a_number(digits):
    parts = numbers.amounts(Series([f"${digits}"]))
    marks = "".join(mark for mark in ".," if numbers.values(parts, mark)[0] is not None)
    assert numbers.possible_marks(f"${digits}") == marks


@pytest.mark.parametrize("suffix", [" €", " km", ""])
@pytest.mark.parametrize("wholes", [1, 300])
def test_points_beside_hundreds_may_mark_thousands(tmp_path, suffix, wholes):
    path = column(tmp_path, [f"{cell}{suffix}" for cell in ["850"] * wholes + ["1.680", "12.005"]])
    with pytest.raises(InputError, match=r"'1\.680.*--decimal ,"):
        read(path)
    assert read(path, decimal=",")["x"][-3:] == [850, 1680, 12005]
    assert read(path, decimal=".")["x"][-2] == 1.68


def test_thousands_in_a_file_of_decimal_points(tmp_path):
    path = write(tmp_path, "area,price\n54.5,850 €\n120.25,1.680 €\n")
    with pytest.raises(InputError, match="--decimal mixed for thousands"):
        read(path)
    assert read(path, decimal="mixed") == {"area": [54.5, 120.25], "price": [850, 1680]}


def test_a_mean_among_whole_numbers_keeps_the_file_s_decimal_point(tmp_path):
    rows = "".join(f"{years},1.25\n" for years in [*range(5, 19), 10.251, 10.251])
    assert read(write(tmp_path, f"x,y\n{rows}"))["x"][-1] == 10.251


def test_unreadable_cells_across_the_first_row_may_be_names(tmp_path):
    path = write(tmp_path, ",2-9,10-19,20+\nRegular,43,16,3\nRare,6,11,10\nNever,9,18,16\n")
    with pytest.raises(InputError, match="--header"):
        read(path)
    assert read(path, header=True)["20+"] == [3, 10, 16]


def test_three_decimals_alone_are_decimals(tmp_path):
    assert read(column(tmp_path, ["1.680", "-999", "12.005"]))["x"] == [1.68, -999, 12.005]


@pytest.mark.parametrize("memory_limit", [None, 1000])
@pytest.mark.parametrize("late", [0, 200])
def test_a_column_with_the_other_mark_is_questioned(tmp_path, memory_limit, late):
    path = write(tmp_path, "ticked,y\n" + "3,4.25\n" * late + '"1,2",0.5\n' * 20)
    with pytest.raises(InputError, match=r"'y' has a decimal point.*'ticked' has a decimal comma"):
        read(path, memory_limit=memory_limit)
    assert read(path, memory_limit=memory_limit, as_text=["ticked"])["ticked"][-1] == "1,2"
    assert read(path, memory_limit=memory_limit, decimal="mixed")["ticked"][-1] == 1.2


@pytest.mark.parametrize(
    ("text", "decimal"),
    [
        ("x,y\n" + "".join(f'"{n},000",{n}\n' for n in range(40)), "."),
        ("x,y\n" + "".join(f'"{n},000 km",{n}.5\n' for n in range(9)), "."),
        ("x,y\n850,1\n1.680,2\n", ","),
        ("x,y\n850,1\n1.680,2\n", "."),
        ("x,y\n850 €,1.5\n1.680 €,2\n", "mixed"),
        ('x,y\n"16,7",1.5\n"2,25",2\n', "mixed"),
    ],
)
def test_a_model_remembers_the_answer_on_the_decimal_mark(tmp_path, text, decimal):
    path = write(tmp_path, text)
    trained = open_table(path, Reading(decimal=decimal)).read(["x", "y"])
    again = open_table(path, expected=["x", "y"]).read(["x", "y"], formats=trained.formats)
    assert gathered(again) == gathered(trained)


def test_one_stray_mark_does_not_decide_a_column(tmp_path):
    kms = [f'"{n},000 kms",{n}.5\n' for n in range(40)]
    path = write(tmp_path, "km,price\n" + "".join(kms))
    with pytest.raises(InputError, match=r"'0,000 kms'.*--decimal \. "):
        read(path)
    assert read(path, decimal=".")["km"][:3] == [None, 1000, 2000]
    path = write(tmp_path, "n,y\n" + "3,4.25\n" * 40 + '"1,2",0.5\n')
    assert read(path)["n"][-2:] == [3, None]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2.4 million", "850000", "4.1 Million"], [2.4e6, 850_000, 4.1e6]),
        (["4.6k", "950", "12k"], [4600, 950, 12_000]),
        (["1.2K", "35", "3.4M", "850K", "1B"], [1200, 35, 3.4e6, 850_000, 1e9]),
        (["500K", "2.5M"], [5e5, 2.5e6]),
        (["$1.5M", "$2M", "$800K"], [1.5e6, 2e6, 8e5]),
        (["€1.5m", "€2.25m", "€600k", "€0"], [1.5e6, 2.25e6, 6e5, 0]),
        (["1,2 Mio. €", "850.000 €", "45k€"], [1.2e6, 850_000, 45_000]),
        (["45 Lac", "1.2 Cr", "3 lakhs"], [4.5e6, 1.2e7, 3e5]),
        (["45k km", "900 km", "1200 km"], [45_000, 900, 1200]),
        (["1.2m", "850000"], [1.2e6, 850_000]),
        (["1.75m", "1.8m", "1.62"], [1.75, 1.8, 1.62]),
        (["280K", "301K", "295"], [280, 301, 295]),
        (["70 kg", "81 kg", "72", "0 kg"], [70, 81, 72, 0]),
        (["12", "12B", "14", "14B"], ["12", "12B", "14", "14B"]),
        (
            ["85.3 p", "80", "91.2 ep", "77 b", "88.1", ": c", "79"],
            [85.3, 80, 91.2, 77, 88.1, None, 79],
        ),
        (["5.5*", "6", "7 (p)", "8[1]", "9", "10**"], [5.5, 6, 7, 8, 9, 10]),
        (
            ["2h 30m", "45m", "3h", "1 hr 15 mins", "PT1H30M", "2h15"],
            [2.5, 0.75, 3, 1.25, 1.5, 2.25],
        ),
        (["90 min", "2 hours"], [1.5, 2]),
    ],
)
def test_suffixes_read_alike_in_training_and_alone(tmp_path, cells, values):
    trained = column(tmp_path, cells)
    assert read(trained)["x"] == values
    for cell, value in list(zip(cells, values, strict=True))[:3]:
        assert read(column(tmp_path, [cell], "new.csv"), trained=trained)["x"] == [value]


@pytest.mark.parametrize("suffixed", [10, 25])
def test_an_unknown_suffix_on_some_cells_is_a_question(tmp_path, suffixed):
    cells = [f"{n}.5 grand" for n in range(1, suffixed)] + [str(700 + n) for n in range(15)]
    with pytest.raises(InputError, match=r"'1\.5 grand' beside '700'"):
        read(column(tmp_path, cells))


def test_a_model_that_took_a_multiplier_for_its_unit_still_does(tmp_path):
    formats = {"x": ColumnFormat.from_json({"kind": "number", "unit": "million"})}
    table = open_table(column(tmp_path, ["2.4 million", "850000"]), expected=["x"])
    assert gathered(table.read(["x"], formats=formats)) == {"x": [2.4, 850_000]}


@pytest.mark.parametrize("memory_limit", [None, 1000])
def test_a_few_unreadable_cells_are_missing_in_training_and_after(tmp_path, memory_limit):
    cells = [f"{value} kmpl" for value in MEASURED] * 2 + [
        "9 - 12",
        "7 km/kg",
        "null",
        "ask",
        "4 l",
    ]
    path = column(tmp_path, cells)
    assert read(path, memory_limit=memory_limit)["x"] == MEASURED * 2 + [None] * 5
    assert "Read 4 unreadable cells as missing (--strict): 4 in 'x' from line 62" in notes_of(path)
    assert read(path, trained=path) == read(path)
    assert read({"x": ["9 - 12"]}, trained=path) == {"x": [None]}
    with pytest.raises(InputError, match=r"line 62: .*'9 - 12'.* 3 more"):
        read(path, trained=path, strict=True)


def test_a_new_column_in_another_unit_is_no_few_cells(tmp_path):
    trained = column(tmp_path, [*(f"{value} kg" for value in MEASURED), "ask"])
    with pytest.raises(InputError, match="in kg"):
        read({"x": [f"{value} lb" for value in MEASURED]}, trained=trained)


def test_one_error_names_every_problem(tmp_path):
    path = write(tmp_path, 'a,b,c\n1/2/2024,"1,234",1\n3/4/2024,5,2\n3/4/2024,5,x\n')
    with pytest.raises(InputError, match=r"3 problems:\n.*'a'.*\n.*'b'.*\n.*'c'"):
        read(path, strict=True)
    with pytest.raises(InputError, match=r"line 3: found 1 field.* lines 5, 6\."):
        read(write(tmp_path, "a,b\n1,2\n3\n4,5\n6\n7,8,9\n" + "1,2\n" * 9))


def test_a_workbook_s_fractions_are_not_taken_for_percentages(tmp_path):
    trained = column(tmp_path, ["5%", "12.5%", "40%"])
    for new in (save_workbook(tmp_path, S=[["x", "y"], [0.05, 1], [0.4, 2]]), {"x": [0.05]}):
        with pytest.raises(InputError, match=r"column 'x' held percentages"):
            read(new, trained=trained)
    assert read({"x": [5.125, 0.5, None]}, trained=trained) == {"x": [5.125, 0.5, None]}
    assert read({"x": [0]}, trained=trained) == {"x": [0]}


@pytest.mark.parametrize("memory_limit", [None, 1000])
@pytest.mark.parametrize("gaps", [("1", "2"), ("NA", "2"), ("NA", "?")])
def test_na_is_a_label_beside_empty_cells(tmp_path, memory_limit, gaps):
    rows = f"NA,{gaps[0]}\nEU,{gaps[1]}\n" + "EU,3\n" * 200
    assert read(write(tmp_path, "region,y\n" + rows))["region"][0] is None
    path = write(tmp_path, f"region,y\n{rows},4\n")
    regions = read(path, memory_limit=memory_limit)["region"]
    assert (regions[0], regions[-1]) == ("NA", None)
    assert read(path, memory_limit=memory_limit, as_text=["region"])["region"] == regions
    assert read({"region": ["NA"]}, trained=path) == {"region": ["NA"]}
    assert read(path, na=["NA"])["region"][0] is None
