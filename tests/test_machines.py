"""What Windows and macOS do differently, acted out on any machine."""

import errno
import io
import os
import socket
import sys
from pathlib import Path

import pytest

from pipeline.commands import ui
from pipeline.errors import explain
from pipeline.storage import folders
from pipeline.tracking.process import LoggingProcess
from tests.project import REPO, Project, free_port


@pytest.fixture
def save_while_open(tmp_path, monkeypatch):
    """Writes runs.csv, which another program has open for so many seconds, as on Windows."""
    replace = Path.replace
    waits = []
    monkeypatch.setattr(folders.time, "sleep", waits.append)

    def save(text, open_for):
        def as_on_windows(draft, path):
            if sum(waits) < open_for:
                raise PermissionError(errno.EACCES, "Access is denied", draft, None, path)
            return replace(draft, path)

        monkeypatch.setattr(Path, "replace", as_on_windows)
        with folders.replacing(tmp_path / "runs.csv") as stream:
            stream.write(text)

    return save


def test_a_file_that_is_open_for_a_moment_is_waited_for(save_while_open, tmp_path):
    save_while_open(b"scanned", open_for=0.3)
    assert (tmp_path / "runs.csv").read_bytes() == b"scanned"


def test_a_file_that_stays_open_is_named_and_left_as_it_was(save_while_open, tmp_path):
    (tmp_path / "runs.csv").write_bytes(b"old")
    with pytest.raises(PermissionError) as refusal:
        save_while_open(b"in Excel", open_for=60)
    assert "runs.csv: Access is denied. Close any program" in explain(refusal.value)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_the_logging_process_waits_on_a_pipe_that_is_not_its_standard_input():
    process = LoggingProcess()
    try:
        assert os.path.samestat(process.submit(os.fstat, 0).result(60), Path(os.devnull).stat())
    finally:
        process.close()


def test_a_port_that_answers_is_not_free_even_if_it_can_be_bound(monkeypatch):
    port = free_port()
    assert ui._is_free(port)
    with socket.create_server((ui.HOST, port)):
        monkeypatch.setattr(socket, "create_server", lambda address: io.BytesIO())
        assert not ui._is_free(port)


@pytest.mark.parametrize("entry", ["main", "repro"])
def test_apples_blas_is_limited_before_numpy_loads(tmp_path, monkeypatch, entry):
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS")
    (tmp_path / "numpy.py").write_text("import os; exit(os.getenv('VECLIB_MAXIMUM_THREADS'))")
    script = f"import pipeline.commands.{entry}, numpy"
    assert Project(tmp_path).sh(sys.executable, "-c", script, fails=True) == "1\n"


def test_dvc_does_not_hash_what_a_file_browser_leaves():
    litter = ["outputs/dvc/runs/.DS_Store", "outputs/dvc/runs/Thumbs.db"]
    assert Project(REPO).sh("dvc", "check-ignore", *litter).split() == litter


def test_init_quotes_a_folder_with_a_space(tmp_path):
    assert 'cd "My Documents"' in Project(tmp_path).pocketline("init", "My Documents")
