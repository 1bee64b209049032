"""Holding BLAS to one thread while riata's own threads run, and putting the user's limit back."""

import functools
import os
import threading
from collections.abc import Iterable
from typing import Any

from threadpoolctl import ThreadpoolController

Limits = list[tuple[Any, int]]  # threadpoolctl's controller of a library, and its thread count


@functools.cache
def _libraries() -> list[Any]:
    # Looking for the libraries takes 10 ms, so it is done once, with SciPy's copy loaded too.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_process_wide(library: Any) -> bool:
    """OpenBLAS on its own threads has one limit. Other builds may have one for each thread."""
    return library.internal_api == "openblas" and library.threading_layer != "openmp"


def _apply(limits: Limits) -> None:
    for library, count in limits:
        library.set_num_threads(count)
        # From threadpoolctl 3.8, the thread that sets OpenBLAS's limit owns it until it lets go,
        # and other threads' settings are dropped in silence: the user's, and our own restoring.
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()


def _lower(libraries: Iterable[Any]) -> Limits:
    """Set each library to one thread. Returns the former limits of those that did change."""
    before = [(library, count) for library in libraries if (count := library.num_threads or 1) > 1]
    _apply([(library, 1) for library, _ in before])
    return [(library, count) for library, count in before if library.num_threads == 1]


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.depth = 0
        self.lowered: Limits = []


class _SerialBlas:
    """A context in which BLAS uses one thread. It may be nested, and entered by many threads.

    A process-wide limit is lowered by the first thread in and restored by the last one out. Any
    other is lowered and restored by each thread for itself.
    """

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._lock, self._mine = threading.Lock(), _PerThread()
        self._threads_inside = 0
        self._lowered: Limits = []

    def __enter__(self) -> None:
        mine = self._mine
        if not mine.depth:
            with self._lock:
                if not self._threads_inside:
                    self._lowered = _lower(filter(_is_process_wide, _libraries()))
                mine.lowered = _lower(each for each in _libraries() if not _is_process_wide(each))
                self._threads_inside += 1
        mine.depth += 1

    def __exit__(self, *_: object) -> None:
        mine = self._mine
        mine.depth -= 1
        if not mine.depth:
            with self._lock:
                self._threads_inside -= 1
                _apply(mine.lowered)
                mine.lowered = []
                if not self._threads_inside:
                    _apply(self._lowered)
                    self._lowered = []

    def users_limit(self) -> int | None:
        """The threads that BLAS would use now, but for this context. None if it is not known."""
        with self._lock:
            lowered = [count for _, count in self._lowered + self._mine.lowered]
            return max(lowered or [each.num_threads or 1 for each in _libraries()], default=None)

    def after_fork(self) -> None:
        """The threads that were inside do not exist in the child, so they will never leave."""
        lowered = self._lowered
        self._reset()
        _apply(lowered)


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.after_fork)
