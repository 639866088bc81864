"""One process for all the stages of one `dvc repro`.

DVC starts a process for each stage, and loading the libraries takes longer than most stages do.
So the first stage leaves a process behind, to which the others only send their names. It prints
where they would, and ends with DVC. A stage that finds no such process does its own work.

This is for Linux only. Windows cannot fork, and on macOS `urllib` and Metal are unsafe after it.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from pipeline.errors import PocketlineError

FIRST, LAST = "params", "track"
_DONE, _FAILED = b"0", b"1"


def delegate(stage: str, work: Callable[[str], None], prepare: Callable[[str], None]) -> None:
    """Have `work(stage)` done. Call it before loading any library, as it may fork.

    The process that stays calls `prepare` before each stage, to get ahead with the later ones.
    """
    dvc = _dvc() if sys.platform == "linux" else None
    if not dvc:
        return work(stage)
    # Relative, as a socket's path may have only about 100 characters.
    path = Path(f".dvc/tmp/pocketline-{dvc.pid}")
    if stage == FIRST and (listener := _listen(path)):
        with listener:
            if not os.fork():
                threading.Thread(target=_end_with, args=(dvc, path), daemon=True).start()
                while _serve(listener.accept()[0], prepare, work) != LAST:
                    pass
                return path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as connection:
        return work(stage) if connection.connect_ex(str(path)) else _ask(connection, stage)


def _ask(connection: socket.socket, stage: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it reaches the other process too
    with suppress(ConnectionError):
        connection.sendall(stage.encode())
        if (answer := connection.recv(1)) == _DONE:
            return
        if answer == _FAILED:
            connection.recv(1)  # until it has said why, and ended
            os._exit(1)
    raise PocketlineError("The stage was killed, perhaps for want of memory. Run it again.")


def _dvc() -> psutil.Process | None:
    """Its shell may stand between DVC and a stage."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents()[:2]:
            if "dvc" in [Path(word).name for word in parent.cmdline()[:3]]:
                return parent
    return None


def _listen(path: Path) -> socket.socket | None:
    with suppress(OSError):  # not every file system has sockets
        path.unlink(missing_ok=True)
        return socket.create_server(str(path), family=socket.AF_UNIX)
    return None


def _serve(connection: socket.socket, *steps: Callable[[str], None]) -> str:
    stage, done = connection.recv(64).decode(), threading.Event()

    def stop_if_forsaken() -> None:
        connection.recv(1)
        if not done.is_set():
            os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=stop_if_forsaken, daemon=True).start()
    try:
        for step in steps:
            step(stage)
    except BaseException:
        connection.sendall(_FAILED)
        raise
    done.set()
    connection.sendall(_DONE)
    return stage


def _end_with(dvc: psutil.Process, path: Path) -> None:
    with suppress(psutil.Error):
        while dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    path.unlink(missing_ok=True)
    os._exit(0)
