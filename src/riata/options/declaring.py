"""Declare an option once, for flags, YAML keys and Python keywords alike.

Settings are a dataclass whose fields come from `option`. Each field has a `Kind`, which reads a
value whether it arrives as typed text or as a Python object, and can type it out again.
"""

import csv
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

from riata.errors import InputError, suggestion

_MOST_STEPS = 10_000
_TRUTHS = dict.fromkeys(["true", "yes", "on", "1"], True)
_TRUTHS |= dict.fromkeys(["false", "no", "off", "0"], False)
_SIZE = re.compile(r"(?P<count>[\d.]+(e\d+)?) *((?P<prefix>[kmgt])(?P<binary>i)?)?b?")


class Kind(NamedTuple):
    wanted: str  # completes "--name takes ..."
    read: Callable[[Any], Any]  # raises ValueError or TypeError on anything else
    write: Callable[[Any], str] = str
    choices: tuple[str, ...] = ()


class Option(NamedTuple):
    name: str
    default: Any
    kind: Kind
    group: str
    metavar: str
    help: str
    negated: str = ""  # the help for --no-NAME, where a switch has no default


def option(
    default: Any, kind: Kind, metavar: str, help: str, group: str = "Options", negated: str = ""
) -> Any:
    """A dataclass field that is also a flag and a configuration key."""
    return field(default=default, metadata={"option": (kind, group, metavar, help, negated)})


def declared(settings: type) -> dict[str, Option]:
    """The options of a settings class, by name, in the order of their declaration."""
    marked = (each for each in fields(settings) if "option" in each.metadata)
    return {f.name: Option(f.name, f.default, *f.metadata["option"]) for f in marked}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_values(options: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """Checked values under their declared names. None stands for an option that is not given."""
    values: dict[str, Any] = {}
    for key, value in given.items():
        name = str(key).replace("-", "_")
        negated = options.get(name.removeprefix("no_")) if name not in options else None
        if name not in options and (negated is None or negated.kind is not SWITCH):
            known = [each.replace("_", "-") if "-" in str(key) else each for each in options]
            raise InputError(f"There is no option {key!r}.{suggestion(str(key), known)}")
        if value is None:
            continue
        found = negated or options[name]
        try:
            read = found.kind.read(value)
        except (ValueError, TypeError, OverflowError, csv.Error):
            text = repr(value) if len(repr(value)) <= 60 else repr(value)[:57] + "..."
            hint = suggestion(str(value), found.kind.choices)
            raise InputError(f"{flag(name)} takes {found.kind.wanted}, not {text}.{hint}") from None
        if found.name in values:
            raise InputError(f"{flag(found.name)} is given twice. Keep one.")
        values[found.name] = not read if negated else read
    return values


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _finite(value: Any) -> float:
    _require(isinstance(value, str | Real) and not isinstance(value, bool))
    _require(math.isfinite(float(value)))
    return float(value)


def _write_number(value: float) -> str:
    return repr(value).removesuffix(".0")


def number(wanted: str, allowed: Callable[[float], bool] = math.isfinite) -> Kind:
    def read(value: Any) -> float:
        _require(allowed(_finite(value)))
        return _finite(value)

    return Kind(wanted, read, _write_number)


def whole(least: int) -> Kind:
    def read(value: Any) -> int:
        nearest = _finite(value)  # which admits 1e6, but would round a long seed
        _require(nearest.is_integer() and nearest >= least)
        return int(value if isinstance(value, Integral) or str(value).isdecimal() else nearest)

    return Kind(f"a whole number, at least {least}", read)


def choice(*choices: str) -> Kind:
    def read(value: Any) -> str:
        by_letters = {each.replace("-", ""): each for each in choices}
        letters = re.sub(r"[-_ ]", "", str(value).lower())
        _require(letters in by_letters)
        return by_letters[letters]

    wanted = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    return Kind(wanted, read, choices=choices)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, str):
        cells = next(csv.reader([value], skipinitialspace=True), [])
        return [cell.strip() for cell in cells if cell.strip()]
    return value if isinstance(value, Iterable) and not isinstance(value, Mapping) else [value]


