"""What typing a table's columns has to tell the user: notes, and questions that stop the run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from riata.errors import InputError
from riata.reading.source import Chunk
from riata.reading.types.inferring.spellings import Spelling, count
from riata.wording import counted, listed, shown

_PROBLEMS_SHOWN = 10
_COLUMNS_SHOWN = 5
_CELLS_SHOWN = 3


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    unreadable: dict[str, Sequence[Spelling]] = field(default_factory=dict)  # by column
    _decisions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def note(self, decision: str, name: str) -> None:
        """Columns that share a decision share its note."""
        self._decisions[decision].append(name)

    def question_first_row(self, chunk: Chunk) -> None:
        """In a table without a header, several unreadable cells at the top may be names."""
        firsts = [strays[0] for strays in self.unreadable.values()]
        names = [each.examples[0] for each in firsts if each.row == 0 and each.chunk is chunk]
        if len(set(names)) > 1:
            self.problems.append(
                f"{chunk.place(0)}: {listed(names)} are unlike the cells below. Pass --header if "
                "they are names, or else --no-header."
            )

    def notes(self) -> list[str]:
        """The notes; or, if there were problems, one error that names them all."""
        if len(self.problems) == 1:
            raise InputError(self.problems[0])
        if self.problems:
            lines = self.problems[:_PROBLEMS_SHOWN]
            rest = len(self.problems) - len(lines)
            lines += [f"And {rest:,} more."] * bool(rest)
            raise InputError("\n".join([f"Found {len(self.problems):,} problems:", *lines]))
        notes = [f"{decision}: {listed(names)}" for decision, names in self._decisions.items()]
        return [*notes, self._unreadable_note()] if self.unreadable else notes

    def _unreadable_note(self) -> str:
        columns = sorted(self.unreadable.items(), key=lambda column: -count(column[1]))
        parts = []
        for name, strays in columns[:_COLUMNS_SHOWN]:
            first = strays[0]
            some = [cell for spelling in strays for cell in spelling.examples][:_CELLS_SHOWN]
            parts.append(
                f"{count(strays):,} in {shown(name)} from {first.chunk.locate([first.row])[0]} "
                f"({listed(some)}{', ...' * (count(strays) > len(some) == _CELLS_SHOWN)})"
            )
        if rest := len(columns) - len(parts):
            parts.append(f"the rest in {counted(rest, 'more column')}")
        total = counted(sum(count(strays) for _, strays in columns), "unreadable cell")
        return f"Read {total} as missing (--strict): {'; '.join(parts)}"
