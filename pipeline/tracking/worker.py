"""The tracker's process: requests on standard input, answers on standard output, a line each."""

import gc
import json
import os
import queue
import signal
import threading
from pathlib import Path
from typing import Any

from pipeline.errors import explain
from pipeline.tracking.address import Address


def serve() -> None:
    # It ends when its parent does, between two runs, so that a signal leaves none half-written.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # a library's print must not be taken for an answer
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    busy = threading.Lock()
    orphaned = threading.Event()

    def listen() -> None:
        with os.fdopen(os.dup(0)) as lines:
            for line in lines:
                requests.put(line)
        orphaned.set()
        with busy:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    gc.disable()  # the import makes a million objects and no garbage
    from pipeline.tracking.logbook import Logbook
    from pipeline.tracking.store import Store

    logbook, failure = None, "no store is open"
    while True:
        method, arguments = json.loads(requests.get())
        with busy:
            if orphaned.is_set():
                os._exit(0)
            try:
                value = None
                if method == "open":
                    logbook = None
                    logbook = Logbook(Store(Address(arguments[0], Path(arguments[1]))))
                    gc.freeze()
                    gc.enable()
                elif logbook:
                    value = getattr(logbook, method)(*arguments)
            except Exception as error:
                failure = explain(error)
                # A store that cannot even be asked is not tried again for each run that is left.
                if logbook and not _answers(logbook.store):
                    logbook = None
                reply: dict[str, Any] = {"error": failure}
            else:
                reply = {"value": value} if logbook else {"error": failure}
        try:
            print(json.dumps(reply), file=answers, flush=True)
        except BrokenPipeError:
            os._exit(0)


def _answers(store: Any) -> bool:
    try:
        store.client.search_experiments(max_results=1)
    except Exception:
        return False
    return True
