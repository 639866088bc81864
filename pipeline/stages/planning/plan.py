"""From a command's jobs to its runs."""

from collections.abc import Hashable
from dataclasses import dataclass

from pipeline.code.codebase import current_codebase
from pipeline.config.job import Job
from pipeline.config.spec import RunSpec
from pipeline.stages.inputs import Inputs
from pipeline.stages.planning import grid, searches
from pipeline.stages.planning.fingerprints import fingerprint
from pipeline.stages.planning.planned_run import Extras, PlannedRun
from pipeline.stages.planning.refusals import check_spec, refuse_overlapping_seeds
from pipeline.stages.select import Search, competes, for_final_fit
from pipeline.storage import digests

GALLERY_UP_TO = 10
"""`plots.gallery=auto` draws the gallery for a command of up to this many runs."""


@dataclass(frozen=True)
class _Request:
    """One spec, or several that compete, and the job that asked for them."""

    job: Job
    specs: list[RunSpec]


def plan(jobs: list[Job], inputs: Inputs) -> list[PlannedRun]:
    """Return the command's runs in the order of its grid. What is asked for twice is one run."""
    runs: dict[str, PlannedRun] = {}
    asked: list[tuple[Job, PlannedRun]] = []
    for request in _requests(jobs, inputs):
        config = request.job.config
        run = (
            _plan_search(request, inputs) if config.select else _plan_run(request.specs[0], inputs)
        )
        run = runs.setdefault(run.fingerprint, run)
        run.force = run.force or config.force
        if config.tracking not in run.tracking:
            run.tracking.append(config.tracking)
        asked.append((request.job, run))

    planned = list(runs.values())
    _refuse_shared_seeds(planned)
    drawing_code = current_codebase().builtin.everything_in("pipeline.stages.outputs.extras")
    for job, run in asked:
        run.extras["drawn_by"] = drawing_code.digest[:8]
        run.extras |= _extras(job, run.specs[0], len(planned))
    _add_optimum(planned)
    return planned


def prepare_data(jobs: list[Job], inputs: Inputs) -> None:
    """Do the download stage alone."""
    for job in jobs:
        for spec in grid.expand(job, inputs):
            inputs.data(spec.data, spec.data_seed)


def prepare_features(jobs: list[Job], inputs: Inputs) -> None:
    """Find the features of every run, as the features stage does when it is the last."""
    for job in jobs:
        for asked in grid.expand(job, inputs):
            spec = _without_unused(asked, inputs)
            for each in [spec, for_final_fit(spec)] if job.config.select else [spec]:
                inputs.features(each)
                inputs.function_digests(each)


def _requests(jobs: list[Job], inputs: Inputs) -> list[_Request]:
    """Expand the jobs, and put the specs that compete together, even if their jobs differ."""
    requests: dict[Hashable, _Request] = {}
    all_specs: list[RunSpec] = []
    for job in jobs:
        specs = grid.expand(job, inputs, already=len(all_specs))
        all_specs += specs
        for spec in specs:
            key = searches.search_key(job, spec) if job.config.select else spec
            requests.setdefault(key, _Request(job, [])).specs.append(spec)
    searches.require_known_keys({key for job in jobs for key in job.config.select}, all_specs)
    if len(requests) > grid.MAX_RUNS:
        raise grid.too_many(len(requests), "runs", grid.MAX_RUNS)
    return list(requests.values())


def _plan_run(asked: RunSpec, inputs: Inputs) -> PlannedRun:
    spec = _without_unused(asked, inputs)
    check_spec(spec, inputs)
    return PlannedRun(spec, fingerprint(spec, inputs))


def _plan_search(request: _Request, inputs: Inputs) -> PlannedRun:
    searches.require_unseen_test_rows(request.specs[0])
    by_folds = bool(request.specs[0].folds)
    candidates: dict[str, RunSpec] = {}
    for asked in request.specs:
        # Folds need no validation rows, so those are trained on too.
        run = _plan_run(for_final_fit(asked) if by_folds else asked, inputs)
        candidates.setdefault(run.fingerprint, run.specs[0])
        inputs.features(for_final_fit(run.specs[0]))  # so that they are saved with the others

    specs = list(candidates.values())
    competing = Search(specs, []).competing_keys
    # Only the keys that these candidates have can be typed again to repeat the run.
    select = [s for s in request.job.config.select if any(competes(k, [s]) for k in competing)]
    if not select and by_folds:
        return _plan_run(specs[0], inputs)  # there is nothing to choose
    finals = [fingerprint(for_final_fit(spec), inputs) for spec in specs if not by_folds]
    return PlannedRun(Search(specs, select or ["model"]), digests.of(list(candidates), finals))


def _without_unused(spec: RunSpec, inputs: Inputs) -> RunSpec:
    return grid.without_unused(spec, inputs.data(spec.data, spec.data_seed).schema)


def _extras(job: Job, spec: RunSpec, run_count: int) -> Extras:
    """Return the pictures and facts that the job wants of a run."""
    plots = job.config.plots
    extras: Extras = {}
    is_one_of_few = run_count <= GALLERY_UP_TO or spec.sample.task != "pairs"
    if plots.gallery is True or (plots.gallery == "auto" and is_one_of_few):
        extras["gallery"] = 1
    if plots.replay:
        extras["replay"] = plots.replay
    if job.config.separability and spec.pair:
        extras["separability"] = 1
    return extras | {kind: 1 for kind in plots.formats if kind != "png"}


def _add_optimum(runs: list[PlannedRun]) -> None:
    """Have each binary run show the least possible E_in, if `exact` runs on the same rows."""

    def rows_of(run: PlannedRun) -> set[tuple[str, ...]]:
        specs = map(for_final_fit, run.specs) if run.select else run.specs
        return {spec.key(through="sample") for spec in specs}

    solved = set().union(*(rows_of(run) for run in runs if run.values["model"] == ["exact"]))
    for run in runs:
        if solved and run.specs[0].pair and rows_of(run) <= solved:
            run.extras["optimum"] = 1


def _refuse_shared_seeds(runs: list[PlannedRun]) -> None:
    """Refuse runs that differ only in their first seed, if their repeats overlap."""
    first_seeds: dict[tuple[str, int], set[int]] = {}
    for run in runs:
        seeds = max((spec.seeds for spec in run.specs), key=lambda seeds: seeds.repeats)
        if seeds.repeats > 1:
            all_but_seed = repr(run.values | {"seed": None})
            first_seeds.setdefault((all_but_seed, seeds.repeats), set()).add(seeds.first)
    for (_, repeats), firsts in first_seeds.items():
        refuse_overlapping_seeds(firsts, repeats)
