"""Which commit a run's code came from, and which of its files no commit holds."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from pipeline.code.files import SourceFile
from pipeline.storage.package import PACKAGE


@dataclass(frozen=True)
class Provenance:
    commit: str | None
    uncommitted: frozenset[SourceFile]

    @classmethod
    def ask_git(cls, project: Path, files: set[SourceFile]) -> "Provenance":
        """Find out about these files now, while they are still as they were read."""
        commit = _git(project, "rev-parse", "--verify", "HEAD")
        ours = {file for file in files if file.path.is_relative_to(PACKAGE)}
        in_project = {file for file in files - ours if commit and file.path.is_relative_to(project)}
        uncommitted = (files - ours - in_project) | _uncommitted(project, in_project)
        # An installed Pocketline is in no repository, and its version says what it is.
        if _git(PACKAGE, "ls-files", "__init__.py"):
            uncommitted |= _uncommitted(PACKAGE, ours)
        return cls(commit.strip() if commit else None, frozenset(uncommitted))

    def uncommitted_texts(self, files: set[SourceFile]) -> dict[str, str]:
        """Return the text of each of these files that no commit holds, by its name."""
        return {file.name: file.decoded for file in self.uncommitted if file in files}

    def tags(self, files: set[SourceFile]) -> dict[str, str]:
        """Return MLflow's tags for a run that used these files."""
        names = sorted(file.name for file in self.uncommitted if file in files)
        tags = {"uncommitted": " ".join(names)} if names else {}
        if self.commit:
            tags["mlflow.source.git.commit"] = self.commit
            tags["mlflow.source.git.dirty"] = "true" if names else "false"
        return tags


def _uncommitted(folder: Path, files: set[SourceFile]) -> set[SourceFile]:
    """Return those of the files under `folder` that git does not track, or that were edited."""
    if not files:
        return set()
    by_name = {file.path.relative_to(folder).as_posix(): file for file in files}
    tracked = _git(folder, "ls-files", "-z", "--", *by_name) or ""
    edited = _git(folder, "diff", "HEAD", "--relative", "--name-only", "-z", "--", *by_name) or ""
    committed = set(tracked.split("\0")) - set(edited.split("\0"))
    return {file for name, file in by_name.items() if name not in committed}


def _git(folder: Path, *arguments: str) -> str | None:
    """Return what git prints, or None if there is no git or no repository."""
    command = ["git", "--no-optional-locks", *arguments]
    try:
        return subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL).decode()
    except (OSError, subprocess.CalledProcessError):
        return None
