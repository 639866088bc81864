"""A real MLflow server: what it returns, losing it, and sharing it with another machine."""

import json
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

import pytest
import requests
from mlflow import MlflowClient

from pipeline import run
from pipeline.tracking.entries import Entry
from pipeline.tracking.logger import LEASE, Logger
from tests.project import SMALL, Project, free_port, wait_for

pytestmark = pytest.mark.full


class Server:
    """An MLflow server that can be started and killed, again and again, on one port."""

    def __init__(self, folder, empty_store):
        self.folder = shutil.copytree(empty_store, folder)
        self.port = free_port()
        self.env = {
            "MLFLOW_TRACKING_URI": f"http://me:hunter2@127.0.0.1:{self.port}",
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
        }

    def running(self):
        """Yield its URL. It ends with SIGKILL."""
        return Project(self.folder.parent).serving(
            "mlflow",
            "server",
            f"--port={self.port}",
            "--workers=1",
            f"--backend-store-uri=sqlite:///{self.folder}/mlflow.db",
            f"--artifacts-destination={self.folder}",
            port=self.port,
            env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        )


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, empty_store):
    """The URL of a running server, on which each test has an experiment of its own."""
    with Server(tmp_path_factory.mktemp("shared") / "remote", empty_store).running() as url:
        yield url


def contents(client):
    """Return the params, metrics and curves of each run, by its name."""
    experiment = client.get_experiment_by_name("pocketline").experiment_id
    runs = {}
    for logged in client.search_runs([experiment]):
        curves = {}
        for key in logged.data.metrics:
            points = client.get_metric_history(logged.info.run_id, key)
            start = logged.info.start_time
            curves[key] = sorted((each.step, each.value, each.timestamp - start) for each in points)
        runs[logged.info.run_name] = {
            "params": logged.data.params,
            "metrics": logged.data.metrics,
            "curves": curves,
        }
    return runs


@dataclass(kw_only=True)
class LoggedTwice:
    """Two runs that were logged locally, and then to a server that at first was down."""

    project: Project
    url: str
    output_while_down: str
    output: str
    on_the_server: dict
    in_the_local_store: dict


@pytest.fixture(scope="module")
def logged_twice(tmp_path_factory, empty_store):
    project = Project(tmp_path_factory.mktemp("twice"), store=empty_store)
    server = Server(project.root / "remote", empty_store)
    settings = ["data=digits", "pair=4v9", "iterations=1500", "repeats=2"]
    with chdir(project.root):
        run(*settings)
    output_while_down = project.pocketline(*settings, env=server.env, fails=True)
    with server.running() as url:
        output = project.pocketline(*settings, env=server.env)
        on_the_server = contents(MlflowClient(url))
    return LoggedTwice(
        project=project,
        url=url,
        output_while_down=output_while_down,
        output=output,
        on_the_server=on_the_server,
        in_the_local_store=contents(project.store.client),
    )


def test_a_server_that_is_down_gets_the_runs_later(logged_twice):
    assert "results are safe" in logged_twice.output_while_down
    assert "Logged 2 runs" in logged_twice.output


def test_a_command_prints_a_link_to_its_runs_on_the_server(logged_twice):
    assert f"{logged_twice.url}/#/experiments/1/runs?" in logged_twice.output


def test_the_direct_insert_gives_the_history_that_a_server_gets_in_batches(logged_twice):
    assert len(logged_twice.on_the_server["4v9 pla"]["curves"]["E_in"]) == 1501
    assert logged_twice.in_the_local_store == logged_twice.on_the_server


def test_a_servers_password_is_neither_printed_nor_stored(logged_twice):
    assert "hunter2" not in logged_twice.output_while_down
    files = [file for file in logged_twice.project.root.rglob("*") if file.is_file()]
    assert not [file for file in files if b"hunter2" in file.read_bytes()]


@pytest.fixture(scope="module")
def ui_port(logged_twice):
    port = free_port()
    with logged_twice.project.serving("pocketline", "ui", "--port", port, port=port):
        yield port


def test_the_ui_serves_the_local_store(logged_twice, ui_port):
    assert contents(MlflowClient(f"http://127.0.0.1:{ui_port}")) == logged_twice.on_the_server


def test_the_ui_refuses_a_port_that_is_taken(logged_twice, ui_port):
    assert "not free" in logged_twice.project.pocketline("ui", "--port", ui_port, fails=True)


def test_runs_are_logged_while_the_ui_is_open(logged_twice, ui_port):
    with chdir(logged_twice.project.root):
        run(*SMALL, "tracking.experiment=meanwhile")
    assert len(logged_twice.project.runs()) == 4


