"""Compiling, threads, SIMD and BLAS: the only code that touches numba's internals."""
