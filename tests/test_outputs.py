import os
import subprocess
import sys

import pytest

from riata.errors import InputError
from riata.outputs import open_output

WRITE = "from riata.outputs import open_output\nwith open_output({!r}) as s: s.write(b'new')"


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old").write_text("old")
    return path


def write(path, inputs=()):
    with open_output(path, inputs) as stream:
        stream.write(b"new")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_safe_behind_a_link(old, link):
    link(old, old.with_name("link"))
    with pytest.raises(InputError, match="over the input"):
        write(old.with_name("link"), [old])
    assert old.read_text() == "old"


def test_the_file_behind_standard_input_is_an_input(old):
    with old.open() as stream:
        command = [sys.executable, "-c", WRITE.format(str(old))]
        run = subprocess.run(command, stdin=stream, capture_output=True, text=True, check=False)
    assert "over the input" in run.stderr
    assert old.read_text() == "old"


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_a_file_that_standard_output_appends_to_is_not_replaced(old):
    with old.open("a") as stream:
        command = [sys.executable, "-c", WRITE.format("/dev/stdout")]
        subprocess.run(command, stdout=stream, check=True)
    assert old.read_text() == "oldnew"


def test_a_failure_leaves_the_old_file_and_no_draft(old):
    def interrupted():
        with open_output(old) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [each.read_text() for each in old.parent.iterdir()] == ["old"]


def test_a_private_file_is_private_while_it_is_written(old):
    old.chmod(0o600)
    with open_output(old):
        assert [each.stat().st_mode & 0o777 for each in old.parent.iterdir()] == [0o600, 0o600]


def test_a_read_only_file_is_kept(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != old)  # no mode bit stops root
    with pytest.raises(InputError, match="read-only"):
        write(old)
    assert old.read_text() == "old"


def test_a_name_may_start_at_home_but_not_end_as_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write("~/file")
    assert (tmp_path / "file").read_text() == "new"
    with pytest.raises(InputError, match="folder"):
        write(f"{tmp_path}/absent/")
