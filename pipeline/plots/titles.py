"""The title of a run's pictures."""

from pipeline.results.names import Params, run_name

_SWITCHED_OFF = ("none", "0", "false", "zeros", "last", "auto", "fill", "[]")
_IN_THE_NAME = ("data", "features", "model", "pair", "task")


def run_title(params: Params, model_options: list[str]) -> str:
    """Return the run's name, and below it all its settings that are not switched off."""
    shown = {key: value for key, value in params.items() if _is_shown(key, value)}
    first = [*model_options, "iterations", "epochs", "seed"]
    others = [key for key in shown if key not in first and key not in _IN_THE_NAME]
    others.sort(key=lambda key: key.startswith("data"))
    words = [f"{short_key(key)}={shown[key]}" for key in first + others if key in shown]
    subtitle = f"{params['data']}, {params['features']}"
    if words:
        subtitle += f": {' '.join(words)}"
    return f"{run_name(params)}\n{subtitle}"


def short_key(key: str) -> str:
    """Return the last part of a setting's key: `ridge` for `model.regression.ridge`."""
    return key.rpartition(".")[2]


def _is_shown(key: str, value: str) -> bool:
    if key == "seed":
        return value != "none"
    if key == "repeats":
        return value != "1"
    return value not in _SWITCHED_OFF
