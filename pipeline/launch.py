"""From command-line overrides to jobs, by way of Hydra."""

import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from pipeline.errors import PocketlineError, suggest
from pipeline.workspace import Workspace

if TYPE_CHECKING:
    from pipeline.stages.summary import Result

MAX_JOBS = 5_000


def run(*overrides: str, multirun: bool = False, until: str = "track") -> "list[Result]":
    """Do what `pocketline OVERRIDE...` does, and return the runs' results.

    >>> pla, pocket = run("pair=4v9", "iterations=200")  # doctest: +SKIP
    """
    workspace = Workspace.here()
    if until == "track":
        from pipeline.tracking.tracker import tracker

        tracker()  # started first, as importing MLflow takes longer than all of ours
    with _composing(workspace):
        jobs = _split(list(overrides), multirun)
        first = hydra.compose("config", jobs[0], return_hydra_config=True)
        with open_dict(first):
            how = first.pop("hydra")
        configs = [_plain(first), *(_plain(hydra.compose("config", job)) for job in jobs[1:])]
    from pipeline.config import check
    from pipeline.sweep import execute

    settings = [check(config, workspace) for config in configs]
    # Hydra's own launcher would compose each job twice more and share no work between them.
    own = "BasicLauncher" in how.launcher._target_ and not how.sweeper.get("params")
    if own or any(job.dry_run for job in settings):
        return execute(settings, workspace, until, list(overrides))
    if not multirun:
        raise PocketlineError("A launcher or sweeper only acts on a sweep. Add -m to the command.")
    hand_to_hydra(["--multirun", *overrides], until)
    return []


def compose(overrides: list[str], workspace: Workspace) -> dict[str, Any]:
    with _composing(workspace):
        return _plain(hydra.compose("config", overrides))


def hand_to_hydra(arguments: list[str], until: str) -> None:
    """For Hydra's own flags, such as --help and --cfg, and for its launchers."""
    workspace = Workspace.here()
    command = [argument for argument in arguments if not argument.startswith("-")]

    def job(config: DictConfig) -> None:
        from pipeline.config import check
        from pipeline.sweep import execute

        execute([check(_plain(config), workspace)], workspace, until, command)

    argv, sys.argv = sys.argv, ["pocketline", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # it then raises, and the message is ours to word
    os.environ["POCKETLINE_ROOT"] = str(workspace.root)
    try:
        with _translating(workspace):
            hydra.main(str(workspace.conf), "config", version_base="1.3")(job)()
    finally:
        sys.argv = argv


def _split(overrides: list[str], multirun: bool) -> list[list[str]]:
    """Each job's overrides."""
    axes = []
    for text, parsed in zip(
        overrides, OverridesParser.create().parse_overrides(overrides), strict=True
    ):
        if not parsed.is_sweep_override():
            axes.append([text])
        elif multirun and parsed.is_discrete_sweep():
            values = islice(parsed.sweep_string_iterator(), MAX_JOBS + 1)
            axes.append([f"{parsed.get_key_element()}={value}" for value in values])
        else:
            key, _, listed = text.partition("=")
            if key == "pair" and "v" not in listed:
                raise PocketlineError(f"{text} is not a pair. Write one like pair=4v9.")
            raise PocketlineError(f"{text} has several values. Write {key}=[{listed}], or add -m.")
    if not 0 < math.prod(map(len, axes)) <= MAX_JOBS:
        raise PocketlineError(
            f"A -m sweep must have from 1 to {MAX_JOBS:,} jobs. "
            "Give pair, model, iterations or seed as a list, or split the sweep."
        )
    return [list(job) for job in product(*axes)]


def _plain(config: DictConfig) -> Any:
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)


@contextmanager
def _composing(workspace: Workspace) -> Iterator[None]:
    with (
        _translating(workspace),
        hydra.initialize_config_dir(str(workspace.conf), version_base="1.3"),
    ):
        yield


@contextmanager
def _translating(workspace: Workspace) -> Iterator[None]:
    """Hydra's messages speak of structs and search paths, and advise a `+` that would not help."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        extra = {"joblib": "joblib", "submitit": "slurm"}.get(name.partition("_")[0])
        remedy = f"Install it with: pip install -e '.[{extra}]'" if extra else ""
        remedy = remedy or suggest(name, error.options or [])
        raise PocketlineError(f"There is no {group} called {name!r}. {remedy}") from None
    except OverrideParseException as error:
        if "=" not in error.override:
            raise PocketlineError(
                f"There is no command {error.override!r}. `pocketline` alone runs every stage, "
                "settings are written KEY=VALUE, and `pocketline --help` lists both."
            ) from None
        raise PocketlineError(
            f"Cannot read {error.override!r}. Write KEY=VALUE, with inner quotes around unusual "
            "text, as in \"pair='no v sí'\". `pocketline --help` lists the keys and commands."
        ) from None
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        message = " ".join(str(error).split("\n")[: 4 if isinstance(error, YAMLError) else 1])
        if found := re.match(r"Could not override '(.+?)'", message):
            message = f"There is no setting {found[1]}. {_advice(found[1], workspace)}"
        raise PocketlineError(message) from None


def _advice(key: str, workspace: Workspace) -> str:
    """An option exists only beside its choice, so name a choice that has it."""
    group, option = key.partition(".")[0], key.rpartition(".")[2]
    owners = [
        file
        for file in sorted(workspace.conf.glob("*/*.yaml"))
        if file.parent.name != "experiment"
        and group in (file.parent.name, key)
        and re.search(rf"(?m)^ *{re.escape(option)}:", file.read_text(encoding="utf-8"))
    ]
    if not owners:
        return suggest(key, _keys(workspace))
    owner = next((file for file in owners if file.stem in key.split(".")), owners[-1])
    group, name = owner.parent.name, owner.stem
    path = f"model.{name}" if group == "model" else group
    return f"It is an option of a {group} choice, as in: {group}={name} {path}.{option}=…"


def _keys(workspace: Workspace) -> list[str]:
    config: Any = OmegaConf.to_container(OmegaConf.load(workspace.conf / "config.yaml"))
    groups = [path.name for path in workspace.conf.iterdir() if path.is_dir()]
    nested = [f"{key}.{inner}" for key in ("plots", "tracking") for inner in config[key]]
    return [key for key in [*groups, *config, *nested] if key not in ("defaults", "hydra")]
