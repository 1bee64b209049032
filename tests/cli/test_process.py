"""What only a real process shows: imports, signals, pipes, encodings and a terminal."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

RIATA = [sys.executable, "-m", "riata"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
ENDLESS = [*RIATA, "generate", "--features", "10", "--rows", "3000000"]


def imported_by(*words):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *RIATA[1:], *words], text=True, **PIPES
    )
    assert run.returncode == 0, run.stderr
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


def test_help_loads_no_numerical_library():
    assert not imported_by("fit", "--help") & {"numpy", "polars", "yaml", "rich.console"}


def test_fit_and_predict_load_only_what_they_need(riata):
    heavy = {"sklearn", "matplotlib", "pandas", "dask", "scipy.stats", "jinja2", "numpy.f2py.rules"}
    assert not imported_by("fit", "small.csv", "--output", "m.json") & heavy
    # By now the kernels are cached, and loading them needs little of the compiler.
    assert "numba.np.arraymath" not in imported_by("fit", "small.csv")
    assert not imported_by("predict", "m.json", "small.csv") & {*heavy, "numba", "scipy"}
    assert not imported_by("score", "m.json", "small.csv") & {*heavy, "numba"}


def test_a_reader_that_leaves_ends_the_run_quietly():
    with subprocess.Popen(ENDLESS, **PIPES) as process:
        assert process.stdout.readline().startswith(b"x_0,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_the_old_output_and_no_other(tmp_path, number):
    output = tmp_path / "rows.csv"
    output.write_text("earlier")
    with subprocess.Popen([*ENDLESS, "--output", output], **PIPES) as process:
        while process.poll() is None and len(os.listdir(tmp_path)) == 1:
            time.sleep(0.01)
        process.send_signal(number)
        assert (*process.communicate(), process.returncode) == (b"", b"", 128 + number)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "line", ["predict m.json small.csv", "generate --features 3 --output rows.parquet"]
)
def test_a_write_that_is_cut_short_is_an_error(riata, line):
    resource = pytest.importorskip("resource")
    riata("fit small.csv --model ols --output m.json")
    with open("out.csv", "w") as output:
        run = subprocess.run(
            [*RIATA, *line.split()],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
    assert (run.returncode, run.stderr.count("\n")) == (2, 1), run.stderr
    assert "File too large" in run.stderr
    assert sorted(os.listdir()) == ["m.json", "out.csv", "small.csv"]


def test_export_prints_no_escape_code(riata):
    Path("odd.csv").write_text(Path("small.csv").read_text().replace("x_0", "x\x1b[2J"))
    riata("fit odd.csv --model ols --output m.json")
    run = riata("export m.json")
    assert run.status == 0 and "\x1b" not in run.out and r"x\x1b[2J" in run.out
    assert "--output" in run.err


def test_standard_input_and_an_ascii_terminal(riata):
    table = Path("small.csv").read_text().replace("x_0", "größe").encode()
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([*RIATA, "fit", "-"], input=table, env=environment, **PIPES)
    assert run.returncode == 0, run.stderr
    assert all(word in run.stdout.decode("ascii") for word in ("R2", "###", r"gr\xf6\xdfe"))


def test_ctrl_c_at_a_question(riata):
    keyboard, terminal = pytest.importorskip("pty").openpty()
    with subprocess.Popen([*RIATA, "fit"], stdin=terminal, **PIPES) as process:
        os.write(keyboard, b"small.csv\n")
        asked = b""
        while not asked.endswith(b"Target [y]: ") and process.poll() is None:
            asked += process.stderr.read(1)
        time.sleep(0.1)  # until it is waiting for the answer
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(30) == 130
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def test_threads_reaches_the_libraries_before_they_load(riata):
    script = (
        "from riata.cli.main import main; main(['fit', 'small.csv', '--threads', '1']);"
        "import polars; from threadpoolctl import threadpool_info as pools;"
        "print(polars.thread_pool_size(), {p['num_threads'] for p in pools()})"
    )
    run = subprocess.run([sys.executable, "-c", script], text=True, **PIPES)
    assert run.stdout.endswith("1 {1}\n"), run
