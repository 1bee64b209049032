"""All that riata takes from llvmlite and from numba's private modules.

These may change in any release. Whether that shows on import or while a kernel compiles, the user
gets one message that names a version that works.
"""

import functools
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
from numba import types
from numba.extending import lower_builtin, type_callable

from riata.errors import InputError

__all__ = ["HAS_AVX512", "binding", "cgutils", "dispatcher", "ir", "linked", "on_compilation"]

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
    from numba.core import cgutils, compiler, event
    from numba.core.caching import FunctionCache
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target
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


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes millions of objects, which Python would search for cycles again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def dispatcher(function: Callable[..., Any], *, cache: bool, **options: Any) -> Any:
    """`numba.njit(**options)(function)`, with the guards above."""
    with _explaining_failure(), _compiler_enabled():
        compiled = numba.njit(**options)(function)
        # numba calls this when Python passes types of arguments that it has no code for.
        compile_for_arguments = compiled._compile_for_args

    @functools.wraps(compile_for_arguments)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        with _explaining_failure(), _compiler_enabled(), _collector_paused():
            return compile_for_arguments(*arguments, **keywords)

    compiled._compile_for_args = guarded
    if cache:
        with suppress(RuntimeError):  # neither the installation nor the user's folder is writable
            compiled._cache = _ExpendableCache(function)
    return compiled


class _UnfinishedLibrary(JITCodeLibrary):
    """Code that is optimised, and turned into machine code, only as part of its callers."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def linked(function: Callable[..., Any], **settings: Any) -> None:
    """Let kernels call this function, which is compiled with these of numba's flags.

    Under `njit`, numba would finish it, and then do all that work again within each caller.
    """

    @functools.cache
    def compiled(kinds: tuple[Any, ...]) -> Any:
        flags, target = compiler.Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        for name, value in settings.items():
            setattr(flags, name, value)
        library = _UnfinishedLibrary(target.codegen(), function.__name__)
        return compiler.compile_extra(
            cpu_target.typing_context, target, function, kinds, None, flags, {}, library
        )

    @functools.wraps(function)
    def signature_for(*kinds: Any) -> Any:
        # numba gives each constant its own type, for which it would compile once more.
        return compiled(tuple(map(unliteral, kinds))).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    type_callable(function)(lambda _: signature_for)
    lower_builtin(function, types.VarArg(types.Any))(call)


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
