"""Downloads, from a loopback server that misbehaves as real ones do."""

import gzip
import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pipeline.datasets import fetch as fetching
from pipeline.datasets.fetch import Unreachable, fetch
from pipeline.errors import PocketlineError, explain
from tests.project import free_port

BODY = gzip.compress(b"digits " * 1000)
SHA = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Serves the file in the manner that the first part of the URL's path names."""

    def do_GET(self):
        self.server.asked.append(self.path)
        mode = self.path.split("/")[1]
        if mode == "flaky":
            mode = "cut" if len(self.server.asked) == 1 else "good"
        body = {"html": b"<html>Sign in</html>", "twice": gzip.compress(BODY)}.get(mode, BODY)
        self.send_response(int(mode) if mode.isdigit() else 200)
        self.send_header("Content-Length", str(len(body)))
        if mode in ("labelled", "twice"):
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body[:20] if mode in ("cut", "stall") else body)
        if mode == "stall":
            time.sleep(1.5)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("POCKETLINE_MIRROR")
    monkeypatch.setattr(fetching, "TIMEOUT", (1, 0.7))
    with ThreadingHTTPServer(("127.0.0.1", free_port()), Handler) as server:
        server.asked = []
        address = f"http://127.0.0.1:{server.server_port}"
        server.at = lambda *modes: [f"{address}/{mode}/" for mode in modes]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("mode", ["good", "flaky", "labelled", "twice"])
def test_a_good_file_is_fetched_once(server, tmp_path, mode):
    assert fetch(tmp_path, "set/a.gz", SHA, server.at(mode)).read_bytes() == BODY
    server.asked.clear()
    fetch(tmp_path, "set/a.gz", SHA, server.at(mode))
    assert server.asked == []


@pytest.mark.parametrize(
    ("mode", "cause"),
    [
        ("404", "HTTP 404"),
        ("500", "HTTP 500"),
        ("cut", "cut off"),
        ("stall", "stalled"),
        ("html", "SHA-256"),
    ],
)
def test_a_bad_source_is_named_and_leaves_nothing(server, tmp_path, mode, cause):
    with pytest.raises(
        PocketlineError, match=f"(?s){cause}.*POCKETLINE_MIRROR.*data=digits"
    ) as caught:
        fetch(tmp_path, "set/a.gz", SHA, server.at(mode))
    assert isinstance(caught.value, Unreachable) == (mode != "html")
    assert list((tmp_path / "set").iterdir()) == []


def test_sources_are_tried_in_order_until_one_has_the_file(server, tmp_path):
    path = fetch(tmp_path, "a.gz", SHA, server.at("404", "html", "good", "500"))
    assert path.read_bytes() == BODY
    assert server.asked == ["/404/a.gz", "/html/a.gz", "/good/a.gz"]


def test_a_damaged_file_is_replaced(server, tmp_path):
    (tmp_path / "a.gz").write_bytes(BODY[:-1])
    assert fetch(tmp_path, "a.gz", SHA, server.at("good")).read_bytes() == BODY


@pytest.fixture
def mirror_failure(server, tmp_path, monkeypatch):
    """The error from a mirror that has a password and is down, while another source is up."""
    mirror = f"http://me:hunter2@127.0.0.1:{free_port()}?token=hunter2"
    monkeypatch.setenv("POCKETLINE_MIRROR", mirror)
    with pytest.raises(Unreachable, match="no connection") as caught:
        fetch(tmp_path, "set/a.gz", SHA, server.at("good"))
    return caught.value


def test_a_mirror_is_the_only_source(server, mirror_failure):
    assert server.asked == []


def test_a_mirrors_password_is_not_shown(mirror_failure):
    assert "hunter2" not in explain(mirror_failure)


def test_the_command_never_substitutes_data(project, tmp_path):
    output = project.pocketline(env={"POCKETLINE_MIRROR": str(tmp_path / "none")}, fails=True)
    assert "POCKETLINE_MIRROR" in output and "data=digits" in output
    assert project.runs() == []
