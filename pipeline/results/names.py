"""The names that a run goes by, and how its settings are written as text."""

from collections.abc import Callable, Mapping, Sequence

Params = dict[str, str]
"""A run's settings as MLflow has them."""

LOGGED_ONLY_IF_SET = ("deskew", "augment", "pair", "epochs")
"""Any other setting that is None is logged as `none`."""
LONGEST_NAME = 200


def run_name(settings: Mapping[str, object]) -> str:
    """Return a run's short name, such as `4v9 pocket` or `ovo svm`, from its settings or params."""
    task = settings.get("task", "pairs")
    subject = (settings.get("pair") or settings.get("data")) if task == "pairs" else task
    return f"{subject} {settings.get('model')}"


def as_text(value: object) -> str:
    """Return a setting's value as one would write it, such as `true`, `0.5` or `[1,2]`."""
    if isinstance(value, list):
        return f"[{','.join(as_text(item) for item in value)}]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value)


def as_params(settings: Mapping[str, object]) -> Params:
    """Return MLflow's params for these settings.

    A model's options stand under their bare names, so that runs can be grouped across models.
    """
    params = {}
    for key, value in settings.items():
        is_replaced_by_epochs = key == "iterations" and settings["epochs"]
        if value is None and (key in LOGGED_ONLY_IF_SET or is_replaced_by_epochs):
            continue
        bare_key = key.removeprefix(f"model.{settings['model']}.")
        params[key if bare_key in settings else bare_key] = (
            "none" if value is None else as_text(value)
        )
    return params


def shared_params(all_params: Sequence[Params]) -> Params:
    """Return the params that have one value wherever they apply, and so tell no runs apart."""
    values: dict[str, set[str]] = {}
    for params in all_params:
        for key, value in params.items():
            values.setdefault(key, set()).add(value)
    if "epochs" in values and "iterations" in values:  # each of these stands in for the other
        del values["epochs"]
        del values["iterations"]
    return {key: min(seen) for key, seen in values.items() if len(seen) == 1}


def distinguishing_keys(names: Sequence[str], all_params: Sequence[Params]) -> list[list[str]]:
    """Return for each run the params that tell it from the other runs of the same name."""
    by_name: dict[str, list[Params]] = {}
    for name, params in zip(names, all_params, strict=True):
        by_name.setdefault(name, []).append(params)
    shared = {name: shared_params(group) for name, group in by_name.items()}
    return [
        [key for key in params if key not in shared[name]]
        for name, params in zip(names, all_params, strict=True)
    ]


def unique_name(
    name: str,
    params: Params,
    *,
    distinguishing: Sequence[str],
    fingerprint: str,
    params_of_run_named: Callable[[str], Params | None],
) -> str:
    """Return a run's name in MLflow, such as `4v9 pla raw seed=2`.

    After its short name come the `distinguishing` params, which tell it from its command's other
    runs, and then any that tell it from a stored run that has the name already.
    """
    shown = [key for key in params if key in distinguishing]
    while True:
        words = [_short_setting(key, params[key]) for key in shown]
        candidate = " ".join([name, *words])[:LONGEST_NAME]
        other = params_of_run_named(candidate)
        if other is None:
            return candidate
        differing = [key for key in params if key not in shown and params[key] != other.get(key)]
        if not differing:  # its code or its data is another
            return f"{candidate} #{fingerprint[:4]}"
        # A choice that differs explains its own options.
        options_of_differing = tuple(f"{key}." for key in differing if "." not in key)
        shown += [key for key in differing if not key.startswith(options_of_differing)]


def _short_setting(key: str, value: str) -> str:
    """Return a setting for a narrow legend, where a word such as `raw` speaks for itself."""
    if value.isalpha() and value not in ("true", "false", "none") and key != "init":
        return value
    return f"{key.rpartition('.')[2]}={value}"
