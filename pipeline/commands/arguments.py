"""The stages, commands and flags of `pocketline`. Hydra reads the rest: see hydra_flags.py."""

from argparse import ArgumentParser
from pathlib import Path

STAGES = {
    "download": "stop once the data is on disk",
    "features": "stop once its features are",
    "train": "stop before the test set is opened",
    "evaluate": "stop before anything is logged",
    "track": "run every stage; this is what `pocketline` alone does",
}
COMMANDS = {
    "init": "make a study of your own: conf/, dvc.yaml and an example rule",
    "ui": "open the last command's runs in MLflow",
    "compare": "print a leaderboard, with paired tests",
    "report": "write an HTML report and a CSV of the runs",
    "predict": "label tables and pictures, as CSV",
    "verify": "compute runs again from nothing, and say whether they are the same",
    "clean": "reclaim the space of caches, and of runs deleted in MLflow",
}
_A_RUN = "a run's id or name in MLflow, or its folder"


def make_parser() -> ArgumentParser:
    """Return the parser of the whole command line."""
    parser = ArgumentParser(
        "pocketline",
        usage="pocketline [STAGE] [-m] [--dry-run] [--force] [KEY=VALUE ...]\n"
        "       pocketline COMMAND ...",
        description="Tracked experiments with linear models on handwritten digits.",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    subparsers = parser.add_subparsers(
        dest="command", title="stages and commands", metavar="", prog="pocketline"
    )
    for name, summary in STAGES.items():
        stage = subparsers.add_parser(name, help=summary, add_help=False, allow_abbrev=False)
        stage.add_argument("--dry-run", action="store_true")
        stage.add_argument("--force", action="store_true")
    commands = {
        name: subparsers.add_parser(name, help=summary, description=f"pocketline {name}: {summary}")
        for name, summary in COMMANDS.items()
    }
    _add_arguments(commands)
    return parser


def _add_arguments(commands: dict[str, ArgumentParser]) -> None:
    init = commands["init"]
    init.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")

    ui = commands["ui"]
    ui.add_argument("--port", type=int, help="default: the first free port from 5000")

    compare = commands["compare"]
    _add_choice_of_runs(compare)
    compare.add_argument("--format", choices=["text", "markdown", "latex", "csv"], default="text")

    report = commands["report"]
    _add_choice_of_runs(report)
    report.add_argument(
        "--output", type=Path, help="a folder or an .html file; default: outputs/report"
    )

    predict = commands["predict"]
    predict.add_argument("run", help=f"{_A_RUN}, or its model.npz")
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

    verify = commands["verify"]
    verify.add_argument("runs", nargs="*", metavar="RUN", help=f"{_A_RUN}; default: all")

    clean = commands["clean"]
    clean.add_argument("--dry-run", action="store_true", help="only say what it would free")


def _add_choice_of_runs(command: ArgumentParser) -> None:
    command.add_argument("--experiment", help="only this MLflow experiment")
    command.add_argument("--filter", default="", help="an MLflow filter: params.pair = '4v9'")
    command.add_argument("--last", action="store_true", help="only the last command's runs")
    command.add_argument("--baseline", metavar="MODEL", help="a model or a row; default: pocket")
