"""Formats that a library reads whole: JSON, Arrow, Avro, ARFF, libsvm, Stata, SPSS and SAS."""

import codecs
import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from riata.errors import InputError
from riata.reading.files import File
from riata.reading.formats.frames import PANDAS_INDEX, NamedFrame, as_frame, open_frame
from riata.reading.formats.offsets import stand_ins, with_own_offsets, with_stand_ins
from riata.reading.source import OpenRequest, Source
from riata.reading.types.column_format import spelled
from riata.wording import first_line

MAX_LIBSVM_CELLS = 10**8
_STATA_PERIODS = {"%tm": 1, "%tq": 3, "%th": 6}  # in months; they are counted from 1960
_ATTRIBUTE = r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)"""


def open_whole(file: File, format_name: str, request: OpenRequest) -> Source:
    try:
        frame = _READERS[format_name](file, request)
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # each library has its own
        raise InputError(
            f"Cannot read {file.name} as {format_name}: {first_line(error)}. Write it again, or "
            "save the table as CSV."
        ) from None
    frame = frame.drop(pl.selectors.starts_with(PANDAS_INDEX))
    while records := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(records, separator=".")
    return open_frame(NamedFrame(file.name, frame))


def _text(file: File) -> bytes:
    return Path(file.path).read_bytes().removeprefix(codecs.BOM_UTF8)


def _json(file: File, request: OpenRequest) -> pl.DataFrame:
    data = _text(file)
    if b"NaN" in data:  # as Python writes what is missing, though JSON has no such value
        data = re.sub(rb'(?<=[^\\]":)\s*NaN(?=\s*[,}])', b"null", data)
    if re.match(rb"\s*\{.*\}\s*\n\s*\{", data):
        return pl.read_ndjson(data, infer_schema_length=None)
    if re.match(rb"\s*\[\s*\{", data):
        return pl.read_json(data, infer_schema_length=None)
    return _table_in(json.loads(data))


def _table_in(document: Any) -> pl.DataFrame:
    """Rows under their names, records within an envelope, columns, or one record."""
    if isinstance(document, dict) and {"columns", "data"} <= document.keys():
        document = [document["columns"], *document["data"]]
    if isinstance(document, list):
        has_names = all(isinstance(cell, str) for cell in document[0])
        names = document[0] if has_names else [f"c{at + 1}" for at in range(len(document[0]))]
        return as_frame(dict(zip(names, zip(*document[has_names:], strict=True), strict=True)))
    lists = [each for each in document.values() if isinstance(each, list) and each]
    if records := [each for each in lists if isinstance(each[0], dict)]:
        return pl.read_json(json.dumps(max(records, key=len)).encode(), infer_schema_length=None)
    inner = list(document.values())
    if not all(isinstance(each, dict) for each in inner):
        return as_frame(document)
    # pandas writes {column: {row: value}} unless it is asked for {row: {column: value}}.
    rows = dict.fromkeys(key for each in inner for key in each)
    if all(map(str.isdigit, document)) > all(map(str.isdigit, rows)) or (
        len(inner) > len(rows) and not all(map(str.isdigit, rows))
    ):
        return as_frame(inner)
    return as_frame({name: list(map(column.get, rows)) for name, column in document.items()})


def _arrow(read: Callable[[bytes], pl.DataFrame], file: File, request: OpenRequest) -> pl.DataFrame:
    data = Path(file.path).read_bytes()
    start = data.find(b"\xff" * 4) + 4  # the schema comes first, after its length
    offsets = stand_ins(data[: start + 4 + int.from_bytes(data[start : start + 4], "little")])
    return with_own_offsets(read(with_stand_ins(data, offsets)), offsets)


def _arff(file: File, request: OpenRequest) -> pl.DataFrame:
    import arff

    def declaration(match: re.Match[str]) -> str:
        """As the library takes it. It has no dates, cuts integers short, and refuses ranges."""
        name, kind = match.groups()
        if not kind.startswith("{"):
            kind = "string" if kind.lower().startswith(("date", "string")) else "numeric"
        return f"@attribute {name} {kind}"

    text = re.sub(r"(?im)^[ \t]*@relation\s.*", "@relation table", _text(file).decode(), count=1)
    document = arff.loads(re.sub(_ATTRIBUTE, declaration, text))
    columns = []
    for at, (name, kind) in enumerate(document["attributes"]):
        dtype = pl.Categorical if isinstance(kind, list) else None
        columns.append(pl.Series(name, [row[at] for row in document["data"]], dtype, strict=False))
    return pl.DataFrame(columns)


def _libsvm(file: File, request: OpenRequest) -> pl.DataFrame:
    """Feature 7 is the column x7, and the target comes last."""
    from sklearn.datasets import load_svmlight_file

    with file.open() as stream:
        X, y = load_svmlight_file(stream, zero_based=True)
    # New rows need not reach the last feature that training had.
    known = [int(name[1:]) for name in request.expected if re.fullmatch(r"x\d+", name)]
    X.resize(len(y), max([X.shape[1], *(index + 1 for index in known)]))
    if X.shape[0] * X.shape[1] > MAX_LIBSVM_CELLS:
        raise InputError(
            f"{file.name} has {X.shape[0]:,} rows of {X.shape[1]:,} features, and the limit for a "
            f"libsvm table is {MAX_LIBSVM_CELLS:,} cells. In Python, give the sparse matrix of "
            "sklearn.datasets.load_svmlight_file to riata.ElasticNetCV."
        )
    first = 0 if 0 in known or 0 in X.indices else 1
    names = [f"x{index}" for index in range(first, X.shape[1])]
    frame = pl.DataFrame(X[:, first:].toarray(order="F"), names, orient="row")
    return frame.with_columns(target=y)


def _statistical(function: str, file: File, request: OpenRequest) -> pl.DataFrame:
    import pyreadstat

    read = getattr(pyreadstat, function)
    frame, about = read(file.path, output_format="polars", encoding=request.reading.encoding)
    labels = about.variable_value_labels
    frame = frame.with_columns(_labelled(frame[name], labels[name]) for name in labels)
    for name, display in about.original_variable_types.items():
        if (months := _STATA_PERIODS.get((display or "")[:3])) and frame[name].dtype.is_numeric():
            count = frame[name].cast(pl.Int64) * months
            frame = frame.with_columns(pl.date(1960 + count // 12, count % 12 + 1, 1).alias(name))
    return frame


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Codes as their labels. With labels on only some, such as 99 for 'refused', it is text."""
    distinct = codes.drop_nulls().unique()
    if not any(code in labels for code in distinct):
        return codes
    pairs = zip(distinct, spelled(distinct), strict=True)
    words = [labels.get(code, written) for code, written in pairs]
    text = codes.replace_strict(distinct, words, default=None, return_dtype=pl.String)
    return text.cast(pl.Categorical) if all(code in labels for code in distinct) else text


_READERS: dict[str, Callable[[File, OpenRequest], pl.DataFrame]] = {
    "JSON": _json,
    "ARFF": _arff,
    "libsvm": _libsvm,
    "Arrow": partial(_arrow, pl.read_ipc),
    "an Arrow stream": partial(_arrow, pl.read_ipc_stream),
    "Avro": lambda file, _: pl.read_avro(file.path),
    "Stata": partial(_statistical, "read_dta"),
    "SPSS": partial(_statistical, "read_sav"),
    "SAS": partial(_statistical, "read_sas7bdat"),
    "SAS transport": partial(_statistical, "read_xport"),
}
