"""The reading under which a column of dates makes sense: its order, century and clock."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from riata.reading.types import dates
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.inferring.spellings import DATES, Spelling, count, tagged
from riata.wording import shown

_LATEST_MIDDLE_YEAR = 2035
"""A column of two-digit years is put in the last century where its middle is no later than this.
It is fixed, so that a file reads the same in any year."""

_RANGE_OF_DAYS = 20  # a field that varies by as much is likelier to hold days than years
_NO_OFFSET = "+00:00"


def fitting_dates(seen: Sequence[Spelling], order: str) -> list[Spelling]:
    """The spellings that can be read in one order, or with '' in any."""
    tags = {"": DATES, "ymd": ("date",)}.get(order, ("date", "date?", order))
    alternatives = ("date", "ymd") if order == "ymd" else ("date",)
    return [each for each in seen if each.tag in tags or each.alternative in alternatives]


def is_serial(spelling: Spelling) -> bool:
    """Whether these cells could be a spreadsheet's numbers for dates."""
    first, last = dates.SERIALS
    is_plain = spelling.tag in ("whole", ".", ",") and not (spelling.suffix or spelling.grouped)
    return is_plain and first <= (spelling.low or 0) <= (spelling.high or 0) <= last


def with_date_style(
    name: str, seen: Sequence[Spelling], form: ColumnFormat, pattern: str, *, trained: bool
) -> tuple[ColumnFormat, str]:
    """The completed format, and a question if the order is in doubt. `pattern` is the user's."""
    seen = tagged(seen, DATES)
    order, question = _order_of(pattern or form.pattern) or form.order, ""
    if not order and not pattern:
        order, rivals = _order(seen)
        question = _question(name, seen, rivals) if rivals else ""
    short_dates = {date for each in seen for date in each.short_dates}
    years = {
        int(date.split()[0 if order == "ymd" and date[0].isdigit() else 2]) for date in short_dates
    }
    if pattern or not trained:
        form = replace(form, last_year=form.last_year or _last_year(years))
    zone = form.zone if trained else _zone(seen)
    return replace(form, order=order, pattern=pattern or form.pattern, zone=zone), question


def _order_of(pattern: str) -> str:
    if "%d" not in pattern or "%m" not in pattern or pattern.startswith("%Y"):
        return ""
    if pattern.startswith("%y"):
        return "ymd"
    return "dmy" if pattern.index("%d") < pattern.index("%m") else "mdy"


def _order(seen: Sequence[Spelling]) -> tuple[str, Sequence[str]]:
    """The order that reads the most cells; or '' and the orders that the user must choose from."""
    read = {order: count(fitting_dates(seen, order)) for order in ("dmy", "mdy", "ymd")}
    if not any(each.tag != "date" or each.alternative for each in seen):
        return "", ()
    best = [order for order in read if read[order] == max(read.values())]
    if "ymd" in best and len(best) > 1:
        verdict = _year_is_first({date for each in seen for date in each.short_dates})
        if verdict is None:
            return "", best
        best = ["ymd"] if verdict else best[:-1]
    doubtful = tagged(seen, ["date?"])
    if best == ["ymd"]:
        return "ymd", ()
    if len(best) == 1:
        # A spreadsheet of another country swaps day and month only where it can.
        contrary = count(tagged(seen, {"dmy", "mdy"} - {*best}))
        return ("", ("dmy", "mdy")) if contrary > 1 and doubtful else (best[0], ())
    if not doubtful:
        return "dmy" if tagged(seen, ["dmy"]) else "", ()
    dotted = re.match(r"\d+\.\d+\.\d{4}", doubtful[0].examples[0])  # nobody writes month.day.year
    return ("dmy", ()) if dotted else ("", best)


def _year_is_first(short_dates: Collection[str]) -> bool | None:
    """Of dates such as 23-01-15: days, unlike years, span the month or stay at one end of it."""
    fields = [date.split() for date in short_dates if date.replace(" ", "").isdigit()]
    first, middle, last = ({int(date[at]) for date in fields} for at in range(3))

    def likeness_to_days(values: set[int]) -> int:
        at_one_end = values == {1} or (min(values) >= 28 and len(middle) > 1)
        return 31 if at_one_end else max(values) - min(values)

    if likeness_to_days(first) >= likeness_to_days(last):
        # Over many months, days that vary only a little are as likely to be years.
        return (
            None
            if 0 < likeness_to_days(first) < _RANGE_OF_DAYS and len(middle) > 5 and len(fields) > 24
            else False
        )
    like_days = likeness_to_days(last) >= _RANGE_OF_DAYS and (max(last) >= 28 or last == {1})
    return True if like_days and len(middle) > 1 else None


def _question(name: str, seen: Sequence[Spelling], orders: Sequence[str]) -> str:
    first = (tagged(seen, ["date?"]) or [each for each in seen if each.alternative] or seen)[0]
    cell = first.examples[0]
    mark = (re.findall("[-/.]", cell) or ["/"])[0]
    codes = {"d": "%d", "m": "%m", "y": "%y" if first.short_dates else "%Y"}
    parts = [{"d": "the day", "m": "the month", "y": "the year"}[order[0]] for order in orders]
    flags = [f"--date-format {mark.join(codes[part] for part in order)}" for order in orders]
    return (
        f"{first.place}: {shown(cell)} in column {shown(name)} could have {' or '.join(parts)} "
        f"first. Pass {' or '.join(flags)}."
    )


def _last_year(years: Collection[int]) -> int:
    """The end of a hundred years that keep these together, as with births from 45 to 90."""
    if not years:
        return dates.POSIX_LAST_YEAR
    ordered = sorted(years)
    before = [ordered[-1] - 100, *ordered]
    gap, first = max((year - earlier, year) for earlier, year in zip(before, ordered, strict=False))
    length = 100 - gap
    start = 2000 + first if 2000 + first + length / 2 <= _LATEST_MIDDLE_YEAR else 1900 + first
    if dates.POSIX_LAST_YEAR - 99 <= start <= dates.POSIX_LAST_YEAR - length:
        return dates.POSIX_LAST_YEAR
    return start + 99 - gap // 4  # new rows are more often later than earlier


def _zone(seen: Sequence[Spelling]) -> str:
    """Hours follow the local clock. UTC is that clock only where no time has another offset."""
    offsets: Counter[str] = Counter()
    for spelling in seen:
        offsets.update({spelling.suffix: spelling.count} if spelling.suffix else {})
    if list(offsets) == [_NO_OFFSET]:
        return dates.UTC
    return dates.LOCAL if not offsets or _NO_OFFSET in offsets else offsets.most_common(1)[0][0]
