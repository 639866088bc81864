"""`pocketline init`: a study of one's own."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pipeline.commands.terminal import say
from pipeline.storage.package import PACKAGE, bundled
from pipeline.storage.workspace import DVC_PLUGIN

_AS_IN_A_CHECKOUT = (
    "dvc.yaml",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvc/plots/errors.json",
    DVC_PLUGIN,
)
_EXAMPLE = PACKAGE / "commands/study"


def main(folder: Path) -> None:
    """It overwrites nothing."""
    files = {name: bundled(name) for name in _AS_IN_A_CHECKOUT}
    for file in sorted(_EXAMPLE.rglob("*.in")):
        files[file.relative_to(_EXAMPLE).as_posix().removesuffix(".in").replace("dot-", ".")] = file
    kept = [name for name in files if (folder / name).exists() or (folder / name).is_symlink()]
    for name in [name for name in files if name not in kept]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(files[name].read_bytes())
    if not _git(folder, "rev-parse") and not _git(folder, "init", "--quiet"):
        subprocess.run(
            [sys.executable, "-m", "dvc", "config", "--local", "core.no_scm", "true"], cwd=folder
        )

    say(f"Made a study in {folder.resolve()}.")
    if kept:
        say(f"Left as they were: {', '.join(kept)}.")
    if (
        ".dvc/config" in kept
        and (folder / ".dvc/config").read_bytes() != files[".dvc/config"].read_bytes()
    ):
        say(f"For `dvc exp run`, give .dvc/config the [hydra] section of {files['.dvc/config']}.")
    say("Your rule is in rules.py, and the study's settings are in conf/config.yaml. Next:\n")
    typed = f'"{folder}"' if " " in str(folder) else folder  # the quotes that every shell takes
    steps = [f"cd {typed}"] if folder.resolve() != Path.cwd() else []
    steps += ["dvc repro", "pocketline compare", 'git add -A && git commit -m "First results"']
    say("\n".join(f"  {step}" for step in steps))
    say("\nAfter that commit, `dvc exp run -S model.relax.rate=1` tries a change.")


def _git(folder: Path, *arguments: str) -> bool:
    with suppress(OSError):
        return not subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode
    return False
