"""Beyond memory: a streamed search, a Dask cluster, and a memory-mapped matrix.

The files take about 10 GB in the temporary folder. They are read from the page cache.
"""

import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import riata
from benchmarks import layout
from benchmarks.layout import duration
from benchmarks.timing import Effort, command_line, run_process, time_call
from benchmarks.workflows import RIATA, Line, faster, megabytes

FILES, FEATURES = 20, 50


def write_parquet(folder: Path, rows: int, compression: str) -> list[Path]:
    """Files whose names start with 0 make a tenth of the table."""
    rng, files = np.random.default_rng(0), []
    truth = rng.standard_normal(FEATURES) * (np.arange(FEATURES) < 20)
    for number in range(FILES):
        X = rng.standard_normal((FEATURES, rows // FILES))
        frame = pl.DataFrame({f"x{j}": column for j, column in enumerate(X)})
        files.append(folder / f"{number // 2}-{number % 2}.parquet")
        frame = frame.with_columns(y=truth @ X + rng.standard_normal(X.shape[1]))
        frame.write_parquet(files[-1], compression=compression)
    return files


def limited(work: str, value: str, target: str, met: bool) -> Line:
    return Line(work, value, target=target, verdict=layout.verdict(met))


def streaming(files: list[Path], rows: int, effort: Effort) -> Iterator[Line]:
    def fit(pattern: str):
        command = [RIATA, "fit", pattern, "--memory-limit", "500MB"]
        return min(run_process(command, str(files[0].parent)) for _ in range(effort.repeats))

    def scan() -> None:
        for file in files:
            pl.read_parquet(file)

    tenth, whole, scans = fit("0-*.parquet"), fit("*.parquet"), 3 * time_call(scan, effort)
    line = faster(f"{rows:,} x {FEATURES} (three bare scans)", whole.seconds, scans, None)
    yield line._replace(target="0.5x", verdict=layout.verdict(whole.seconds <= 2 * scans))
    yield limited("Its peak memory", megabytes(whole.peak_bytes), "1 GB", whole.peak_bytes < 1e9)
    growth = whole.seconds / tenth.seconds
    yield limited("Its time over a tenth's", layout.times(growth), "at most 12x", growth <= 12)
    growth = whole.peak_bytes / tenth.peak_bytes
    yield limited("Its memory over a tenth's", layout.times(growth), "no growth", growth <= 1.1)


def cluster(files: list[Path], rows: int, effort: Effort) -> Iterator[Line]:
    from distributed import Client

    from riata.passes.workers.cluster import local_cluster

    names, seconds = [str(file) for file in files[: FILES // 2]], {}
    for workers in (1, 2):
        with local_cluster(workers) as local, Client(local):
            fit = partial(riata.fit, names, scheduler=local.scheduler_address)
            seconds[workers] = time_call(fit, effort)
            theirs = dask_ml_seconds(names) if workers == 2 else None
    yield faster(f"{rows // 2:,} rows, two workers (one)", seconds[2], seconds[1], 1.7)
    work = "The same search (one dask-ml fit)"
    yield (
        faster(work, seconds[2], theirs, None)
        if theirs
        else Line(work, duration(seconds[2]), "absent")
    )


def dask_ml_seconds(files: list[str]) -> float | None:
    try:
        from dask_ml.linear_model import LinearRegression
    except ImportError:
        return None
    import dask.dataframe as dd

    start = time.perf_counter()
    table = dd.read_parquet(files).to_dask_array(lengths=True).persist()
    with warnings.catch_warnings(action="ignore"):
        LinearRegression(penalty="elastic_net").fit(table[:, :-1], table[:, -1])
    return time.perf_counter() - start


def mapped(folder: Path, columns: int) -> Iterator[Line]:
    rng, file = np.random.default_rng(0), folder / "wide.npy"
    X = np.lib.format.open_memmap(file, "w+", np.float32, (500, columns))
    for row in X:
        row[:] = rng.standard_normal(columns, np.float32)
    y = X[:, :20] @ rng.standard_normal(20) + rng.standard_normal(500)
    X = np.load(file, mmap_mode="r")
    riata.path(X[:, :5000].copy(), y)  # compiles, if it must

    def own_bytes() -> int:
        memory = psutil.Process().memory_info()
        return memory.rss - getattr(memory, "shared", 0)  # without the mapped pages

    before, peak, done = own_bytes(), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            peak[0] = max(peak[0], own_bytes() - before)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    path = riata.path(X, y)
    seconds = time.perf_counter() - start
    done.set()
    work = f"Lasso path, 500 x {columns:,} float32, mapped (gap {layout.gap(path.gaps.max())})"
    yield Line(work, duration(seconds))
    yield limited("Its own memory", megabytes(peak[0]), "1 GB", peak[0] < 1e9)


def main() -> None:
    parser = command_line(__doc__, repeats=2, budget=60.0)
    parts = ("streaming", "cluster", "mapped")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--compression", choices=("zstd", "snappy"), default="zstd")
    options = parser.parse_args()
    effort, rows, lines = Effort(options.repeats, options.budget), int(2e7 * options.scale), []
    with tempfile.TemporaryDirectory() as name:
        files = (
            write_parquet(Path(name), rows, options.compression)
            if set(options.only) != {"mapped"}
            else []
        )
        groups = {
            "streaming": streaming(files, rows, effort),
            "cluster": cluster(files, rows, effort),
            "mapped": mapped(Path(name), int(1e6 * options.scale)),
        }
        for part in options.only:
            for line in groups[part]:
                layout.progress(" ".join(line))
                lines.append(line)
    print(layout.table(["Work", "riata", "Otherwise", "Ratio", "Target", "Verdict"], lines))
    print(layout.machine())


if __name__ == "__main__":
    main()