def test_a_server_killed_in_mid_sweep_gets_the_rest_later(project, empty_store, monkeypatch):
    server = Server(project.root / "remote", empty_store)
    command = ["pocketline", *SMALL, f"seed={list(range(15))}"]
    with server.running():
        sweep = project.start(*command, env=server.env)
        wait_for(lambda: len(list(server.folder.glob("*/*/artifacts/trace.csv"))) >= 2)
    output, _ = sweep.communicate(timeout=300)
    assert sweep.returncode == 1
    assert "results are safe" in output
    assert "Traceback" not in output
    assert len(list(project.root.glob("outputs/runs/*/manifest.json"))) == 30
    with server.running() as url:
        assert "already finished" in project.sh(*command, env=server.env)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        project.assert_complete(30, points=31)


def begin_on_another_machine(store, experiment, *, seconds_ago):
    """Compute a run, and leave it RUNNING in the store. Return our entry, and their run's id."""
    (result,) = run(*SMALL, "model=pla", until="evaluate")
    theirs = store.client.create_run(
        store.experiment(experiment),
        start_time=int(1000 * (time.time() - seconds_ago)),
        tags={"fingerprint": result.tags["fingerprint"], "writer": "another machine"},
    )
    entry = Entry(
        folder=str(result.folder),
        fingerprint=result.tags["fingerprint"],
        experiment=experiment,
        sweep="",
        asked=0,
        place=0,
        distinguishing=[],
        origin={},
        tags={},
        sources={},
        force=False,
        log_model=False,
        own_code={},
    )
    return entry, theirs.info.run_id


def test_another_machines_run_is_finished_after_its_lease(project, shared_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", shared_server)
    store = project.store
    entry, _ = begin_on_another_machine(store, "abandoned", seconds_ago=LEASE + 1)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(Logger(store).log, entry).result(60)
    project.assert_complete(1, points=31, experiment="abandoned")


def test_another_machines_run_is_left_alone_during_its_lease(project, shared_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", shared_server)
    store = project.store
    entry, theirs = begin_on_another_machine(store, "busy", seconds_ago=0)
    with ThreadPoolExecutor() as pool:
        ours = pool.submit(Logger(store).log, entry)
        assert not wait([ours], timeout=2).done
        assert store.client.get_run(theirs).data.params == {}
        store.client.set_terminated(theirs)
        assert not ours.result(60)
    assert len(project.runs("busy")) == 1


@contextmanager
def gateway(url, refuse):
    """A stand-in for a managed service: `refuse` gives the status of a request that it stops."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status = refuse(self.path, body)
            content = b"{}"
            if not status:
                kind = {"Content-Type": self.headers.get("Content-Type", "text/plain")}
                reply = requests.request(
                    self.command, url + self.path, data=body, headers=kind, timeout=60
                )
                status = reply.status_code
                content = reply.content
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_HEAD = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{front.server_port}"}
        front.shutdown()


def test_a_server_that_limits_batches_and_their_rate_gets_the_runs(project, shared_server):
    rate_limits = [429] * 5  # where three retries gave up

    def limit(path, body):
        if "log-batch" not in path:
            return None
        counts = Counter(metric["key"] for metric in json.loads(body).get("metrics", []))
        if max(counts.values(), default=0) > 250:
            return 400
        return rate_limits.pop() if rate_limits else None

    with gateway(shared_server, limit) as env:
        env |= {"MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0", "MLFLOW_EXPERIMENT_NAME": "team"}
        assert "Logged 2 runs" in project.pocketline(*SMALL, "iterations=700", env=env)
    assert MlflowClient(shared_server).get_experiment_by_name("team")


def test_a_refused_experiment_is_answered_with_a_remedy_that_works(project, shared_server):
    def refuse_other_names(path, body):
        return 403 if "experiments/create" in path and b"mine" not in body else None

    with gateway(shared_server, refuse_other_names) as env:
        assert "tracking.experiment=" in project.pocketline(*SMALL, env=env, fails=True)
        assert "Logged 2 runs" in project.pocketline(*SMALL, "tracking.experiment=mine", env=env)


def test_the_results_are_printed_while_a_silent_server_is_waited_for(project, shared_server):
    thawed = threading.Event()

    def freeze(path, body):
        thawed.wait(120)

    with gateway(shared_server, freeze) as env:
        command = project.start("pocketline", *SMALL, "tracking.experiment=frozen", env=env)
        lines = iter(command.stdout.readline, "")
        before_waiting = "".join(takewhile(lambda line: "Waiting for" not in line, lines))
        assert "4v9 pocket" in before_waiting
        assert command.poll() is None
        thawed.set()
        assert "Logged 2 runs" in command.communicate(timeout=120)[0]
