"""Run each contestant in a process of its own, on the same files, and check what it answers.

A runner loads the problem and prints "ready VERSION". For each line on its input it then does
the work once and prints the seconds by its own clock. At the end of its input it saves its
answer. So loading and start-up are never timed, and a slow run can be cut off.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from benchmarks.check import EXACT, Answer, Problem
from benchmarks.layout import duration, progress
from benchmarks.timing import CORES, Effort, best_of, last_line

RUNNERS = Path(__file__).parent / "runners"
PATIENCE = 120.0  # seconds allowed for start-up, and for any run of riata's, which may compile


@dataclass
class Result:
    status: Literal["done", "cut off", "absent", "n/a", "failed"]
    seconds: float | None = None  # when cut off, a lower bound
    runs: int = 0
    gap: float | None = None
    wrong: int | None = None
    version: str = ""
    error: str = ""

    @property
    def exact(self) -> bool:
        return self.gap is not None and self.gap <= EXACT

    def __str__(self) -> str:
        if self.seconds is None:
            return self.status
        if self.status == "cut off":
            return f"over {duration(self.seconds)}"
        return duration(self.seconds) + (" (once)" if self.runs == 1 else "")


@dataclass
class Contest:
    problem: Problem
    folder: Path

    def run(
        self, name: str, kind: str, effort: Effort, limit: float = PATIENCE
    ) -> tuple[Result, Answer | None]:
        """Time `name` on a "path", "cv" or "fit", ending any run that passes `limit` seconds."""
        command = _command(name)
        if command is None:
            return Result("absent"), None
        log = self.folder / "stderr"
        with _started([*command, name, kind, str(self.folder)], log) as process:
            result = Result("failed")
            try:
                result.version = _reply(process, PATIENCE).removeprefix("ready ")
                if result.version in ("absent", "n/a"):  # not installed, or has no such model
                    return Result("absent" if result.version == "absent" else "n/a"), None
                if name == "riata":
                    _one_run(process, PATIENCE)  # compilation must not use up the budget
                result.seconds, result.runs = best_of(lambda: _one_run(process, limit), effort)
                process.communicate()
                if process.returncode:
                    raise EOFError
            except TimeoutError:
                return Result("cut off", limit, version=result.version), None
            except EOFError:
                error = last_line(log.read_text().replace("Execution halted", ""))
                progress(f"{name} failed: {error}")
                return Result("failed", error=error), None
        models = np.fromfile(self.folder / "answer").reshape(-1, self.problem.X.shape[1] + 2)
        answer = Answer(models[:, 0].astype(int), models[:, 1], models[:, 2:])
        result.status, result.gap = "done", self.problem.worst_gap(answer)
        result.runs += name == "riata"
        return result, answer


@contextlib.contextmanager
def contest(problem: Problem) -> Iterator[Contest]:
    """Write the problem as raw arrays, which R and any NumPy can read, for as long as needed."""
    X, y, l1_ratio, alphas, folds = problem.data
    arrays = {"y": y, "alphas": alphas, "folds": folds}
    if sparse.issparse(X):
        arrays |= {"X": X.data, "indices": X.indices, "indptr": X.indptr}
    else:
        arrays["X"] = X.ravel(order="F")
    if problem.sample_weight is not None:
        arrays["weights"] = problem.sample_weight
    settings = {
        "n": X.shape[0],
        "p": X.shape[1],
        "l1_ratio": l1_ratio,
        "y_sd": problem.y_sd,
        "standardize": int(problem.standardize),
        "fortran": int(not sparse.issparse(X) and np.isfortran(X)),
        "float32": int(X.dtype == np.float32),
        "cores": CORES,
        "loss": problem.loss,
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for key, values in arrays.items():
            values.astype(np.float64, copy=False).tofile(folder / key)
        (folder / "settings").write_text("".join(f"{k}: {v}\n" for k, v in settings.items()))
        yield Contest(problem, folder)


def _command(name: str) -> list[str] | None:
    if name.startswith("glmnet"):
        program, script = os.environ.get("RIATA_RSCRIPT", "Rscript"), "glmnet.R"
    elif name == "adelie":
        program, script = os.environ.get("RIATA_ADELIE_PYTHON", ""), "python.py"
    else:
        program, script = sys.executable, "python.py"
    return [program, str(RUNNERS / script)] if shutil.which(program) else None


@contextlib.contextmanager
def _started(command: list[str], log: Path) -> Iterator[subprocess.Popen]:
    pipe = subprocess.PIPE
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=errors, text=True, start_new_session=True
        ) as process,
    ):
        try:
            yield process
        finally:
            _end(process)


def _end(process: subprocess.Popen) -> None:
    """End a runner together with the workers that it forked."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)


def _one_run(process: subprocess.Popen, limit: float) -> float:
    print("run", file=process.stdin, flush=True)
    return float(_reply(process, limit))


def _reply(process: subprocess.Popen, limit: float) -> str:
    assert process.stdout is not None
    late = threading.Event()

    def cut_off() -> None:
        late.set()
        _end(process)

    timer = threading.Timer(limit, cut_off)
    timer.start()
    try:
        line = process.stdout.readline()
    finally:
        timer.cancel()
    if late.is_set():
        raise TimeoutError
    if not line:
        raise EOFError
    return line.strip()
