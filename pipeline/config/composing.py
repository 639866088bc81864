"""From a command's overrides to the settings of each of its jobs, by way of Hydra.

Most commands have one job. There are more for a sweep (sweeps.py), and for a list of data, features
or transforms, as each choice brings files of its own. Any other list stays in its job, and
`RunSpec.combinations` expands it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from pipeline.code.options import Options
from pipeline.config import hydra_internals
from pipeline.config.hydra_settings import HydraSettings
from pipeline.config.messages import absent_key, reworded
from pipeline.config.overlay import PRIMARY, lay_over
from pipeline.config.quoting import quoted
from pipeline.config.sweeps import Axis, SweptJob, refuse_sweep, swept_jobs
from pipeline.errors import PocketlineError

_ONE_PER_JOB = ("data", "features", "transform")
"""Given a list of choices for one of these groups, Hydra would merge them into one."""


class ConfigLocation(NamedTuple):
    """Where a command's settings are: the arguments of `composer`."""

    folder: Path
    """The project's conf/, or `--config-path`."""
    name: str = "config"
    """The primary file in it: `--config-name`."""
    extra_folder: Path | None = None
    """A further folder of choices: `--config-dir`."""

    @property
    def primary_file(self) -> Path:
        return self.folder / f"{self.name.removesuffix('.yaml')}.yaml"


@dataclass(frozen=True)
class Composed:
    """A job's settings as plain values, not yet checked."""

    raw: Options
    typed: list[str]
    """The keys that the command line set."""


@contextmanager
def composer(
    folder: Path, name: str = "config", extra_folder: Path | None = None
) -> Iterator["Composer"]:
    """Give a `Composer` for a conf/ folder, and reword Hydra's errors within the block.

    It leaves Hydra as it found it, so it also works inside a user's own `@hydra.main`.
    """
    location = ConfigLocation(folder, name, extra_folder)
    users_file = None if _belongs_to_running_app(location) else location.primary_file
    with hydra_internals.own_global_state(), reworded(folder):
        search_path = hydra_internals.create_config_search_path(
            str(folder) if folder.is_dir() else None
        )
        if extra_folder:
            search_path.prepend("command-line", f"file://{extra_folder}", SearchPathQuery("schema"))
        ConfigStore.instance().store(PRIMARY, lay_over(search_path, users_file))
        hydra = hydra_internals.Hydra("pocketline", hydra_internals.ConfigLoader(search_path))
        yield Composer(hydra, location)


