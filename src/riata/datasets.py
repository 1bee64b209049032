"""Synthetic data with a known answer, and two small tables to try things on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.errors import InputError
from riata.outputs import PARQUET_SUFFIXES, PathLike, open_output

if TYPE_CHECKING:
    import polars as pl

_BLOCK_CELLS = 1 << 19


class Dataset(NamedTuple):
    X: Floats
    y: Floats
    weights: Floats  # the true ones


def _require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _are_finite(values: Any, dimensions: int) -> bool:
    array = np.asarray(values)
    return array.ndim == dimensions and array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


@dataclass(frozen=True)
class Synthetic:
    """y = intercept + X @ weights + normal noise whose standard deviation is `noise`.

    With `coefficients`, those are the weights, and features are uniform on `range` (-10 to 10 by
    default). With `features`, that many are standard normal, each correlated with the next by
    `correlation`; the weight is 1 on the first `ones` of them (10 by default), or on those that
    `ones` lists, counting from 0, and 0 on the rest.
    """

    rows: int = 100
    coefficients: Sequence[float] | None = None
    range: Sequence[float] | None = None
    features: int | None = None
    ones: int | Sequence[int] | None = None
    correlation: float = 0.0
    noise: float = 1.0
    intercept: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        _require(_is_count(self.rows, 1), "--rows must be a whole number, at least 1.")
        _require(_is_count(self.seed, 0), "--seed must be a whole number, at least 0.")
        _require(_are_finite(self.intercept, 0), "--intercept must be a finite number.")
        _require(
            _are_finite(self.noise, 0) and self.noise >= 0, "--noise must be a number, at least 0."
        )
        _require(
            (self.coefficients is None) != (self.features is None),
            "Give either --coefficients (such as --coefficients=-1,2,-3) "
            "or --features (such as --features 100 --ones 10), and not both.",
        )
        if self.features is None:
            self._check_uniform_form()
        else:
            self._check_normal_form(self.features)

    def _check_uniform_form(self) -> None:
        _require(
            self.ones is None and not self.correlation,
            "--ones and --correlation go with --features, not with --coefficients.",
        )
        _require(
            _are_finite(self.coefficients, 1) and len(self.weights),
            "--coefficients must be finite numbers, such as --coefficients=-1,2,-3.",
        )
        ends = self.range
        _require(
            ends is None
            or (_are_finite(ends, 1) and len(ends) == 2 and 0 < ends[1] - ends[0] < np.inf),
            "--range must be two numbers, the lower first, such as --range=-10,10.",
        )

    def _check_normal_form(self, features: int) -> None:
        _require(self.range is None, "--range goes with --coefficients, not with --features.")
        _require(_is_count(features, 1), "--features must be a whole number, at least 1.")
        _require(
            _are_finite(self.correlation, 0) and abs(self.correlation) <= 1,
            "--correlation must be between -1 and 1.",
        )
        ones: Any = self.ones
        if np.ndim(ones):
            valid = all(_is_count(index, 0) and index < features for index in ones)
        else:
            valid = ones is None or (_is_count(ones, 0) and ones <= features)
        _require(
            valid,
            f"--ones must be a count from 0 to {features}, the number of --features, "
            f"or a list of indices from 0 to {features - 1}.",
        )

    @property
    def weights(self) -> Floats:
        """The true weight of each feature."""
        if self.features is None:
            return np.array(self.coefficients, dtype=np.float64)
        ones: Any = 10 if self.ones is None else self.ones
        weights = np.zeros(self.features)
        weights[list(ones) if np.ndim(ones) else slice(ones)] = 1.0
        return weights

    @property
    def columns(self) -> list[str]:
        """The features' names, then the target's."""
        return [*(f"x_{j}" for j in range(len(self.weights))), "y"]

    def arrays(self) -> Dataset:
        """All the rows in memory: the very numbers that `write` writes."""
        X, y = zip(*self._blocks(), strict=True)
        return Dataset(np.concatenate(X), np.concatenate(y), self.weights)

    def frame(self) -> "pl.DataFrame":
        """All the rows as a table."""
        import polars as pl

        return pl.concat(self._frames())

    def write(self, path: PathLike | None = None) -> None:
        """Stream to Parquet if the name says so, otherwise to CSV; None is standard output."""
        import polars as pl
        from polars.io.plugins import register_io_source

        with open_output(path) as stream:
            if path is not None and Path(path).suffix.lower() in PARQUET_SUFFIXES:
                schema = dict.fromkeys(self.columns, pl.Float64)
                source = register_io_source(lambda *_: self._frames(), schema=schema)
                try:
                    source.sink_parquet(stream, row_group_size=self._block_rows)
                except pl.exceptions.ComputeError as error:  # its wrapping of a failed write
                    raise OSError(str(error).rpartition(": ")[2]) from None
            else:
                for number, frame in enumerate(self._frames()):
                    stream.write(frame.write_csv(include_header=number == 0).encode())

    @property
    def _block_rows(self) -> int:
        return max(256, _BLOCK_CELLS // len(self.weights))

    def _frames(self) -> Iterator["pl.DataFrame"]:
        import polars as pl

        for block in self._blocks():
            yield pl.DataFrame(np.column_stack(block), schema=self.columns, orient="row")

    def _draws(self, rng: np.random.Generator) -> Iterator[Floats]:
        step, width = self._block_rows, len(self.weights)
        low, high = (-10, 10) if self.range is None else self.range
        for start in range(0, self.rows, step):
            shape = (min(step, self.rows - start), width)
            yield rng.standard_normal(shape) if self.features else rng.uniform(low, high, shape)

    def _blocks(self) -> Iterator[tuple[Floats, Floats]]:
        # The noise follows the whole feature matrix in one stream of random numbers, so a second
        # generator is run past the features to where the noise begins.
        noise_rng = np.random.default_rng(self.seed)
        for _ in self._draws(noise_rng):
            pass
        weights, fresh = self.weights, np.sqrt(1 - self.correlation**2)
        for X in self._draws(np.random.default_rng(self.seed)):
            if self.correlation:
                for j in range(1, len(weights)):
                    X[:, j] = self.correlation * X[:, j - 1] + fresh * X[:, j]
            with np.errstate(over="ignore", invalid="ignore"):
                y = X @ weights + self.intercept + noise_rng.normal(0, self.noise, len(X))
            _require(
                np.isfinite(y).all(),
                "y is too large to hold. Lower --coefficients, --range, --noise or --intercept.",
            )
            yield X, y


def generate(**settings: Any) -> Dataset:
    """(X, y, true weights) in memory, from the keywords of `Synthetic`."""
    return Synthetic(**settings).arrays()


def apartments(rows: int = 2000, seed: int = 0) -> "pl.DataFrame":
    """Made-up sales of apartments, whose `price` no straight line describes.

    It grows less than in proportion to `area`, falls steeply over the first kilometres from the
    centre, and is lowest for buildings of about 1970. A high `floor` is worth more with a `lift`
    and less without one. `street_number` has no effect, and the noise is about 8%.
    """
    import polars as pl

    _require(_is_count(rows, 1), "rows must be a whole number, at least 1.")
    _require(_is_count(seed, 0), "seed must be a whole number, at least 0.")
    rng = np.random.default_rng(seed)
    area, km = rng.lognormal(4.2, 0.33, rows).round(), rng.gamma(2.2, 2.4, rows).round(1)
    built, floor = rng.integers(1900, 2025, rows), rng.binomial(12, rng.beta(1.6, 2.8, rows))
    lift = rng.random(rows) < 0.55
    premiums = {"to renovate": -0.2, "fair": -0.06, "good": 0.02, "like new": 0.13}
    condition = rng.choice(len(premiums), rows, p=[0.12, 0.3, 0.4, 0.18])
    logarithm = (
        0.8 * np.log(area / 70)
        + 0.75 * np.exp(-km / 3)
        - 0.28 * np.exp(-(((built - 1970) / 22) ** 2))
        + np.where(lift, 0.025, -0.04) * floor
        + np.array([*premiums.values()])[condition]
        + rng.normal(0, 0.08, rows)
    )
    columns = {"area": area, "km_to_centre": km, "built": built, "floor": floor, "lift": lift}
    columns["condition"] = np.array([*premiums])[condition]
    columns["street_number"] = rng.integers(1, 400, rows)
    return pl.DataFrame(columns | {"price": (250_000 * np.exp(logarithm)).round(-2).astype(int)})


def diabetes() -> "pl.DataFrame":
    """442 patients' measurements in raw units, and the disease's progression a year later.

    From Efron, Hastie, Johnstone and Tibshirani (2004), as shipped with scikit-learn.
    """
    from importlib.metadata import distribution

    import polars as pl

    # Read from its files, since importing scikit-learn takes a second.
    folder = Path(str(distribution("scikit-learn").locate_file("sklearn/datasets/data")))
    files = [folder / "diabetes_data_raw.csv.gz", folder / "diabetes_target.csv.gz"]
    names = ["age", "sex", "bmi", "blood_pressure", "cholesterol", "ldl", "hdl"]
    names += ["cholesterol_per_hdl", "log_triglycerides", "glucose", "progression"]
    return pl.DataFrame(
        np.column_stack([np.loadtxt(file) for file in files]), schema=names, orient="row"
    )
