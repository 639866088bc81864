"""From command-line overrides to each job's settings, by way of Hydra."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, compress, islice, permutations, product
from pathlib import Path

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import JobRuntime
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from pipeline.code.options import Options
from pipeline.components.targets import TARGET
from pipeline.config.messages import absent_key, reworded
from pipeline.config.overlay import PRIMARY, lay_over
from pipeline.config.quoting import quoted
from pipeline.errors import PocketlineError

MAX_JOBS = 5_000
_MERGED = ("data", "features", "transform")
"""Given a list of these, Hydra would merge them into one."""


@dataclass(frozen=True)
class Composed:
    """A job's settings as plain values, not yet checked."""

    raw: Options
    typed: list[str]


@contextmanager
def composer(conf: Path, name: str = "config", more: Path | None = None) -> Iterator["Composer"]:
    """It leaves Hydra as it found it, so it also works inside a user's own `@hydra.main`."""
    outer, job, base = HydraConfig.instance().cfg, JobRuntime().get("name"), version.getbase()
    own: Path | None = conf / f"{name.removesuffix('.yaml')}.yaml"
    if outer and Path(f"{outer.hydra.job.config_name}").stem == name:  # type: ignore[attr-defined]
        sources = outer.hydra.runtime.config_sources  # type: ignore[attr-defined]
        own = None if any(Path(source.path) == conf for source in sources) else own
    try:
        with reworded(conf):
            version.setbase("1.3")
            search = create_config_search_path(str(conf) if conf.is_dir() else None)
            if more:
                search.prepend("command-line", f"file://{more}", SearchPathQuery("schema"))
            ConfigStore.instance().store(PRIMARY, lay_over(search, own))
            yield Composer(Hydra("pocketline", ConfigLoaderImpl(search)))
    finally:
        HydraConfig.instance().cfg = outer
        JobRuntime().set("name", job)
        version.VersionBase.instance().version_base = base


