"""Tables as particular programs and typists write them."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from table_reading import read, write

import riata
from riata.errors import InputError
from riata.reading.files import File
from riata.reading.table import open_table


def column(folder, cells, name="table.csv"):
    return write(folder, "x\ty\n" + "".join(f"{cell}\t1.5\n" for cell in cells), name)


@pytest.mark.parametrize("separator", ",\t|")
@pytest.mark.parametrize("cell", ["Jan 1 2000", "Q1 2000", "6 x 8", "4;5;6", "01 23 45 67 89"])
def test_marks_within_cells_do_not_beat_the_separator_of_the_header(tmp_path, cell, separator):
    rows = [["symbol", "note", "price"], *(["MSFT", cell, f"{n}.5"] for n in range(30))]
    path = write(tmp_path, "\n".join(map(separator.join, rows)))
    assert read(path, as_text=["note"])["note"] == [cell] * 30


def test_a_title_with_a_comma_is_no_header_of_decimal_commas(tmp_path):
    path = write(tmp_path, "Umsatz, netto\nLand;2019\n" + "Nord;1,5\nOst;2,5\n" * 10)
    assert list(read(path, header=True).values()) == [["Nord", "Ost"] * 10, [1.5, 2.5] * 10]


@pytest.mark.parametrize(
    "text",
    [
        "'city','y'\n'L''Isle, \"Sud\"',1\n'Le Mans',2\n",
        "'city';'y'\r\n'L\\'Isle, \"Sud\"';'1'\r\n'Le Mans';'2'\r\n",
        "city y\n'L''Isle, \"Sud\"' 1\n'Le Mans' 2\n",
        '"city,y"\r\n"""L\'Isle, """"Sud"""""",1"\r\n"Le Mans,2"\r\n',
    ],
)
def test_unusual_quoting(tmp_path, text):
    assert read(write(tmp_path, text)) == {"city": ['L\'Isle, "Sud"', "Le Mans"], "y": [1, 2]}


def test_apostrophes_and_a_quoted_column_stay_as_they_are(tmp_path):
    cells = ["'90s", "O'Neil", "'tis", "5'"]
    assert read(column(tmp_path, cells))["x"] == cells
    assert read(write(tmp_path, '"Price, EUR"\n"1,5"\n"2,5"\n')) == {"Price, EUR": [1.5, 2.5]}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1 room", "2 rooms", "3 Rooms"], [1, 2, 3]),
        (["1kg", "2 Kg", "3 KGS", "4 kg."], [1, 2, 3, 4]),
        (["900 sq. ft.", "1200 sq. ft."], [900, 1200]),
        (["5%", "0", "7.5%", "6.5", "1%"], [5, 0, 7.5, 6.5, 1]),
        (["0 days 01:30:00", "2 days 00:00:00", "-1 days +23:00:00"], [1.5, 48, -1]),
        (["WAHR", "FALSCH"], [True, False]),
        (["2024. 3. 4.", "2024年3月4日", "2024년 3월 4일"], [datetime(2024, 3, 4)] * 3),
    ],
)
def test_spellings_read_alike_in_training_and_alone(tmp_path, cells, values):
    trained = column(tmp_path, cells)
    assert read(trained)["x"] == values
    for cell, value in zip(cells, values, strict=True):
        assert read(column(tmp_path, [cell], "new.csv"), trained=trained)["x"] == [value]


@pytest.mark.parametrize(("unit", "odd"), [("mW", "4MW"), ("m", "4ms"), ("%", "0.04")])
def test_a_cell_that_may_be_on_another_scale_is_named(tmp_path, unit, odd):
    with pytest.raises(InputError, match=f"line 5: .* in {unit}, .*'{odd}'"):
        read(column(tmp_path, [f"1{unit}", f"2{unit}", f"3{unit}", odd]), strict=True)


def test_mixed_units_become_labels_with_a_note(tmp_path):
    table = open_table(column(tmp_path, [f"{n} {unit}" for n in range(9) for unit in ("g", "oz")]))
    assert table.read(["x"]).notes == ["Read as labels, since the numbers' units differ: 'x'"]


def test_new_prices_may_show_a_currency_but_no_other_unit(tmp_path):
    trained = {"x": [1.5, 2.5], "y": [1, 2]}
    assert read(column(tmp_path, ["$1,200.50", "($3)"]), trained=trained)["x"] == [1200.5, -3]
    with pytest.raises(InputError, match="'5%'"):
        read(column(tmp_path, ["5%"]), trained=trained)


def test_bytes_in_a_frame_are_text():
    assert read(pd.DataFrame({"x": [b"caf\xc3\xa9", None]})) == {"x": ["café", None]}


def test_a_new_label_like_every_level_is_unseen():
    model = riata.fit({"x": ["ab", "AB"] * 2, "y": [1, 3] * 2}, model="ols", folds=0)
    assert model.predict({"x": ["Ab", None]}) == pytest.approx([2, 2])


def test_a_new_label_takes_the_one_level_that_is_like_it():
    levels = ["02134", "L'Isle", "7", "pau", "PAU"]
    model = riata.fit({"x": levels * 2, "y": [1, 2, 4, 8, 16] * 2}, model="ols", folds=0)
    new = {"x": ["2134", "L’ISLE", "7.0", "pau", "PAU", "Pau"]}
    assert model.predict(new) == pytest.approx([1, 2, 4, 8, 16, 6.2])


@pytest.mark.parametrize(
    ("name", "values", "dropped"),
    [
        (None, np.random.default_rng(0).permutation(50)[:40], True),
        (None, np.sort(np.random.default_rng(0).permutation(400)[:40]), True),
        ("Id", np.random.default_rng(0).permutation(50)[:40], True),
        (None, np.random.default_rng(0).permutation(40) + 1980, False),
        (None, np.arange(40) * 10, False),
        ("x", np.random.default_rng(0).permutation(40), False),
        ("store_id", np.arange(40) % 5, False),
    ],
)
def test_row_numbers_are_known_after_a_shuffle_or_a_filter(tmp_path, name, values, dropped):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 2)), values, ["a", "y"])
    frame.to_csv(tmp_path / "t.csv", index_label=name)
    summary = riata.fit(tmp_path / "t.csv", model="ols", folds=0).summary()
    assert summary["dropped"] == ({name or "c1": "row identifier"} if dropped else {})


def test_lines_are_counted_in_one_pass(tmp_path, monkeypatch):
    file = File("t", str(write(tmp_path, "1,2\n" * 1000)))
    spans, read_span = [], File.read
    monkeypatch.setattr(File, "read", lambda *args: spans.append(args[1:]) or read_span(*args))
    assert [file.line_at(offset) for offset in range(0, 4000, 400)] == list(range(1, 1000, 100))
    assert sum(stop - start for start, stop in spans) == 3600
    assert file.line_at(6) == 2
