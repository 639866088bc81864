"""`pocketline clean`: reclaim the space of caches, and of runs deleted in MLflow."""

from pipeline.commands.cleaning import clean
from pipeline.commands.terminal import counted, say
from pipeline.storage.workspace import Workspace


def main(dry_run: bool) -> None:
    cleaned = clean(Workspace.here(), dry_run)
    sizes = {"of caches": cleaned.caches, f"of {counted(cleaned.runs)} deleted": cleaned.of_runs}
    if cleaned.database is not None:
        sizes["of the database"] = cleaned.database
    parts = ", ".join(f"{_megabytes(size)} {what}" for what, size in sizes.items())
    say(f"{'Would free' if dry_run else 'Freed'} {_megabytes(sum(sizes.values()))}: {parts}.")
    for note in cleaned.notes:
        say(note)
    if dry_run:
        say("Nothing was removed. What shrinking the database frees is known only afterwards.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
