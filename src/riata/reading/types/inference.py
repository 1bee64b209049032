"""From the tally of a column's spellings to its format, or to a message that asks for it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from riata.errors import InputError
from riata.reading.source import Reading, listed, shown
from riata.reading.types import cells
from riata.reading.types.column_format import CLOCK, ColumnFormat, misfit
from riata.reading.types.spellings import EXAMPLES, Spelling

NUMBERS = ("whole", ".", ",", ".?", ",?")
DATES = ("date", "dmy", "mdy", "date?")
STRAY_SHARE = 0.05
"""Words rarer than this among numbers or dates are taken for mistakes, not for levels."""

_MULTIPLIERS = ("k", "K", "M", "B", "bn", "mn")
_POINT_CURRENCIES = ("$", "US$", "£", "¥", "₹")  # $1,234 is no price with three decimals
_BOOLEANS = ({"true"}, {"false"}, *map(set, cells.TRUTHS))


@dataclass
class Inference:
    """Decides the formats of one table's columns, and keeps a note of what it decided."""

    reading: Reading
    separator: str
    decimal: str  # the mark that the table shows as a whole, if it shows just one
    plain_decimal: str  # the mark of the columns that came already parsed
    _decisions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def notes(self) -> list[str]:
        return [f"{decision}: {listed(names)}" for decision, names in self._decisions.items()]

    def format(
        self, name: str, seen: Sequence[Spelling], trained: ColumnFormat | None
    ) -> ColumnFormat:
        """The format of a column of text. A `trained` format fixes the kind and the unit."""
        present = [spelling for spelling in seen if spelling.tag != "placeholder"]
        form = trained or self._kind(name, present, placeholders=len(present) < len(seen))
        if form.kind == "text":
            return form
        if form.kind == "boolean":
            self._note_unknown_flags(name, present)
            return form
        for spelling in _tagged(seen, ["placeholder"]):
            self._decisions[f"Read {shown(spelling.examples[0])} as missing"].append(name)
        if form.kind == "date":
            form = self._date(name, present, form)
        elif form.unit == CLOCK:
            self._decisions["Read times as hours"].append(name)
        else:
            form = self._number(name, present, form)
        fitting = _fitting(present, form)
        for spelling in present:
            if spelling not in fitting and not _examples([spelling]) <= {"true", "false"}:
                raise misfit(spelling.chunk, spelling.row, name, spelling.examples[0], form)
        return form

    def note_bare(self, name: str, form: ColumnFormat) -> None:
        """A spreadsheet stores 5% as 0.05, so say how a number without its sign is taken."""
        if form.unit == "%":
            self._decisions["Read numbers without a % sign as percentages (5 is 5%)"].append(name)

    def _kind(self, name: str, seen: Sequence[Spelling], placeholders: bool) -> ColumnFormat:
        if not seen:
            return ColumnFormat("text" if placeholders else "number")
        if not placeholders and _examples(seen) in _BOOLEANS:
            return ColumnFormat("boolean")
        candidates = [ColumnFormat("number", unit=_shared_unit(seen)), ColumnFormat("date")]
        if _tagged(seen, ["clock"]):
            candidates.append(ColumnFormat("number", unit=CLOCK))
        form = max(candidates, key=lambda form: _count(_fitting(seen, form)))
        fitting = _fitting(seen, form)
        strays = [spelling for spelling in seen if spelling not in fitting]
        rare = _count(strays) <= max(1, STRAY_SHARE * _count(seen)) and (
            _count(fitting) > _count(strays)
        )
        like_markers = len(_examples(strays)) <= 3 and len(_examples(fitting)) >= EXAMPLES
        if not strays or rare or like_markers:
            return form
        numbers = _tagged(seen, NUMBERS)
        if len(numbers) == len(seen) and len(_examples(seen)) >= EXAMPLES:
            self._decisions["Read as labels, since the numbers' units differ"].append(name)
        elif _count(fitting) >= _count(strays) and not form.unit.isalpha():
            self._decisions["Read as labels, since words are mixed with the values"].append(name)
        return ColumnFormat("text")

    def _number(self, name: str, seen: Sequence[Spelling], form: ColumnFormat) -> ColumnFormat:
        # A sheet stores prices as bare numbers, and writes the currency when it saves them as text.
        if not form.unit and re.fullmatch(cells.CURRENCY, unit := _shared_unit(seen)):
            form = replace(form, unit=unit)
        decimal = self.reading.decimal or self._decimal(name, seen, form)
        other = ",?" if decimal == "." else ".?"
        grouped = any(spelling.grouped or spelling.tag == other for spelling in seen)
        noted = self.separator and self.plain_decimal == ","  # once, for the whole file
        if decimal == "," and _tagged(seen, [",", ",?"]) and not noted:
            self._decisions["Read with a decimal comma (--decimal)"].append(name)
        if grouped:
            self._decisions["Read with thousands marks (--decimal)"].append(name)
        if any(spelling.unit for spelling in seen):
            self._decisions[f"Read as numbers in {form.unit} (--categorical)"].append(name)
        elif seen:
            self.note_bare(name, form)
        return replace(form, decimal=decimal, grouped=grouped, separator=self.separator)

    def _decimal(self, name: str, seen: Sequence[Spelling], trained: ColumnFormat) -> str:
        """The column's own evidence decides; then the rest of the table and the training file."""
        points, commas = _count(_tagged(seen, ["."])), _count(_tagged(seen, [","]))
        if points or commas:
            return "," if commas > points else "."
        doubtful = _tagged(seen, [",?", ".?"])
        if not doubtful:
            return self.decimal
        habit = trained.decimal if trained.separator == self.separator else ""
        only_points = not _tagged(seen, [",?"])
        if self.decimal:
            if habit in ("", self.decimal):
                return self.decimal
        elif habit:
            if habit == "." or trained.grouped or not _tagged(seen, [".?"]):
                return habit
        elif self.separator != ";" and (only_points or trained.unit in _POINT_CURRENCIES):
            return "."
        first = doubtful[0]
        raise InputError(
            f"{_place(first)}: {shown(first.examples[0])} in column {shown(name)} could have a "
            "decimal mark or a thousands mark. Pass --decimal . or --decimal , to name the "
            "decimal mark."
        )

    def _date(self, name: str, seen: Sequence[Spelling], form: ColumnFormat) -> ColumnFormat:
        pattern = self.reading.date_format or form.pattern
        order = form.order
        if "%d" in pattern and "%m" in pattern and not pattern.startswith("%Y"):
            order = "dmy" if pattern.index("%d") < pattern.index("%m") else "mdy"
        days, months = _count(_tagged(seen, ["dmy"])), _count(_tagged(seen, ["mdy"]))
        if not order and (days or months):
            order = "dmy" if days >= months else "mdy"
        if not order and (doubtful := _tagged(seen, ["date?"])):
            cell = doubtful[0].examples[0]
            if not re.match(r"\d+\.\d+\.\d{4}", cell):  # nobody writes month.day.year
                raise InputError(
                    f"{_place(doubtful[0])}: {shown(cell)} in column {shown(name)} could have the "
                    "day or the month first. Pass --date-format %d/%m/%Y or --date-format %m/%d/%Y."
                )
            order = "dmy"
        first = {"dmy": ", day first", "mdy": ", month first", "": ""}[order]
        self._decisions[f"Read as dates{first} (--date-format)"].append(name)
        return replace(form, order=order, pattern=pattern)

    def _note_unknown_flags(self, name: str, seen: Sequence[Spelling]) -> None:
        if unknown := sorted(_examples(seen) - set(cells.FLAGS)):
            decision = f"Read {shown(unknown[0])} as missing, being neither true nor false"
            self._decisions[decision].append(name)


