"""A second process that calls functions for this one, in the order in which they are submitted.

MLflow takes a second to import and holds the GIL as it logs, so a thread would gain nothing.
A `ProcessPoolExecutor` would run the user's script again, and outlive a killed parent.
"""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import ParamSpec, TypeVar

from pipeline.errors import PocketlineError
from pipeline.storage.package import PACKAGE

P = ParamSpec("P")
R = TypeVar("R")


class LoggingProcess:
    def __init__(self) -> None:
        start = f"import sys; sys.path.append({str(PACKAGE.parent)!r}); "
        start += "from pipeline.tracking.worker import serve; serve()"
        self.environment = _relevant(os.environ)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", start], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._waiting: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._lock, self._is_used = threading.Lock(), False
        for work in (self._send, self._collect):
            threading.Thread(target=work, daemon=True).start()
        atexit.register(self.close)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None and not self._requests.closed

    def submit(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        future: Future[R] = Future()
        with self._lock:
            self._is_used = True
            self._waiting.put(future)
            self._outbox.put(pickle.dumps(partial(function, *args, **kwargs)))
        return future

    def close(self) -> None:
        """Let it finish the run that it is writing, and drop the rest."""
        self._outbox.put(None)
        if not self._is_used:
            self._process.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def _send(self) -> None:
        with suppress(OSError), self._requests:  # a dead process is reported through the futures
            for request in iter(self._outbox.get, None):
                self._requests.write(request)
                self._requests.flush()

    def _collect(self) -> None:
        while True:
            future = self._waiting.get()
            try:
                value = pickle.load(self._replies)
            except (EOFError, pickle.UnpicklingError):
                value = PocketlineError("its process was killed")
            (future.set_exception if isinstance(value, Exception) else future.set_result)(value)


_current: list[LoggingProcess] = []


def start() -> LoggingProcess:
    """This process's own. It is kept between commands, unless MLflow's variables have changed."""
    if _current and not (_current[0].alive and _current[0].environment == _relevant(os.environ)):
        stop()
    if not _current:
        _current.append(LoggingProcess())
    return _current[0]


def stop() -> None:
    while _current:
        _current.pop().close()


def _relevant(environment: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in environment.items() if k.startswith(("MLFLOW_", "POCKETLINE_DEBUG"))}
