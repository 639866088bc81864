"""The command's end of the logging process, which calls functions in the order of their submission.

MLflow takes a second to import and holds the GIL as it logs, so a thread would gain nothing.

The process pools do not fit. The standard library's runs the user's script again. loky's does not,
but its worker outlives a killed parent, it starts two more processes to track resources, and an
interrupted command waits at exit for the queued calls, unless it kills the worker within a run.
Here the worker reads its calls from a pipe, which the system closes however the parent ends.
"""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import ParamSpec, TypeVar

from pipeline.errors import PocketlineError
from pipeline.storage.package import PACKAGE

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_START_WORKER = (
    f"import sys; sys.path.append({str(PACKAGE.parent)!r}); "
    "from pipeline.tracking.worker import serve; serve()"
)
_SECONDS_TO_FINISH = 5


class LoggingProcess:
    """A process that runs worker.py. One thread sends it calls, and another takes its replies."""

    def __init__(self) -> None:
        self.environment = _mlflow_environment()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START_WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._process.stdin and self._process.stdout
        self._call_pipe = self._process.stdin
        self._reply_pipe = self._process.stdout
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._unanswered: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._submitting = threading.Lock()
        self._has_been_used = False
        threading.Thread(target=self._send_calls, daemon=True).start()
        threading.Thread(target=self._receive_replies, daemon=True).start()
        atexit.register(self.close)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None and not self._call_pipe.closed

    def submit(
        self,
        function: Callable[Arguments, Returned],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Returned]:
        """Have the process call a function, and return at once."""
        call = pickle.dumps(partial(function, *args, **kwargs))
        future: Future[Returned] = Future()
        with self._submitting:  # so that the two queues are in the same order
            self._has_been_used = True
            self._unanswered.put(future)
            self._unsent.put(call)
        return future

    def close(self) -> None:
        """End the process. It finishes the run that it is writing, and drops the rest."""
        self._unsent.put(None)
        if not self._has_been_used:
            self._process.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_FINISH)

    def _send_calls(self) -> None:
        # If the process has died, the futures report it.
        with suppress(OSError), self._call_pipe:
            for call in iter(self._unsent.get, None):
                self._call_pipe.write(call)
                self._call_pipe.flush()

    def _receive_replies(self) -> None:
        while True:
            future = self._unanswered.get()
            try:
                reply = pickle.load(self._reply_pipe)
            except (EOFError, pickle.UnpicklingError):
                reply = PocketlineError("its process was killed")
            if isinstance(reply, Exception):
                future.set_exception(reply)
            else:
                future.set_result(reply)


_current: LoggingProcess | None = None


def start() -> LoggingProcess:
    """Return the logging process. It is kept between commands, unless MLflow's variables change."""
    global _current
    if _current and _current.is_alive and _current.environment == _mlflow_environment():
        return _current
    stop()
    _current = LoggingProcess()
    return _current


def stop() -> None:
    """End the logging process, if there is one."""
    global _current
    if _current:
        _current.close()
    _current = None


def _mlflow_environment() -> dict[str, str]:
    prefixes = ("MLFLOW_", "POCKETLINE_DEBUG")
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}
