"""The `pocketline` command. It turns every expected failure into one clear message."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from pipeline.digests import PACKAGE
from pipeline.errors import PocketlineError, explain

STAGES = ("download", "features", "train", "evaluate", "track")
_COMMANDS = {"ui": "tracking.ui", "report": "report.command", "predict": "predict"}
_FLAGS = {"--dry-run": "dry_run=true", "--force": "force=true"}


def main() -> None:
    guarded(lambda: _dispatch(sys.argv[1:]))


def guarded(work: Callable[[], object]) -> NoReturn:
    """Do `work` as a whole process, and exit."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    if not os.access(PACKAGE, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(Path("outputs/.numba").absolute()))
    status, message = 0, ""
    try:
        work()
    except KeyboardInterrupt:
        status, message = 130, "Stopped. Finished runs are kept, and the same command carries on."
    except BrokenPipeError:
        os._exit(141)
    except (PocketlineError, OSError, MemoryError) as error:
        status, message = 1, f"Error: {explain(error)}"
    if message:
        from pipeline.terminal import complain

        complain(message)
    if tracker := sys.modules.get("pipeline.tracking.tracker"):
        tracker.stop()
    if "joblib.externals.loky.reusable_executor" in sys.modules and status != 130:
        sys.exit(status)  # joblib's workers are ended by its exit handlers
    sys.stdout.flush()
    # A normal exit would wait for threads inside a kernel, and spend time freeing memory.
    os._exit(status)


def _dispatch(arguments: list[str]) -> None:
    if arguments == ["--version"]:  # Hydra would answer with its own
        from importlib.metadata import version

        return print(f"pocketline {version('pocketline')}")
    if arguments and arguments[0] in _COMMANDS:
        return import_module(f"pipeline.{_COMMANDS[arguments[0]]}").main(arguments[1:])
    until = arguments.pop(0) if arguments and arguments[0] in STAGES else "track"
    arguments = [_FLAGS.get(argument, argument) for argument in arguments]
    overrides = [argument for argument in arguments if argument not in ("-m", "--multirun")]
    for_hydra = any(argument.startswith("-") for argument in overrides)
    if until == "track" and not for_hydra:
        from pipeline.tracking.tracker import tracker

        tracker()  # started before Hydra loads, as MLflow's import is the longest wait
    from pipeline import launch

    if for_hydra:
        launch.hand_to_hydra(arguments, until)
    else:
        launch.run(*overrides, multirun=overrides != arguments, until=until)