def several(item: Kind, wanted: str, least: int = 1) -> Kind:
    """A tuple, from a sequence or from text with commas; double quotes protect a comma."""

    def read(value: Any) -> tuple[Any, ...]:
        items = tuple(item.read(each) for each in _items(value))
        _require(len(items) >= least)
        return items

    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace('"', '""')) if "," in text or '"' in text else text

    return Kind(wanted, read, lambda items: ",".join(quoted(item.write(each)) for each in items))


def _spaced(start: float, stop: float, count: int) -> tuple[float, ...]:
    """Evenly spaced values, as one would type them: 0.3, not 0.30000000000000004."""
    _require(2 <= count <= _MOST_STEPS)
    ends = [(start * (count - 1 - i) + stop * i) / (count - 1) for i in range(count)]
    return tuple(float(f"{each:.15g}") for each in ends)


def grid(item: Kind, wanted: str) -> Kind:
    """Distinct numbers, from a list or from START:STOP:COUNT."""
    listed = several(item, wanted)

    def read(value: Any) -> tuple[float, ...]:
        if isinstance(value, str) and ":" in value:
            start, stop, count = value.split(":")
            value = _spaced(item.read(start), item.read(stop), int(count))
        return tuple(dict.fromkeys(listed.read(value)))

    def write(values: tuple[float, ...]) -> str:
        if 3 < len(values) <= _MOST_STEPS and values == _spaced(values[0], values[-1], len(values)):
            return f"{item.write(values[0])}:{item.write(values[-1])}:{len(values)}"
        return listed.write(values)

    return Kind(wanted, read, write)


def _switch(value: Any) -> bool:
    _require(str(value).lower() in _TRUTHS)
    return _TRUTHS[str(value).lower()]


def _text(value: Any) -> str:
    _require(isinstance(value, str) and value and "\0" not in value)
    return value


def _label(value: Any) -> str | int:
    return (
        int(value) if isinstance(value, Integral) and not isinstance(value, bool) else _text(value)
    )


def _pair(value: Any) -> tuple[str | int, ...]:
    """Text is cut at every colon, since only the table can say which lie within a name."""
    pieces = tuple(map(_label, value.split(":") if isinstance(value, str) else value))
    _require(len(pieces) == 2 or (len(pieces) > 2 and isinstance(value, str)))
    return pieces


def _cell(value: Any) -> str:
    text = str(value)
    _require(text and not isinstance(value, list | tuple | set | dict))
    return text


def _markers(value: Any) -> tuple[str, ...]:
    markers = [value] if isinstance(value, str | Real) else list(value)
    _require(all(isinstance(each, str | Real) for each in markers))
    return tuple(map(str, markers))


def _path(value: Any) -> str:
    return os.path.expanduser(_text(os.fspath(value)))


def _table(value: Any) -> Any:
    return _path(value) if isinstance(value, str | os.PathLike) else value


def _fraction(value: Any) -> float:
    percent = isinstance(value, str) and value.endswith("%")
    fraction = _finite(value[:-1]) / 100 if percent else _finite(value)
    _require(0 < fraction < 1)
    return fraction


def _size(value: Any) -> int:
    match = _SIZE.fullmatch(str(value).strip().lower())
    if match is None:
        raise ValueError
    power = " kmgt".index(match["prefix"] or " ")
    size = int(float(match["count"]) * (1024 if match["binary"] else 1000) ** power)
    _require(size > 0)
    return size


def _write_size(size: int) -> str:
    power = max(power for power in range(5) if size % 1000**power == 0)
    return f"{size // 1000**power}{' KMGT'[power].strip()}B"


SWITCH = Kind("true or false", _switch)
TEXT = Kind("text", _text)
LABEL = Kind("a name, or a position from 1", _label)
COLUMNS = several(LABEL, "names or positions with commas between them", least=0)
PAIRS = several(
    Kind("two columns", _pair, lambda pieces: ":".join(map(str, pieces))),
    "pairs of columns, such as bmi:smoker,age:sex",
    least=0,
)
CELL = Kind("one value", _cell)
MARKERS = Kind("text", _markers)  # the one flag that is repeated, since a marker may hold a comma
PATH = Kind("a file name", _path)
TABLE = Kind("a file name", _table)  # or, in Python, a frame
FRACTION = Kind("a fraction between 0 and 1, such as 0.2", _fraction)
SIZE = Kind("a size such as 500MB or 2GB", _size, _write_size)
