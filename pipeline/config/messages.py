"""Hydra's errors, reworded. Its own speak of structs and search paths, and advise a `+` in vain."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from pipeline.errors import PocketlineError, suggest
from pipeline.storage.package import bundled

_EXTRAS = {"joblib": "joblib", "submitit": "slurm", "optuna": "optuna"}


@contextmanager
def reworded(conf: Path) -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        extra = _EXTRAS.get(name.partition("_")[0])
        remedy = f"Install it with: pip install -e '.[{extra}]'" if extra else ""
        remedy = remedy or suggest(name, error.options or [])
        if group and not group.startswith("hydra") and not remedy.endswith("?"):
            remedy += f" For your own, write conf/{group}/{name}.yaml."
        raise PocketlineError(f"There is no {group} called {name!r}. {remedy}") from error
    except OverrideParseException as error:
        if "=" not in error.override:
            raise PocketlineError(
                f"There is no command {error.override!r}. `pocketline` alone runs every stage, "
                "settings are written KEY=VALUE, and `pocketline --help` lists both."
            ) from error
        raise PocketlineError(
            f"Cannot read {error.override!r}. Write KEY=VALUE, with inner quotes around unusual "
            "text, as in \"pair='no v sí'\". `pocketline --help` lists the keys and commands."
        ) from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        lines = str(error if str(error) else error.__cause__).split("\n")
        message = " ".join(lines[: 4 if isinstance(error, yaml.YAMLError) else 1])
        if key := absent_key(error):
            message = f"There is no setting {key}. {_advice(key, [conf, bundled('conf')])}"
        raise PocketlineError(message) from error


def absent_key(error: Exception) -> str | None:
    found = re.match(r"Could not override '(.+?)'", str(error))
    return found[1] if found else None


def _advice(key: str, folders: list[Path]) -> str:
    """An option exists only beside its choice, so name a choice that has it."""
    group, option = key.partition(".")[0], key.rpartition(".")[2]
    texts = {
        file: file.read_text(encoding="utf-8")
        for folder in folders
        for file in sorted(folder.glob("*/*.yaml"))
        if file.parent.name != "experiment"
    }
    named = [file for file in texts if [group, file.stem] == key.split(".")[:2]]
    owners = [
        file
        for file in named or texts
        if group in (file.parent.name, key)
        and re.search(rf"(?m)^ *{re.escape(option)}:", texts[file])
    ]
    if owners:
        group, name = owners[-1].parent.name, owners[-1].stem
        path = f"model.{name}" if group == "model" else group
        return (
            f"It is an option of a {group} choice, as in: {group}={name} {path}.{option}=… "
            f"Beside other choices, write {group}=[{name},…], with the brackets also under -m."
        )
    listed = re.findall(r"(?m)^ +(?!_target_)(\w+):", texts[named[0]]) if named else []
    own = any("_target_" in texts[file] for file in named or texts if file.parent.name == group)
    if own or key.startswith(("metrics.", "tracking.tags.")):
        adding = f"To add one that conf/ does not list, put a plus before it: +{key}=…"
        return f"{suggest(option, listed)} {adding}" if listed else adding
    if named:
        return suggest(option, listed)
    config = yaml.safe_load((folders[-1] / "fallback.yaml").read_bytes())
    config |= yaml.safe_load((folders[-1] / "config.yaml").read_bytes())
    nested = [
        f"{section}.{inner}" for section in ("plots", "tracking") for inner in config[section]
    ]
    keys = [*dict.fromkeys(file.parent.name for file in texts), "experiment", *config, *nested]
    return suggest(key, [key for key in keys if key not in ("defaults", "hydra")])
