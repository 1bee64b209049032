"""Rows that are read in batches and never held, for fits that need more than their moments.

A pass over such rows is slow, so fits run side by side, each in a thread of its own. Whenever all
of them are waiting for a sum over their rows, one pass computes every sum. The number of passes is
then that of the slowest fit, however many fits there are.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import serial_blas
from riata.matrices.matrix import as_matrix
from riata.matrices.moments import Moments, merge
from riata.solvers.samples import RowSample

Item = TypeVar("Item")
Result = TypeVar("Result")

_side_by_side: ContextVar[bool] = ContextVar("side_by_side", default=False)


class _Request(NamedTuple):
    """`work` maps rows to arrays or moments, or to lists or tuples of them, which all add up."""

    work: Callable[[RowSample], Any]
    blocks: tuple[int, ...]
    mapping: Any


@dataclass(frozen=True)
class _Totals:
    """The result of each request on some batches, or None where it had no row in them."""

    results: list[Any]

    def __add__(self, other: "_Totals") -> "_Totals":
        return _Totals(added(self.results, other.results))


def added(a: Any, b: Any) -> Any:
    """The results of two batches together. None is that of a batch without a row."""
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, list | tuple):
        return [added(*pair) for pair in zip(a, b, strict=True)]
    with np.errstate(all="ignore"):  # a trial model may overflow
        return merge([a, b]) if isinstance(a, Moments) else a + b


def _on_batch(
    requests: Sequence[_Request],
    X: Any,
    y: Floats,
    weights: Floats | None,
    offset: Floats | None,
    block: Ints,
) -> _Totals:
    matrix, results = as_matrix(X), []
    with serial_blas:
        for work, blocks, mapping in requests:
            own = np.where(np.isin(block, blocks), 1.0 if weights is None else weights, 0.0)
            mapped = matrix if mapping is None else as_matrix(X @ mapping)
            results.append(work(RowSample(mapped, y, own, offset)) if own.any() else None)
    return _Totals(results)


class SharedPasses:
    """`over_batches(work)` makes one pass. It calls `work(X, y, weights, offset, block)` on each
    batch, where `block` numbers each row's block of the folds, and adds up the results with +."""

    def __init__(
        self, over_batches: Callable[[Callable[..., Any]], Any], memory: float = 0
    ) -> None:
        self.memory = memory  # the bytes that the user allows
        self._over_batches, self._one_pass = over_batches, threading.Lock()
        self._changed = threading.Condition()
        self._waiting: list[tuple[_Request, Future[Any]]] = []
        self._working = 0
        self.fits = 1  # that are now side by side

    def rows(self, blocks: Iterable[int], mapping: Any = None) -> "StreamedBlocks":
        """The rows of these blocks. Their columns are X @ `mapping`, if there is one."""
        return StreamedBlocks(self, tuple(sorted(blocks)), mapping)

    def total(self, request: _Request) -> Any:
        if not _side_by_side.get():
            return self._pass([request])[0]
        answer: Future[Any] = Future()
        with self._changed:
            self._waiting.append((request, answer))
            self._working -= 1
            self._changed.notify()
        return answer.result()

    def side_by_side(self, fit: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`fit` of each item. The calling thread makes the passes."""
        outcomes: list[Future[Result]] = [Future() for _ in items]

        def run(item: Item, outcome: Future[Result]) -> None:
            _side_by_side.set(True)
            try:
                outcome.set_result(fit(item))
            except BaseException as failure:
                outcome.set_exception(failure)
            with self._changed:
                self._working -= 1
                self._changed.notify()

        self._working = self.fits = len(items)
        with serial_blas:
            for pair in zip(items, outcomes, strict=True):
                threading.Thread(target=copy_context().run, args=(run, *pair), daemon=True).start()
            try:
                while waiting := self._all_waiting():
                    results = self._pass([request for request, _ in waiting])
                    self._resume(lambda answer, result: answer.set_result(result), results)
            finally:  # after a failure or Ctrl-C, the fits end at their next request
                while waiting := self._all_waiting():
                    self._resume(lambda answer, _: answer.cancel(), waiting)
                self.fits = 1
        return [outcome.result() for outcome in outcomes]

    def _all_waiting(self) -> list[tuple[_Request, Future[Any]]]:
        with self._changed:
            self._changed.wait_for(lambda: not self._working)
            return self._waiting

    def _resume(self, reply: Callable[[Future[Any], Any], Any], results: Sequence[Any]) -> None:
        with self._changed:
            waiting, self._waiting, self._working = self._waiting, [], len(self._waiting)
            for (_, answer), result in zip(waiting, results, strict=True):
                reply(answer, result)

    def _pass(self, requests: list[_Request]) -> list[Any]:
        with self._one_pass:
            return self._over_batches(partial(_on_batch, requests)).results


class StreamedBlocks(NamedTuple):
    """The rows of one sample."""

    passes: SharedPasses
    blocks: tuple[int, ...]
    mapping: Any

    def total(self, work: Callable[[RowSample], Any]) -> Any:
        """The sum of `work` over the batches. It must be picklable, since it may run elsewhere."""
        return self.passes.total(_Request(work, self.blocks, self.mapping))
