"""Markdown tables, the numbers in them, and the line that describes the machine."""

import platform
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.timing import CORES

NOTHING = "–"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table that also lines up in a terminal: names to the left, figures right."""
    lines = [header, *rows]
    first, *widths = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    padded = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in lines)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in padded)


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def times(ratio: float | None) -> str:
    return NOTHING if ratio is None else f"{ratio:.{2 if ratio < 1 else 1}f}x"


def gap(value: float | None) -> str:
    return NOTHING if value is None else f"{max(value, 0):.0e}"


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def machine(peers: dict[str, str] | None = None) -> str:
    """The hardware, and the versions of our libraries and of `peers`."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    versions = {"Python": platform.python_version()}
    versions |= {name: version(name) for name in ("riata", "numpy", "numba", "scikit-learn")}
    versions |= {name: number for name, number in (peers or {}).items() if number}
    return (
        f"{model[1] if model else platform.machine()}, {CORES} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}; "
        + ", ".join(f"{name} {number}" for name, number in versions.items())
    )
