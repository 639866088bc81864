"""The `pocketline` command. It turns every expected failure into one clear message.

Each command's module is imported only when it runs, so that none waits for another's libraries.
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

from pipeline.errors import PocketlineError, explain, traceback_of, whereabouts
from pipeline.storage.package import PACKAGE
from pipeline.tracking import process

_STAGES = {
    "download": "stop once the data is on disk",
    "features": "stop once its features are",
    "train": "stop before the test set is opened",
    "evaluate": "stop before anything is logged",
    "track": "run every stage; this is what `pocketline` alone does",
}


def main() -> None:
    guarded(lambda: dispatch(sys.argv[1:]))


def guarded(work: Callable[[], object]) -> NoReturn:
    """Do `work` as a whole process, and exit."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # No path could have an accent otherwise.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a redirected one has the locale's encoding
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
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
    except Exception as error:
        status, message = 1, f"Error: {explain(error)}"
        if not isinstance(error, PocketlineError | OSError | MemoryError):
            message += f"{whereabouts(error)}. POCKETLINE_DEBUG=1 shows the traceback."
        message += traceback_of(error)
    if message:
        from pipeline.commands.terminal import complain

        complain(message)
    process.stop()
    if "joblib.externals.loky.reusable_executor" in sys.modules and status != 130:
        sys.exit(status)  # joblib's workers are ended by its exit handlers
    sys.stdout.flush()
    # A normal exit would wait for threads inside a kernel, and spend time freeing memory.
    os._exit(status)


def dispatch(arguments: list[str]) -> None:
    parser, names = _parser()
    if not arguments or arguments[0] not in (*names, "--version"):
        arguments = ["track", *arguments]
    if arguments[0] not in _STAGES:
        return _command(parser.parse_args(arguments))
    given, for_hydra = parser.parse_known_args(arguments)
    if given.command == "track" and not {"-h", "--help", "--cfg", "-c"} & {*for_hydra}:
        process.start()  # before Hydra loads, as MLflow's import is the longest wait
    from pipeline.commands import run

    flags = (["dry_run=true"] if given.dry_run else []) + (["force=true"] if given.force else [])
    run.main(given.command, for_hydra, flags, parser.format_help())


def _command(given: Namespace) -> None:
    match given.command:
        case None:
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


def _parser() -> tuple[ArgumentParser, list[str]]:
    parser = ArgumentParser(
        "pocketline",
        usage="pocketline [STAGE] [-m] [--dry-run] [--force] [KEY=VALUE ...]\n"
        "       pocketline COMMAND ...",
        description="Tracked experiments with linear models on handwritten digits.",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(
        dest="command", title="stages and commands", metavar="", prog="pocketline"
    )
    for name, summary in _STAGES.items():
        stage = commands.add_parser(name, help=summary, add_help=False, allow_abbrev=False)
        stage.add_argument("--dry-run", action="store_true")
        stage.add_argument("--force", action="store_true")

    def add(name: str, summary: str, reads_runs: bool = False) -> ArgumentParser:
        command = commands.add_parser(
            name, help=summary, description=f"pocketline {name}: {summary}"
        )
        if reads_runs:
            command.add_argument("--experiment", help="only this MLflow experiment")
            command.add_argument(
                "--filter", default="", help="an MLflow filter: params.pair = '4v9'"
            )
            command.add_argument("--last", action="store_true", help="only the last command's runs")
            command.add_argument(
                "--baseline", metavar="MODEL", help="a model or a row; default: pocket"
            )
        return command

    a_run = "a run's id or name in MLflow, or its folder"
    init = add("init", "make a study of your own: conf/, dvc.yaml and an example rule")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")
    ui = add("ui", "open the last command's runs in MLflow")
    ui.add_argument("--port", type=int, help="default: the first free port from 5000")
    compare = add("compare", "print a leaderboard, with paired tests", reads_runs=True)
    compare.add_argument("--format", choices=["text", "markdown", "latex", "csv"], default="text")
    report = add("report", "write an HTML report and a CSV of the runs", reads_runs=True)
    report.add_argument(
        "--output", type=Path, help="a folder or an .html file; default: outputs/report"
    )
    predict = add("predict", "label tables and pictures, as CSV")
    predict.add_argument("run", help=f"{a_run}, or its model.npz")
    predict.add_argument("inputs", nargs="+", type=Path, help="tables, and PNG or JPEG pictures")
    predict.add_argument(
        "--format", choices=["csv", "json"], default="csv", help="json gives the exact labels"
    )
    predict.add_argument(
        "--decimal", choices=["auto", "point", "comma"], default="auto", help="the decimal mark"
    )
    predict.add_argument(
        "--save-seen", type=Path, metavar="FOLDER", help="save what the model saw, as pictures"
    )
    verify = add("verify", "compute runs again from nothing, and say whether they are the same")
    verify.add_argument("runs", nargs="*", metavar="RUN", help=f"{a_run}; default: all")
    clean = add("clean", "reclaim the space of caches, and of runs deleted in MLflow")
    clean.add_argument("--dry-run", action="store_true", help="only say what it would free")
    return parser, list(commands.choices)
