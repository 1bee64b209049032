"""SciPy's BLAS, callable from cached kernels on parts of arrays, without the GIL."""

from typing import Any

from numba import types
from numba.extending import get_cython_function_address, intrinsic

from riata.compute.numba_internals import binding, cgutils, ir

# BLAS reads arrays by columns, so it sees our lower triangles as upper ones.
UPPER, PLAIN = map(ord, "UN")


def _routine(name: str, flags: int) -> Any:
    """A routine that takes one tuple of its arguments, of which the first `flags` are letters."""
    # Cached code refers to the routine by this symbol; its address differs in every process.
    symbol = f"riata_{name}"
    binding.add_symbol(symbol, get_cython_function_address("scipy.linalg.cython_blas", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for position, kind in enumerate(signature.args[0]):
            value = builder.extract_value(values[0], position)
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                if isinstance(kind, types.Integer):
                    wanted = types.uint8 if position < flags else types.intc
                    value = context.cast(builder, value, kind, wanted)
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)

    def call(_context: Any, arguments: Any) -> Any:
        return types.void(arguments), generate

    return intrinsic(call)


syrk = _routine("dsyrk", flags=2)
