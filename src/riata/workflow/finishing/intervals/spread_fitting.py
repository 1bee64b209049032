"""How the size of a model's errors depends on the row: the model behind its intervals.

The distance from a prediction to either end of its 90% interval is

    exp(sum over columns of width[bin] + side * lean[bin]),    side = -1 below, +1 above.

The widths are chosen so that a tenth of the errors in every bin fall outside, and the leans so
that as many fall above as below. That is quantile regression of log |error|, with the step from
inside to outside smoothed, solved by backfitting. Each column's effects have a Gaussian prior,
whose variance is the one of greatest marginal likelihood. A column stays out unless that
likelihood clearly exceeds the one of no effect, so constant noise gets a constant width.

Under skewed noise, equal misses on both sides cost width. So the lean of all rows is then eased,
until the intervals are on average no wider than one symmetric interval for every row.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from riata.arrays import Bools, Floats, Ints

WIDTH, LEAN = range(2)

_OUTSIDE = 0.1  # the share of errors that the fitted interval leaves out
_BLURS = (0.4, 0.3, 0.2, 0.1, 0.05, 0.03)  # of the interval's ends on the log scale, by sweep
_LEAST_BLUR = 3.0  # over the root of the rows, so that enough of them lie within it
_EVIDENCE = 3.0  # the log Bayes factor that admits a column, beyond the log of their number
# Leverage tells how far a row pulled the effects. Among few rows it also swayed which columns were
# admitted, and their priors. Cross-validated coverage is right when that counts so much more.
_SELECTION, _FEW_ROWS = 0.5, 1_000
_FAVOUR = 1.5  # to the first column's rank
_MOST_COLUMNS = 16
_NEW_COLUMNS = 5  # tried at a time
_SHORTLIST = 16  # the columns still looked at after the first sweep
_PRIOR_VARIANCES = np.geomspace(1e-3, 2, 11)[:, None]


class BinnedColumn:
    """The bin of each row, and how alike the effects of any two bins are expected to be."""

    def __init__(self, codes: Ints, prior: Floats) -> None:
        self.codes, self.prior = codes, prior
        self.counts = np.bincount(codes, minlength=len(prior))

    @cached_property
    def basis(self) -> tuple[Floats, Floats]:
        """B and s, such that effects B @ c have independent c, known to a precision of s."""
        variances, axes = np.linalg.eigh(self.prior)
        root = axes * np.sqrt(variances.clip(0))
        if len(root) > 1:  # the mean effect belongs to the constant
            root -= self.counts @ root / len(self.codes)
        precisions, rotation = np.linalg.eigh(root.T * self.counts @ root)
        return root @ rotation, precisions.clip(0)

    def smooth(self, sums: Floats, noise: float) -> tuple[float, Floats, Floats]:
        """The log Bayes factor against no effect, the effects, and a row's leverage in each bin.

        `sums` are by bin, of a response whose rows have the variance `noise`.
        """
        basis, precisions = self.basis
        scores = sums @ basis
        gains = _PRIOR_VARIANCES / (noise + _PRIOR_VARIANCES * precisions)
        evidence = (gains @ scores**2 / noise + np.log(gains * noise / _PRIOR_VARIANCES).sum(1)) / 2
        best = evidence.argmax()
        return evidence[best], basis @ (gains[best] * scores), basis**2 @ gains[best]

    def surprise(self, response: Floats) -> float:
        """A quick score for ranking columns: the standardised chi-square of the bins' means."""
        sums, freedom = np.bincount(self.codes, response), np.count_nonzero(self.counts)
        squares = (sums**2 / self.counts[: len(sums)].clip(1)).sum()
        return (squares - freedom) / freedom**0.5


class SpreadFit(NamedTuple):
    lean: float  # of every row
    effects: dict[int, Floats]  # (WIDTH and LEAN, bins), by the position of each column in use
    # A row's error pulled the fit towards itself. Undoing that makes it as large as a new row's.
    optimism: Floats
    largest_error: float  # as the sum of effects that would put an end there


def fit_spread(errors: Floats, columns: Sequence[BinnedColumn], *, in_order: bool) -> SpreadFit:
    """The first column is preferred to others that say the same.

    `in_order` says that neighbouring rows may be alike, and so tell less than others would.
    """
    fit = _Backfitting(errors, columns, in_order)
    for sweep, blur in enumerate(_BLURS):
        fit.misses.restart(max(blur, _LEAST_BLUR / len(errors) ** 0.5))
        # The widths come last, because they set each bin's coverage.
        for part in (LEAN, WIDTH) if sweep else (WIDTH, LEAN):
            fit.sweep(part)
        fit.waiting = fit.waiting[:_SHORTLIST]
        if sweep and not fit.effects:
            break
    return _eased(fit.result(), errors, columns)


def _eased(fit: SpreadFit, errors: Floats, columns: Sequence[BinnedColumn]) -> SpreadFit:
    """With as much of its mean lean as keeps it that narrow, or else as makes it narrowest."""
    by_row = (own[:, columns[position].codes] for position, own in fit.effects.items())
    widths, leans = sum(by_row, np.zeros((2, len(errors))))
    spreads = np.exp(widths + np.outer([-1, 1], leans))  # below and above, but for fit.lean
    sizes = np.abs(errors) / np.where(errors > 0, spreads[1], spreads[0])
    symmetric, tried = 2 * _end_of(np.abs(errors)), []
    for kept in np.linspace(1, 0, 21):
        lean = kept * fit.lean + (kept - 1) * leans.mean()
        optimism = fit.optimism * (1.0 if fit.effects else kept)
        end = _end_of(sizes * np.exp(optimism - np.sign(errors) * lean))
        mean_width = end * spreads.mean(axis=1) @ np.exp([-lean, lean])
        tried.append((mean_width, fit._replace(lean=float(lean), optimism=optimism)))
        if mean_width <= symmetric:
            break
    return min(tried, key=lambda each: each[0])[1]


