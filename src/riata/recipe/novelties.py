"""Count what new rows hold that the training rows did not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from riata.arrays import Bools

_NOTES = {
    "unseen": "a level that was not seen in training, taken as an average one",
    "missing": "a missing value where training had none, filled in",
    "outside": "a value outside the training range, where predictions are less sure",
}
_COLUMNS_NAMED = 5


@dataclass(frozen=True)
class Novelties:
    """Rows counted by novelty: "unseen", "missing" or "outside". Those of chunks add with +."""

    rows: Counter[str] = field(default_factory=Counter)
    by_column: Counter[tuple[str, str]] = field(default_factory=Counter)  # novelty, column

    def __add__(self, other: "Novelties") -> "Novelties":
        return Novelties(self.rows + other.rows, self.by_column + other.by_column)

    def notes(self) -> list[str]:
        """One sentence for each novelty that was met, naming the columns with the most."""
        lines = []
        for novelty, wording in _NOTES.items():
            if not (rows := self.rows[novelty]):
                continue
            columns = sorted(
                (-count, name) for (met, name), count in self.by_column.items() if met == novelty
            )
            named = [f"{name!r} ({-count:,})" for count, name in columns[:_COLUMNS_NAMED]]
            if len(columns) > len(named):
                named.append(f"and {len(columns) - len(named):,} more")
            subject = "1 row has" if rows == 1 else f"{rows:,} rows have"
            lines.append(f"{subject} {wording}: {', '.join(named)}.")
        return lines


def count_novelties(found: Iterable[tuple[str, Sequence[str], Bools]]) -> Novelties:
    """Each finding is a novelty, some names, and (rows, names) cells that have it."""
    affected: dict[str, Any] = {}
    by_column: Counter[tuple[str, str]] = Counter()
    for novelty, names, cells in found:
        affected[novelty] = cells.any(axis=1) | affected.get(novelty, False)
        counts = cells.sum(axis=0)
        by_column.update(
            {(novelty, names[j]): int(counts[j]) for j in np.flatnonzero(counts).tolist()}
        )
    rows = Counter({novelty: int(mask.sum()) for novelty, mask in affected.items()})
    return Novelties(+rows, by_column)
