"""The one rule for repeating a measurement, and clocks for calls and whole processes."""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import psutil

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
QUICK = 0.1  # seconds; each repeat of anything quicker is the best of as many runs as fit


class Effort(NamedTuple):
    repeats: int
    budget: float  # seconds for all the runs of one contestant on one row


class Timing(NamedTuple):
    seconds: float
    runs: int


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int
    stderr: str


def command_line(description: str | None, repeats: int, budget: float) -> argparse.ArgumentParser:
    """A parser with the options that every benchmark has."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--repeats", type=int, default=repeats, help="warm runs to take the best of (%(default)s)")
    add("--budget", type=float, default=budget, help="seconds a contestant a row (%(default)s)")
    add("--scale", type=float, default=1.0, help="shrink generated data, for a quick trial")
    return parser


def best_of(run: Callable[[], float], effort: Effort) -> Timing:
    """The best of a first run and the repeats that fit in the budget. `run` gives seconds."""
    times = [run()]
    while sum(times) + min(times) <= effort.budget and (
        len(times) <= effort.repeats or sum(times[1:]) < QUICK * effort.repeats
    ):
        times.append(run())
    return Timing(min(times), len(times))


def time_call(call: Callable[[], object], effort: Effort) -> float:
    def run() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return best_of(run, effort).seconds


def run_process(command: Sequence[object], folder: str, **environment: str) -> Usage:
    """Run a command to its end, sampling its resident memory."""
    peak = 0
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = psutil.Popen(
            [str(part) for part in command],
            cwd=folder,
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.003)
        seconds = time.perf_counter() - start
        errors.seek(0)
        stderr = errors.read()
    if process.returncode:
        raise RuntimeError(last_line(stderr))
    return Usage(seconds, peak, stderr)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2] or "no message"