class _Backfitting:
    """Columns are known by their position. The last has one bin, for the lean of all rows."""

    def __init__(self, errors: Floats, columns: Sequence[BinnedColumn], in_order: bool) -> None:
        sizes = np.abs(errors)
        self._log_sizes = np.log(np.maximum(sizes, 1e-9 * sizes.mean()))
        self._columns = [*columns, BinnedColumn(np.zeros(len(errors), np.intp), np.ones((1, 1)))]
        self._constant, self._in_order = len(columns), in_order
        self._leverages: dict[tuple[int, int], Floats] = {}  # by each position and part in use
        self.misses = _Misses(self._log_sizes, errors > 0)
        self.effects: dict[int, Floats] = {}
        self.waiting = list(range(len(columns)))  # the columns not in use, likeliest first

    def sweep(self, part: int) -> None:
        """Refit this part of the columns in use, and try the likeliest others."""
        steps = self.misses.steps(part)
        dependence = _dependence(steps) if self._in_order else 1.0
        scores = (steps - steps.mean()) / self.misses.noise(part) ** 0.5
        self.waiting.sort(key=lambda j: -self._columns[j].surprise(scores) * (1 if j else _FAVOUR))
        used = [position for position in self.effects if position != self._constant]
        tried = self.waiting[: min(_NEW_COLUMNS, _MOST_COLUMNS - len(used))]
        for position in [self._constant] * (part == LEAN) + used + tried:
            self._refit(position, part, dependence)
        self.waiting = [position for position in self.waiting if position not in self.effects]

    def result(self) -> SpreadFit:
        pulls = self.misses.steps(WIDTH), np.abs(self.misses.steps(LEAN))
        pulled = np.zeros(len(self._log_sizes))
        for (position, part), leverage in self._leverages.items():
            pulled += leverage[self._columns[position].codes] * pulls[part]
        pulled *= 1 + _SELECTION * min(_FEW_ROWS / len(pulled), 1.0)
        effects = dict(self.effects)
        lean = effects.pop(self._constant, np.zeros((2, 1)))[LEAN, 0]
        largest = self._log_sizes.max() - self.misses.end
        return SpreadFit(float(lean), effects, pulled, float(largest))

    def _refit(self, position: int, part: int, dependence: float) -> None:
        column, misses = self._columns[position], self.misses
        own = self.effects.get(position, np.zeros((2, len(column.counts))))
        sums = np.bincount(column.codes, misses.steps(part), len(column.counts))
        evidence, target, leverage = column.smooth(
            sums + column.counts * own[part], misses.noise(part) * dependence
        )
        # Once the width varies, one lean for all rows costs little.
        cheap = self.effects and position == self._constant
        needed = 0.0 if cheap else _EVIDENCE + np.log(len(self._columns))
        if (position, part) in self._leverages or evidence > needed:
            change = misses.damped(target - own[part])
            own[part] += change
            self.effects[position], self._leverages[position, part] = own, leverage
            misses.move(part, change, column.codes)


class _Misses:
    """How far each row lies outside its interval, as the Newton steps that this asks for."""

    def __init__(self, log_sizes: Floats, above: Bools) -> None:
        # The logarithm of each error over its interval's end. Single precision halves the time.
        self._excess = log_sizes.astype(np.float32)
        self._sides = np.where(above, 1, -1).astype(np.float32)

    def restart(self, blur: float) -> None:
        self._blur = blur
        self._measure()

    def move(self, part: int, change: Floats, codes: Ints) -> None:
        by_row = change.astype(np.float32).take(codes)
        self._excess -= by_row * self._sides if part == LEAN else by_row
        self._measure()

    def steps(self, part: int) -> Floats:
        pulls = self._outside * self._sides if part == LEAN else self._outside - self._share
        return (pulls / self._density).astype(np.float64)

    def noise(self, part: int) -> float:
        """The variance of a row's step, if its interval is right."""
        return max(self._square - self._share**2 * (part == WIDTH), 1e-12) / self._density**2

    def damped(self, steps: Floats) -> Floats:
        """The share outside falls about exponentially with the width, not in a straight line."""
        e_folding = self._share / self._density
        return e_folding * np.log1p((steps / e_folding).clip(-0.9))

    def _measure(self) -> None:
        self.end = _end_of(self._excess)  # its logarithm, without effects
        beyond = self._excess - self.end
        self._outside = (1 + np.tanh(beyond / (2 * self._blur))) / 2
        self._share = float(self._outside.sum()) / len(beyond)
        self._square = float(self._outside @ self._outside) / len(beyond)
        self._density = (self._share - self._square) / self._blur


def _end_of(sizes: NDArray) -> float:
    """The size that the share `_OUTSIDE` of them exceed."""
    rank = int((1 - _OUTSIDE) * len(sizes))
    return float(np.partition(sizes, rank)[rank])


def _dependence(values: Floats) -> float:
    """How many consecutive rows tell as much as one independent row, by the means of batches."""
    length = int(len(values) ** 0.5)
    means = values[: length * (len(values) // length)].reshape(-1, length).mean(axis=1)
    return max(float(length * means.var() / (values.var() or 1.0)), 1.0)
