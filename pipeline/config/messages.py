"""Hydra's errors, reworded. Its own speak of structs and search paths, and advise a `+` in vain."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from pipeline.components.targets import TARGET
from pipeline.errors import PocketlineError, suggest
from pipeline.storage.package import bundled

_EXTRA_OF_PLUGIN = {"joblib": "joblib", "submitit": "slurm", "optuna": "optuna"}


@dataclass(frozen=True)
class _ChoiceFile:
    """The file conf/GROUP/NAME.yaml. It is searched as text, as it may not be valid YAML."""

    group: str
    name: str
    text: str

    def has_option(self, option: str) -> bool:
        return re.search(rf"(?m)^ *{re.escape(option)}:", self.text) is not None

    @property
    def indented_options(self) -> list[str]:
        return re.findall(rf"(?m)^ +(?!{TARGET})(\w+):", self.text)


@contextmanager
def reworded(conf: Path) -> Iterator[None]:
    """Turn an error of Hydra, OmegaConf or YAML within the block into a `PocketlineError`."""
    try:
        yield
    except MissingConfigException as error:
        raise PocketlineError(_no_such_choice(error)) from error
    except OverrideParseException as error:
        raise PocketlineError(_unreadable(error.override)) from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        key = absent_key(error)
        if key:
            raise PocketlineError(f"There is no setting {key}. {_advice(key, conf)}") from error
        raise PocketlineError(_first_lines(error)) from error


def absent_key(error: Exception) -> str | None:
    """Return the key of an override that failed because the config has no such key."""
    found = re.match(r"Could not override '(.+?)'", str(error))
    return found[1] if found else None


def _no_such_choice(error: MissingConfigException) -> str:
    group, _, name = (error.missing_cfg_file or "").rpartition("/")
    extra = _EXTRA_OF_PLUGIN.get(name.partition("_")[0])
    if extra:
        remedy = f"Install it with: pip install -e '.[{extra}]'"
    else:
        remedy = suggest(name, error.options or [])
    is_misspelt = remedy.endswith("?")
    if group and not group.startswith("hydra") and not is_misspelt:
        remedy += f" For your own, write conf/{group}/{name}.yaml."
    return f"There is no {group} called {name!r}. {remedy}"


def _unreadable(override: str) -> str:
    if "=" not in override:
        return (
            f"There is no command {override!r}. `pocketline` alone runs every stage, "
            "settings are written KEY=VALUE, and `pocketline --help` lists both."
        )
    return (
        f"Cannot read {override!r}. Write KEY=VALUE, with inner quotes around unusual "
        "text, as in \"pair='no v sí'\". `pocketline --help` lists the keys and commands."
    )


def _first_lines(error: Exception) -> str:
    """Return the part of an error that says what is wrong. YAML takes four lines to say where."""
    text = str(error) if str(error) else str(error.__cause__)
    line_count = 4 if isinstance(error, yaml.YAMLError) else 1
    return " ".join(text.split("\n")[:line_count])


def _advice(key: str, conf: Path) -> str:
    """Return what to type in place of a key that the config lacks."""
    parts = key.split(".")
    option = parts[-1]
    all_files = _choice_files(conf)
    named = [file for file in all_files if [file.group, file.name] == parts[:2]]
    candidates = named if named else all_files
    in_group = [file for file in candidates if file.group == parts[0]]

    # An option exists only beside its choice, so name a choice that has it.
    searched = in_group if len(parts) > 1 else candidates
    owners = [file for file in searched if file.has_option(option)]
    if owners:
        return _how_to_choose(owners[-1], option)

    known_options = named[0].indented_options if named else []
    has_own_code = any(TARGET in file.text for file in in_group)
    if has_own_code or key.startswith(("metrics.", "tracking.tags.")):
        adding = f"To add one that conf/ does not list, put a plus before it: +{key}=…"
        return f"{suggest(option, known_options)} {adding}" if known_options else adding
    if named:
        return suggest(option, known_options)
    groups = dict.fromkeys(file.group for file in all_files)
    return suggest(key, [*groups, "experiment", *_packaged_keys()])


def _how_to_choose(file: _ChoiceFile, option: str) -> str:
    group = file.group
    path = f"model.{file.name}" if group == "model" else group
    return (
        f"It is an option of a {group} choice, as in: {group}={file.name} {path}.{option}=… "
        f"Beside other choices, write {group}=[{file.name},…], with the brackets also under -m."
    )


def _choice_files(conf: Path) -> list[_ChoiceFile]:
    """Return the project's choices and then the packaged ones, without the presets."""
    paths = [*sorted(conf.glob("*/*.yaml")), *sorted(bundled("conf").glob("*/*.yaml"))]
    return [
        _ChoiceFile(path.parent.name, path.stem, path.read_text(encoding="utf-8"))
        for path in paths
        if path.parent.name != "experiment"
    ]


def _packaged_keys() -> list[str]:
    """Return the keys of the settings that belong to no choice."""
    config = yaml.safe_load((bundled("conf") / "fallback.yaml").read_bytes())
    config |= yaml.safe_load((bundled("conf") / "config.yaml").read_bytes())
    keys = [key for key in config if key not in ("defaults", "hydra")]
    for section in ("plots", "tracking"):
        keys += [f"{section}.{key}" for key in config[section]]
    return keys
