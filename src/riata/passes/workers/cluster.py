"""Workers on a Dask cluster. Each reads its own parts, and only their small results travel."""

import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from types import ModuleType
from typing import Any

import polars as pl

from riata.compute.threads import limit_threads, serial_blas
from riata.errors import InputError
from riata.passes.workers.local import Item, Result, Workers, chunk_of
from riata.reading.formats.frames import PartitionChunk
from riata.reading.table import Table
from riata.watcher import Watcher
from riata.wording import first_line

try:
    import dask
    import distributed
except ImportError as error:
    raise InputError("--scheduler needs Dask. Install it: pip install 'riata[dask]'") from error

CONNECT_SECONDS = 5
_WORKER_SECONDS = 30
_FAN_IN = 8
_TASKS_A_THREAD = 10  # at least, so that the last to finish keeps the others waiting little
_AHEAD = 4  # parts in flight for each thread, when results are wanted in order


@contextmanager
def connect(scheduler: str | None, processes: int) -> Iterator[Any]:
    """A client of that address, or of a cluster on loopback; with None, the current one or None."""
    if scheduler is None:
        try:
            current = distributed.default_client()
        except ValueError:
            current = None
        yield current
        return
    with ExitStack() as stack:
        address = scheduler
        if scheduler == "local":
            address = stack.enter_context(local_cluster(processes)).scheduler_address
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {scheduler}: {first_line(error)}. "
                "Check the address, or pass --scheduler local."
            ) from None
        stack.callback(client.close)
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {scheduler} has no workers. Start some.") from None
        yield client


@contextmanager
def local_cluster(processes: int) -> Iterator[Any]:
    """Single-threaded workers on loopback."""
    pl.thread_pool_size()  # starts this process's pool, before the workers' limit is in its way
    settings = {
        # By default workers hand each freed array back to the system, and fault it in again.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
        "distributed.nanny.pre-spawn-environ.POLARS_MAX_THREADS": 1,
        "distributed.worker.profile.enabled": False,
        "distributed.admin.system-monitor.gil.enabled": False,
    }
    with _keeping_environment(), dask.config.set(settings):
        with _hiding_main_module():
            cluster = distributed.LocalCluster(
                host="127.0.0.1",
                n_workers=processes,
                threads_per_worker=1,
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,  # a failed task is reported once, by the caller
            )
        with cluster:
            yield cluster


@contextmanager
def _keeping_environment() -> Iterator[None]:
    """Dask sets its workers' variables in this process, for them to inherit."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _hiding_main_module() -> Iterator[None]:
    """A spawned worker would run the user's script again, and it needs nothing from there."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class Cluster(Workers):
    """Every result can be computed again from its part, so losing a worker loses nothing."""

    remote = True

    def __init__(self, client: Any, watcher: Watcher, memory_limit: int) -> None:
        super().__init__(watcher, memory_limit)
        self._client = client

    def open(self, *arguments: Any, **keywords: Any) -> Table:
        """Workers on other machines cannot see a temporary copy, so this process then reads it."""
        table = super().open(*arguments, **keywords)
        if table.copies and not all(self._client.run(os.path.exists, table.copies[0]).values()):
            self.remote = False
            table.notes.append(
                f"{table.name} had to be unpacked or recoded, and the workers cannot see the copy, "
                "so this machine reads it. To use the cluster, set TMPDIR to a folder they share"
            )
        return table

    def each(
        self,
        label: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        consume: Callable[[Result], None],
    ) -> None:
        if not self.remote:
            super().each(label, function, items, consume)
            return
        with _explained():
            ahead = _AHEAD * self._threads()
            futures = self._submit(function, items)
            flying = deque(islice(futures, ahead))
            for done in range(1, len(items) + 1):
                consume(flying.popleft().result())
                flying.extend(islice(futures, 1))
                self.watcher.progress(label, done, len(items))

    def reduce(
        self,
        label: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        if not self.remote:
            return super().reduce(label, function, items, merge)
        with _explained():
            run, batches = self._batched(function, items, merge)
            level = list(self._submit(run, batches))
            finished = distributed.as_completed(level, loop=self._client.loop)
            while len(level) > 1:
                level = [
                    self._client.submit(
                        _merge, merge, *level[first : first + _FAN_IN], pure=False, priority=1
                    )
                    for first in range(0, len(level), _FAN_IN)
                ]
            for done, future in enumerate(finished, 1):
                if future.status != "finished":
                    future.result()
                self.watcher.progress(label, done, len(batches))
            return level[0].result()

    def _batched(
        self, function: Callable[[Any], Any], items: Sequence[Any], merge: Callable[[Any, Any], Any]
    ) -> tuple[Callable[[Any], Any], Sequence[Any]]:
        """A task costs the scheduler some milliseconds, so many parts of files go a few to one."""
        size = min(len(items) // (_TASKS_A_THREAD * self._threads()), _FAN_IN)
        if size < 2 or isinstance(chunk_of(items[0]), PartitionChunk):
            return function, items
        batches = [items[first : first + size] for first in range(0, len(items), size)]
        return partial(_reduce, function, merge), batches

    def _threads(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def _submit(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Any]:
        # As a task, the function is sent once, and can be rebuilt if its worker is lost.
        shared = self._client.submit(partial(_identity, function), pure=False)
        for item in items:
            chunk = chunk_of(item)
            partition = None
            if isinstance(chunk, PartitionChunk):
                # The cluster computes it, where the frame's own inputs already are.
                partition, item = self._client.compute(chunk.partition), _with_partition(item, None)
            yield self._client.submit(partial(_run, item), shared, partition, pure=False)


def _identity(value: Any) -> Any:
    return value


def _run(item: Any, function: Callable[[Any], Any], partition: Any) -> Any:
    if partition is not None:
        item = _with_partition(item, dask.delayed(partition, traverse=False))
    with limit_threads(1), serial_blas:
        return function(item)


def _reduce(function: Callable[[Any], Any], merge: Callable[[Any, Any], Any], items: Any) -> Any:
    return reduce(merge, map(function, items))


def _merge(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    return reduce(merge, results)


def _with_partition(item: Any, partition: Any) -> Any:
    return item.with_chunk(replace(item.stored_chunk(), partition=partition))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise InputError(
            "One part of the table has killed several workers in turn, most likely by exhausting "
            "their memory. Lower --memory-limit, which makes the parts smaller."
        ) from None
    except distributed.client.FutureCancelledError as error:
        raise InputError(f"The cluster gave up the work: {first_line(error)}.") from None
