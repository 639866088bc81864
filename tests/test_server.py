"""A real MLflow server: what it returns, losing it, and sharing it with another machine."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from mlflow import MlflowClient

from pipeline import run
from pipeline.storage import folders
from pipeline.tracking.client import Entry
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
        assert "Logged 2 runs" in project.pocketline(*settings, env=server.env)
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
            entry = Entry(str(result.folder), "shared", "", 0, {}, {}, {}, False, False, {})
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
