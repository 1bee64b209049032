import io
import sys
import time
import warnings

import numba
import pytest

from riata.cli import watching
from riata.cli.watching import Terminal, noting_compilation


class Tty(io.StringIO):
    def isatty(self):
        return True


def test_compiling_is_noted_once_and_not_when_the_cache_serves(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def double(x):
        return 2 * x

    notices = []
    for _ in range(2):
        kernel = numba.njit(cache=True)(double)
        with noting_compilation(Terminal()):
            assert (kernel(1), kernel(0.5)) == (2, 1.0)
        notices.append(capsys.readouterr().err.count("compiling"))
    assert notices == [1, 0]


@pytest.mark.parametrize(("stream", "shown"), [(Tty, True), (io.StringIO, False)])
def test_a_bar_is_drawn_only_on_a_terminal_and_always_taken_down(monkeypatch, stream, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(watching, "_PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    with pytest.raises(KeyboardInterrupt), watching.watching() as terminal, terminal.working(""):
        terminal.progress("Searching [/b]", 1, 4)
        while shown and "Searching" not in sys.stderr.getvalue():
            time.sleep(0.01)
        raise KeyboardInterrupt
    written = sys.stderr.getvalue()
    cursor_is_back = "\x1b[?25h" in written
    assert ("Searching [/b]" in written and cursor_is_back) if shown else written == ""


def test_a_python_warning_becomes_one_line(capsys):
    with watching.watching() as terminal:
        warnings.warn("stopped short", stacklevel=1)
        terminal.warn("stopped short")
    assert capsys.readouterr().err == "warning: stopped short\n"
