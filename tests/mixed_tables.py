"""A seeded table with every kind of column, for the tests of preparing and of SQL."""

import numpy as np
import polars as pl

from riata.recipe.planning import Preparing
from riata.recipe.profile import survey
from riata.recipe.recipe import plan


def mixed_table(rows=120, seed=0, gaps=0.15, cities=("Lyon", "Metz", "Nice", "Pau"), days=900):
    rng = np.random.default_rng(seed)
    minutes = rng.integers(0, days * 1440, rows).astype("timedelta64[m]")
    frame = pl.DataFrame(
        {
            "area": rng.normal(80, 20, rows),
            "city": rng.choice(cities, rows),
            "rooms": rng.integers(1, 6, rows).astype(float),
            "lift": rng.random(rows) < 0.4,
            "sold": np.datetime64("2019-06-01", "us") + minutes,
            "side": rng.choice(["north", "south"], rows),
        }
    )
    return frame.with_columns(
        frame[name].scatter(np.flatnonzero(rng.random(rows) < gaps), None)
        for name in ("area", "city", "lift", "sold")
    )


def recipe_for(frame, weights=None, **choices):
    return plan(survey(frame, weights), Preparing(**choices)).refit(frame, weights)


def listings(rows=300, seed=0):
    """A number, and titles that are nearly all different."""
    rng = np.random.default_rng(seed)
    words = ["Cosy", "loft", "SEA", "view", "2br", "Été", "été", "Москва", "old", "seaside", "it's"]
    marks = [" ", ", ", "-", "_", "/", "!\n", "]", "\\", "%"]
    titles = [
        "".join(f"{word}{rng.choice(marks)}" for word in rng.choice(words, 4)) + f"#{row}x"
        for row in range(rows - 3)
    ]
    return pl.DataFrame({"area": rng.normal(80, 20, rows), "title": [*titles, "old", "old", None]})
