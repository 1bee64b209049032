"""A table has one decimal mark. This finds it, and questions a column that disagrees."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from riata.reading.source import MIXED_MARKS, Reading, Source
from riata.reading.types import numbers
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.inferring.spellings import NUMBERS, Spelling, count, examples, tagged
from riata.wording import shown

_TYPO_SHARE = 0.05  # of a column's cells, which are too few to speak for it
_MANY = 5
_COMMA_CURRENCIES = {"€", "EUR", "R$", "Rp", "kr"}  # whose users group thousands with points
_POINT_CURRENCIES = {"$", "US$", "£", "¥", "₹"}  # $1,234 is no price with three decimals
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass
class DecimalMarks:
    reading: Reading
    separator: str
    of_table: str  # the mark that the table shows as a whole, if it shows just one
    # For each mark, the first column that proves it and one of its cells.
    _witnesses: dict[str, tuple[str, str]] = field(default_factory=dict)
    _widespread: set[str] = field(default_factory=set)  # marks that many cells of a column prove
    _changed: bool = False  # whether any column's mark is other than it was in training

    @classmethod
    def of(
        cls,
        reading: Reading,
        sources: Sequence[Source],
        columns: Mapping[str, Sequence[Spelling]],
        parsed: Sequence[str],
    ) -> "DecimalMarks":
        """From the spellings of the columns of text, and the names of those that came `parsed`."""
        first = sources[0]
        marks = cls(reading, first.separator, "")
        if len({source.decimal for source in sources}) == 1:
            for name in parsed:
                if cell := first.proofs.get(name):
                    marks._witnesses[numbers.proven_mark(cell)] = (name, cell)
                    break
        marks._widespread = set(marks._witnesses)
        strong, weak = set(marks._witnesses), {source.decimal for source in sources} - {""}
        for seen in columns.values():
            if 2 * count(tagged(seen, NUMBERS)) > count(seen) + count(tagged(seen, ["word"])):
                for mark in ".,":
                    if proofs := count(tagged(seen, [mark])):
                        (strong if proofs > _TYPO_SHARE * count(seen) else weak).add(mark)
        shown_marks = strong or weak
        marks.of_table = shown_marks.pop() if len(shown_marks) == 1 else ""
        return marks

    def choose(self, name: str, seen: Sequence[Spelling], trained: ColumnFormat) -> tuple[str, str]:
        """A column's mark, and a question if that is a guess.

        The column's own evidence decides; then the rest of the table and the training file.
        """
        if self.reading.decimal_mark:
            return self.reading.decimal_mark, ""
        doubtful = tagged(seen, [",?", ".?"])
        known = trained.decimal if trained.separator == self.separator else ""
        mixed = self.reading.decimal == MIXED_MARKS
        if proofs := _proofs(seen):
            are_few = count(proofs) <= _TYPO_SHARE * count(seen)
            if known and trained.lenient and (are_few or count(proofs) == 1 < count(doubtful)):
                return known, ""  # such cells were unreadable in training too
            are_typos = are_few and self.of_table and not doubtful and not mixed
            return self.of_table if are_typos else proofs[0].tag, ""
        if not doubtful:
            return self.of_table, ""
        written = "".join({spelling.tag[0] for spelling in doubtful})
        mark = self._by_context(seen, written, known, trained)
        remedy = "--decimal . or --decimal , to name the decimal mark"
        if len(written) == 1 and _look_like_thousands(seen, self.of_table == written):
            other = numbers.other_mark(written)
            if mixed or (trained.grouped and known == other):
                return other, ""
            if mark == written != known:
                mark, option = "", MIXED_MARKS if self.of_table else other
                remedy = f"--decimal {option} for thousands, or --decimal {written} for decimals"
        if mark:
            return mark, ""
        return "", (
            f"{doubtful[0].place}: {shown(doubtful[0].examples[0])} in column {shown(name)} could "
            f"have a decimal mark or a thousands mark. Pass {remedy}."
        )

    def _by_context(
        self, seen: Sequence[Spelling], written: str, known: str, trained: ColumnFormat
    ) -> str:
        """The decimal mark of cells like 1.234, or ''. `known` is from a file of this dialect."""
        if self.of_table:
            return self.of_table if known in ("", self.of_table) else ""
        if known:
            return known if known == "." or trained.grouped or "." not in written else ""
        if self.separator == ";":
            return ""
        units = {trained.unit, *(numbers.split_multiplier(each.suffix)[1] for each in seen)}
        if written == ".":
            return "" if units & _COMMA_CURRENCIES else "."
        return "." if units & _POINT_CURRENCIES else ""

    def record(self, name: str, seen: Sequence[Spelling], mark: str, trained: ColumnFormat) -> None:
        """Note a column of numbers, whose mark may be at odds with another's."""
        if proofs := tagged(seen, [mark]):
            self._witnesses.setdefault(mark, (name, proofs[0].examples[0]))
            if count(proofs) > max(1, _TYPO_SHARE * count(seen)):
                self._widespread.add(mark)
            self._changed |= mark != trained.decimal

    def disagreement(self, origin: str) -> str:
        """The question to ask if the columns have both marks, or ''."""
        if len(self._witnesses) < 2 or self.reading.decimal or not self._changed:
            return ""
        point, comma = (
            f"column {shown(name)} has a decimal {_MARK_NAMES[mark]} ({shown(cell)})"
            for mark, (name, cell) in sorted(self._witnesses.items(), reverse=True)
        )
        if len(self._widespread) == 1:
            (usual,) = self._widespread
            return (
                f"{origin}: {point}, but {comma}. Pass --decimal {usual} if that is the file's one "
                "mark, or --decimal mixed if both are decimals."
            )
        return (
            f"{origin}: {point}, but {comma}. If one holds thousands whose last zeros a "
            "spreadsheet has cut, restore them in the file. If one holds lists such as 1,2, name "
            "it in --categorical. If both are decimals, pass --decimal mixed."
        )


def _proofs(seen: Sequence[Spelling]) -> list[Spelling]:
    """The spellings that prove the mark that is proved more often."""
    return max(tagged(seen, ["."]), tagged(seen, [","]), key=count)


def _look_like_thousands(seen: Sequence[Spelling], against_table: bool) -> bool:
    """Beside 850, the cell 1.680 is likely 1680: decimals would be kept on both or on neither.

    So is 35.000 km, among many cells that all end so. It takes more to doubt a mark that other
    columns prove, since a mean that fills the gaps among whole numbers may have three decimals.
    """
    marked = examples(each for each in tagged(seen, [".?", ",?"]) if each.suffix)
    if len(marked) >= _MANY and all(re.search("[.,]000", cell) for cell in marked):
        return True
    wholes = [spelling for spelling in tagged(seen, ["whole"]) if spelling.high]
    # Others may be codes for missing values.
    amounts = [cell for cell in examples(wholes) if not cell.startswith(("-", "999", "0"))]
    greatest = max((spelling.high or 0 for spelling in wholes), default=0)
    least_marked = min(spelling.low or 0 for spelling in tagged(seen, [".?", ",?"]))
    if against_table and greatest < max(100, 10 * least_marked):
        return False
    return greatest < 1000 and len(amounts) >= (1 if greatest >= 100 else _MANY)
