"""Formats that a library reads whole, and sources that are refused by name."""

import gzip
import json
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import pyreadstat
import pytest
from table_reading import read, write

from riata.errors import InputError

TABLE = {"size": [1.5, None, 3], "kind": ["a", "é b", "a"], "y": [1, 2, 4]}
FRAME = pd.DataFrame(TABLE)
RECORDS = FRAME.to_dict("records")


@pytest.mark.parametrize(
    "text",
    [
        *(FRAME.to_json(orient=way) for way in ("records", "columns", "index", "split")),
        FRAME.to_json(orient="records", lines=True),
        "\ufeff" + json.dumps(RECORDS, indent=2),
        "\r\n".join(map(json.dumps, RECORDS)),
        json.dumps({"count": 3, "tags": ["x"], "results": RECORDS}),
        json.dumps(TABLE),
        json.dumps([list(TABLE), *zip(*TABLE.values(), strict=True)]),
        "% by hand\n@RELATION t\n@attribute size real\n@attribute 'kind' string\n"
        "@attribute\ty\tinteger [1,4]\n@data\n1.5,a,1\n?,'é b',2\n{0 3, 1 a, 2 4}\n",
    ],
)
def test_text_formats(tmp_path, text):
    assert read(write(tmp_path, text, "table")) == TABLE
    assert read(write(tmp_path, gzip.compress(text.encode()), "table.gz")) == TABLE


@pytest.mark.parametrize(
    "save",
    [
        FRAME.to_feather,
        pl.DataFrame(TABLE).write_ipc_stream,
        pl.DataFrame(TABLE).write_avro,
        lambda path: FRAME.to_stata(path, write_index=False, version=114),
        lambda path: FRAME.to_stata(path, write_index=False, version=118),
        lambda path: pyreadstat.write_sav(FRAME, path),
        lambda path: pyreadstat.write_xport(FRAME, path),
    ],
)
def test_binary_formats(tmp_path, save):
    save(tmp_path / "table")
    assert read(tmp_path / "table") == TABLE
    with pytest.raises(InputError, match=r"Cannot read \S+ as"):
        read(write(tmp_path, (tmp_path / "table").read_bytes()[:99]))


def test_nested_records_and_one_record(tmp_path):
    path = write(tmp_path, '{"home": {"area": 54, "at": {"city": "Pau"}}, "y": 1}\n' * 2)
    assert read(path) == {"home.area": [54] * 2, "home.at.city": ["Pau"] * 2, "y": [1] * 2}
    assert read(write(tmp_path, '{"area": 54, "city": "Pau"}')) == {"area": [54], "city": ["Pau"]}


@pytest.mark.parametrize("save", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_are_categories(tmp_path, save):
    frame = pd.DataFrame({"size": [1, 2] * 10, "age": [*range(20, 39), 99]})
    labels = {"size": {1: "10", 2: "20"}, "age": {99: "refused"}}
    save(frame, tmp_path / "table", variable_value_labels=labels)
    assert read(tmp_path / "table") == {"size": ["10", "20"] * 10, "age": [*range(20, 39), None]}


def test_stata_s_quarters_are_dates(tmp_path):
    quarters = [datetime(1959, 10, 1), datetime(2024, 4, 1)]
    pd.DataFrame({"q": quarters}).to_stata(tmp_path / "t", convert_dates={"q": "tq"})
    assert read(tmp_path / "t")["q"] == quarters


def test_arff_levels_and_dates(tmp_path):
    text = '@relation t\n@attribute zone {1,2}\n@attribute day date "y-M-d"\n@data\n2,2024-03-14\n'
    assert read(write(tmp_path, text)) == {"zone": ["2"], "day": [datetime(2024, 3, 14)]}


def test_an_open_document_sheet(tmp_path):
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    merged = word.replace(">", ' table:number-rows-spanned="2">', 1).format("a")
    margin, covered = '<table:table-cell table:number-columns-repeated="2"/>', "covered-table-cell"
    rows = [word.format("x") + word.format("y"), merged + number.format(1.5)]
    rows += [f"<table:{name}/>{number.format(2)}" for name in (covered, "table-cell")]
    body = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    sheets = [f'<table:table table:name="{n}">{body * n}</table:table>' for n in (0, 1)]
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", "".join(sheets))
    assert read(tmp_path / "t.ods") == {"x": ["a", "a", None], "y": [1.5, 2, 2]}


def test_libsvm(tmp_path):
    trained = write(tmp_path, "1.5 1:0.5 3:2\n-1 2:1\n")
    assert read(trained) == {"x1": [0.5, 0], "x2": [0, 1], "x3": [2, 0], "target": [1.5, -1]}
    assert read(write(tmp_path, "0 1:7\n", "new"), trained=trained)["x3"] == [0]
    assert read(write(tmp_path, "3 18:30\n4 06:15\n"))["c2"] == [18.5, 6.25]
    with pytest.raises(InputError, match="limit for a libsvm table"):
        read(write(tmp_path, "1 999999999:1\n"))


@pytest.mark.parametrize("pattern", ["", "*.parquet"])
def test_a_delta_lake_table_is_refused_by_name(tmp_path, pattern):
    (tmp_path / "_delta_log").mkdir()
    for name in ("removed", "added"):
        pl.DataFrame(TABLE).write_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(InputError, match="is a Delta Lake table"):
        read(tmp_path / pattern)


def test_an_address_is_refused_by_name():
    with pytest.raises(InputError, match=r"s3://\), and riata reads only local files"):
        read("s3://bucket.invalid/sales.parquet")
