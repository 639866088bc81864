"""`pocketline ui`: MLflow's UI on this project's store, for this machine only."""

import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pipeline.commands import terminal
from pipeline.errors import PocketlineError
from pipeline.storage.workspace import Workspace
from pipeline.tracking.address import Address

HOST = "127.0.0.1"
PORTS = range(5000, 5100)


def main(wanted: int | None) -> None:
    """Serve the UI until Ctrl-C, on the `wanted` port or else on the first that is free."""
    from pipeline.tracking.saved_views import last_route
    from pipeline.tracking.store import Store

    workspace = Workspace.here()
    address = Address.of(workspace)
    if address.is_server:
        link = address.site + last_route(Store(address)) if address.site else address
        terminal.say(f"The runs are on a server, which has its own UI: {link}")
        return

    port = _choose_port(wanted)
    route = last_route(Store(address, create=False))
    log = address.folder / "ui.log"
    server = _start_server(address, port, log)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.1)
        if server.poll() is None:
            terminal.say(f"MLflow is at http://{HOST}:{port}{route}  (Ctrl-C stops it)")
        if server.wait() != 0:
            raise PocketlineError(f"MLflow's server stopped. {workspace.show(log)} says why.")
    except KeyboardInterrupt:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.terminate()


def _start_server(address: Address, port: int, log: Path) -> psutil.Popen:
    options = [
        f"--host={HOST}",
        f"--port={port}",
        "--workers=1",
        f"--default-artifact-root={address.artifacts.as_uri()}",
        "--no-serve-artifacts",
        "--uvicorn-opts=--log-level warning",
    ]
    environment = os.environ | {
        # Not an option, as `ps` would show a password in it to every user.
        "MLFLOW_BACKEND_STORE_URI": address.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_LOGGING_LEVEL": "ERROR",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONWARNINGS": "ignore",
    }
    command = [sys.executable, "-m", "mlflow", "server", *options]
    # Its pages ask for much that a plain store lacks, and it answers each with a traceback.
    with log.open("wb") as file:
        return psutil.Popen(command, env=environment, stdout=file, stderr=file)


def _choose_port(wanted: int | None) -> int:
    ports = [wanted] if wanted else PORTS
    for port in ports:
        if _is_free(port):
            return port
    raise PocketlineError(f"Port {ports[0]} is not free. Choose another with --port.")


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        return False
    # macOS and Windows lend a port even if a program such as AirPlay has it on every address.
    return not _answers(port)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
