"""Which commit a run's code came from, and the files of it that no commit holds."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.code.files import SourceFile
from pipeline.engine.runs import Run
from pipeline.storage.package import PACKAGE


@dataclass
class Provenance:
    """Asked of git once, before the work starts, while the files are as they were read."""

    root: Path
    runs: list[Run]
    commit: str | None = field(init=False)
    changed: set[Path] = field(init=False)

    def __post_init__(self) -> None:
        self.commit = _git(self.root, "rev-parse", "--verify", "HEAD")
        paths = {file.path for run in self.runs for file in files_of(run)}
        own = {path for path in paths if not path.is_relative_to(PACKAGE)}
        # An installed Pocketline is in no repository, and its version says what it is.
        in_checkout = _git(PACKAGE, "ls-files", "__init__.py")
        self.changed = _uncommitted(PACKAGE, paths - own) if in_checkout else set()
        inside = {path for path in own if self.commit and path.is_relative_to(self.root)}
        self.changed |= _uncommitted(self.root, inside) | (own - inside)

    def sources(self, run: Run) -> dict[str, str]:
        """The text of each uncommitted file that the run uses."""
        changed = (file for file in files_of(run) if file.path in self.changed)
        return {file.name: file.text.decode(errors="replace") for file in changed}

    def tags(self, run: Run) -> dict[str, str]:
        names = sorted(self.sources(run))
        tags = {"uncommitted": " ".join(names)} if names else {}
        if self.commit:
            tags["mlflow.source.git.commit"] = self.commit.strip()
            tags["mlflow.source.git.dirty"] = str(bool(names)).lower()
        return tags


def files_of(run: Run) -> list[SourceFile]:
    codes = {
        id(code): code for c in run.candidates for code in (*c.code.values(), c.settings.data.code)
    }
    return list({file.path: file for code in codes.values() for file in code.files}.values())


def _uncommitted(folder: Path, paths: set[Path]) -> set[Path]:
    if not paths:
        return set()
    names = ["--", *(path.relative_to(folder).as_posix() for path in paths)]
    tracked = _git(folder, "ls-files", "-z", *names) or ""
    edited = _git(folder, "diff", "HEAD", "--relative", "--name-only", "-z", *names) or ""
    return paths - {folder / name for name in {*tracked.split("\0")} - {*edited.split("\0")}}


def _git(folder: Path, *arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", *arguments]
    try:
        return subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL).decode()
    except (OSError, subprocess.CalledProcessError):  # no git, or no repository
        return None
