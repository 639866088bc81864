"""Computing a finished run again from nothing, and finding what differs."""

import re
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pipeline.code.codebase import current_codebase, open_codebase
from pipeline.config.composing import Composer, composer
from pipeline.config.job import check
from pipeline.config.messages import reworded
from pipeline.config.spec import off_values
from pipeline.errors import PocketlineError, explain
from pipeline.results.names import as_text
from pipeline.results.run_result import RunResult
from pipeline.stages.context import Context
from pipeline.stages.execute import execute
from pipeline.storage.workspace import Workspace

_UNSAFE_OVERRIDE = re.compile(
    r"""
    _target_        # names code
    | ^hydra        # configures Hydra, whose plugins are code
    | (?<!\\)\$\{   # an interpolation, which can read a variable
    | \\\\\$        # one whose escape is itself escaped
    """,
    re.VERBOSE,
)
_MEANING_OF_OMITTED = {"select": "[]", "dry_run": "false"} | {
    name: as_text(value) for name, value in off_values().items()
}
"""What a run's command means by leaving a setting out, whatever conf/ has come to say since."""


@dataclass(frozen=True, kw_only=True)
class Recomputation:
    """What came of computing one run again."""

    original: RunResult
    failure: str | None = None
    """Why it could not be computed."""
    difference: str = ""
    """How the numbers differ; empty if they are the same."""
    changes: list[str] = field(default_factory=list)
    """What has changed since: the data, the code, the settings or the libraries' versions."""


def recompute(runs: list[RunResult], workspace: Workspace) -> Iterator[Recomputation]:
    """Compute each run again, and yield how that compares with the original.

    It works in a scratch folder, so that no cache is used and nothing of the project's is changed.
    """
    with tempfile.TemporaryDirectory() as scratch, composer(workspace.conf) as hydra:
        context = Context(replace(workspace, scratch=Path(scratch)), "evaluate", numbers_only=True)
        for original in runs:
            try:
                repeat = _run_again(original, hydra, context)
            except PocketlineError as error:
                yield Recomputation(original=original, failure=explain(error))
            else:
                yield Recomputation(
                    original=original,
                    difference=_first_difference(original, repeat),
                    changes=_changes(original, repeat),
                )


def _run_again(original: RunResult, hydra: Composer, context: Context) -> RunResult:
    """Execute a run's own command, and return the result that corresponds to the run."""
    workspace = context.workspace
    with open_codebase(workspace.root):
        overrides = _overrides(original)
        with reworded(workspace.conf):
            jobs = [check(job.raw, job.typed) for job in hydra.jobs(overrides)]
        outcome = execute(jobs, context)
    if outcome.failures:
        raise PocketlineError(next(iter(outcome.failures.values())))
    for result in outcome.results:
        if result.params == original.params:
            return result
    return outcome.results[0]


def _overrides(run: RunResult) -> list[str]:
    """Return the overrides that repeat a run, from its `command` tag."""
    overrides = shlex.split(run.tags.get("command", ""))[1:]
    if not overrides:
        raise PocketlineError("It has lost its `command` tag.")
    for override in overrides:
        if not _is_safe(override):
            raise PocketlineError(
                f"Its command has {override}, which could run code. Type it yourself."
            )
    given = {override.partition("=")[0] for override in overrides}
    omitted = [f"{key}={value}" for key, value in _MEANING_OF_OMITTED.items() if key not in given]
    return omitted + overrides


def _is_safe(override: str) -> bool:
    """Return whether an override names no foreign code and reads no variable.

    Anyone who can write to the store can change a run's command.
    """
    key, _, value = override.lstrip("+").partition("=")
    if "@" in key:  # it would move a config group to another key
        return False
    if key.startswith("metrics."):
        return current_codebase().is_users(value) or value.startswith("sklearn.metrics.")
    return not _UNSAFE_OVERRIDE.search(override.lstrip("+~"))


def _first_difference(original: RunResult, repeat: RunResult) -> str:
    """Describe a final figure that differs, E_out by preference, or else a curve; or nothing."""
    metrics = [metric for metric in original.metrics if metric in repeat.metrics]
    for metric in sorted(metrics, key=lambda metric: metric != "E_out"):
        before = original.metrics[metric]
        after = repeat.metrics[metric]
        if not _are_close(before, after):
            return f"{metric} was {before:.6g}, and is now {after:.6g}"
    new_trace = repeat.trace
    for name, curve in original.trace.items():
        if name in new_trace and not _are_close(curve, new_trace[name]):
            return f"the final figures agree, but the curve of {name} does not"
    return ""


def _are_close(before: np.ndarray | float, after: np.ndarray | float) -> bool:
    """Return whether two figures or curves agree. Counts must be equal; a loss may be rounded."""
    if np.shape(before) != np.shape(after):
        return False
    return np.allclose(before, after, rtol=1e-9, atol=1e-15, equal_nan=True)


def _changes(original: RunResult, repeat: RunResult) -> list[str]:
    """Describe each thing that has changed since the original was computed."""
    changes = []
    if original.tags.get("data_digest") != repeat.tags["data_digest"]:
        changes.append("the data")
    if original.tags.get("code_digest") != repeat.tags["code_digest"]:
        changes.append(_changed_code(original, repeat))

    changed_settings = [
        f"{key}={value}"
        for key, value in repeat.settings.items()
        if original.settings.get(key) != value
    ]
    if changed_settings:
        changes.append(f"conf/ ({', '.join(changed_settings)})")

    old_versions = _library_versions(original)
    new_versions = _library_versions(repeat)
    if old_versions and old_versions != new_versions:
        removed = ", ".join(sorted(old_versions - new_versions))
        added = ", ".join(sorted(new_versions - old_versions))
        changes.append(f"versions ({removed} → {added})")
    return changes


def _changed_code(original: RunResult, repeat: RunResult) -> str:
    """Name the parts of the code that have changed, if the original kept their digests."""
    old_digests = original.record.get("code", {})
    new_digests = repeat.record["code"]
    parts = [part for part, digest in old_digests.items() if new_digests.get(part) != digest]
    return f"the code ({', '.join(parts)})" if parts else "the code"


def _library_versions(run: RunResult) -> set[str]:
    return set(run.tags.get("versions", "").split(", ")) - {""}
