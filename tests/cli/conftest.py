import json
import shlex
from typing import NamedTuple

import pytest

from riata.cli.main import main
from riata.datasets import Synthetic


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one message of a run that was refused."""
        lines = [line for line in self.err.splitlines() if not line.startswith("note: ")]
        assert (self.status, self.out, len(lines)) == (2, "", 1), self
        return lines[0]


@pytest.fixture
def riata(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in a folder that holds small.csv."""
    monkeypatch.chdir(tmp_path)
    Synthetic(rows=60, coefficients=[-1, 2, -3], intercept=3.5, noise=0.5).write("small.csv")

    def run(line, *words):
        status = main([*shlex.split(line), *map(str, words)])
        return Run(status, *capsys.readouterr())

    return run
