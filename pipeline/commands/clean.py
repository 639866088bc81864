"""`pocketline clean`: reclaim the space of caches, and of runs deleted in MLflow."""

from pipeline.commands.cleaning import clean
from pipeline.commands.terminal import count_of_runs, say
from pipeline.storage.workspace import Workspace


def main(dry_run: bool) -> None:
    """Clean the project, and say how much space that frees."""
    cleaned = clean(Workspace.here(), dry_run)
    sizes = {
        "of caches": cleaned.cache_bytes,
        f"of {count_of_runs(cleaned.run_count)} deleted": cleaned.run_bytes,
    }
    if cleaned.database_bytes is not None:
        sizes["of the database"] = cleaned.database_bytes
    verb = "Would free" if dry_run else "Freed"
    parts = ", ".join(f"{_megabytes(size)} {what}" for what, size in sizes.items())
    say(f"{verb} {_megabytes(sum(sizes.values()))}: {parts}.")
    for note in cleaned.notes:
        say(note)
    if dry_run:
        say("Nothing was removed. What shrinking the database frees is known only afterwards.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
