"""Tables laid out for the eye: merged cells, headings, subtotals, and one table under another."""

import re
from datetime import time, timedelta

import numpy as np
import pytest
import xlsxwriter
from table_reading import notes_of, read, save_workbook, write

from riata.errors import InputError
from riata.reading.table import open_table


@pytest.fixture(params=["csv", "xlsx"])
def save(request, tmp_path):
    def as_text(rows):
        lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
        return write(tmp_path, "\n".join(lines) + "\n")

    return as_text if request.param == "csv" else lambda rows: save_workbook(tmp_path, S=rows)


def test_a_merged_label_fills_its_rows(tmp_path):
    rows = [["site", "y"], ["North", 1], [None, 2], ["South", 3], [None, 4], [None, 5]]
    path = save_workbook(tmp_path, ["A2:A3", "A4:A5"], S=rows)
    assert read(path)["site"] == ["North", "North", "South", "South", None]


def test_a_record_on_two_merged_rows_is_one(tmp_path):
    path = save_workbook(tmp_path, ["A2:A3", "B2:B3"], S=[["x", "y"], [1, 2], [], [3, 4]])
    assert read(path) == {"x": [1, 3], "y": [2, 4]}


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ("Plot,Soil,,Sky,,Yield", ",pH,Clay,Rain,Temp,", "Plot,pH,Clay,Rain,Temp,Yield"),
        (",Day,,Night,,", "Plot,Min,Max,Min,Max,y", "Plot,Day Min,Day Max,Night Min,Night Max,y"),
        ("Plot,Soil,,,,Yield", ",pH,Clay,Silt,Sand,", "Plot,pH,Clay,Silt,Sand,Yield"),
        ("Plot,In,,Out,,y", ",2019,2020,2019,2020,", "Plot,In 2019,In 2020,Out 2019,Out 2020,y"),
        ("Made by,Ann,,,,", ",a,b,c,d,y", "c1,a,b,c,d,y"),
    ],
)
def test_names_under_headings(save, upper, lower, names):
    header = [[cell or None for cell in line.split(",")] for line in (upper, lower)]
    table = read(save([*header, *([f"P{n}", 7.5, n, 3, 8, n * n] for n in range(9))]))
    assert list(table) == names.split(",")
    assert list(table.values())[2] == list(range(9))


def test_errors_and_times_in_a_workbook_from_1904(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "at", "took", "y"])
        clock, span = (book.add_format({"num_format": code}) for code in ("hh:mm", "[h]:mm"))
        for row, value in enumerate([1.5, "#NAME?", "#DIV/0!"], 1):
            sheet.write_formula(row, 0, "=F()", None, value)
            sheet.write_datetime(row, 1, time(6 * row, 30), clock)
            sheet.write_datetime(row, 2, timedelta(hours=20 * row), span)
            sheet.write(row, 3, row)
    assert read(tmp_path / "t.xlsx") == {
        "x": [1.5, None, None],
        "at": [6.5, 12.5, 18.5],
        "took": [20, 40, 60],
        "y": [1, 2, 3],
    }


def test_the_sheet_that_has_the_target(tmp_path):
    values = [[n, n + 0.5] for n in range(9, 20)]
    path = save_workbook(tmp_path, Chart=values, Notes=[["price"]], Data=[["x", "price"], *values])
    assert open_table(path, target="Price").names == ["x", "price"]
    with pytest.raises(InputError, match="--sheet takes 'Chart', 'Notes', 'Data'"):
        open_table(path, target="cost").find("cost")


def test_garbled_names_point_to_the_encoding(tmp_path):
    path = write(tmp_path, "면적,가격\n1,2\n".encode("cp949"))
    with pytest.raises(InputError, match="--encoding"):
        open_table(path).find("가격")
    assert read(path, encoding="cp949") == {"면적": [1], "가격": [2]}


HEADER = ["region", "shop", "year", "sales"]
GROUPS = {"North": [11, 23, 35], "South": [47], "East": [59, 61], "West": [73, 85, 97]}
ROWS = {name: [[name, f"s{n}", 2024, n] for n in sales] for name, sales in GROUPS.items()}
SALES = [n for sales in GROUPS.values() for n in sales]


@pytest.mark.parametrize("label", ["{} Total,", "{},Total", "Subtotal,", "Total for {},"])
@pytest.mark.parametrize("above", [False, True])
def test_subtotals_are_no_rows(save, label, above):
    grand = [["Grand Total", None, None, sum(SALES)]]
    rows = [HEADER, *grand * above]
    for name, group in ROWS.items():
        total = [
            [*(cell or None for cell in label.format(name).split(",")), None, sum(GROUPS[name])]
        ]
        rows += total + group if above else group + total
    path = save(rows + grand * (not above))
    assert read(path)["sales"] == SALES
    assert "totals" in notes_of(path)
    assert len(read(path, trained=path)["sales"]) == len(SALES) + len(GROUPS) + 1


