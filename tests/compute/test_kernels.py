"""The hand-vectorised kernels against NumPy, at sizes on either side of every tile's edge."""

import ast
import re
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from riata.compute import jit
from riata.compute.simd import LANES, lane_array
from riata.compute.simd_products import from_lanes, thin_product
from riata.compute.substitution import solve_lanes, solve_lower, solve_upper

SIZES = [1, 5, 6, 7, 8, 9, 16, 17, 31]


@numba.njit
def substitute(R, size, end, lower, upper, lanes):
    solve_lower(R, size, lower)
    solve_upper(R, size, upper)
    solve_lanes(R, size, end, lanes)


@pytest.mark.parametrize("size", [0, *SIZES])
@pytest.mark.parametrize("new", [1, 7, LANES])
def test_substitution_uses_only_the_leading_block(size, new):
    rng, end = np.random.default_rng(size), size + new
    width = -(-size // LANES) * LANES
    # What lies beyond the padding is NaN, so that reading it would show.
    R, right = np.full((48, 48), np.nan), np.full(48, np.nan)
    R[:size, :width] = rng.normal(size=(size, width)) + 9 * np.eye(size, width)
    right[:width] = rng.normal(size=width)
    lower, upper, lanes = right.copy(), right.copy(), lane_array(48)
    lanes[:] = before = rng.normal(size=lanes.shape)
    substitute(R, size, end, lower, upper, lanes)
    triangle = np.triu(R[:size, :size])
    assert_allclose(triangle.T @ lower[:size], right[:size], atol=1e-13)
    assert_allclose(triangle @ upper[:size], right[:size], atol=1e-13)
    Z = np.linalg.solve(triangle.T, before[:size])
    assert_allclose(lanes, np.vstack([Z, before[size:end] - Z[:, :new].T @ Z, before[end:]]))


@pytest.mark.parametrize("layout", ["C", "F", "reversed", "float32"])
@pytest.mark.parametrize("vectors", [1, 8, 9])
def test_thin_products(layout, vectors):
    rng = np.random.default_rng(0)
    for n, p in [*zip(SIZES, SIZES[::-1], strict=True), (13, 2049)]:
        X, rows = rng.normal(size=(n, p)), rng.normal(size=(vectors, n))
        X = {
            "C": X,
            "F": np.asfortranarray(X),
            "reversed": X.repeat(2, axis=1)[::-1, ::-2],
            "float32": X.astype(np.float32),
        }[layout]
        X.flags.writeable = False
        assert_allclose(from_lanes(thin_product(rows, X), vectors), rows @ X, atol=1e-13)


def test_the_cache_watches_every_file_whose_subroutines_are_used_elsewhere():
    package = Path(jit.__file__).parents[1]
    trees = {
        file.relative_to(package).as_posix(): ast.parse(file.read_text("utf-8"))
        for file in package.rglob("*.py")
    }
    compiled_in = {
        (name, node.name)
        for name, tree in trees.items()
        for node in tree.body
        for decorator in getattr(node, "decorator_list", ())
        if ast.unparse(decorator) in ("subroutine", "intrinsic")
    }
    imported = {
        (node.module.removeprefix("riata.").replace(".", "/") + ".py", alias.name)
        for tree in trees.values()
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert {"compute/simd.py"} < {name for name, _ in compiled_in & imported} <= set(jit.SHARED)


def test_one_module_imports_numbas_internals():
    private = re.compile(r"^\s*(from|import) (llvmlite|numba\.(?!extending\b))", re.MULTILINE)
    files = Path(jit.__file__).parents[1].rglob("*.py")
    assert [f.name for f in files if private.search(f.read_text("utf-8"))] == ["numba_internals.py"]
