"""The settings of a `dvc repro`. The process that does its stages composes them once."""

import glob
import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pipeline.code.options import Options
from pipeline.config.composing import Composed, composer, resolved
from pipeline.errors import PocketlineError
from pipeline.storage.package import bundled

_READS_ELSEWHERE = re.compile(rb"searchpath|\.\.[/\\]|\$\{\s*(?!oc\.|now:|hydra:)[\w.-]+\s*:")
"""The ways for a config to read more than conf/ and the environment: another folder on the search
path, a path that leads out of conf/, and a resolver that is not Hydra's or OmegaConf's own."""


@dataclass(frozen=True)
class Settings:
    """What conf/ and the overrides give."""

    params: Options
    """The contents of params.yaml."""
    jobs: list[Composed]


def compose(conf: Path, overrides: list[str]) -> Settings:
    """Return the settings. They are composed again unless all that they come from is the same."""
    files = _yaml_files(conf) | _yaml_files(bundled("conf"))
    texts = [*files.values(), *(os.fsencode(override) for override in overrides)]
    if any(_READS_ELSEWHERE.search(text) for text in texts):
        return _compose(conf, overrides)
    sources = (frozenset(files.items()), frozenset(os.environ.items()))
    return _compose_once(conf, tuple(overrides), sources)


@lru_cache(maxsize=1)
def _compose_once(conf: Path, overrides: tuple[str, ...], sources: object) -> Settings:
    """`sources` is only a part of the cache's key."""
    return _compose(conf, list(overrides))


def _compose(folder: Path, overrides: list[str]) -> Settings:
    with composer(folder) as conf:
        if conf.hydra_settings(overrides).needs_hydra_to_run_jobs:
            raise PocketlineError(
                "DVC runs the stages itself, so it cannot use Hydra's launchers, sweepers or "
                "callbacks. Take them out of conf/, and type them after `pocketline -m`."
            )
        return Settings(params=resolved(conf.first_config(overrides)), jobs=conf.jobs(overrides))


def _yaml_files(folder: Path) -> dict[Path, bytes]:
    """Return the contents of each. Like Hydra, and unlike `Path.glob`, `glob` follows links."""
    names = glob.glob("**/*.yaml", root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    paths = [folder / name for name in names]
    return {path: path.read_bytes() for path in paths if path.is_file()}