class Composer:
    """Composes the configs of one conf/ folder. Get one from `composer`."""

    def __init__(self, hydra: hydra_internals.Hydra, location: ConfigLocation) -> None:
        self.hydra = hydra
        self.location = location
        self._parser = OverridesParser.create(config_loader=hydra.config_loader)
        self._parse = cache(self._parse_afresh)
        self._compose = lru_cache(maxsize=64)(self._compose_afresh)

    def completed(self, typed: list[str]) -> list[str]:
        """Return the overrides with what a user may leave out: inner quotes, and `data=table`."""
        overrides = [quoted(override) for override in typed]
        keys = self.keys(overrides)
        if "data.train" in keys and "data" not in keys:
            try:
                self.first_config(overrides)
            except ConfigCompositionException:
                return ["data=table", *overrides]
        return overrides

    def jobs(self, overrides: list[str], multirun: bool = False) -> list[Composed]:
        """Return the settings of each job, in the order of Hydra's basic sweeper."""
        typed_keys = self.keys(overrides)
        axes = self._axes(overrides, multirun)
        # These are copies, as each job sets its values in them.
        shared_configs = lru_cache(maxsize=64)(self._copies_for_each_choice)
        composed = []
        for number, job in enumerate(swept_jobs(axes, self._is_group)):
            configs = shared_configs(*job.shared_overrides)
            if any(_refers_to_hydra(config) for config in configs):
                # Values such as ${hydra:job.override_dirname} need the job's very own overrides.
                configs = self._copies_for_each_choice(*job.overrides)
            for config in configs:
                self._set_own_values(config, job, number)
                composed.append(Composed(resolved(config), typed_keys))
        return composed

    def first_job(self, overrides: list[str]) -> list[Composed]:
        """Return the settings of a sweep's first job, once for each choice that it lists.

        That is all that can be checked before a sweeper plugin has chosen anything.
        """
        configs = self._for_each_choice(self._first_values(overrides))
        return [Composed(resolved(config), self.keys(overrides)) for config in configs]

    def first_config(self, overrides: list[str]) -> DictConfig:
        """Return the config in which each sweep has its first value."""
        return self._compose(*self._first_values(overrides))

    def hydra_settings(self, overrides: list[str]) -> HydraSettings:
        """Return how the command is to be run."""
        return HydraSettings(self.first_config(overrides).hydra)

    def keys(self, overrides: list[str]) -> list[str]:
        """Return the key of each override."""
        return [override.key_or_group for override in self._parsed(overrides)]

    def swept_keys(self, overrides: list[str]) -> list[str]:
        """Return the keys in which the jobs differ."""
        typed = [each.key_or_group for each in self._parsed(overrides) if each.is_sweep_override()]
        return [*self.hydra_settings(overrides).preset_sweep, *typed]

    def _axes(self, overrides: list[str], multirun: bool) -> list[Axis]:
        """Return the axes of a preset's sweep, which needs no -m, and then of what was typed."""
        settings = self.hydra_settings(overrides)
        typed_keys = self.keys(overrides)
        of_preset = [
            f"{key}={values}"
            for key, values in settings.preset_sweep.items()
            if key.lstrip("+~") not in typed_keys
        ]
        axes = [Axis.of(override) for override in self._parsed([*of_preset, *overrides])]
        if not (multirun or settings.is_multirun):
            for override in self._parsed(overrides):
                refuse_sweep(override)
        return axes

    def _first_values(self, overrides: list[str]) -> list[str]:
        """Return the overrides of a sweep's first job. An interval has no first value."""
        firsts = []
        for override in self._parsed(overrides):
            if not override.is_interval_sweep():
                values = Axis.of(override).overrides
                firsts.append(values[0] if values else str(override.input_line))
        return firsts

    def _set_own_values(self, config: DictConfig, job: SweptJob, number: int) -> None:
        config.hydra.job.id = number
        config.hydra.job.num = number
        for override in self._parsed(job.plain_values):
            # An option is absent where it belongs to another choice.
            if _has_key(config, override.key_or_group):
                OmegaConf.update(config, override.key_or_group, override.value())

    def _copies_for_each_choice(self, *overrides: str) -> list[DictConfig]:
        return [deepcopy(config) for config in self._for_each_choice(list(overrides))]

    def _for_each_choice(self, overrides: list[str]) -> list[DictConfig]:
        """Return the config; or one for each choice, if it lists data, features or transforms."""
        config = self._compose(*overrides)
        groups = groups_with_lists(config.hydra)
        if not groups:
            return [config]
        group = groups[0]
        others = _without(overrides, group)
        configs = []
        for choice in self._listed_choices(group, overrides):
            configs += self._for_each_choice(self._applicable([*others, f"{group}={choice}"]))
        return configs

    def _listed_choices(self, group: str, overrides: list[str]) -> list[str]:
        loader = self.hydra.config_loader
        defaults = loader.compute_defaults_list(PRIMARY, overrides, RunMode.RUN).defaults
        paths = [str(default.config_path) for default in defaults]
        choices = [path.removeprefix(f"{group}/") for path in paths if path.startswith(f"{group}/")]
        if not choices:
            raise PocketlineError(f"{group} has no choice. Give at least one.")
        return choices

    def _applicable(self, overrides: list[str]) -> list[str]:
        """Return the overrides without the options that belong to another choice of a list."""
        try:
            self._compose(*overrides)
        except ConfigCompositionException as error:
            fewer = _without(overrides, absent_key(error))
            if fewer == overrides:
                raise
            return self._applicable(fewer)
        return overrides

    def _is_group(self, key: str) -> bool:
        return bool(self.hydra.config_loader.get_group_options(key))

    def _parsed(self, overrides: list[str]) -> list[Override]:
        return [self._parse(override) for override in overrides]

    def _parse_afresh(self, override: str) -> Override:
        return self._parser.parse_overrides([override])[0]

    def _compose_afresh(self, *overrides: str) -> DictConfig:
        return self.hydra.compose_config(PRIMARY, list(overrides), RunMode.RUN)


def groups_with_lists(hydra_node: DictConfig) -> list[str]:
    """Return the groups that a config has merged a list of. Hydra notes only single choices."""
    return [group for group in _ONE_PER_JOB if group not in hydra_node.runtime.choices]


def resolved(config: DictConfig) -> Options:
    """Return the job's own keys as plain values, with every interpolation resolved."""
    if "hydra" in config and _refers_to_hydra(config):
        HydraConfig.instance().set_config(config.copy())
    values = {}
    for key in _own_keys(config):
        value = config[key]
        if OmegaConf.is_config(value):
            value = OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
        values[key] = value
    return values


def _own_keys(config: DictConfig) -> list[str]:
    return [str(key) for key in config if key != "hydra"]


def _refers_to_hydra(config: DictConfig) -> bool:
    return "${hydra:" in str(config.items_ex(resolve=False, keys=_own_keys(config)))


def _has_key(config: DictConfig, key: str) -> bool:
    absent = object()
    found = OmegaConf.select(config, key, default=absent, throw_on_resolution_failure=False)
    return found is not absent


def _without(overrides: list[str], key: str | None) -> list[str]:
    return [override for override in overrides if override.partition("=")[0] != key]


def _belongs_to_running_app(location: ConfigLocation) -> bool:
    """Return whether the primary file is that of a user's `@hydra.main`, which has called us."""
    if not HydraConfig.initialized():
        return False
    app = cast(DictConfig, HydraConfig.get())
    has_same_name = Path(str(app.job.config_name)).stem == location.name
    folders = [Path(source.path) for source in app.runtime.config_sources]
    return has_same_name and location.folder in folders
