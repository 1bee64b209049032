"""A table of insurance policies, with a target for each loss that has a link."""

import numpy as np
import polars as pl

FEATURES = ["age", "size", "region"]


def policies(rows=600, seed=0):
    """Two numbers and a label; then an exposure, and a target for each loss."""
    rng = np.random.default_rng(seed)
    age, size, years = rng.normal(40, 10, rows), rng.normal(size=rows), rng.uniform(0.2, 3, rows)
    region = rng.choice(["north", "south", "west"], rows)
    value = 0.05 * (age - 40) - 0.6 * size + 0.7 * (region == "west") - 0.8
    claims = rng.poisson(years * np.exp(value))
    return pl.DataFrame(
        {
            "age": age,
            "size": size,
            "region": region,
            "years": years,
            "logistic": (rng.random(rows) < 1 / (1 + np.exp(-value))) * 1,
            "poisson": claims,
            "gamma": rng.gamma(3, years * np.exp(value)),
            "tweedie": rng.gamma(2 * claims + 1e-300) * (claims > 0),
        }
    )


def settings(loss):
    exposure = None if loss == "logistic" else "years"
    return {"target": loss, "features": FEATURES, "loss": loss, "exposure": exposure}
