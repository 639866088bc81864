"""The logging process: calls come on standard input, and their results go to standard output.

It ends when its parent closes that input or dies, and only between two calls. So no signal leaves
a run half-written.
"""

import gc
import importlib
import os
import pickle
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from pipeline.errors import PocketlineError, explain, traceback_of
from pipeline.tracking import calls

_SECONDS_TO_OUTLIVE_PARENT = 10
"""A frozen server must not keep the process alive."""
_LONGEST_MESSAGE = 600


def serve() -> None:
    """Do the parent's calls until it has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    worker = _Worker()
    _import_mlflow()
    threading.Thread(target=worker.receive_calls, daemon=True).start()
    worker.answer_calls()


class _Worker:
    """One thread receives calls while another does them, so the parent's end is seen at once."""

    def __init__(self) -> None:
        self._call_pipe = os.fdopen(os.dup(0), "rb")
        self._reply_pipe = os.fdopen(os.dup(1), "wb")
        # On Windows, loading NumPy or SciPy hangs while a thread waits on standard input.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)  # a library's print must not be taken for a reply
        self._calls: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._busy = threading.Lock()
        self._parent_has_gone = threading.Event()

    def receive_calls(self) -> None:
        with self._call_pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._calls.put(pickle.load(self._call_pipe))
        self._parent_has_gone.set()
        threading.Timer(_SECONDS_TO_OUTLIVE_PARENT, os._exit, [0]).start()
        with self._busy, suppress(Exception):
            calls.abandon("KILLED")  # nothing will finish the runs that are shown as RUNNING
        os._exit(0)

    def answer_calls(self) -> None:
        while True:
            call = self._calls.get()
            with self._busy:
                if self._parent_has_gone.is_set():
                    continue
                reply = _result_or_error(call)
            with suppress(OSError):  # a broken pipe, which Windows calls an invalid argument
                pickle.dump(reply, self._reply_pipe)
                self._reply_pipe.flush()


def _result_or_error(call: Callable[[], object]) -> object:
    try:
        return call()
    except Exception as error:
        return PocketlineError(explain(error)[:_LONGEST_MESSAGE] + traceback_of(error))


def _import_mlflow() -> None:
    """Import it without the garbage collector, as that makes a million objects and no garbage."""
    gc.disable()
    importlib.import_module("pipeline.tracking.logger")
    gc.freeze()
    gc.enable()
