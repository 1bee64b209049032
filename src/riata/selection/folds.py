"""Which rows are held out, as a function of a row's number and key alone.

So a reader that meets the rows in any number of chunks, in any process, gets the same folds. A key
is a row's group or time, as a float.
"""

import heapq
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.errors import InputError
from riata.wording import counted, plural

MAX_KEYS = 2**17

Assignment = Callable[[Ints, Floats], Ints]
"""From rows' numbers (ascending) and keys to their blocks. It pickles."""

_FOLDS, _TEST, _SAMPLE = range(3)  # unrelated streams of one seed


class Keys(NamedTuple):
    """Distinct keys in order, with the rows of each.

    Past MAX_KEYS only those of least hash are kept: a fair sample with exact counts, and the same
    one however the rows are cut.
    """

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, keys: Floats) -> "Keys":
        return cls(*np.unique(keys, return_counts=True))._bounded()

    def merge(self, other: "Keys") -> "Keys":
        values, where = np.unique(np.append(self.values, other.values), return_inverse=True)
        counts = np.bincount(where, np.append(self.counts, other.counts), len(values))
        return Keys(values, counts.astype(np.intp))._bounded()

    @property
    def complete(self) -> bool:
        return len(self.values) <= MAX_KEYS

    def _bounded(self) -> "Keys":
        if len(self.values) <= MAX_KEYS + 1:
            return self
        kept = np.sort(_scramble(self.values, 0, _SAMPLE).argpartition(MAX_KEYS)[: MAX_KEYS + 1])
        return Keys(self.values[kept], self.counts[kept])


class Split(NamedTuple):
    """The blocks that train a model, and those that score it."""

    train: frozenset[int]
    test: frozenset[int]


class Folds(NamedTuple):
    """Rows fall into blocks, and each fold holds one block out."""

    count: int  # type: ignore[assignment]
    scheme: str
    assign: Assignment
    forward: bool = False  # train only on earlier blocks; the first is never held out

    @property
    def blocks(self) -> int:
        return max(self.count + self.forward, 1)

    def split(self, fold: int) -> Split:
        held = fold + self.forward
        later = range(0) if self.forward else range(held + 1, self.blocks)
        return Split(frozenset([*range(held), *later]), frozenset([held]))


def no_folds() -> Folds:
    return Folds(0, "no folds", partial(_by_number, np.empty(0, np.intp)))


def shuffled_folds(count: int, rows: int, seed: int) -> Folds:
    """Each run of `count` rows gives one to every fold, in a seeded order."""
    _require(rows, count, count, "row")
    return Folds(count, f"{count} shuffled folds", partial(_permuted, count, seed))


def contiguous_folds(count: int, rows: int) -> Folds:
    """Runs of consecutive rows; the first few are one row longer."""
    _require(rows, count, count, "row")
    later = np.arange(1, count)
    starts = later * (rows // count) + np.minimum(later, rows % count)
    return Folds(count, f"{count} contiguous folds", partial(_by_number, starts))


def grouped_folds(count: int, groups: Keys, seed: int) -> Folds:
    """Whole groups, the largest first, each to the fold that is then the smallest."""
    _require(len(groups.values), count, count, "group")
    scheme = f"{count} folds of whole groups"
    if not groups.complete:
        return Folds(count, scheme, partial(_by_hash, np.arange(1, count) / count, seed, _FOLDS))
    order = np.lexsort((_scramble(groups.values, seed, _FOLDS), -groups.counts))
    blocks = np.empty(len(order), np.intp)
    sizes = [(0, fold) for fold in range(count)]
    for group, rows in zip(order.tolist(), groups.counts[order].tolist(), strict=True):
        size, blocks[group] = smallest = sizes[0]
        heapq.heapreplace(sizes, (size + rows, smallest[1]))
    return Folds(count, scheme, partial(_by_table, groups.values, blocks))


def time_folds(count: int, times: Keys, first: float = 0.0) -> Folds:
    """count + 1 periods of about equal rows, unless the `first` must hold a larger share of them.

    Equal times are never parted.
    """
    _require(len(times.values), count + 1, count, "different time")
    shares = np.arange(1, count + 1) / (count + 1)
    if first > shares[0]:
        shares = np.linspace(first, 1, count, endpoint=False)
    starts = times.values[_cuts(times.counts, shares)]
    scheme = f"{counted(count, 'fold')} in time order"
    return Folds(count, scheme, partial(_by_key, starts), forward=True)


def shuffled_test(share: float, rows: int, seed: int) -> Assignment:
    """Block 1, the test rows, takes one seeded row from each of so many equal runs."""
    return partial(_one_a_run, _test_rows(share, rows), rows, seed, _TEST)


def contiguous_test(share: float, rows: int) -> Assignment:
    """The last rows."""
    return partial(_by_number, np.array([rows - _test_rows(share, rows)]))


def grouped_test(share: float, groups: Keys, seed: int) -> Assignment:
    """Seeded whole groups, with about this share of the rows."""
    _require_two(len(groups.values), "group")
    if not groups.complete:
        return partial(_by_hash, np.array([1 - share]), seed, _TEST)
    order = _scramble(groups.values, seed, _TEST).argsort()
    blocks = np.zeros(len(order), np.intp)
    blocks[order[_cuts(groups.counts[order], np.array([1 - share]))[0] :]] = 1
    return partial(_by_table, groups.values, blocks)


def time_test(share: float, times: Keys) -> Assignment:
    """The latest times, with about this share of the rows."""
    _require_two(len(times.values), "time")
    return partial(_by_key, times.values[_cuts(times.counts, np.array([1 - share]))])


def sampled(numbers: Ints, count: int, rows: int, seed: int) -> Bools:
    """Which of these rows are in a seeded sample of `count`, spread evenly over all the rows."""
    return _one_a_run(min(count, rows), rows, seed, _SAMPLE, numbers, np.empty(0)) == 1


def error_of_mean(errors: Floats, shares: Floats) -> Floats:
    """The standard error of `shares @ errors`, from how the errors vary between the splits."""
    mean = shares @ errors
    size = np.where(mean != 0, np.abs(mean), 1.0)  # squares of errors could overflow
    spread = shares @ ((errors - mean) / size) ** 2
    return size * np.sqrt(spread / max(int(np.count_nonzero(shares)) - 1, 1))


def _scramble(values: Ints | Floats, seed: int, stream: int) -> np.ndarray:
    """64 random-looking bits for each value; different values never share them."""
    offset = np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)
    bits = np.ascontiguousarray(values).view(np.uint64) + offset
    for odd in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xD6E8FEB86659FD93):
        bits *= np.uint64(odd)
        bits ^= bits >> np.uint64(32)
    return bits


