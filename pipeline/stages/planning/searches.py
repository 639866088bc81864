"""Sorting the specs of jobs with `select` into searches: those that compete with each other."""

from collections.abc import Hashable

from pipeline.components.component import Component, flatten
from pipeline.config.job import RULE_DEFAULTS, Job
from pipeline.config.spec import RunSpec
from pipeline.errors import PocketlineError, suggest
from pipeline.stages.select import competes


def search_key(job: Job, spec: RunSpec) -> Hashable:
    """Return a key that is equal for specs that compete: they differ only in what is selected."""
    select = job.config.select
    fixed = [item for item in _all_settings(spec).items() if not competes(item[0], select)]
    fixed_code = [each.digest for each in spec.components if not _is_selected(each, select)]
    config = job.config
    requests = (config.plots, config.tracking, config.separability, config.force)
    return repr((sorted(fixed, key=lambda item: item[0]), fixed_code, select, requests))


def require_known_keys(select: set[str], specs: list[RunSpec]) -> None:
    """Refuse a key that no spec has. It would select nothing, and every candidate be tested."""
    if not select:
        return
    known = {key for spec in specs for key in _all_settings(spec)}
    for key in sorted(select):
        if any(competes(each, [key]) for each in known):
            continue
        remedy = suggest(key, sorted(known))
        is_model_option = key.count(".") == 2
        if is_model_option and not any(competes(each, [key.rpartition(".")[0]]) for each in known):
            remedy = "Choose its model too: with model=…, or under `defaults:` in config.yaml."
        raise PocketlineError(f"select names {key}, which is no setting here. {remedy}")


def require_unseen_test_rows(spec: RunSpec) -> None:
    """Refuse a search in which one repeat would be chosen by another repeat's test rows."""
    is_split_anew = spec.data_seed is not None and not spec.data.part.synthetic
    if is_split_anew and spec.seeds.repeats > 1:
        raise PocketlineError(
            "With data.seed=null, one repeat's test rows are another's training rows, so select "
            "would see them. Give seed a list in place of repeats, or set data.seed=0."
        )


def _all_settings(spec: RunSpec) -> dict[str, object]:
    """Return its settings with the options that have no effect, such as a linear SVM's degree."""
    return spec.settings | flatten(spec.model.key, spec.model.all_options)


def _is_selected(component: Component, select: list[str]) -> bool:
    """Return whether `select` chooses this component, or any of its options."""
    groups = {"model" if key in RULE_DEFAULTS else key.partition(".")[0] for key in select}
    return component.group in groups
