"""Ranks, unit columns, and a guard against findings that chance would explain."""

import math

import numpy as np

from riata.arrays import Floats

FALSE_ALARMS = 1e-4  # the most that one check may raise, per table of Gaussian noise


def beyond_chance(explained: float, terms: int, rows: int, tries: float) -> bool:
    """Whether noise would hardly give this R^2, at best of `tries` fits of `terms` columns.

    For Gaussian noise R^2 is Beta(terms / 2, (rows - 1 - terms) / 2), and Chernoff's bound on
    its upper tail is exp(-(rows - 1) / 2 * KL(its mean, explained)).
    """
    expected = terms / max(rows - 1, 1)
    if not 0 < expected < explained or expected >= 1:
        return False
    left = max(1 - explained, 1e-6)  # rounded or ranked values can agree exactly by chance
    divergence = expected * math.log(expected / explained)
    divergence += (1 - expected) * math.log((1 - expected) / left)
    return (rows - 1) / 2 * divergence > math.log(tries / FALSE_ALARMS)


def standardized(block: Floats) -> Floats:
    """Centred columns of length 1. A missing value, or a constant column, gives zeros."""
    # In place on one copy: fresh memory is most of the cost.
    absent = np.isnan(block)
    result = block - np.fmin.reduce(block, axis=0)
    result[absent] = 0.0
    result /= np.maximum(result.max(axis=0), 1e-300)  # so that no square overflows
    result -= result.sum(axis=0) / np.maximum(len(block) - np.count_nonzero(absent, axis=0), 1)
    result[absent] = 0.0
    result /= np.maximum(np.sqrt(np.einsum("ij,ij->j", result, result)), 1e-300)
    return result


def ranks(block: Floats) -> Floats:
    """Ranks down each column. Ties share the mean of theirs, and NaN stays NaN."""
    order = np.argsort(block, axis=0)
    ordered = np.take_along_axis(block, order, axis=0)
    place = np.arange(len(block), dtype=np.float64)[:, None]
    edges = np.ones((len(block) + 1, block.shape[1]), bool)
    edges[1:-1] = ordered[1:] != ordered[:-1]
    first = np.maximum.accumulate(np.where(edges[:-1], place, 0), axis=0)
    last = np.minimum.accumulate(np.where(edges[1:], place, np.inf)[::-1], axis=0)[::-1]
    result = np.empty(block.shape)
    np.put_along_axis(result, order, (first + last) / 2, axis=0)
    return np.where(np.isnan(block), np.nan, result)
