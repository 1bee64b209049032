"""Forward selection: from the plain model, add the most promising terms round by round."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from riata.arrays import Bools, Floats
from riata.compute.threads import Job
from riata.recipe.prior import Prior, is_exempt
from riata.recipe.terms.base import Term
from riata.recipe.terms.tabulated import CodeLevels
from riata.term_search.blocks import ColumnBlock, Variable
from riata.term_search.many_levels import ManyLevels
from riata.term_search.mixed_model import UNPENALIZED, MixedModel, Target
from riata.term_search.screening import Gain, PairScreen, gains_of, standardised
from riata.term_search.space import Offer, SearchSpace

MOST_ADDED_COLUMNS = 1_300
MOST_CURVES = 200  # the strongest columns are tried
MOST_PAIRED = 64

_LEADING = 12  # columns whose pairs are screened at every resolution
_PAIRS_A_ROUND = (0, 9, 15, 22)
_SHARES_OF_ROOM = (0.55, 0.55, 0.75, 1.0)
_LEAST_GAIN = 0.1  # of log marginal likelihood
_LEAST_GAIN_OF_CODES = 3.0  # odds of 20 to 1, since most whole numbers are no labels
_LEAST_GAIN_A_CODE = 0.02  # and more for each, so that their effects are not mostly noise
_LEAST_GAIN_A_ROW = 1e-4  # on many rows: a gain that would cut the error by a 10,000th
_LEAST_FALL = 0.015  # of the error in a round, for there to be another
_LEAST_FREEDOM = 0.3  # of a term that stays
_BEYOND_CHANCE = 9.0  # three standard errors, squared
_NEGLIGIBLE = 1e-15  # as a variance
_LEAST_SIGNAL = 0.35  # of a column
_LEAST_SIGNAL_A_ROW = 1 / 8_000  # on many rows: a column that explains this share of the noise


class Growth:
    """One search, on the rows that have weight."""

    def __init__(self, space: SearchSpace, target: Target, weights: Floats) -> None:
        self.space, self._round = space, 0
        self._screen: PairScreen | None = None
        self._crowded = False  # whether worthwhile columns are waiting for room
        plain, named = space.plain_blocks(), space.named()
        self._room = max(MOST_ADDED_COLUMNS, sum(b.term.width for b in named if not b.divisible))
        capacity = sum(block.term.width for block in plain) + self._room + len(named)
        start = 1 / len(space.plain.terms)
        levels = [ManyLevels(term, codes, start) for term, codes in space.many_levels()]
        self.model = model = MixedModel(target, weights, capacity, levels)
        self._required, self._tried = {*plain, *named}, {*plain, *named}
        model.exempt = {each for each in plain if is_exempt(each.term, space.wishes.unpenalized)}
        unit = model.rows / model.curvatures.sum()
        model.admit({b: UNPENALIZED if b in model.exempt else start * unit for b in plain + named})
        self._refit(3)
        self.first_error, self._stalled = model.error(), False
        effects = self._effects()
        strongest = sorted(space.plain.terms, key=lambda term: -effects[term])[:MOST_CURVES]
        self._offers = [offer for term in strongest for offer in space.offers(term)] + space.words()

    def advance_to(self, rounds: int) -> None:
        while self._round < rounds and not self._stalled:
            self._advance()

    def rounds(self) -> Job[None]:
        """The rest of the search, with a pause after each round."""
        while self._round < len(_PAIRS_A_ROUND) and not self._stalled:
            self._advance()
            yield
        self.model.fit()

    def finish(self) -> None:
        for _ in self.rounds():
            pass

    def prior(self) -> Prior:
        model = self.model
        found = {each.term: np.full(each.term.width, each.variance) for each in model.levels}
        variances = np.append(0.0, model.column_variances())
        for at, block in enumerate(model.blocks):
            columns, places = model.rows_of(at)
            found[block.narrowed(np.sort(places))] = variances[columns[places.argsort()]]
        plain = {term: found.pop(term) for term in self.space.plain.terms}
        for line in self._chance_lines():
            plain[line][0] = _NEGLIGIBLE
        return Prior(plain | found, model.dispersion)

    def _chance_lines(self) -> Iterator[Term]:
        """Of numbers that are mere labels, whose slope would run wild at a new one such as 9999.

        By chance alone, a line through k codes has about 1 / k of their variance.
        """
        effects = self._effects()
        for offer in self._offers:
            codes = offer.main and offer.main.term
            if isinstance(codes, CodeLevels) and codes in effects:
                (line,) = (t for t in self.space.plain.numbers.terms if t.source == codes.name)
                by_chance = effects[line] < _BEYOND_CHANCE * effects[codes] / codes.width
                if by_chance and not is_exempt(line, self.space.wishes.unpenalized):
                    yield line

    def _advance(self) -> None:
        """One round. The first adds terms of single columns, and the others pairs too."""
        model, before = self.model, self.model.error()
        added = self._best_mains()
        if count := _PAIRS_A_ROUND[self._round]:
            added |= self._best_pairs(count)
        if added or self._crowded:
            self._tried |= set(added)
            model.admit(added)
            self._refit(1 if self._round else 2)
        fell = model.error() < (1 - _LEAST_FALL) * before
        self._stalled = self._round > 0 and not (fell or self._crowded)
        self._round += 1

    def _effects(self) -> dict[Term, float]:
        """The variance of what each term adds now, up to a factor."""
        model = self.model
        effects = {block.term: model.effect(at) for at, block in enumerate(model.blocks)}
        for each in model.levels:
            effects[each.term] = float(model.curvatures @ each.effects[each.codes] ** 2)
        return effects

    def _variables(self) -> list[Variable]:
        """For pairs. Strongest first, by the terms that read the column that way."""
        effects = self._effects()

        def effect(offer: Offer) -> float:
            terms = offer.beside, offer.main and offer.main.term
            return sum(effects.get(term, 0.0) for term in terms if term)

        # Codes enter pairs only once they are in the model.
        offers = (offer for offer in self._offers if offer.beside or effect(offer))
        ranked = sorted(offers, key=effect, reverse=True)
        return [offer.variable for offer in ranked if offer.variable][:MOST_PAIRED]

    def _best_mains(self) -> dict[ColumnBlock, float]:
        """For each column, the better of a curve and codes. The other may follow next round."""
        model = self.model
        gradients = model.gradients
        if not self._round:
            # Many levels would hide what their rows have in common: a size, a place, a word.
            gradients = gradients - model.curvatures * model.level_effects()
        slopes = standardised(gradients, model)

        def is_enough(gain: Gain, block: ColumnBlock) -> bool:
            least = _LEAST_GAIN
            if isinstance(block.term, CodeLevels):
                least = _LEAST_GAIN_OF_CODES + _LEAST_GAIN_A_CODE * block.term.width
            return gain.gain > self._least(least)

        blocks = [each.main for each in self._offers if each.main and each.main not in self._tried]
        gains = zip(gains_of(blocks, slopes, model), blocks, strict=True)
        return dict(_one_of_each([pair for pair in gains if is_enough(*pair)], MOST_CURVES))

    def _best_pairs(self, count: int) -> dict[ColumnBlock, float]:
        model = self.model
        if self._screen is None:
            if len(variables := self._variables()) < 2:
                return {}
            self._screen = PairScreen(variables, _LEADING, model)
        least = self._least(_LEAST_GAIN)
        gains = self._screen.gains(standardised(model.gradients, model), least)
        blocks = (
            (gain, self.space.pair(*sorted(pair, key=self.space.order)))
            for gain, *pair in sorted(gains, key=lambda each: -each[0].gain)[: 4 * count]
            if pair[0].basis.axis.name != pair[1].basis.axis.name
        )
        return dict(_one_of_each([pair for pair in blocks if pair[1] not in self._tried], count))

    def _least(self, gain: float) -> float:
        return max(gain, _LEAST_GAIN_A_ROW * self.model.rows)

    def _refit(self, rounds: int) -> None:
        """The weights are left one update of the variances behind, which will do for screening."""
        model = self.model
        model.use_columns(self._worthwhile_columns())
        model.learn_variances(rounds)
        optional = np.array([block not in self._required for block in model.blocks], bool)
        model.drop(optional & (model.freedoms < _LEAST_FREEDOM))

    def _worthwhile_columns(self) -> list[Bools]:
        """Those that the rows can say most about, as far as there is room."""
        model, plain = self.model, set(self.space.plain_blocks())
        by_block = [
            self._signals(block, variance, divisible=block.divisible and block not in plain)
            for block, variance in zip(model.blocks, model.variances, strict=True)
        ]
        signals, rows = np.concatenate([np.empty(0), *by_block]), self.space.rows_a_sampled_row
        wanted = signals > max(_LEAST_SIGNAL, _LEAST_SIGNAL_A_ROW * model.rows * rows)
        # Early rounds take only part of the room, so that later ones need not turn columns out.
        room = int(self._room * _SHARES_OF_ROOM[self._round]) + sum(b.term.width for b in plain)
        room = max(room, int(np.isinf(signals).sum()))
        self._crowded = bool(np.count_nonzero(wanted) > room)
        wanted[np.argsort(-signals, kind="stable")[room:]] = False
        ends = pairwise(accumulate(map(len, by_block), initial=0))
        own = [wanted[start:stop] for start, stop in ends]
        return [
            each & (b.divisible or each.all()) for each, b in zip(own, model.blocks, strict=True)
        ]

    def _signals(self, block: ColumnBlock, variance: float, divisible: bool) -> Floats:
        """Each column's prior variance, over that of its estimate. Infinite if it must stay."""
        information = self.model.curvatures.sum() * self.space.rows_a_sampled_row
        signals = variance * information * block.sizes
        if not divisible:
            return np.full(len(signals), np.inf if block in self._required else signals.sum())
        if block in self._required:
            signals[signals.argmax()] = np.inf
        return signals


def _one_of_each(
    gains: list[tuple[Gain, ColumnBlock]], count: int
) -> Iterator[tuple[ColumnBlock, float]]:
    """The best blocks, and their variances, with no two on the same columns."""
    best: dict[frozenset[str], tuple[ColumnBlock, float]] = {}
    for gain, block in sorted(gains, key=lambda pair: -pair[0].gain):
        # The model has taken up part of any effect that it can mimic, so the estimate is low.
        best.setdefault(block.about, (block, 2 * gain.variance))
    return iter(list(best.values())[:count])
