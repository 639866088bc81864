"""Laying a project's conf/ over the packaged one, for Pocketline's Hydra and for DVC's.

Hydra reads only one primary config, so the packaged config.yaml and the user's are made into one.
"""

from dataclasses import dataclass
from pathlib import Path

from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf

from pipeline.config import stored
from pipeline.errors import PocketlineError
from pipeline.storage.package import bundled

PRIMARY = "_pocketline"
"""The name under which Hydra finds that primary config. .dvc/config names it too."""
TYPED = "overrides"
"""The key under which `dvc exp run` leaves its -S arguments in params.yaml."""
_WRITTEN = f"{PRIMARY}_written"
"""The config that applies the user's config.yaml again, after the data set's file."""
_GROUPS = ("features", "transform", "model", "data", "experiment")
"""In the order of composing, in which a group's file may change the choices before it."""


@dataclass(frozen=True)
class _ConfigFile:
    """A config.yaml, with its defaults list taken apart."""

    values: DictConfig
    choices: dict[str, object]
    """What its defaults list chooses for each of our groups."""
    other_defaults: list[object]
    """The rest of its defaults list."""

    @property
    def names(self) -> set[str]:
        """The settings and groups that it writes, other than Hydra's own."""
        names = {str(key) for key in self.values}
        names.update(self.choices)
        names.update(_group_of(entry) for entry in self.other_defaults)
        return {name for name in names if name and name.partition("/")[0] != "hydra"}


def lay_over(search_path: ConfigSearchPath, users_file: Path | None) -> DictConfig:
    """Add the packaged conf/ behind the folders of `search_path`, and return the primary config.

    From weakest to strongest: the packaged defaults, the data set's file, the user's config.yaml,
    a preset, and the command line.
    """
    packaged_conf = bundled("conf")
    search_path.prepend("pocketline", f"file://{packaged_conf}", SearchPathQuery("schema"))
    fallback = _read(packaged_conf / "fallback.yaml")
    packaged = _read(packaged_conf / "config.yaml")
    if users_file is None or not users_file.is_file():
        return _primary([fallback, packaged])

    if users_file.samefile(packaged_conf / "config.yaml"):
        # In a checkout, one file is both. Pocketline's defaults there leave these names alone.
        groups_with_options = {group for group in _GROUPS if group in packaged.values}
        _store_written(packaged, keys=fallback.names | groups_with_options, groups=fallback.names)
        return _primary([fallback, packaged], after_data=_WRITTEN)

    users_config = _load(users_file)
    if stored.is_run_config(users_config):
        return stored.lay_run_over(_primary([fallback, packaged]), users_config)
    written = _take_apart(users_config, users_file)
    is_another_programs = written.names.isdisjoint(fallback.names | packaged.names)
    if written.names and is_another_programs:
        return _primary([fallback, packaged])
    _store_written(written, keys=written.names, groups=written.names)
    return _primary([fallback, packaged, written], after_data=_WRITTEN)


def _primary(files: list[_ConfigFile], after_data: str | None = None) -> DictConfig:
    """Return `files` as one config, in which a later file beats an earlier one."""
    choices: dict[str, object] = {}
    for file in files:
        choices |= file.choices
    defaults: list[object] = ["_self_"]
    for group in _GROUPS:
        defaults.append({group: choices.get(group)})
        if group == "data" and after_data:
            defaults.append(after_data)
    for file in files:
        defaults += file.other_defaults
    primary = OmegaConf.merge(*(file.values for file in files), {"defaults": defaults})
    assert isinstance(primary, DictConfig)
    for group in _GROUPS:
        primary.pop(group, None)  # a group's options apply after the group, in _WRITTEN
    return primary


def _store_written(written: _ConfigFile, keys: set[str], groups: set[str]) -> None:
    """Register these keys and choices of the user's file as a config that Hydra can compose."""
    config = OmegaConf.masked_copy(written.values, [key for key in keys if key in written.values])
    before_data = _GROUPS[: _GROUPS.index("data")]
    config.defaults = [
        {f"override /{group}": choice}
        for group, choice in written.choices.items()
        if group in groups and group in before_data
    ]
    ConfigStore.instance().store(_WRITTEN, config)


def _read(file: Path) -> _ConfigFile:
    return _take_apart(_load(file), file)


def _take_apart(values: DictConfig, file: Path) -> _ConfigFile:
    """Take the defaults list out of a file's values, and sort its entries."""
    choices: dict[str, object] = {}
    other_defaults: list[object] = []
    for entry in values.pop("defaults", []):
        group = _group_of(entry)
        if group in _GROUPS:
            choices[group] = next(iter(entry.values()))
        elif entry != "_self_":
            other_defaults.append(entry)
    for group in _GROUPS:
        if group in values and not isinstance(values[group], DictConfig):
            raise PocketlineError(
                f"In {file}, write `- {group}: {values[group]}` under `defaults:`."
            )
    return _ConfigFile(values, choices, other_defaults)


def _load(file: Path) -> DictConfig:
    config = OmegaConf.load(file)
    if not isinstance(config, DictConfig):
        raise PocketlineError(f"{file} is a list. Write KEY: VALUE on each line.")
    return config


def _group_of(entry: object) -> str:
    """Return the group that an entry of a defaults list chooses for, or else an empty string."""
    if not isinstance(entry, DictConfig) or not entry:
        return ""
    return str(next(iter(entry))).removeprefix("override ").lstrip("/")


class ForDVC(SearchPathPlugin):
    """Lets `dvc exp run` compose a project's settings, and hand on what was typed.

    DVC keeps only the job's own keys, which say nothing of a preset's sweep, or of which values
    were typed. Hydra reads `kv_sep` while it still has the overrides, so that notes them.
    """

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        """Store the primary config. Hydra calls this before it composes."""
        conf = next(Path(each.path) for each in search_path.get_path() if each.provider == "main")
        typed: list[str] = []

        def note(overrides: list[str]) -> str:
            typed[:] = overrides
            return "="  # the usual `kv_sep`

        OmegaConf.register_new_resolver("pocketline.note", note, replace=True)
        OmegaConf.register_new_resolver("pocketline.typed", lambda: "\n".join(typed), replace=True)
        primary = lay_over(search_path, conf / "config.yaml")
        primary[TYPED] = "${pocketline.typed:}"
        separator_key = "hydra.job.config.override_dirname.kv_sep"
        OmegaConf.update(primary, separator_key, "${pocketline.note:${hydra.overrides.task}}")
        ConfigStore.instance().store(PRIMARY, primary)
