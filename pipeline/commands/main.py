"""The `pocketline` command. It turns every expected failure into one clear message.

`pocketline pair=4v9` goes from `main` to `dispatch`, `_run_stages` and then run.py.

Here, in run.py and in repro.py, the imports inside functions are there for start-up time. No
command waits for another's libraries, and the logging process loads MLflow while we load ours.
"""

import gc
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

from pipeline.commands.arguments import COMMANDS, STAGES, make_parser
from pipeline.errors import PocketlineError, error_location, explain, traceback_of
from pipeline.storage.package import PACKAGE
from pipeline.tracking import process

# The exit statuses that a shell gives for these signals.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main() -> None:
    """Do what the command line says, and exit."""
    guarded(lambda: dispatch(sys.argv[1:]))


def dispatch(arguments: list[str]) -> None:
    """Run the stage or the command that the first argument names; by default, every stage."""
    parser = make_parser()
    first = arguments[0] if arguments else None
    if first in COMMANDS or first == "--version":
        _run_command(parser.parse_args(arguments))
    elif first in STAGES:
        _run_stages(parser, arguments)
    else:
        _run_stages(parser, ["track", *arguments])


def _run_stages(parser: ArgumentParser, arguments: list[str]) -> None:
    given, for_hydra = parser.parse_known_args(arguments)
    only_shows = not {"-h", "--help", "--cfg", "-c"}.isdisjoint(for_hydra)
    if given.command == "track" and not only_shows:
        process.start()
    from pipeline.commands.hydra_flags import HydraFlags
    from pipeline.commands.run import run_stages

    flags = HydraFlags(for_hydra)
    overrides = flags.overrides
    if given.dry_run:
        overrides.append("dry_run=true")
    if given.force:
        overrides.append("force=true")
    if flags.asks_for_information:
        flags.show_information(overrides, usage=parser.format_help())
    else:
        run_stages(overrides, flags.location, multirun=flags.multirun, until=given.command)


def _run_command(given: Namespace) -> None:
    match given.command:
        case None:  # --version
            from importlib.metadata import version

            print(f"pocketline {version('pocketline')}")
        case "init":
            from pipeline.commands import init

            init.main(given.folder)
        case "ui":
            from pipeline.commands import ui

            ui.main(given.port)
        case "compare":
            from pipeline.commands import compare

            compare.main(given.experiment, given.filter, given.last, given.baseline, given.format)
        case "report":
            from pipeline.commands import report

            report.main(given.experiment, given.filter, given.last, given.baseline, given.output)
        case "predict":
            from pipeline.commands import predict

            predict.main(given.run, given.inputs, given.format, given.decimal, given.save_seen)
        case "verify":
            from pipeline.commands import verify

            verify.main(given.runs)
        case "clean":
            from pipeline.commands import clean

            clean.main(given.dry_run)


def guarded(work: Callable[[], object]) -> NoReturn:
    """Do `work` as a whole process: set the process up, report any failure, and exit."""
    _set_up_process()
    try:
        work()
    except KeyboardInterrupt:
        _exit(_INTERRUPTED, "Stopped. Finished runs are kept, and the same command carries on.")
    except BrokenPipeError:
        os._exit(_BROKEN_PIPE)
    except Exception as error:
        _exit(1, _message_for(error))
    _exit(0)


def _set_up_process() -> None:
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # Start again in UTF-8 mode. No path could have an accent otherwise.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a redirected one has the locale's encoding
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    if not os.access(PACKAGE, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(Path("outputs/.numba").absolute()))


def _message_for(error: Exception) -> str:
    message = f"Error: {explain(error)}"
    is_expected = isinstance(error, PocketlineError | OSError | MemoryError)
    if not is_expected:
        message += f"{error_location(error)}. POCKETLINE_DEBUG=1 shows the traceback."
    return message + traceback_of(error)


def _exit(status: int, message: str = "") -> NoReturn:
    if message:
        from pipeline.commands.terminal import complain

        complain(message)
    process.stop()
    if "joblib.externals.loky.reusable_executor" in sys.modules and status != _INTERRUPTED:
        sys.exit(status)  # joblib's workers are ended by its exit handlers
    sys.stdout.flush()
    # A normal exit would wait for threads inside a kernel, and spend time freeing memory.
    os._exit(status)
