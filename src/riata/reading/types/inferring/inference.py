"""From the tally of a column's spellings to its format, or to a question that asks for it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from riata.reading.source import Reading
from riata.reading.types import cells, dates, numbers
from riata.reading.types.column_format import CLOCK, ColumnFormat
from riata.reading.types.conversion import misfit
from riata.reading.types.inferring.date_styles import fitting_dates, is_serial, with_date_style
from riata.reading.types.inferring.decimal_marks import DecimalMarks
from riata.reading.types.inferring.findings import Findings
from riata.reading.types.inferring.spellings import (
    EXAMPLES,
    NUMBERS,
    Spelling,
    count,
    examples,
    tagged,
)
from riata.reading.types.inferring.suffixes import (
    could_be_fractions,
    fitting_numbers,
    with_suffixes,
)
from riata.wording import shown

STRAY_SHARE = 0.05
"""Cells rarer than this among numbers or dates are taken for mistakes, not for levels. Among
measurements, which have many distinct values, twice as many are."""

_MARKERS = 3  # so few distinct words among measurements stand for missing values, however common
_BOOLEANS = ({"true"}, {"false"}, *map(set, cells.TRUTHS))
_UNTRAINED = ColumnFormat("number")
_FIRST = {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first", "": ""}


@dataclass
class Inference:
    """Decides the formats of one table's columns of text."""

    reading: Reading
    marks: DecimalMarks
    findings: Findings
    comma_is_noted: bool  # for the whole file
    patterns: Mapping[str, str]  # of dates, by column

    def format(
        self, name: str, seen: Sequence[Spelling], trained: ColumnFormat | None
    ) -> ColumnFormat:
        """The format of one column. A `trained` format fixes the kind and the unit."""
        placeholders = tagged(seen, ["placeholder"])
        seen = [spelling for spelling in seen if spelling.tag != "placeholder"]
        form = trained or self._kind(name, seen, has_placeholders=bool(placeholders))
        if form.kind == "text":
            return form
        if form.kind == "boolean":
            if unknown := sorted(examples(seen) - set(cells.FLAGS)):
                decision = f"Read {shown(unknown[0])} as missing, being neither true nor false"
                self.findings.note(decision, name)
            return form
        for spelling in placeholders:
            self.findings.note(f"Read {shown(spelling.examples[0])} as missing", name)
        question = ""
        if form.kind == "date":
            form, question = self._date(name, seen, form, trained=bool(trained))
        elif form.unit == CLOCK:
            self.findings.note("Read times as hours", name)
        else:
            form, question = self._number(name, seen, trained)
        if question:
            self.findings.problems.append(question)
            return form
        return self._with_strays(name, seen, form, trained=bool(trained))

    def _kind(self, name: str, seen: Sequence[Spelling], has_placeholders: bool) -> ColumnFormat:
        """The kind that reads the most cells, if the others are few; and otherwise text."""
        if not seen:
            return ColumnFormat("text" if has_placeholders else "number")
        if not has_placeholders and examples(seen) in _BOOLEANS:
            return ColumnFormat("boolean")
        if all(each.tag == "word" for each in seen):
            return ColumnFormat("text")
        # Either decimal mark will do here: a column that has both still holds numbers.
        unmarked = [replace(each, tag="whole") if each.tag in ".," else each for each in seen]
        mark = self.marks.of_table or "."
        number = with_suffixes(unmarked, ColumnFormat("number", mark), trained=False)
        candidates = [number, ColumnFormat("date")]
        if dates.is_name_of_dates(name) and any(map(is_serial, seen)):
            candidates.insert(0, ColumnFormat("date", serial=True))
        candidates += [ColumnFormat("number", unit=CLOCK)] * _could_be_hours(seen)
        form = max(candidates, key=lambda form: count(_split(unmarked, form)[0]))
        fitting, strays = _split(unmarked, form)
        if not strays or _are_few(strays, fitting):
            return form
        if len(tagged(seen, NUMBERS)) == len(seen) and len(examples(seen)) >= EXAMPLES:
            if question := _question_of_scale(name, seen):
                self.findings.problems.append(question)
            self.findings.note("Read as labels, since the numbers' units differ", name)
        elif count(fitting) >= count(strays) and not form.unit.isalpha():
            self.findings.note("Read as labels, since words are mixed with the values", name)
        return ColumnFormat("text")

    def _number(
        self, name: str, seen: Sequence[Spelling], trained: ColumnFormat | None
    ) -> tuple[ColumnFormat, str]:
        learned = trained or _UNTRAINED
        decimal, question = self.marks.choose(name, seen, learned)
        form = with_suffixes(seen, replace(learned, decimal=decimal), trained=bool(trained))
        read = fitting_numbers(seen, form)
        self.marks.record(name, read, decimal, learned)
        thousands = numbers.other_mark(decimal or ".") + "?"
        grouped = any(spelling.grouped or spelling.tag == thousands for spelling in read)
        with_comma = decimal == "," and tagged(read, [",", ",?"]) and not self.comma_is_noted
        suffixed = [spelling for spelling in read if spelling.suffix]
        multiplied = [each.examples[0] for each in suffixed if form.factor(each.suffix) != 1]
        decisions = {
            "Read with a decimal comma (--decimal)": with_comma,
            "Read with thousands marks (--decimal)": grouped,
            f"Read as numbers in {form.unit} (--categorical)": form.unit and suffixed,
            f"Multiplied out {shown(''.join(multiplied[:1]))} and the like": multiplied,
            "Left out the flags after numbers (--categorical)": form.flagged and suffixed,
            "Read numbers without a % sign as percentages (5 is 5%)": (
                form.unit == "%" and read and not suffixed
            ),
        }
        for decision in filter(decisions.get, decisions):
            self.findings.note(decision, name)
        if not question and could_be_fractions(read, form):
            first = next(spelling for spelling in read if spelling.high)
            question = (
                f"{first.place}: column {shown(name)} held percentages such as 5% in training, "
                "but has bare numbers here that could be fractions, as a workbook stores 5% as "
                "0.05. Write them as text with their % signs; saving a sheet as CSV does so."
            )
        return replace(form, grouped=grouped, separator=self.marks.separator), question

    def _date(
        self, name: str, seen: Sequence[Spelling], form: ColumnFormat, *, trained: bool
    ) -> tuple[ColumnFormat, str]:
        pattern = (self.reading.date_format or "") if trained else self.patterns.get(name, "")
        form, question = with_date_style(name, seen, form, pattern, trained=trained)
        if form.serial and any(map(is_serial, seen)):
            self.findings.note("Read a spreadsheet's serial numbers as dates", name)
        else:
            self.findings.note(f"Read as dates{_FIRST[form.order]} (--date-format)", name)
        if form.last_year not in (0, dates.POSIX_LAST_YEAR):
            years = f"{form.last_year - 99} to {form.last_year}"
            self.findings.note(f"Read two-digit years as {years}", name)
        if re.fullmatch(dates.OFFSET, form.zone) and any(each.suffix == "+00:00" for each in seen):
            self.findings.note(f"Moved times from UTC to {form.zone}, as most in training", name)
        return form, question

    def _with_strays(
        self, name: str, seen: Sequence[Spelling], form: ColumnFormat, *, trained: bool
    ) -> ColumnFormat:
        """Let a few cells that the format cannot read be missing, and refuse more."""
        fitting, strays = _split(seen, form)
        if form.kind == "number" and form.unit != CLOCK:
            strays = [each for each in strays if not examples([each]) <= {"true", "false"}]
        if not strays:
            return form
        tolerable = _are_few(strays, fitting)
        if trained and not tolerable:
            # New rows keep their totals and footnotes, and may be any few of the training rows.
            words = count(tagged(strays, ["word"])) == count(strays) < count(fitting)
            tolerable = words or (form.lenient and len(examples(strays)) < EXAMPLES)
        if tolerable and not self.reading.strict:
            self.findings.unreadable[name] = strays
        else:
            first, more = strays[0], count(strays) - 1
            are_few = tolerable or len(examples(strays)) <= _MARKERS
            problem = misfit(first.place, name, first.examples[0], form, are_few=are_few)
            others = f" The column has {more:,} more that cannot be read." * bool(more)
            self.findings.problems.append(problem + others)
        return replace(form, lenient=True)


