"""riata leaves its host process as it found it, and works within that process's limits."""

import multiprocessing
import os
import platform
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import riata
from riata.compute import resources, threads
from riata.compute.threads import serial_blas, thread_count


def run(script, folder, **environment):
    file = folder / "script.py"
    file.write_text(textwrap.dedent(script))
    done = subprocess.run(
        [sys.executable, file],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def in_a_passing_thread(function, *arguments):
    """So that no living thread is left in control of OpenBLAS's limit."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture
def three_threads(monkeypatch):
    thread_count()  # loads every BLAS that riata uses
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    limits = in_a_passing_thread(threadpool_limits, 3, "blas")
    yield
    in_a_passing_thread(limits.restore_original_limits)


def test_blas_is_restored_when_the_first_thread_in_is_not_the_last_out(three_threads):
    entered, first_has_left = threading.Event(), threading.Event()

    def second():
        with serial_blas:
            entered.set()
            first_has_left.wait()
            return blas_threads(), thread_count()

    with ThreadPoolExecutor(1) as pool:
        with serial_blas:
            inside = pool.submit(second)
            entered.wait()
        first_has_left.set()
        assert inside.result() == ({1}, 3)
        assert blas_threads() == {3}


def test_after_fits_from_two_threads_any_thread_can_limit_blas(three_threads):
    X = np.random.default_rng(0).normal(size=(40, 90))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda j: riata.LassoCV(alphas=10).fit(X, X[:, j]), range(8)))
        assert blas_threads() == {3}
        with threadpool_limits(2):
            assert blas_threads() == {2}


def test_each_call_follows_the_limit_then_in_force(three_threads):
    for limit in (1, 2, 1):
        with threadpool_limits(limit):
            riata.Lasso().fit(np.eye(3), np.arange(3.0))
            assert (thread_count(), blas_threads()) == (limit, {limit})
        assert thread_count() == 3


def test_threads_follow_the_containers_cores(three_threads, monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", resources.usable_cores.__wrapped__)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib reads it as it does a quota
    assert thread_count() == 1


@pytest.mark.parametrize(
    ("membership", "files", "room"),
    [
        ("0::/", {"memory.max": "2000", "memory.stat": "anon 300\nfile 1500\nshmem 100"}, [1600]),
        ("0::/", {"memory.max": "max", "memory.stat": "anon 300"}, []),
        (
            "0::/job/step",
            {"job/step/memory.max": "max", "job/memory.max": "900", "job/memory.stat": "anon 1"},
            [899],
        ),
        (
            "5:cpu:/\n4:memory:/docker/abc",
            {"memory/memory.limit_in_bytes": "2000", "memory/memory.stat": "total_rss 500"},
            [1500],
        ),
    ],
)
def test_memory_follows_the_containers_limit(tmp_path, membership, files, room):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(resources.room_in_control_groups(tmp_path)) == room


def test_the_tightest_limit_counts(monkeypatch):
    monkeypatch.setattr(resources, "room_in_control_groups", lambda: [5000, 2000])
    assert resources.available_memory() == 2000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_arrays_and_is_told_to_spawn_for_tables():
    X = np.random.default_rng(0).normal(size=(40, 90))
    table = pl.DataFrame({"x": X[:, 0], "y": X[:, 0] + X[:, 1]})
    model, expected = riata.fit(table, target="y"), riata.LassoCV().fit(X, X[:, 0]).coef_
    with multiprocessing.get_context("fork").Pool(1) as pool:
        fitted = pool.apply_async(riata.LassoCV().fit, (X, X[:, 0])).get(60)
        np.testing.assert_allclose(fitted.coef_, expected)
        for call in [(model.predict, ["rows.csv"]), (riata.fit, ["rows.csv"], {"target": "y"})]:
            with pytest.raises(riata.InputError, match="spawn"):
                pool.apply_async(*call).get(60)


def test_reading_and_fitting_change_no_setting_of_the_process(tmp_path):
    table = pl.DataFrame({"x": range(30), "y": [i % 7 + i for i in range(30)]})
    table.write_csv(tmp_path / "rows.csv")
    table.write_excel(tmp_path / "rows.xlsx")
    script = """
        import csv, gc, logging, sys
        import numpy as np

        def settings():
            logs = logging.root.level, [*logging.root.handlers]
            return csv.field_size_limit(), logs, gc.get_threshold(), np.geterr(), sys.excepthook

        before = settings()
        import riata
        for name in ("rows.csv", "rows.xlsx"):
            riata.fit(name, target="y").predict(name)
        assert settings() == before, settings()
    """
    run(script, tmp_path)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the thresholds are glibc's")
def test_malloc_still_maps_large_blocks(tmp_path):
    script = """
        import ctypes
        import numpy as np
        import riata

        class Statistics(ctypes.Structure):
            _fields_ = [(name, ctypes.c_int) for name in "a b c mapped e f g h i j".split()]

        mallinfo = ctypes.CDLL(None).mallinfo
        mallinfo.restype = Statistics
        riata.path(np.eye(5), np.arange(5.0))
        before = mallinfo().mapped
        blocks = [np.empty(24 * 2**20, np.uint8) for _ in range(4)]
        assert mallinfo().mapped > before
    """
    run(script, tmp_path)


KERNEL = """
    import numba
    import numpy as np
    from riata.compute.jit import strict_kernel
    from riata.compute.simd import load, total

    @strict_kernel
    def add_up(values):
        return total(2.0 * load(values, 0))

    print(add_up(np.ones(8)), len(add_up.stats.cache_hits), numba.config.DISABLE_JIT)
"""


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbc", 100)])
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, suffix, kept):
    (tmp_path / "kernels.py").write_text(textwrap.dedent(KERNEL))
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    run("import kernels", tmp_path, **cache)
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    printed = run("import importlib, kernels; importlib.reload(kernels)", tmp_path, **cache)
    assert printed == "16.0 0 0\n16.0 1 0\n"


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
def test_a_cached_kernel_for_other_types_is_not_taken_for_this_one(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "import numpy as np\n"
        "from riata.compute.jit import strict_kernel\n"
        "first = strict_kernel(lambda values: values[0])\n"
        "print(first(np.full(2, 3.0)), first(np.full(2, 5)), len(first.stats.cache_hits))\n"
    )
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    run("import kernels", tmp_path, **cache)
    for_floats, for_integers = sorted((tmp_path / "cache").rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert [*run("import kernels", tmp_path, **cache)] == [*run("print(3.0, 5, 1)", tmp_path)]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    full_disk = "\n    import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))"
    assert run(full_disk + KERNEL, tmp_path) == "16.0 0 0\n"


def test_kernels_compile_where_the_user_has_turned_numba_off(tmp_path):
    assert run(KERNEL, tmp_path, NUMBA_DISABLE_JIT="1") == "16.0 0 1\n"


@pytest.mark.parametrize("missing", ["caching.FunctionCache", "cgutils.get_or_insert_function"])
def test_a_numba_without_the_internals_gives_one_message(tmp_path, missing):
    (tmp_path / "kernels.py").write_text(textwrap.dedent(KERNEL))
    script = f"""
        import numba, riata
        del numba.core.{missing}
        try:
            import kernels
        except riata.InputError as error:
            print(error)
    """
    [message] = run(script, tmp_path).splitlines()
    assert "pip install 'numba==" in message