@pytest.mark.parametrize("memory_limit", [None, 1000])
@pytest.mark.parametrize("label", ["Total", "All regions", "World"])
def test_a_total_in_the_first_row(tmp_path, label, memory_limit):
    rows = "".join(f"R{n},{n}\n" for n in range(300))
    table = open_table(
        write(tmp_path, f"region,y\n{label},44850\n{rows}"), memory_limit=memory_limit
    )
    columns = table.read(["y"])
    assert [y for part in columns.parts for y in part.load()["y"]] == list(range(300))
    assert columns.locate(0, np.array([0, 1])) == ["line 3", "line 4"]


def test_a_firm_called_total_keeps_its_rows(save):
    rng = np.random.default_rng(0)
    rows = [
        [str(rng.choice(["Total", "Shell", "Esso"])), 2024, int(n)] for n in rng.integers(1, 9, 90)
    ]
    assert len(read(save([["brand", "year", "pumps"], *rows]))["pumps"]) == 90


def test_remarks_under_columns_of_numbers_are_a_footnote(save):
    path = save(
        [["year", "x", "y"], *([1990 + n, n, 3.5] for n in range(9)), [None, "est.", "new"]]
    )
    assert read(path)["x"] == list(range(9))
    assert read(path, trained=path)["x"] == [*range(9), None]


def test_a_file_with_footnotes_can_be_predicted(tmp_path):
    rows = "".join(f"{1990 + n},{n}.5\n" for n in range(9))
    path = write(tmp_path, f"year,y\n{rows}\nSource: a survey,\nNote: rounded,\nAll rights kept,\n")
    assert read(path, trained=path)["year"][:9] == read(path)["year"] == list(range(1990, 1999))


def test_a_list_of_names_above_the_header(tmp_path):
    rows = "".join(f"{n} {200 - n} {n * n}\n" for n in range(20))
    path = write(tmp_path, f"darts thrown at a board\ndistance(m), #throws, #hits\nx n y\n{rows}")
    assert list(read(path)) == ["x", "n", "y"]


@pytest.mark.parametrize(
    "between",
    [
        [["Yearly figures", None, None], ["k", "a", "b"]],
        [[None] * 3, ["Yearly figures", None, None], ["year", "c", "d"]],
        [["year", "c", "d"]],
        [[None] * 3, ["year", "a", "d"]],
    ],
)
@pytest.mark.parametrize("key", [int, "k{}".format])
def test_the_advice_on_two_tables_takes_one(save, between, key):
    first, second = (
        [[key(n), n + 0.5, 2 * n] for n in span] for span in (range(40), range(50, 55))
    )
    path = save([["k", "a", "b"], *first, *between, *second])
    with pytest.raises(InputError, match="a second table starts here") as error:
        read(path)
    last_row, skip_rows = map(int, re.findall(r"--\S+ (\d+)", str(error.value)))
    assert read(path, last_row=last_row)["b"] == [2 * n for n in range(40)]
    assert list(read(path, skip_rows=skip_rows)) == between[-1]


@pytest.mark.parametrize(
    ("header", "between"),
    [
        (["name", "price"], [["item", "cost"]]),
        (["land", 2019, 2020], [["Exports", None, None], ["land", 2019, 2020]]),
    ],
)
def test_a_second_table_with_few_words(save, header, between):
    rows = [[f"n{n}", n + 0.5, n][: len(header)] for n in range(20)]
    with pytest.raises(InputError, match="--last-row 21 "):
        read(save([header, *rows, [None] * len(header), *between, *rows]))


def test_a_row_of_markers_is_no_second_table(save):
    rows = [[n, n + 0.5] for n in range(20)]
    assert read(save([["x", "y"], *rows, ["fault", "fault"], *rows]))["x"][19:22] == [19, None, 0]


@pytest.mark.parametrize(("last", "rows"), [(78, 12), (13, 13)])
def test_a_total_whose_label_is_far_to_the_right_is_known_by_its_sums(save, last, rows):
    body = [[*[number] * 6, "shop", 20] for number in range(1, 13)]
    table = save([list("abcdefgy"), *body, [*[last] * 6, "Total", 20]])
    assert len(read(table)["y"]) == rows
