"""Laying a project's conf/ over the packaged one, for Pocketline's Hydra and for DVC's."""

from pathlib import Path

from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf

from pipeline.errors import PocketlineError
from pipeline.storage.package import bundled

PRIMARY = "_pocketline"
TYPED = "overrides"
"""The key under which `dvc exp run` leaves its -S arguments in params.yaml."""


def lay_over(search: ConfigSearchPath, own: Path | None) -> DictConfig:
    """Add the packaged conf/ behind those in `search`, and return the two config.yaml as one."""
    search.prepend("pocketline", f"file://{bundled('conf')}", SearchPathQuery("schema"))
    primary = _load(bundled("conf") / "config.yaml")
    if own is None or not own.is_file():
        return primary
    mine, defaults = _load(own), list(primary.defaults)
    groups = {group: at for at, entry in enumerate(defaults) for group in _groups(entry)}
    entries = [entry for entry in mine.pop("defaults", []) if entry != "_self_"]
    keys = {*mine, *(group for entry in entries for group in _groups(entry))} - {"hydra"}
    if keys and keys.isdisjoint({*primary, *groups}):
        return primary  # it is another program's
    for entry in entries:
        known = next((group for group in _groups(entry) if group in groups), None)
        if known:
            defaults[groups[known]] = {known: next(iter(entry.values()))}
        else:
            defaults.append(entry)
    # A group's options come after the group, or its file would silently undo them.
    options = {group: mine.pop(group) for group in groups if group in mine}
    for group, value in options.items():
        if not isinstance(value, DictConfig):
            raise PocketlineError(f"In {own}, write `- {group}: {value}` under `defaults:`.")
    if options:
        ConfigStore.instance().store(f"{PRIMARY}_options", options)
        defaults.insert(groups["experiment"], f"{PRIMARY}_options")
    merged = OmegaConf.merge(primary, mine, {"defaults": defaults})
    assert isinstance(merged, DictConfig)
    return merged


def _load(file: Path) -> DictConfig:
    config = OmegaConf.load(file)
    if not isinstance(config, DictConfig):
        raise PocketlineError(f"{file} is a list. Write KEY: VALUE on each line.")
    return config


def _groups(entry: object) -> list[str]:
    keys = entry if isinstance(entry, DictConfig) else ()
    return [str(key).removeprefix("override ").lstrip("/") for key in keys]


class ForDVC(SearchPathPlugin):
    """Lets `dvc exp run` compose a project's settings, and hand on what was typed.

    DVC keeps only the job's own keys, which say nothing of a preset's sweep, or of which values
    were typed. Hydra reads `kv_sep` while it still has the overrides, so that notes them.
    """

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        conf = next(Path(p.path) for p in search_path.get_path() if p.provider == "main")
        typed: list[str] = []

        def note(overrides: list[str]) -> str:
            typed[:] = overrides
            return "="

        OmegaConf.register_new_resolver("pocketline.note", note, replace=True)
        OmegaConf.register_new_resolver("pocketline.typed", lambda: "\n".join(typed), replace=True)
        primary = lay_over(search_path, conf / "config.yaml")
        primary[TYPED] = "${pocketline.typed:}"
        separator = "hydra.job.config.override_dirname.kv_sep"
        OmegaConf.update(primary, separator, "${pocketline.note:${hydra.overrides.task}}")
        ConfigStore.instance().store(PRIMARY, primary)
