"""How the size of a model's errors depends on the row: the model behind its intervals.

The distance from a prediction to either end of its 90% interval is

    exp(sum over columns of width[bin] + side * lean[bin]),    side = -1 below, +1 above.

The widths are chosen so that a tenth of the errors in every bin fall outside, and the leans so
that as many fall above as below. That is quantile regression of log |error|, with the step from
inside to outside smoothed, solved by backfitting. Each column's effects have a Gaussian prior,
whose variance is the one of greatest marginal likelihood. A column stays out unless that
likelihood clearly exceeds the one of no effect, so constant noise gets a constant width.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints

WIDTH, LEAN = range(2)

_OUTSIDE = 0.1  # the share of errors that the fitted interval leaves out
_BLURS = (0.4, 0.3, 0.2, 0.1, 0.05, 0.03)  # of the interval's ends on the log scale, by sweep
_LEAST_BLUR = 3.0  # over the root of the rows, so that enough of them lie within it
_EVIDENCE = 3.0  # the log Bayes factor that admits a column, beyond the log of their number
# Leverage tells how far a row pulled the effects. It also swayed which columns were admitted, and
# their priors. With this factor, cross-validated coverage is right on tables of 400 rows and more.
_SELECTION = 1.5
_MOST_COLUMNS = 12
_NEW_COLUMNS = 4  # tried at a time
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
        """From each bin's sum of a response whose rows have the variance `noise`: the log Bayes
        factor against no effect, the posterior effects, and each row's weight in its own bin's.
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
    """`in_order` says that neighbouring rows may be alike, and so tell less than others would."""
    sizes = np.abs(errors)
    state = _Misses(np.log(np.maximum(sizes, 1e-9 * sizes.mean())), errors > 0)
    constant = len(columns)
    columns = [*columns, BinnedColumn(np.zeros(len(errors), np.intp), np.ones((1, 1)))]
    needed = _EVIDENCE + np.log(len(columns))
    effects: dict[int, Floats] = {}
    leverages: dict[tuple[int, int], Floats] = {}
    waiting = list(range(constant))

    for sweep, blur in enumerate(_BLURS):
        state.restart(max(blur, _LEAST_BLUR / len(errors) ** 0.5))
        for part in (LEAN, WIDTH) if sweep else (WIDTH, LEAN):
            steps = state.steps(part)
            dependence = _dependence(steps) if in_order else 1.0
            standardised = (steps - steps.mean()).astype(np.float64) / state.noise(part) ** 0.5
            waiting.sort(key=lambda position: -columns[position].surprise(standardised))
            waiting = waiting[:_SHORTLIST] if sweep else waiting
            room = min(_NEW_COLUMNS, _MOST_COLUMNS - len(effects.keys() - {constant}))
            for position in dict.fromkeys(
                [*[constant] * (part == LEAN), *effects, *waiting[:room]]
            ):
                column, known = columns[position], (position, part) in leverages
                own = effects.get(position, np.zeros((2, len(column.counts))))
                sums = np.bincount(column.codes, state.steps(part), len(column.counts))
                evidence, target, leverage = column.smooth(
                    sums + column.counts * own[part], state.noise(part) * dependence
                )
                if (known or evidence > needed) and (position, part) != (constant, WIDTH):
                    change = state.damped(target - own[part])
                    own[part] += change
                    effects[position], leverages[position, part] = own, leverage
                    state.move(part, change, column.codes)
            waiting = [position for position in waiting if position not in effects]
        if not effects and sweep:
            break

    pulls = state.steps(WIDTH), np.abs(state.steps(LEAN))
    pulled = np.zeros(len(errors))
    for (position, part), leverage in leverages.items():
        pulled += leverage[columns[position].codes] * pulls[part]
    lean = effects.pop(constant)[LEAN, 0] if constant in effects else 0.0
    return SpreadFit(
        float(lean), effects, _SELECTION * pulled, float(np.log(sizes.max()) - state.end)
    )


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
        return pulls / self._density

    def noise(self, part: int) -> float:
        """The variance of a row's step, if its interval is right."""
        return max(self._square - self._share**2 * (part == WIDTH), 1e-12) / self._density**2

    def damped(self, steps: Floats) -> Floats:
        """The share outside falls about exponentially with the width, not in a straight line."""
        e_folding = self._share / self._density
        return e_folding * np.log1p((steps / e_folding).clip(-0.9))

    def _measure(self) -> None:
        rank = int((1 - _OUTSIDE) * len(self._excess))
        self.end = float(np.partition(self._excess, rank)[rank])  # its logarithm, without effects
        beyond = self._excess - self.end
        self._outside = (1 + np.tanh(beyond / (2 * self._blur))) / 2
        self._share = float(self._outside.mean())
        self._square = float(np.square(self._outside).mean())
        self._density = (self._share - self._square) / self._blur


def _dependence(values: Floats) -> float:
    """How many consecutive rows tell as much as one independent row, by the means of batches."""
    length = int(len(values) ** 0.5)
    means = values[: length * (len(values) // length)].reshape(-1, length).mean(axis=1)
    return max(float(length * means.var() / (values.var() or 1.0)), 1.0)
