"""Computing a finished run again from nothing, and saying what differs."""

import re
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipeline.code.codebase import current_codebase, open_codebase
from pipeline.commands.launchers import checked
from pipeline.config.composing import composer
from pipeline.config.messages import reworded
from pipeline.errors import PocketlineError, explain
from pipeline.results.run_result import RECORD, RunResult
from pipeline.stages.context import Context
from pipeline.stages.execute import execute
from pipeline.storage import folders
from pipeline.storage.tables import read_numbers
from pipeline.storage.workspace import Workspace


@dataclass(frozen=True)
class Verdict:
    record: RunResult
    numbers: str
    """How they differ; empty if they are the same."""
    causes: list[str]
    """What has changed since: code, data or versions."""
    computed: bool = True
    """If not, `numbers` says why."""


def verify(records: list[RunResult], workspace: Workspace) -> Iterator[Verdict]:
    """In a scratch folder, so that no cache is used and nothing of the project's is changed."""
    with tempfile.TemporaryDirectory() as scratch, composer(workspace.conf) as hydra:
        context = Context(replace(workspace, scratch=Path(scratch)), "evaluate", numbers_only=True)
        for record in records:
            try:
                with open_codebase(workspace.root):
                    overrides = _overrides(record, context)
                    with reworded(workspace.conf):
                        jobs = checked(hydra.jobs(overrides, multirun=False))
                    sweep = execute(jobs, context)
                if sweep.failures:
                    raise PocketlineError(next(iter(sweep.failures.values())))
            except PocketlineError as error:
                yield Verdict(record, explain(error), [], computed=False)
            else:
                again = next(
                    (r for r in sweep.results if r.params == record.params), sweep.results[0]
                )
                yield Verdict(record, _numbers(record, again), list(_causes(record, again)))


def _overrides(record: RunResult, context: Context) -> list[str]:
    """A run's own command. It may be anyone's text, so it names no code and reads no variable."""
    words = shlex.split(record.tags.get("command", ""))[1:]
    if not words:
        raise PocketlineError("It has lost its `command` tag.")
    for word in words:
        key, _, value = word.lstrip("+").partition("=")
        if key.startswith("metrics."):
            is_safe = current_codebase().is_users(value) or value.startswith("sklearn.metrics.")
        else:
            is_safe = not re.search(r"_target_|^hydra|(?<!\\)\$\{|\\\\\$", word.lstrip("+~"))
        if not is_safe or "@" in key:
            raise PocketlineError(
                f"Its command has {word}, which could run code. Type it yourself."
            )
    # What conf/ has come to say since must not fill the gaps.
    defaults = {"select": "[]", "folds": "0", "epochs": "null", "pair": "null", "dry_run": "false"}
    keys = {word.partition("=")[0] for word in words}
    return [f"{key}={value}" for key, value in defaults.items() if key not in keys] + words


def _numbers(record: RunResult, again: RunResult) -> str:
    for key in sorted(record.metrics.keys() & again.metrics.keys(), key=lambda k: k != "E_out"):
        if not _close(record.metrics[key], again.metrics[key]):
            return f"{key} was {record.metrics[key]:.6g}, and is now {again.metrics[key]:.6g}"
    if file := record.file("trace.csv"):
        then, now = read_numbers(file), read_numbers(again.folder / "trace.csv")
        for key in then.keys() & now.keys():
            if then[key].shape != now[key].shape or not _close(then[key], now[key]):
                return f"the final figures agree, but the curve of {key} does not"
    return ""


def _close(then: np.ndarray | float, now: np.ndarray | float) -> bool:
    """Counts must be equal. A loss may differ by rounding."""
    return np.allclose(then, now, rtol=1e-9, atol=1e-15, equal_nan=True)


def _causes(record: RunResult, again: RunResult) -> Iterator[str]:
    then, now = record.tags, again.tags
    if then.get("data_digest") != now["data_digest"]:
        yield "the data"
    if then.get("code_digest") != now["code_digest"]:
        file = record.file(RECORD)
        before = folders.read_json(file).get("code", {}) if file else {}
        after = folders.read_json(again.folder / RECORD)["code"]
        parts = [part for part, digest in before.items() if after.get(part) != digest]
        yield f"the code ({', '.join(parts)})" if parts else "the code"
    before, after = record.settings, again.settings
    if changed := [f"{key}={value}" for key, value in after.items() if before.get(key) != value]:
        yield f"conf/ ({', '.join(changed)})"
    old, new = (set(tags.get("versions", "").split(", ")) - {""} for tags in (then, now))
    if old and old != new:
        yield f"versions ({', '.join(sorted(old - new))} → {', '.join(sorted(new - old))})"