def _split(seen: Sequence[Spelling], form: ColumnFormat) -> tuple[list[Spelling], list[Spelling]]:
    """The spellings that a format can read, and the strays."""
    if form.kind == "date":
        fitting = fitting_dates(seen, form.order) + list(filter(is_serial, seen)) * form.serial
    elif form.unit == CLOCK:
        fitting = list(filter(_is_in_hours, seen))
    else:
        fitting = fitting_numbers(seen, form)
    fits = set(map(id, fitting))
    return fitting, [spelling for spelling in seen if id(spelling) not in fits]


def _are_few(strays: Sequence[Spelling], fitting: Sequence[Spelling]) -> bool:
    measured = len(examples(fitting)) >= EXAMPLES
    most = max(1, STRAY_SHARE * (1 + measured) * (count(strays) + count(fitting)))
    is_rare = count(strays) <= most and count(strays) < count(fitting)
    return is_rare or (measured and len(examples(strays)) <= _MARKERS)


def _is_in_hours(spelling: Spelling) -> bool:
    if spelling.tag in NUMBERS:
        return dates.hours_in(spelling.suffix) is not None and not spelling.grouped
    dotted = (re.fullmatch(r"\d\d?\.\d\d\.\d\d", cell) for cell in spelling.examples)
    return spelling.tag == "clock" or all(dotted)  # 10.11.12 is tallied as a date


def _could_be_hours(seen: Sequence[Spelling]) -> bool:
    """Times, or durations in hours and another unit. Without hours, m might be months."""
    units = {dates.hours_in(spelling.suffix) for spelling in tagged(seen, NUMBERS)} - {None}
    return bool(tagged(seen, ["clock"])) or (1 in units and len(units) > 1)


def _question_of_scale(name: str, seen: Sequence[Spelling]) -> str:
    """Ask about measurements of which some have one suffix, and the others none."""
    bare = [spelling for spelling in seen if not spelling.suffix]
    others = [spelling for spelling in seen if spelling.suffix]
    if not bare or not others or re.fullmatch("[A-Z]", others[0].suffix):  # 12A and 12 are codes
        return ""
    if not {each.suffix for each in others} <= numbers.unit_spellings(others[0].suffix):
        return ""
    return (
        f"{others[0].place}: column {shown(name)} has {shown(others[0].examples[0])} beside "
        f"{shown(bare[0].examples[0])}, which may be on another scale. Write all its numbers in "
        f"one unit, or pass --categorical {shown(name)} if they are labels."
    )