def _fitting(seen: Sequence[Spelling], form: ColumnFormat) -> list[Spelling]:
    """The spellings that a format can read."""
    if form.kind == "date":
        wrong_order = {"dmy": "mdy", "mdy": "dmy"}.get(form.order)
        return _tagged(seen, set(DATES) - {wrong_order})
    if form.unit == CLOCK:  # 10.11.12 is tallied as a date
        return [
            spelling
            for spelling in seen
            if spelling.tag == "clock"
            or all(re.fullmatch(r"\d\d?\.\d\d\.\d\d", cell) for cell in spelling.examples)
        ]
    wrong_mark = {".": ",", ",": "."}.get(form.decimal)
    units = cells.unit_spellings(form.unit)
    if form.unit.lstrip("$€£") not in _MULTIPLIERS:
        units.add("")
    fitting = [each for each in _tagged(seen, set(NUMBERS) - {wrong_mark}) if each.unit in units]
    if form.unit == "%" and any(each.unit for each in fitting):  # beside 5%, 0.06 may be 6%
        return [each for each in fitting if each.unit or not _are_fractions(each.examples)]
    return fitting


def _are_fractions(numbers: Sequence[str]) -> bool:
    joined = " ".join(numbers)
    return all(re.match(r"-?0?[.,]", each) for each in numbers) and bool(re.search("[1-9]", joined))


def _shared_unit(seen: Sequence[Spelling]) -> str:
    """The unit on most numbers. A currency may be on only a few, as in accounts."""
    counts: Counter[str] = Counter()
    for spelling in _tagged(seen, NUMBERS):
        counts[spelling.unit] += spelling.count
    for unit, _ in counts.most_common(EXAMPLES):
        alike = cells.unit_spellings(unit)
        count = sum(counts[each] for each in alike)
        if unit and (2 * count > counts.total() or re.fullmatch(cells.CURRENCY, unit)):
            # One value with letters, such as 4WD, is a label.
            with_unit = [spelling for spelling in seen if spelling.unit in alike]
            return unit if len(_examples(with_unit)) > 1 or not unit.isalpha() else ""
    return ""


def _tagged(seen: Sequence[Spelling], tags: Collection[str | None]) -> list[Spelling]:
    return [spelling for spelling in seen if spelling.tag in tags]


def _count(seen: Sequence[Spelling]) -> int:
    return sum(spelling.count for spelling in seen)


def _examples(seen: Sequence[Spelling]) -> set[str]:
    return {cell.lower() for spelling in seen for cell in spelling.examples}


def _place(spelling: Spelling) -> str:
    return f"{spelling.chunk.origin}, {spelling.chunk.locate([spelling.row])[0]}"
