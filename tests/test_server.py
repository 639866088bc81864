"""A real MLflow server: what it returns, losing it, and sharing it with another machine."""

import json
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from mlflow import MlflowClient

from pipeline import run
from pipeline.storage import folders
from pipeline.tracking.entries import Entry
from pipeline.tracking.logger import LEASE, Logger
from tests.project import SMALL, free_port, wait_for


class Server:
    def __init__(self, project, folder):
        self.project, self.folder, self.port = project, folder, free_port()
        self.env = {
            "MLFLOW_TRACKING_URI": f"http://me:hunter2@127.0.0.1:{self.port}",
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
        }

    def running(self):
        """It ends with SIGKILL."""
        return self.project.serving(
            "mlflow", "server", "--port", self.port, "--workers", 1,
            "--backend-store-uri", f"sqlite:///{self.folder}/mlflow.db",
            "--artifacts-destination", self.folder,
            port=self.port, env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        )  # fmt: skip


@pytest.fixture
def server(project, empty_store, tmp_path):
    return Server(project, shutil.copytree(empty_store, tmp_path / "remote"))


@pytest.mark.full
def test_bulk_history_equals_log_batch_and_survives_a_lost_server(project, server, tmp_path):
    settings = ["data=digits", "pair=4v9", "iterations=1500", "repeats=2"]
    run(*settings)
    output = project.pocketline(*settings, env=server.env, fails=True)
    assert "results are safe" in output and "hunter2" not in output

    def everything(client):
        experiment = client.get_experiment_by_name("pocketline").experiment_id
        return {
            r.info.run_name: (
                r.data.params,
                r.data.metrics,
                {
                    key: sorted(
                        (m.step, m.value, m.timestamp - r.info.start_time)
                        for m in client.get_metric_history(r.info.run_id, key)
                    )
                    for key in r.data.metrics
                },
            )
            for r in client.search_runs([experiment])
        }

    with server.running() as url:
        output = project.pocketline(*settings, env=server.env)
        assert "Logged 2 runs" in output and f"{url}/#/experiments/1/runs?" in output
        through_log_batch = everything(MlflowClient(url))
    assert len(through_log_batch["4v9 pla"][2]["E_in"]) == 1501
    assert everything(project.store.client) == through_log_batch
    port = free_port()
    with project.serving("pocketline", "ui", "--port", port, port=port) as url:
        assert everything(MlflowClient(url)) == through_log_batch
        assert "not free" in project.pocketline("ui", "--port", port, fails=True)
        run(*SMALL)  # while the UI is open
    assert len(project.runs()) == 4
    assert not any(b"hunter2" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.full
def test_a_server_killed_in_mid_sweep_gets_the_rest_later(project, server, monkeypatch):
    command = ["pocketline", *SMALL, f"seed={list(range(15))}"]
    with server.running():
        sweep = project.start(*command, env=server.env)
        wait_for(lambda: len(list(server.folder.glob("*/*/artifacts/trace.csv"))) >= 2)
    output, _ = sweep.communicate(timeout=300)
    assert sweep.returncode == 1 and "results are safe" in output and "Traceback" not in output
    assert len(list(project.root.glob("outputs/runs/*/manifest.json"))) == 30
    with server.running() as url:
        assert "already finished" in project.sh(*command, env=server.env)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        project.assert_complete(30, points=31)


@pytest.mark.full
def test_another_machines_run_is_left_alone_until_its_lease_ends(project, server, monkeypatch):
    busy, abandoned = run(*SMALL, until="evaluate")
    with server.running() as url, ThreadPoolExecutor() as pool:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        store = project.store

        def log_after_another_began(result, seconds_ago):
            fingerprint = folders.read_json(result.folder / "result.json")["fingerprint"]
            theirs = store.client.create_run(
                store.experiment("shared"),
                start_time=int(1000 * (time.time() - seconds_ago)),
                tags={"fingerprint": fingerprint, "writer": "another machine"},
            )
            plain = {key: {} for key in ("origin", "tags", "sources", "own_code")}
            entry = Entry(
                folder=str(result.folder), fingerprint=fingerprint, experiment="shared", sweep="",
                asked=0, place=0, telling=[], force=False, log_model=False, **plain,
            )  # fmt: skip
            ours = pool.submit(Logger(store).log, entry)
            return theirs.info.run_id, ours

        theirs, ours = log_after_another_began(abandoned, LEASE + 1)
        assert ours.result(60)
        project.assert_complete(1, points=31)

        theirs, ours = log_after_another_began(busy, 0)
        assert not wait([ours], timeout=2).done
        assert store.client.get_run(theirs).data.params == {}
        store.client.set_terminated(theirs)
        assert not ours.result(60)
        assert len(project.runs()) == 2


@contextmanager
def gateway(url, refuse):
    """A stand-in for a managed service: `refuse` gives the status of a request that it stops."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = refuse(self.path, body), b"{}"
            if not status:
                kind = {"Content-Type": self.headers.get("Content-Type", "text/plain")}
                reply = requests.request(
                    self.command, url + self.path, data=body, headers=kind, timeout=60
                )
                status, content = reply.status_code, reply.content
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        do_GET = do_POST = do_PUT = do_HEAD = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{front.server_port}"}
        front.shutdown()


@pytest.mark.full
def test_a_teams_server_with_limits_refusals_and_silences(project, server):
    refusals, thaw = iter(range(5)), threading.Event()

    def limited(path, body):
        if "log-batch" not in path:
            return None
        counts = Counter(metric["key"] for metric in json.loads(body).get("metrics", []))
        return (
            400
            if max(counts.values(), default=0) > 250
            else 429
            if next(refusals, None) is not None
            else None
        )

    def naming(path, body):
        return 403 if "experiments/create" in path and b"mine" not in body else None

    with server.running() as url:
        with gateway(url, limited) as env:  # five in a row, where three retries gave up
            env |= {"MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0", "MLFLOW_EXPERIMENT_NAME": "team"}
            assert "Logged 2 runs" in project.pocketline(*SMALL, "iterations=700", env=env)
            assert MlflowClient(url).get_experiment_by_name("team")
        with gateway(url, naming) as env:
            assert "tracking.experiment=" in project.pocketline(*SMALL, env=env, fails=True)
            assert "Logged 2 runs" in project.pocketline(
                *SMALL, "tracking.experiment=mine", env=env
            )
        with gateway(url, lambda path, body: thaw.wait(120) and None) as env:
            frozen = project.start("pocketline", *SMALL, "seed=1", env=env)
            said = "".join(
                iter(
                    lambda: "" if "Waiting for" in (line := frozen.stdout.readline()) else line, ""
                )
            )
            assert "4v9 pocket" in said and frozen.poll() is None
            thaw.set()
            assert "Logged 2 runs" in frozen.communicate(timeout=120)[0]
