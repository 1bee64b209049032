"""Running work on several cores: Python threads over serial kernels and single-threaded BLAS."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from riata.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@functools.cache
def _blas() -> ThreadpoolController:
    # Looking for the libraries takes 10 ms, so it is done once, with SciPy's copy loaded too.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _cores() -> int:
    # BLAS has already weighed the affinity mask and OMP_NUM_THREADS, which joblib's workers set.
    return max((pool["num_threads"] for pool in _blas().info()), default=os.cpu_count() or 1)


def thread_count() -> int:
    """How many threads the calling code may use."""
    return _limit.get() or _cores()


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Use at most `count` threads inside the block. None or a negative count changes nothing."""
    if not (count is None or isinstance(count, Integral)):
        raise InputError(f"n_jobs must be a whole number or None, not {count!r}.")
    token = _limit.set(count if count and count > 0 else _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


class _SerialBlas:
    """Holds BLAS to one thread while anyone is inside; the setting is global to the process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                _cores()
                self._restore = [(pool, pool.num_threads) for pool in _blas().lib_controllers]
                for pool, _ in self._restore:
                    pool.set_num_threads(1)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                for pool, count in self._restore:
                    pool.set_num_threads(count)


serial_blas = _SerialBlas()


@functools.cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(size, thread_name_prefix="riata")


def checkpoint() -> None:
    """Called between blocks of long work, so that Ctrl-C or an error stops the other threads."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned.is_set():
        raise KeyboardInterrupt


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order, on the available threads. Nested calls run serially."""
    work = list(items)
    count = min(thread_count(), len(work))
    if count <= 1:
        with serial_blas:
            return [function(item) for item in work]
    results: list[Any] = [None] * len(work)
    queue = iter(enumerate(work))
    failures: list[BaseException] = []
    abandoned = threading.Event()

    def drain() -> None:
        _limit.set(1)
        _abandoned.set(abandoned)
        try:
            for position, item in queue:
                checkpoint()
                results[position] = function(item)
        except BaseException as failure:
            failures.append(failure)
            abandoned.set()

    with serial_blas:
        pool = _pool(os.getpid(), thread_count() - 1)
        helpers = [pool.submit(copy_context().run, drain) for _ in range(count - 1)]
        try:
            copy_context().run(drain)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        finally:
            abandoned.set()
    if failures:
        raise failures[0]
    return results


def spans(length: int, work: float) -> list[slice]:
    """Cut range(length) into one slice per thread, or fewer if `work` operations are too few."""
    count = max(1, min(thread_count(), length, int(work / 2e6)))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
