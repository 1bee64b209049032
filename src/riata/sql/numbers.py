"""Read a number from a cell as the model's training table wrote it: 1,248 CC, $4.6k or 18:30."""

import re
from collections.abc import Sequence

from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.numbers import CURRENCY, other_mark
from riata.sql.dialect import SqlDialect, case, literal, when
from riata.sql.steps import QuerySteps

_AMOUNT = re.compile(rf"[-+(−]? *({CURRENCY})? *[-+(]?[0-9.,'’ ]*[0-9]\)? *(.*?)\)?")
_REWRITTEN = {" ": "", "'": "", "’": "", "−": "-", "(": "-", ")": ""}


def plain_number(sql: SqlDialect, text: str) -> str:
    return when({sql.is_number(text): sql.real(text)})


def is_plain(form: ColumnFormat, shapes: Sequence[str]) -> bool:
    dressed = form.unit or form.grouped or form.decimal == "," or form.multipliers or form.flagged
    return not (dressed or any("−" in shape or "(" in shape for shape in shapes))


def amount(
    sql: SqlDialect, steps: QuerySteps, text: str, form: ColumnFormat, shapes: Sequence[str]
) -> str:
    """Digits with their marks, times the factor of their suffix. NULL for another suffix."""
    parts = {match.groups("") for shape in shapes if (match := _AMOUNT.fullmatch(shape))}
    parts |= {(form.unit, "") if re.fullmatch(CURRENCY, form.unit) else ("", form.unit)}
    decimal = form.decimal or "."
    changes = dict.fromkeys(sorted({each for each, _ in parts if each}, key=len, reverse=True), "")
    changes |= {old: new for old, new in _REWRITTEN.items() if old in " " + "".join(shapes)}
    factors = {} if form.needs_unit else {"": 1.0}
    for currency, suffix in sorted(parts):
        if suffix and (factor := form.factor(currency + suffix) or form.factor(suffix)):
            for old, new in changes.items():
                suffix = suffix.replace(old, new)
            factors[suffix] = factor
    bare = steps.shared(sql.replaced(text, changes))
    suffix = steps.shared(sql.after(bare, "0123456789+-.,"))
    marks = {other_mark(decimal): ""} if form.grouped else {}
    marks |= {",": "."} if decimal == "," else {}
    digits = steps.shared(sql.replaced(sql.before(bare, suffix), marks))
    scale = case(suffix, {sql.string(each): literal(size) for each, size in factors.items()})
    value = f"{plain_number(sql, digits)} * {scale}"
    with_exponent = plain_number(sql, steps.shared(sql.replaced(text, {decimal: "."})))
    has_exponent = f"LOWER({text}) LIKE '%e%'"
    return f"COALESCE({value}, {when({has_exponent: with_exponent})})"


def hours(sql: SqlDialect, steps: QuerySteps, text: str) -> str:
    """A time or an interval such as 18:30, 6:30:15 pm or 2 days 04:00:00. Else a plain number."""
    past_days = steps.shared(sql.after(text, "-0123456789"))
    in_days = f"{past_days} LIKE ' day%'"
    days = when({in_days: sql.real(sql.before(text, past_days))}, "0")
    time = steps.shared(when({in_days: sql.after(past_days, " days,+")}, text))
    sign = when({f"{time} LIKE '-%'": "-1"}, "1")
    hour, seconds = time_of_day(sql, steps, steps.shared(sql.after(time, "-")))
    written = f"({in_days} OR {sql.after(text, '-0123456789')} LIKE ':__%')"
    return when(
        {written: f"24 * {days} + {sign} * ({hour} + {seconds} / 3600)"},
        plain_number(sql, text),
    )


def time_of_day(sql: SqlDialect, steps: QuerySteps, time: str) -> tuple[str, str]:
    """The hour, and the seconds past it, of a text such as 9:05, 09:05:30.25 or 9:05 PM; or 0."""
    digits = "0123456789"
    past_hour = steps.shared(sql.after(time, digits))
    minute, second = sql.piece(past_hour, 2, 2), steps.shared(sql.piece(past_hour, 5))

    def number(text: str) -> str:
        return sql.real(sql.joined("'0'", text))

    hour = steps.shared(number(sql.before(time, past_hour)))
    lower = f"LOWER({past_hour})"
    noon = {
        f"{lower} LIKE '%pm%' AND {hour} < 12": "12",
        f"{lower} LIKE '%am%' AND {hour} = 12": "-12",
    }
    minutes = when(
        {f"{past_hour} LIKE ':__%' AND {sql.after(minute, digits)} = ''": number(minute)}, "0"
    )
    rest = number(sql.before(second, sql.after(second, digits + ".")))
    rest = when({f"{past_hour} LIKE ':__:%'": rest}, "0")
    return steps.shared(f"({hour} + {when(noon, '0')})"), f"(60 * {minutes} + {rest})"
