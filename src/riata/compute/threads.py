"""Running work on several cores: Python threads over serial kernels and single-threaded BLAS."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from numbers import Integral
from typing import Any, TypeVar

from riata.compute.blas_threads import serial_blas
from riata.compute.resources import usable_cores
from riata.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Job = Generator[None, None, Result]  # work that pauses now and then

_LEAST_WORK = 2e6  # operations that repay handing a slice to another thread

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def thread_count() -> int:
    """How many threads the calling code may use.

    Without a limit of riata's own it is BLAS's at this moment, which follows `threadpool_limits`
    and OMP_NUM_THREADS (as joblib's workers set it), but knows nothing of a container's quota.
    """
    if limit := _limit.get():
        return limit
    blas = serial_blas.users_limit()
    return 1 if blas == 1 else min(blas or usable_cores(), usable_cores())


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
    threads = thread_count() if len(work) > 1 else 1
    count = min(threads, len(work))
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
            with serial_blas:  # some libraries keep a limit for each thread
                for position, item in queue:
                    checkpoint()
                    results[position] = function(item)
        except BaseException as failure:
            failures.append(failure)
            abandoned.set()

    with serial_blas:
        pool = _pool(os.getpid(), threads - 1)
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


def take_turns(jobs: Sequence[Job[Result]]) -> list[Result]:
    """Each job's result. A job that pauses goes to the back of the queue, so that three long ones
    keep two cores busy to the end."""
    results: list[Any] = [None] * len(jobs)
    queue = deque(enumerate(jobs))

    def work(_: object) -> None:
        while True:
            checkpoint()
            try:
                position, job = queue.popleft()
            except IndexError:
                return
            try:
                next(job)
                queue.append((position, job))
            except StopIteration as end:
                results[position] = end.value

    parallel_map(work, jobs)
    return results


def spans(length: int, work: float) -> list[slice]:
    """Cut range(length) into one slice per thread, or fewer if `work` operations are too few."""
    worthwhile = min(length, int(work / _LEAST_WORK))
    count = min(thread_count(), worthwhile) if worthwhile > 1 else 1
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
