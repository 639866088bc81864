"""Sorting runs into setups and groups, so that only like is averaged or compared with like."""

from collections import Counter

from pipeline.analysis.setups import NO_PAIR, Group, Setup, ValueOrder, settings_text, value_order
from pipeline.config.spec import RunSpec
from pipeline.results.names import Params, distinguishing_keys
from pipeline.results.run_result import RunResult

_BUDGET_KEYS = {"epochs", "iterations"}
_NOT_IN_LABELS = {"data", "pair", "seed", "folds", "model", "metrics"}
_GENERAL_KEYS = {*RunSpec.setting_types(), "data_digest", "pick", "init"} - _NOT_IN_LABELS
"""The settings that mean the same for every model."""
_OFF_VALUES = ("none", "0", "false")


def group_runs(runs: list[RunResult]) -> list[Group]:
    """Return the runs as labelled groups of setups, the group with the most runs first.

    `runs` come newest first. Of runs that repeat a seed of one setup and pair, the newest counts.
    """
    test_digests = _test_digests(runs)
    setups_by_group: dict[str, dict[str, Setup]] = {}
    for run in runs:
        setups = setups_by_group.setdefault(_group_key(run, test_digests), {})
        settings = _setup_settings(run)
        setup = setups.setdefault(repr(sorted(settings.items())), Setup(settings))
        _add_unless_repeated(run, setup)

    groups = [
        Group(sorted(setups.values(), key=_setup_order)) for setups in setups_by_group.values()
    ]
    groups.sort(key=lambda group: -sum(len(setup.runs) for setup in group.setups))
    for group in groups:
        _label_setups(group.setups)
    _title_groups(groups)
    return groups


def _test_digests(runs: list[RunResult]) -> dict[str | None, str]:
    """Return the digest of the test rows, by the digest of the whole data set.

    Release 0.1.0 logged only the latter, so its runs take the former from newer runs.
    """
    newer_runs = [run for run in runs if "test_digest" in run.tags]
    return {run.tags.get("data_digest"): run.tags["test_digest"] for run in newer_runs}


def _group_key(run: RunResult, test_digests: dict[str | None, str]) -> str:
    """Return a key that is equal for runs that have the same test rows and kind of task."""
    if run.data_follows_seed:
        data_settings = sorted(_data_settings(run.settings).items())
        test_rows = repr(data_settings) + run.tags.get("data_by_seed", "")
    else:
        data_digest = run.tags.get("data_digest", "")
        test_rows = test_digests.get(data_digest, data_digest)
    is_on_pairs = run.settings.get("task") == "pairs"
    return f"{test_rows} {is_on_pairs}"


def _setup_settings(run: RunResult) -> Params:
    """Return all that a run must share with the others of its setup."""
    settings = {key: value for key, value in run.settings.items() if key not in ("pair", "seed")}
    if not run.data_follows_seed:
        settings["data_digest"] = run.tags.get("data_digest", "")[:8]
    settings["code"] = run.tags.get("code_digest", "")[:6]
    return settings


def _data_settings(settings: Params) -> Params:
    return {key: value for key, value in settings.items() if key.startswith("data")}


def _add_unless_repeated(run: RunResult, setup: Setup) -> None:
    """Add a run to its setup, unless that has one of the run's seeds for this pair already."""
    runs = setup.runs_by_pair.setdefault(run.settings.get("pair", NO_PAIR), [])
    if not any(run.seeds[0] in other.seeds or other.seeds[0] in run.seeds for other in runs):
        runs.append(run)


def _setup_order(setup: Setup) -> list[tuple[str, ValueOrder]]:
    """Return the key that sorts setups by what their labels show: the model, then the settings.

    The code digest is arbitrary. It comes last, and decides only where the labels show it too.
    """
    setting_keys = sorted(setup.settings.keys() - {"code"})
    keys = ["model", *setting_keys, "code"]
    return [(key, value_order(setup.settings.get(key, "?"))) for key in keys]


def _label_setups(setups: list[Setup]) -> None:
    """Label each setup by what tells it from those of its own model, or from most of the group."""
    all_settings = [setup.effective_settings for setup in setups]
    all_keys = distinguishing_keys([setup.model for setup in setups], all_settings)
    unusual = _unusual_settings(all_settings)
    for setup, settings, keys in zip(setups, all_settings, all_keys, strict=True):
        shown = {}
        for key, value in settings.items():
            if key in keys:
                shown[key] = value
            elif (key, value) in unusual:
                is_list_of_candidates = value.startswith("[")
                shown[key] = "selected" if is_list_of_candidates else value
        setup.distinguishing_settings = settings_text(shown)

    label_counts = Counter(setup.label for setup in setups)
    for setup in setups:
        if label_counts[setup.label] > 1:
            with_code = f"{setup.distinguishing_settings} code={setup.settings['code']}"
            setup.distinguishing_settings = with_code.strip()


def _unusual_settings(all_settings: list[Params]) -> set[tuple[str, str]]:
    """Return the keys and values that a label shows even if all of its model's setups have them.

    These are the general settings that are on in at most half of the setups that they apply to,
    and every budget if some are in epochs and others in iterations.
    """
    value_counts = Counter(item for settings in all_settings for item in settings.items())
    key_counts = Counter(key for settings in all_settings for key in settings)
    has_mixed_budgets = key_counts.keys() >= _BUDGET_KEYS
    unusual = set()
    for (key, value), count in value_counts.items():
        is_on = key in _GENERAL_KEYS and value not in _OFF_VALUES
        is_rare = 2 * count <= key_counts[key]
        if (is_on and is_rare) or (has_mixed_budgets and key in _BUDGET_KEYS):
            unusual.add((key, value))
    return unusual


def _title_groups(groups: list[Group]) -> None:
    """Title each group by its data set, its file, and what tells it from others on that data."""
    all_settings = [_data_settings(group.setups[0].settings) for group in groups]
    names = [settings.get("data", "?") for settings in all_settings]
    all_keys = distinguishing_keys(names, all_settings)
    for group, name, settings, keys in zip(groups, names, all_settings, all_keys, strict=True):
        shown = {key: settings[key] for key in settings if key in keys or key == "data.train"}
        if len(keys) > 1:  # a setting tells it apart, and says more than a digest does
            shown.pop("data_digest", None)
        group.title = f"{name} {settings_text(shown)}".strip()
        if group.setups[0].settings.get("task") != "pairs":
            group.title += ", all classes"
