"""`pocketline init`: a study of one's own."""

import subprocess
import sys
from pathlib import Path

from pipeline.commands.terminal import say
from pipeline.storage.package import PACKAGE, bundled
from pipeline.storage.workspace import DVC_PLUGIN

_DVC_CONFIG = ".dvc/config"
_AS_IN_A_CHECKOUT = (
    "dvc.yaml",
    ".dvcignore",
    _DVC_CONFIG,
    ".dvc/.gitignore",
    ".dvc/plots/errors.json",
    DVC_PLUGIN,
)
_TEMPLATES = PACKAGE / "commands/study"
"""A study's other files. Each name ends in `.in`, and has `dot-` for a leading dot."""


def main(folder: Path) -> None:
    """Make a study in `folder`, and say what to do next. It overwrites nothing."""
    existing = []
    for name, source in _study_files().items():
        file = folder / name
        if file.exists() or file.is_symlink():
            existing.append(name)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(source.read_bytes())
    _set_up_git(folder)

    say(f"Made a study in {folder.resolve()}.")
    if existing:
        say(f"Left as they were: {', '.join(existing)}.")
    our_config = bundled(_DVC_CONFIG)
    if _DVC_CONFIG in existing and (folder / _DVC_CONFIG).read_bytes() != our_config.read_bytes():
        say(f"For `dvc exp run`, give .dvc/config the [hydra] section of {our_config}.")
    _say_next_steps(folder)


def _study_files() -> dict[str, Path]:
    """Return the source of each file of a study, by its path in the study."""
    files = {name: bundled(name) for name in _AS_IN_A_CHECKOUT}
    for template in sorted(_TEMPLATES.rglob("*.in")):
        name = template.relative_to(_TEMPLATES).as_posix()
        files[name.removesuffix(".in").replace("dot-", ".")] = template
    return files


def _set_up_git(folder: Path) -> None:
    """Make a repository unless the folder is in one. Where there is no git, tell DVC so."""
    if _git_succeeds(folder, "rev-parse") or _git_succeeds(folder, "init", "--quiet"):
        return
    without_git = ["config", "--local", "core.no_scm", "true"]
    subprocess.run([sys.executable, "-m", "dvc", *without_git], cwd=folder)


def _git_succeeds(folder: Path, *arguments: str) -> bool:
    try:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode == 0
    except OSError:
        return False


def _say_next_steps(folder: Path) -> None:
    say("Your rule is in rules.py, and the study's settings are in conf/config.yaml. Next:\n")
    steps = ["dvc repro", "pocketline compare", 'git add -A && git commit -m "First results"']
    if folder.resolve() != Path.cwd():
        # Every shell takes double quotes.
        steps.insert(0, f'cd "{folder}"' if " " in str(folder) else f"cd {folder}")
    say("\n".join(f"  {step}" for step in steps))
    say("\nAfter that commit, `dvc exp run -S model.relax.rate=1` tries a change.")
