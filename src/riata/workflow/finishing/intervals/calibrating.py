"""From the out-of-fold errors of the sampled rows to a model's intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from riata.arrays import Floats, Ints
from riata.model.bins import Bins, LevelBins, NumberBins
from riata.model.intervals import IntervalModel, Spread, SpreadFactor, conformal_quantiles
from riata.recipe.target_scale import Logarithm, Logit, TargetScale
from riata.workflow.finishing.binning import BinnedSample, number_bins
from riata.workflow.finishing.intervals.horizons import Horizons
from riata.workflow.finishing.intervals.spread_fitting import WIDTH, BinnedColumn, fit_spread

_FEWEST_ROWS = 50  # that can show anything about the spread
_FEWEST_FORECASTS = 250  # likewise: among fewer, the luck of a few trends would pass for a pattern
_LEVEL_VARIANCE = 0.3  # of a level's effect, beside 1 for a number's wandering over its range
_SLOPE_VARIANCE = 2.0
_MOST_SHIFT = 6.0  # in standard errors of the mean: about three of a line's end
# Where zeros are common the lower end should be zero, not just above it. So a zero counts as
# lying this many times further below its centre than it does.
_DEPTH_OF_ZERO = 2.0


def calibrate(
    sample: BinnedSample, scale: TargetScale, sign: int, horizons: Horizons | None = None
) -> IntervalModel:
    """`sign` is the side of zero that no training target has left, or 0."""
    held_out = np.isfinite(sample.predictions)
    order = np.arange(len(held_out)) if sample.order is None else sample.order
    rows = order[held_out[order]]
    if isinstance(scale, Logit) or not len(rows):
        return IntervalModel(np.empty(0))
    spread = Spread(0 if isinstance(scale, Logarithm) else sign)
    missed = np.count_nonzero(sample.y[rows] != spread.on_its_side(sample.predictions[rows]))
    fewest = _FEWEST_ROWS if horizons is None else _FEWEST_FORECASTS
    learns = len(rows) >= fewest and missed > len(rows) / 4
    if learns and sign and scale.kind == "identity" and horizons is None:
        spread = _shifted(spread, sample.y[rows], sample.predictions[rows])
    centres = spread.centres(scale, sample.predictions)
    errors = scale.as_fitted(sample.y) - centres
    if horizons is not None:
        errors, sample = errors / horizons.factors, horizons.without_periods(sample)

    optimism: Floats | float = 0.0
    if learns:
        depths = np.where((sample.y[rows] == 0) & bool(spread.sign), _DEPTH_OF_ZERO, 1.0)
        spread, optimism = _learn(spread, sample, rows, centres[rows], errors[rows] * depths)
    below, above = spread.around(sample.columns, centres)
    sizes = np.abs(errors) / np.where(errors > 0, above, below)
    sizes = sizes[rows] * np.exp(optimism)
    if horizons is None:
        return IntervalModel(conformal_quantiles(sizes), spread)
    return IntervalModel(horizons.quantiles(sizes, rows), spread, horizons.widening)


def _shifted(spread: Spread, y: Floats, predictions: Floats) -> Spread:
    """Least squares lets the noisy rows place the line, and so can miss small amounts by more than
    their own noise. The mean error, weighted by each row's precision, shows by how much."""
    centres = spread.on_its_side(predictions)
    bins, prior = _centre_bins(centres, spread.sign)
    codes, errors = bins.codes_of(centres), y - centres
    fit = fit_spread(errors, [BinnedColumn(codes, prior)], in_order=False)
    if not fit.effects:
        return spread
    precisions = np.exp(-2 * fit.effects[0][WIDTH, codes])
    shift = np.average(errors, weights=precisions)
    doubt = np.linalg.norm(precisions * (errors - shift)) / precisions.sum()
    # A bias that chance could not have given the line comes of its shape, and is left to the leans.
    by_chance = _MOST_SHIFT * errors.std() / len(errors) ** 0.5
    return replace(spread, shift=float(shift)) if 2 * doubt < abs(shift) < by_chance else spread


def _learn(
    spread: Spread, sample: BinnedSample, rows: Ints, centres: Floats, errors: Floats
) -> tuple[Spread, Floats]:
    centre_bins, centre_prior = _centre_bins(centres, spread.sign)
    all_bins: Sequence[Bins] = [centre_bins, *sample.codes]
    columns = [BinnedColumn(centre_bins.codes_of(centres), centre_prior)]
    columns += [BinnedColumn(codes[rows], _prior(bins)) for bins, codes in sample.codes.items()]
    fit = fit_spread(errors, columns, in_order=sample.clustered)
    factors = {
        position: SpreadFactor(all_bins[position], width - lean, width + lean)
        for position, (width, lean) in fit.effects.items()
    }
    by_centre = factors.pop(0, None)
    by_column = tuple(factors.values())
    ceiling = min(fit.largest_error, spread.ceiling)
    return Spread(spread.sign, fit.lean, by_centre, by_column, ceiling, spread.shift), fit.optimism


def _prior(bins: Bins) -> Floats:
    """The covariance of the bins' effects: none among levels, a slope and a walk along knots."""
    prior = _LEVEL_VARIANCE * np.eye(len(bins))
    if not isinstance(bins, LevelBins):
        places = np.arange(len(bins.knots)) / len(bins.knots)
        along = np.minimum.outer(places, places) + _SLOPE_VARIANCE * np.outer(places, places)
        # Centred, so that a missing value is like a middling one.
        centring = np.eye(len(places)) - 1 / len(places)
        prior[:-1, :-1] = centring @ along @ centring
    return prior


def _centre_bins(centres: Floats, sign: int) -> tuple[NumberBins, Floats]:
    """The errors of an amount tend to grow as a power of it, also past the amounts seen."""
    bins = number_bins("centre", centres)
    assert bins is not None
    if not (sign and centres.any()):
        return bins, _prior(bins)
    sizes = np.abs(bins.knots)
    beyond = sign * np.r_[sizes.min() / 2, sizes.max() * 2, sizes.max() * 4]
    bins = replace(bins, knots=np.union1d(bins.knots, beyond))
    logs = np.log(np.abs(bins.knots) / np.abs(centres).mean() + 0.01)
    prior = _prior(bins)
    prior[:-1, :-1] += _SLOPE_VARIANCE * np.outer(logs, logs)
    return bins, prior
