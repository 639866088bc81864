"""The logging process: calls come on standard input, and their results go to standard output."""

import gc
import os
import pickle
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from pipeline.errors import PocketlineError, explain, traceback_of
from pipeline.tracking import client


def serve() -> None:
    # It ends when its parent does, between two runs, so that a signal leaves none half-written.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, loading NumPy or SciPy hangs while a thread waits on standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a library's print must not be taken for a reply
    gc.disable()  # the import makes a million objects and no garbage
    import pipeline.tracking.logger  # noqa: F401

    gc.freeze()
    gc.enable()
    calls: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
    busy, orphaned = threading.Lock(), threading.Event()

    def listen() -> None:
        with requests, suppress(EOFError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(requests))
        orphaned.set()
        threading.Timer(10, os._exit, [0]).start()  # a frozen server must not keep it alive
        with busy, suppress(Exception):
            client.orphaned()
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        call = calls.get()
        with busy:
            if orphaned.is_set():
                continue
            try:
                reply = call()
            except Exception as error:
                reply = PocketlineError(explain(error)[:600] + traceback_of(error))
        with suppress(OSError):  # a broken pipe, which Windows calls an invalid argument
            pickle.dump(reply, replies)
            replies.flush()
