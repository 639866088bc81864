"""A second process that does the logging, while this one trains and draws.

MLflow takes a second to import and holds the GIL as it logs, so a thread would gain nothing.
"""

import atexit
import json
import os
import queue
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from pipeline.digests import PACKAGE
from pipeline.errors import PocketlineError


class TrackingError(PocketlineError):
    """The store could not do what was asked."""


class Tracker:
    """Runs the methods of `Logbook`, in the order in which they are asked for."""

    def __init__(self) -> None:
        start = f"import sys; sys.path.append({str(PACKAGE.parent)!r}); "
        start += "from pipeline.tracking.worker import serve; serve()"
        self.environment = dict(os.environ)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", start], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._waiting: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        threading.Thread(target=self._collect, daemon=True).start()
        atexit.register(self.close)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None and not self._process.stdin.closed

    def ask(self, method: str, *arguments: object) -> Future[Any]:
        future: Future[Any] = Future()
        self._waiting.put(future)
        with suppress(OSError):  # a dead process is reported through the future
            self._process.stdin.write(json.dumps([method, arguments]).encode() + b"\n")
            self._process.stdin.flush()
        return future

    def close(self) -> None:
        """Let it finish the run that it is writing, and drop the rest."""
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def _collect(self) -> None:
        while True:
            future, line = self._waiting.get(), self._process.stdout.readline()
            reply = (
                json.loads(line) if line.endswith(b"\n") else {"error": "its process was killed"}
            )
            if "error" in reply:
                future.set_exception(TrackingError(reply["error"]))
            else:
                future.set_result(reply["value"])


_current: list[Tracker] = []


def tracker() -> Tracker:
    """This process's tracker. It is kept between jobs, unless MLflow's variables have changed."""
    if _current and (not _current[0].alive or _ours(_current[0].environment) != _ours(os.environ)):
        stop()
    if not _current:
        _current.append(Tracker())
    return _current[0]


def stop() -> None:
    while _current:
        _current.pop().close()


def _ours(environment: Any) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith("MLFLOW_")}
