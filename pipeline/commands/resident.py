"""One process for all the stages of one `dvc repro`. `delegate` is its whole interface.

DVC starts a process for each stage, and loading the libraries takes longer than most stages do:
a first `dvc repro` took 13.6 s that way, and 7.4 s this way. So the first stage forks a resident
process, to which each stage only sends its name. It prints where they would, and ends with DVC.
A stage that finds no such process does its own work.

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

_FIRST_STAGE = "params"
_LAST_STAGE = "track"
_DONE = b"0"
_FAILED = b"1"

Step = Callable[[str], None]
"""Takes the name of a stage."""


def delegate(stage: str, work: Step, prepare: Step) -> None:
    """Have `work(stage)` done. Call it before loading any library, as it may fork.

    The resident process calls `prepare` before each stage, to get ahead with the later ones.
    """
    dvc = _find_dvc() if sys.platform == "linux" else None
    if dvc is None:
        work(stage)
        return
    # It is relative, as a socket's path may have only about 100 characters.
    address = Path(f".dvc/tmp/pocketline-{dvc.pid}")
    listener = _listen(address) if stage == _FIRST_STAGE else None
    if listener:
        with listener:
            is_resident = os.fork() == 0
            if is_resident:
                threading.Thread(target=_exit_after, args=(dvc, address), daemon=True).start()
                _serve_all_stages(listener, steps=[prepare, work])
                address.unlink(missing_ok=True)
                return
    with socket.socket(socket.AF_UNIX) as connection:
        is_connected = connection.connect_ex(str(address)) == 0
        if is_connected:
            _ask_resident(connection, stage)
        else:
            work(stage)


# In a stage's own process


def _find_dvc() -> psutil.Process | None:
    """Return the DVC process that started this stage. A shell may stand between the two."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents()[:2]:
            if "dvc" in [Path(word).name for word in parent.cmdline()[:3]]:
                return parent
    return None


def _listen(address: Path) -> socket.socket | None:
    """Return a listening socket, or None on a file system that has no sockets."""
    try:
        address.unlink(missing_ok=True)
        return socket.create_server(str(address), family=socket.AF_UNIX)
    except OSError:
        return None


def _ask_resident(connection: socket.socket, stage: str) -> None:
    """Wait until the resident process has done the stage, and fail if it fails."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the resident process too
    with suppress(ConnectionError):
        connection.sendall(stage.encode())
        answer = connection.recv(1)
        if answer == _DONE:
            return
        if answer == _FAILED:
            connection.recv(1)  # waits until it has said why, and ended
            os._exit(1)
    raise PocketlineError("The stage was killed, perhaps for want of memory. Run it again.")


# In the resident process


def _serve_all_stages(listener: socket.socket, steps: list[Step]) -> None:
    stage = None
    while stage != _LAST_STAGE:
        connection, _ = listener.accept()
        stage = connection.recv(64).decode()
        _serve(connection, stage, steps)


def _serve(connection: socket.socket, stage: str, steps: list[Step]) -> None:
    """Do one stage, and tell the process that asked for it how it ended."""
    done = threading.Event()

    def die_if_caller_is_killed() -> None:
        connection.recv(1)  # returns when the caller ends
        if not done.is_set():
            os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=die_if_caller_is_killed, daemon=True).start()
    try:
        for step in steps:
            step(stage)
    except BaseException:
        connection.sendall(_FAILED)
        raise
    done.set()
    connection.sendall(_DONE)


def _exit_after(dvc: psutil.Process, address: Path) -> None:
    """End this process once DVC has ended, which may be before the last stage."""
    with suppress(psutil.Error):
        while dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    address.unlink(missing_ok=True)
    os._exit(0)
