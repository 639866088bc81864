"""`pocketline ui`: MLflow's UI on this project's store, for this machine only."""

import os
import socket
import sys
import time
from contextlib import suppress

import psutil

from pipeline.commands import terminal
from pipeline.errors import PocketlineError
from pipeline.storage.workspace import Workspace
from pipeline.tracking.address import Address

HOST = "127.0.0.1"
PORTS = range(5000, 5100)


def main(wanted: int | None) -> None:
    from pipeline.tracking.store import Store

    workspace = Workspace.here()
    address = Address.of(workspace)
    if address.is_server:
        link = address.site + Store(address).last_route() if address.site else address
        return terminal.say(f"The runs are on a server, which has its own UI: {link}")
    port = next((p for p in ([wanted] if wanted else PORTS) if _is_free(p)), None)
    if port is None:
        raise PocketlineError(f"Port {wanted or PORTS[0]} is not free. Choose another with --port.")

    route = Store(address, create=False).last_route()
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--default-artifact-root", address.artifacts]
    command += ["--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    # In the environment, where a password in the URI is not shown to every user's `ps`.
    env = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": address.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_LOGGING_LEVEL": "ERROR",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONWARNINGS": "ignore",
    }
    # Its pages ask for much that a plain store lacks, and it answers each with a traceback.
    log = address.folder / "ui.log"
    with log.open("wb") as file:
        server = psutil.Popen(command, env=env, stdout=file, stderr=file)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.1)
        if server.poll() is None:
            terminal.say(f"MLflow is at http://{HOST}:{port}{route}  (Ctrl-C stops it)")
        if server.wait():
            raise PocketlineError(f"MLflow's server stopped. {workspace.show(log)} says why.")
    except KeyboardInterrupt:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        return False
    # macOS and Windows lend a port even if a program such as AirPlay has on every address.
    return not _answers(port)
