"""Giving options to a model does not choose it.

config.yaml and the presets give options under `model:`, where the chosen models are too. Hydra
merges the two, so `experiment=rivals model=regression` would run all the preset's models.
"""

import re

from omegaconf import DictConfig, ListConfig, open_dict

from pipeline.components.targets import TARGET


def keep_chosen_models(config: DictConfig, overrides: list[str], in_chosen_files: set[str]) -> None:
    """Remove from a composed config the models that were only given options.

    A model is chosen if it is in a chosen file of conf/model, or if `+model…` adds it. So is one
    that is written whole, with its `_target_`, unless the command line makes its own choice.
    """
    typed_keys = {override.partition("=")[0] for override in overrides}
    chosen = in_chosen_files | _added_by(overrides)
    if "model" not in typed_keys:
        chosen |= _written_whole(config.model)

    unchosen = [name for name in config.model if name not in chosen]
    with open_dict(config):
        for name in unchosen:
            del config.model[name]
    if unchosen and "model" in typed_keys and "select" not in typed_keys:
        _remove_from_select(config, unchosen)


def _added_by(overrides: list[str]) -> set[str]:
    """Return every word of the overrides that begin `+model`. The models' names are among them."""
    adding = [override for override in overrides if re.match(r"\+\+?model\b", override)]
    return set(re.findall(r"[\w-]+", " ".join(adding)))


def _written_whole(models: DictConfig) -> set[str]:
    entries = models.items_ex(resolve=False)
    return {
        str(name) for name, entry in entries if isinstance(entry, DictConfig) and TARGET in entry
    }


def _remove_from_select(config: DictConfig, models: list[str]) -> None:
    """Take these models' options out of the `select` that a preset or config.yaml gives."""
    if isinstance(config.get("select"), ListConfig):
        prefixes = tuple(f"model.{name}." for name in models)
        config.select = [key for key in config.select if not f"{key}.".startswith(prefixes)]