class Composer:
    def __init__(self, hydra: Hydra) -> None:
        self.hydra = hydra
        self._parser = OverridesParser.create(config_loader=hydra.config_loader)
        self._models_of = cache(self._read_models)
        self._last: tuple[list[str], DictConfig] | None = None

    def understood(self, typed: list[str]) -> list[str]:
        """A path needs no inner quotes, and a training file needs no `data=table`."""
        overrides = [*map(quoted, typed)]
        if "data.train" in (keys := self.keys(overrides)) and "data" not in keys:
            try:
                self.overview(overrides)
            except ConfigCompositionException:
                return ["data=table", *overrides]
        return overrides

    def overview(self, overrides: list[str]) -> DictConfig:
        """The config of a first job, whose `hydra` node says how the command is to be run."""
        parsed = self._parser.parse_overrides(overrides)
        firsts = [
            next(self._values(text), text) if one.is_discrete_sweep() else text
            for text, one in zip(overrides, parsed, strict=True)
            if not one.is_interval_sweep()
        ]
        return self._compose(firsts)

    def jobs(self, overrides: list[str], multirun: bool) -> list[Composed]:
        """As Hydra's basic sweeper would make them. A preset's sweep needs no -m."""
        how = self.overview(overrides).hydra
        may_sweep = multirun or how.mode == RunMode.MULTIRUN
        keys = self.keys(overrides)
        preset = [f"{k}={v}" for k, v in (how.sweeper.get("params") or {}).items()]
        preset = [text for text in preset if text.lstrip("+~").partition("=")[0] not in keys]
        axes = [list(islice(self._values(text), MAX_JOBS + 1)) for text in [*preset, *overrides]]
        for text, values in zip(overrides, axes[len(preset) :], strict=True):
            if values != [text] and not may_sweep:
                key, _, listed = text.partition("=")
                if key == "pair" and "v" not in listed:
                    raise PocketlineError(f"{text} is not a pair. Write one like pair=4v9.")
                remedy = "Add -m." if "(" in listed else f"Write {key}=[{listed}], or add -m."
                raise PocketlineError(f"{text} has several values. {remedy}")
        if not 0 < math.prod(map(len, axes)) <= MAX_JOBS:
            raise PocketlineError(
                f"A -m sweep must have from 1 to {MAX_JOBS:,} jobs. "
                "Give the values as a list, as in seed=[0,1], or split the sweep."
            )
        composed = []
        for number, config in enumerate(self._grid(axes)):
            config.hydra.job.id = config.hydra.job.num = number
            composed += self.unmerged(config, keys)
        return composed

    def first_job(self, overrides: list[str]) -> list[Composed]:
        """All that can be checked before a sweeper plugin has chosen anything."""
        return self.unmerged(self.overview(overrides), self.keys(overrides))

    def is_multirun(self, overrides: list[str]) -> bool:
        return bool(self.overview(overrides).hydra.mode == RunMode.MULTIRUN)

    def keys(self, overrides: list[str]) -> list[str]:
        return [one.key_or_group for one in self._parser.parse_overrides(overrides)]

    def swept(self, overrides: list[str]) -> list[str]:
        """The keys in which the jobs differ."""
        parsed = self._parser.parse_overrides(overrides)
        preset = self.overview(overrides).hydra.sweeper.get("params") or {}
        return [*map(str, preset), *(one.key_or_group for one in parsed if one.is_sweep_override())]

    def unmerged(self, config: DictConfig, typed: list[str]) -> list[Composed]:
        """The job; or one for each choice, where it has a list of data, features or transforms."""
        group = next((g for g in _MERGED if g not in config.hydra.runtime.choices), None)
        if group is None:
            return [Composed(self.chosen(plain(config), config.hydra.overrides.task), typed)]
        overrides = [*config.hydra.overrides.hydra, *config.hydra.overrides.task]
        loader = self.hydra.config_loader
        defaults = loader.compute_defaults_list(PRIMARY, overrides, RunMode.RUN).defaults
        paths = [str(default.config_path).partition("/") for default in defaults]
        others = [text for text in overrides if text.partition("=")[0] != group]
        choices = [name for folder, _, name in paths if folder == group]
        if not choices:
            raise PocketlineError(f"{group} has no choice. Give at least one.")
        configs = [self._where_they_apply([*others, f"{group}={name}"]) for name in choices]
        return [job for each in configs for job in self.unmerged(each, typed)]

    def chosen(self, raw: Options, overrides: Sequence[str]) -> Options:
        """Without the models to which config.yaml or a preset only gives options.

        Hydra would merge those in beside the choices. One that is written there whole, with its
        `_target_`, counts as a choice, unless the command line makes its own.
        """
        models, typed = raw.get("model"), {text.partition("=")[0]: text for text in overrides}
        if not isinstance(models, dict):
            return raw
        groups = [k for k in typed if "." not in k and isinstance(raw.get(k, {}), dict)]
        kept = self._models_of(*(typed[key] for key in groups)).copy()
        for text in overrides:
            if re.match(r"\+\+?model\b", text):
                kept |= set(re.findall(r"[\w-]+", text))
        if "model" in typed:
            return _keeping(raw, kept, "select" not in typed)
        whole = {
            name for name in models if isinstance(models[name], dict) and TARGET in models[name]
        }
        return _keeping(raw, kept | whole, False)

    def _read_models(self, *overrides: str) -> set[str]:
        """The names in the chosen files of conf/model."""
        loader, files = self.hydra.config_loader, OmegaConf.create({"all": {"model": {}}})
        assert isinstance(loader, ConfigLoaderImpl)
        for default in loader.compute_defaults_list(PRIMARY, [*overrides], RunMode.RUN).defaults:
            if (path := str(default.config_path)).startswith("model/"):
                found = loader.repository.load_config(path)
                OmegaConf.update(
                    files, f"all.{default.package}".rstrip("."), found and found.config
                )
        return set(files.all.model)

    def _grid(self, axes: list[list[str]]) -> Iterator[DictConfig]:
        """Each job's config, good until the next is taken.

        Composing takes 40 ms, so jobs that differ only in plain values share one config.
        """
        firsts, loader = [axis[0] for axis in axes], self.hydra.config_loader
        keys = self.keys(firsts)
        # The order of overrides matters where one key lies within another, and dicts are merged.
        apart = not any(
            f"{a}.".startswith(f"{b}.") and b != "model" for a, b in permutations(keys, 2)
        )
        apart = apart and not any("{" in text for text in chain(*axes))
        is_plain = [
            apart
            and len(axis) > 1
            and axis[0].startswith(f"{key}=")
            and not (key.startswith("hydra") or loader.get_group_options(key))
            for key, axis in zip(keys, axes, strict=True)
        ]
        shared = lru_cache(64)(lambda *overrides: deepcopy(self._compose([*overrides])))
        for job in product(*axes):
            config = shared(*(firsts[at] if is_plain[at] else text for at, text in enumerate(job)))
            if _refers_to_hydra(config):
                config = self._compose([*job])
            else:
                values = self._parser.parse_overrides([*compress(job, is_plain)])
                ConfigLoaderImpl._apply_overrides_to_config(values, config)
                # A list of data, features or transforms is composed again from these.
                config.hydra.overrides.task = [
                    t for t in job if t not in config.hydra.overrides.hydra
                ]
            yield config

    def _where_they_apply(self, overrides: list[str]) -> DictConfig:
        """Without the options that belong to another choice of the list."""
        try:
            return self._compose(overrides)
        except ConfigCompositionException as error:
            kept = [text for text in overrides if text.partition("=")[0] != absent_key(error)]
            if kept == overrides:
                raise
            return self._where_they_apply(kept)

    def _compose(self, overrides: list[str]) -> DictConfig:
        if not self._last or self._last[0] != overrides:
            self._last = overrides, self.hydra.compose_config(PRIMARY, overrides, RunMode.RUN)
        return self._last[1]

    def _values(self, text: str) -> Iterator[str]:
        parsed = self._parser.parse_overrides([text])[0]
        if parsed.is_interval_sweep():
            raise PocketlineError(f"{text} needs a sweeper plugin. Add hydra/sweeper=optuna.")
        if not parsed.is_sweep_override():
            return iter([text])
        return (f"{parsed.get_key_element()}={value}" for value in parsed.sweep_string_iterator())


def plain(config: DictConfig) -> Options:
    """The job's own keys, resolved, with `${hydra:…}` among them."""
    if _refers_to_hydra(config):
        HydraConfig.instance().set_config(config.copy())
    return {
        str(key): OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
        if OmegaConf.is_config(value := config[key])
        else value
        for key in config
        if key != "hydra"
    }


def _keeping(raw: Options, names: set[str], in_select_too: bool) -> Options:
    """With only the models of these names."""
    models, select = raw["model"], raw.get("select")
    if in_select_too and isinstance(select, list):
        gone = tuple(f"model.{name}." for name in models.keys() - names)
        raw = {**raw, "select": [key for key in select if not f"{key}.".startswith(gone)]}
    return {**raw, "model": {name: entry for name, entry in models.items() if name in names}}


def _refers_to_hydra(config: DictConfig) -> bool:
    return "${hydra:" in str({key: node for key, node in config.items_ex(False) if key != "hydra"})
