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


def test_a_file_that_is_open_is_waited_for_and_then_named(tmp_path, monkeypatch):
    file, replace, waited = tmp_path / "runs.csv", Path.replace, []

    def save(text, open_for):
        def as_on_windows(draft, path):
            if sum(waited) < open_for:
                raise PermissionError(errno.EACCES, "Access is denied", draft, None, path)
            return replace(draft, path)

        monkeypatch.setattr(Path, "replace", as_on_windows)
        with folders.replacing(file) as stream:
            stream.write(text)

    monkeypatch.setattr(folders.time, "sleep", waited.append)
    save(b"scanned", open_for=0.3)
    with pytest.raises(PermissionError) as refusal:
        save(b"in Excel", open_for=60)
    assert "runs.csv: Access is denied. Close any program" in explain(refusal.value)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"scanned"]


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
