"""Tables through time, and tables that only carry a date."""

from datetime import date, timedelta

import numpy as np
import polars as pl


def days(count, step=1):
    return [date(2020, 1, 6) + timedelta(days=step * each) for each in range(count)]


def months(count):
    return [date(2010 + each // 12, each % 12 + 1, 1) for each in range(count)]


def monthly(level, count=120, season=10.0, noise=1.0, seed=0):
    """`level` is a function of the month's number."""
    t, rng = np.arange(count), np.random.default_rng(seed)
    y = level(t) + season * np.sin(2 * np.pi * t / 12) + noise * rng.normal(size=count)
    return pl.DataFrame({"month": months(count), "y": y})


def shops(weeks=80, count=8, wander=1.0, seed=0):
    """A panel in which each shop has its own level, which wanders by itself."""
    rng = np.random.default_rng(seed)
    levels = rng.uniform(50, 500, count) + wander * rng.normal(size=(weeks, count)).cumsum(axis=0)
    price = rng.normal(size=weeks * count)
    return pl.DataFrame(
        {
            "shop": np.tile(np.arange(1, count + 1), weeks),
            "week": [day for day in days(weeks, 7) for _ in range(count)],
            "price": price,
            "y": levels.ravel() - 3 * price + rng.normal(size=weeks * count),
        }
    )


def sales(market, rows=1500, seed=0):
    """Independent rows on random days, unsorted. `market` gives the level on each of 1,000 days."""
    rng = np.random.default_rng(seed)
    day, area, calendar = rng.integers(1000, size=rows), rng.normal(size=rows), days(1000)
    y = 5 * area + market(np.arange(1000))[day] + rng.normal(size=rows)
    return pl.DataFrame({"sold": [calendar[each] for each in day], "area": area, "y": y})


def walk(t):
    return 0.3 * np.random.default_rng(1).normal(size=len(t)).cumsum()
