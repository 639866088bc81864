"""Read a run's own `config.yaml`, so that `--config-path RUN_FOLDER` repeats the run.

That file holds its data, features, transform and models whole. They must take the place of the
packaged choices, and not be merged with them, so each becomes a choice that Hydra can select.
"""

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, ListConfig, OmegaConf

from pipeline.components import targets
from pipeline.storage.package import bundled
from pipeline.storage.workspace import Workspace

_NAMED_GROUPS = ("data", "features", "transform")


def is_run_config(config: DictConfig) -> bool:
    """Return whether `config` names its data, features, transform and models itself."""
    if "defaults" in config or not isinstance(config.get("model"), DictConfig):
        return False
    entries = []
    for group in _NAMED_GROUPS:
        entries += _as_list(config.get(group))
    return all(isinstance(entry, DictConfig) and "name" in entry for entry in entries)


def lay_run_over(packaged: DictConfig, run: DictConfig) -> DictConfig:
    """Return the primary config that repeats `run`.

    From `packaged` come only the settings that change no result, such as `plots`.
    """
    if "select" not in run:  # only the files of release 0.2.0 and earlier lack it
        run.model = {name: _completed(str(name), entry) for name, entry in run.model.items()}
    defaults: list[object] = ["_self_"]
    for group in (*_NAMED_GROUPS, "model"):
        choices = _store_as_choices(group, _as_list(run.pop(group)))
        defaults.append({group: choices[0] if len(choices) == 1 else choices})
        packaged.pop(group, None)
    defaults.append({"experiment": None})
    from pipeline.config.spec import off_values  # only now, as it loads the learners

    # The run did without a setting that its file lacks, whatever conf/ says today.
    for key, value in (off_values() | {"select": [], "metrics": {}}).items():
        packaged[key] = value
    primary = OmegaConf.merge(packaged, run, {"defaults": defaults})
    assert isinstance(primary, DictConfig)
    return primary


def _store_as_choices(group: str, entries: list[object]) -> list[str]:
    """Make each entry a choice of the group, and return the names by which Hydra knows them."""
    choices = []
    for number, entry in enumerate(entries):
        name = f"run{number}"
        ConfigStore.instance().store(name, entry, group=f"{group}/_stored", package=group)
        choices.append(f"_stored/{name}")
    return choices


def _completed(name: str, entry: DictConfig) -> object:
    """Return a model's entry with what older files left out: its code, and its unused options."""
    declared = targets.declared(Workspace.here().conf, "model", name)
    if declared:
        return OmegaConf.merge({targets.TARGET: declared[0][targets.TARGET]}, entry)
    file = bundled("conf") / "model" / f"{name}.yaml"
    if not file.is_file():
        return entry
    return OmegaConf.merge(OmegaConf.select(OmegaConf.load(file), name), entry)


def _as_list(node: object) -> list[object]:
    return list(node) if isinstance(node, ListConfig) else [node]