def _permuted(count: int, seed: int, numbers: Ints, keys: Floats) -> Ints:
    if not len(numbers):
        return numbers
    first, stop = numbers[0] // count * count, (numbers[-1] // count + 1) * count
    runs = _scramble(np.arange(first, stop), seed, _FOLDS).reshape(-1, count)
    return runs.argsort(axis=1).ravel()[numbers - first]


def _one_a_run(count: int, rows: int, seed: int, stream: int, numbers: Ints, keys: Floats) -> Ints:
    run = ((numbers + 1) * count - 1) // rows
    start, stop = run * rows // count, (run + 1) * rows // count
    place = _scramble(run, seed, stream) % (stop - start).astype(np.uint64)
    return (numbers == start + place.astype(np.intp)).astype(np.intp)


def _by_number(starts: Ints, numbers: Ints, keys: Floats) -> Ints:
    return starts.searchsorted(numbers, side="right")


def _by_key(starts: Floats, numbers: Ints, keys: Floats) -> Ints:
    return starts.searchsorted(keys, side="right")


def _by_table(known: Floats, blocks: Ints, numbers: Ints, keys: Floats) -> Ints:
    return blocks[known.searchsorted(keys)]


def _by_hash(starts: Floats, seed: int, stream: int, numbers: Ints, keys: Floats) -> Ints:
    return starts.searchsorted(_scramble(keys, seed, stream) / 2.0**64, side="right")


def _cuts(counts: Ints, shares: Floats) -> Ints:
    """The items at which to start new blocks, nearest to these shares, leaving no block empty."""
    middles = np.cumsum(counts) - counts / 2
    least = np.arange(1, len(shares) + 1)
    slack = middles.searchsorted(shares * counts.sum()) - least
    return least + np.maximum.accumulate(slack).clip(0, len(counts) - 1 - len(shares))


def _test_rows(share: float, rows: int) -> int:
    count = math.ceil(share * rows * (1 - 1e-12))
    if rows - count < 2:
        raise InputError(
            f"--test-size {share:g} leaves {rows - count} of the {rows:,} rows to train on. "
            "Lower it, or give more rows."
        )
    return count


def _require(found: int, needed: int, count: int, unit: str) -> None:
    if found < needed:
        most = found - (needed - count)
        fewer = f"--folds {most} or fewer, or " if most >= 2 else ""
        raise InputError(
            f"{counted(count, 'fold')} {plural(count, 'needs', 'need')} at least {needed:,} "
            f"{unit}s, and there {plural(found, 'is', 'are')} {found:,} to train on. "
            f"Pass {fewer}--folds 0 for no cross-validation."
        )


def _require_two(found: int, unit: str) -> None:
    if found < 2:
        raise InputError(
            f"Every row has the same {unit}, so none can be held out. "
            f"Leave out --{unit} or --test-size."
        )
