"""All that riata takes from llvmlite and from numba's private modules.

These may change in any release. Whether that shows on import or while a kernel compiles, the user
gets one message that names a version that works.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba

from riata.errors import InputError

__all__ = ["HAS_AVX512", "binding", "cgutils", "dispatcher", "ir", "on_compilation"]

NEWEST_TESTED = "0.68"


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        raise InputError(
            f"numba {numba.__version__} cannot compile riata's solvers ({cause}). Upgrade riata, "
            f"or install a numba that it was tested with: pip install 'numba=={NEWEST_TESTED}.*'"
        ) from error


with _explaining_failure():
    from llvmlite import binding, ir
    from numba.core import cgutils, event
    from numba.core.caching import FunctionCache
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.runtime import rtsys
    from numba.core.types.misc import unliteral

    HAS_AVX512 = "+avx512f" in (
        numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
    )


class _ExpendableCache(FunctionCache):
    """A cache only saves time. If it is damaged or cannot be written, the kernel is compiled."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba's own method first imports all that its compiler knows, which takes longer than
            # a small fit. Compiled arithmetic on arrays needs only the runtime that allocates them.
            rtsys.initialize(context)
            loaded = self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise nearly anything
            self._discard()
            return None
        # numba numbers a kernel's files without a lock. Two processes that compile it for different
        # types at once can take the same number, and the index then leads to the other's code.
        wanted = tuple(getattr(signature, "args", signature))
        return loaded if loaded is None or tuple(loaded.signature.args) == wanted else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            # The index is written first, so it may now point to an older kernel's file.
            self._discard()

    def _discard(self) -> None:
        with suppress(OSError):
            self.flush()


@contextmanager
def _compiler_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging one's own code. SIMD kernels cannot run as Python."""
    with global_compiler_lock:
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = disabled


def dispatcher(function: Callable[..., Any], *, cache: bool, **options: Any) -> Any:
    """`numba.njit(**options)(function)`, with the guards above."""
    with _explaining_failure(), _compiler_enabled():
        compiled = numba.njit(**options)(function)
        # numba calls this when Python passes types of arguments that it has no code for.
        compile_for_arguments = compiled._compile_for_args
        # And this when a kernel calls it. Each constant argument would compile it once more.
        template = compiled.get_call_template

    @functools.wraps(compile_for_arguments)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        with _explaining_failure(), _compiler_enabled():
            return compile_for_arguments(*arguments, **keywords)

    compiled._compile_for_args = guarded
    compiled.get_call_template = lambda kinds, named: template(tuple(map(unliteral, kinds)), named)
    if cache:
        with suppress(RuntimeError):  # neither the installation nor the user's folder is writable
            compiled._cache = _ExpendableCache(function)
    return compiled


@contextmanager
def on_compilation(callback: Callable[[], None]) -> Iterator[None]:
    """Call back whenever numba starts to compile. Loading from its cache does not count."""

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            callback()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
