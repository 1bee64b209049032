"""The riata command: dispatch, and the ways in which a run can end."""

import argparse
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from types import ModuleType
from typing import Any

from riata.cli.flags import find_command, overview, parse_flags
from riata.errors import InputError
from riata.report.screen import printable

_BAD_INPUT = 2
_INTERNAL_ERROR = 70  # Python's own 1 would pass for a disagreement found by verify
_SIGNALLED = 128
_BROKEN_PIPE = _SIGNALLED + 13


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `arguments`, own the whole process."""
    if arguments is not None:
        return _run(list(arguments))
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed, as by 2>&-
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115 (it lasts as the process does)
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Unbuffered, as by PYTHONUNBUFFERED, it drops the rest of a short write in silence.
        buffered = io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding, sys.stdout.errors)
    # The libraries make a million objects that live as long as the process. Looking for cycles
    # among them, while importing and again on leaving, costs as much as a small fit.
    gc.set_threshold(200_000, 50, 100)
    # riata runs its own threads. OpenBLAS's would spin for 2^28 cycles on loading, with no work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    stop = _Stop()
    try:
        return _run(sys.argv[1:])
    except BaseException:
        if stop.signal:
            return _SIGNALLED + stop.signal
        sys.excepthook(*sys.exc_info())
        return _INTERNAL_ERROR
    finally:
        stop.leaving()
        gc.freeze()


def _run(words: list[str]) -> int:
    try:
        status = _dispatch(words)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _discard_output()
        return _BROKEN_PIPE
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "Out of memory. Set --memory-limit to stream the data, or use fewer columns."
    except OSError as error:
        _discard_output()
        message = f"{error.filename or 'Cannot read or write'}: {error.strerror or error}."
    print(f"error: {printable(message)}", file=sys.stderr)
    return _BAD_INPUT


def _dispatch(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="riata", add_help=False, allow_abbrev=False)
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-V", "--version", action="store_true")
    parser.add_argument("words", nargs=argparse.REMAINDER)
    given, unknown = parser.parse_known_args(words)
    if given.version:
        from importlib.metadata import version

        print("riata", version("riata"))
        return 0
    words = [*unknown, *given.words]
    if given.help or words[:1] == ["help"]:
        topics = words if given.help else words[1:]
        if not topics:
            sys.stdout.write(overview())
            return 0
        words = [topics[0], "--help"]
    if not words:
        sys.stderr.write(overview())
        return _BAD_INPUT
    command = find_command(words[0])
    try:
        flags = parse_flags(command, words[1:])
    except SystemExit:  # which is how argparse ends after --help
        return 0

    from riata.cli.request import gather
    from riata.cli.watching import watching

    with watching() as terminal:
        request = gather(command, words, flags, terminal)
        _load_libraries(request.values.get("threads"))
        from riata.cli.actions import perform

        return perform(request)


def _load_libraries(threads: int | None) -> None:
    if "numpy" not in sys.modules:
        if threads:
            # These libraries size their pools once, as they load.
            for name in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
                os.environ[name] = str(min(threads, os.cpu_count() or 1))
        # SciPy touches every name in NumPy, which would load its tools for Fortran and for tests.
        for name in ("f2py", "testing"):
            setattr(import_module("numpy"), name, _loaded_on_use(f"numpy.{name}"))
    import_module("polars")
    import_module("riata.compute.allocator").keep_freed_memory()
    if hasattr(signal, "siginterrupt"):
        # polars has interrupted reads restarted, so Ctrl-C would not end a wait for input.
        signal.siginterrupt(signal.SIGINT, True)


def _loaded_on_use(name: str) -> ModuleType:
    spec: Any = find_spec(name)
    spec.loader = LazyLoader(spec.loader)
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _discard_output() -> None:
    """What could not be written is still buffered, and would fail again as Python exits."""
    with suppress(OSError):  # raised if a caller has put something other than a file there
        if sys.__stdout__ and sys.stdout.fileno() == sys.__stdout__.fileno():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Stop:
    """Turns Ctrl-C, a polite kill and a hangup into an exception, to remove unfinished files.

    Libraries may wrap the exception in one of their own, so the signal is remembered; or it may
    land in a callback from C, where Python can only drop it, and then it is sent again.
    """

    def __init__(self) -> None:
        self.signal = 0
        sys.unraisablehook = self._resend
        self._signals = [signal.SIGINT, signal.SIGTERM]
        # Windows has no hangup, and nohup has asked for it to be ignored.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            self._signals.append(signal.SIGHUP)
        for number in self._signals:
            signal.signal(number, self._raise)

    def _raise(self, number: int, _: Any) -> None:
        self.signal = number
        raise KeyboardInterrupt

    def _resend(self, dropped: Any) -> None:
        if self.signal:
            threading.Timer(0.02, signal.raise_signal, [self.signal]).start()
        else:
            sys.__unraisablehook__(dropped)

    def leaving(self) -> None:
        for number in self._signals:
            signal.signal(number, signal.SIG_DFL)
