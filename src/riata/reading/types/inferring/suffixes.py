"""What the suffixes of a column's numbers mean: its unit, multipliers, or flags.

A suffix on only some cells may change their scale. So it is taken off only where it is a known
multiplier, or where the numbers with it and without it are of like size.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from riata.reading.types import numbers
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.inferring.spellings import EXAMPLES, NUMBERS, Spelling, examples, tagged

_WIDEST_GAP = 100
"""A letter is a multiplier if that puts its least number within this factor of the others."""

_SCALES = ("k", "K", "M", "B", "bn", "mn")  # units if every cell had them; then new ones must too
_MEASURED = 6  # distinct cells: fewer may be codes, such as 1, 2 and 2b


def with_suffixes(seen: Sequence[Spelling], form: ColumnFormat, *, trained: bool) -> ColumnFormat:
    """A format with its decimal mark, completed. Training has fixed the unit of a `trained` one."""
    seen = tagged(seen, set(NUMBERS) - {numbers.other_mark(form.decimal or ".")})
    bare = [spelling for spelling in seen if not spelling.suffix]
    if len(bare) == len(seen):
        return replace(form, needs_unit=form.unit.lstrip("$€£") in _SCALES)
    if not numbers.split_multiplier(form.unit)[0]:
        form = replace(form, multipliers=_multipliers(seen, form))
    form = replace(form, flagged=form.flagged or _are_flagged(seen, form))
    unit = _shared_unit(seen, form)
    # A sheet stores prices as bare numbers, and writes the currency when it saves them as text.
    if not trained or (not form.unit and numbers.is_currency(unit)):
        form = replace(form, unit=unit)
    suffixed = [each for each in seen if each.suffix and form.factor(each.suffix)]
    if not trained or form.needs_unit or form.unit in ("%", *_SCALES):
        form = replace(form, needs_unit=_bare_is_doubtful(bare, suffixed, form))
    if not trained and (form.unit == "%" or form.multipliers):
        form = replace(form, largest=_rounded_up(sizes([*bare, *suffixed], form)[1]))
    return form


def fitting_numbers(seen: Sequence[Spelling], form: ColumnFormat) -> list[Spelling]:
    """The spellings that a format of numbers can read."""
    return [
        spelling
        for spelling in tagged(seen, set(NUMBERS) - {numbers.other_mark(form.decimal or ".")})
        if form.factor(spelling.suffix)
        if spelling.suffix or not (form.needs_unit and spelling.high)
    ]


def sizes(seen: Sequence[Spelling], form: ColumnFormat) -> tuple[float, float]:
    """The least and the greatest size other than 0, as the format reads them; or 0 and 0."""
    thousands = numbers.other_mark(form.decimal or ".") + "?"
    ends = [
        size * (1000 if each.tag == thousands else 1) * (form.factor(each.suffix) or 1)
        for each in seen
        for size in (each.low, each.high)
        if size and math.isfinite(size)
    ]
    return min(ends, default=0.0), max(ends, default=0.0)


def could_be_fractions(seen: Sequence[Spelling], trained: ColumnFormat) -> bool:
    """Whether bare numbers for a column of percentages may be as a sheet stores them: 0.05."""
    if trained.unit != "%" or any(spelling.suffix for spelling in seen):
        return False
    as_percentage = 100 * sizes(seen, trained)[1]
    return 0 < as_percentage <= min(10 * trained.largest, 1.2 * max(100, trained.largest))


def _multipliers(seen: Sequence[Spelling], form: ColumnFormat) -> str:
    """Words always multiply. A letter does with a currency, or where the sizes call for it."""
    by_key: dict[str, list[Spelling]] = {}
    priced = set()
    for spelling in seen:
        key, rest = numbers.split_multiplier(spelling.suffix)
        by_key.setdefault(key, []).append(spelling)
        priced.update([key] * numbers.is_currency(rest))
    plain = by_key.pop("", [])
    keys = set(form.multipliers.split()) | (by_key.keys() - numbers.MULTIPLIER_LETTERS.keys())
    keys |= priced - {""}
    if any(each.suffix and not numbers.is_currency(each.suffix) for each in plain):
        plain = [each for each in plain if each.suffix == form.unit]  # 5m is no million beside 9 km
    scaled = replace(form, unit="", multipliers="")
    reach = max(sizes(plain, scaled)[1], form.largest)
    previous = ""
    for key in sorted(by_key, key=numbers.MULTIPLIERS.__getitem__):
        low, high = (numbers.MULTIPLIERS[key] * size for size in sizes(by_key[key], scaled))
        is_near = low <= _WIDEST_GAP * reach and key not in ("L", "T")
        # K, M and B vouch for each other, as do L and Cr.
        if is_near or key in keys or (key in ("M", "B", "T") and previous in keys):
            keys |= {key, previous} if previous in ("K", "M", "L") else {key}
        elif reach:
            continue
        previous, reach = key, max(reach, high)
    return " ".join(sorted(keys))


def _are_flagged(seen: Sequence[Spelling], form: ColumnFormat) -> bool:
    flagged = [each for each in seen if numbers.split_flag(each.suffix)[0]]
    flagged = [each for each in flagged if not form.factor(each.suffix)]
    if all(not each.suffix[-1].isalpha() for each in flagged):  # footnote marks
        return bool(flagged) and len(examples(seen)) >= _MEASURED
    if any(each.suffix in ("a", "A") for each in seen):  # 207a and 207b are codes
        return False
    bare = [each for each in seen if not each.suffix]
    varied = len(examples([*bare, *flagged])) >= _MEASURED
    # Rarer flags, such as d and s, could be units, so they count only beside a usual one.
    usual = any(
        re.fullmatch(numbers.USUAL_FLAG, numbers.split_flag(each.suffix)[0]) for each in flagged
    )
    least, greatest = sizes(bare, form)
    slack = max(2, math.sqrt(greatest / (least or 1)))
    return varied and usual and _are_of_like_size(flagged, bare, form, slack)


def _shared_unit(seen: Sequence[Spelling], form: ColumnFormat) -> str:
    """The unit on most numbers. A currency may be on only a few, as in accounts."""

    def unit_of(spelling: Spelling) -> str:
        multiplier, rest = numbers.split_multiplier(spelling.suffix)
        if multiplier in form.multipliers.split():
            return rest
        flag, rest = numbers.split_flag(spelling.suffix)
        return rest if flag and (form.flagged or not flag.isalpha()) else spelling.suffix

    counts: Counter[str] = Counter()
    for spelling in seen:
        counts[unit_of(spelling)] += spelling.count
    for unit, _ in counts.most_common(EXAMPLES):
        alike = numbers.unit_spellings(unit)
        is_usual = 2 * sum(counts[each] for each in alike) > counts.total()
        if unit and (is_usual or numbers.is_currency(unit)):
            # One value with letters, such as 4WD, is a label.
            with_unit = [spelling for spelling in seen if unit_of(spelling) in alike]
            return unit if len(examples(with_unit)) > 1 or not unit.isalpha() else ""
    return ""


def _bare_is_doubtful(
    bare: Sequence[Spelling], suffixed: Sequence[Spelling], form: ColumnFormat
) -> bool:
    if not form.unit or numbers.is_currency(form.unit) or not sizes(bare, form)[1]:
        return False
    if form.unit == "%":  # beside 5%, 0.06 may be 6%
        return sizes(bare, form)[1] < 1 and bool(suffixed)
    slack = 1.25 if len(examples(suffixed)) >= _MEASURED else 2  # few numbers show less of a range
    return not _are_of_like_size(bare, suffixed, form, slack)


def _are_of_like_size(
    some: Sequence[Spelling], others: Sequence[Spelling], form: ColumnFormat, slack: float
) -> bool:
    """Whether some numbers lie within the others' range, widened by the factor `slack`."""
    (low, high), (least, greatest) = sizes(some, form), sizes(others, form)
    # Sizes near 0 vary by large factors, so only a narrow range bounds them from below.
    floor = least / slack if greatest < 5 * least else 0
    return floor <= low and least / slack <= high <= greatest * slack


def _rounded_up(size: float) -> float:
    """To one digit, so that like columns share a format and are converted together."""
    step = 10.0 ** math.floor(math.log10(size or 1))
    return float(f"{math.ceil(size / step) * step:.0e}")
