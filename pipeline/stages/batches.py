"""Bringing every run's folder up to date, a batch at a time and on as many threads as fit.

A batch is the runs that train on the same rows. Worker threads compute the batches, while the main
thread draws the pictures, as Matplotlib is not safe on threads.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from pipeline.errors import interruptible, stops_all_writing
from pipeline.results.run_result import RunResult
from pipeline.stages.compute import Computed, compute, spec_of
from pipeline.stages.features import FeatureSet
from pipeline.stages.inputs import Inputs
from pipeline.stages.live import Watcher
from pipeline.stages.outputs import run_folder
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.stages.planning.sizes import generous_bytes, is_light
from pipeline.stages.select import for_final_fit
from pipeline.stages.sharing import attempt, grouped
from pipeline.stages.track import Tracker
from pipeline.storage import folders
from pipeline.system import memory
from pipeline.system.threads import cores, map_on_threads

if TYPE_CHECKING:
    from pipeline.stages.outputs.extras import Draft, RowFacts

Batch = list[PlannedRun]


@dataclass
class Finished:
    """What came of one run."""

    run: PlannedRun
    failure: Exception | None = None
    seconds: float = 0.0
    """The time spent computing it; 0 if its folder was there already."""
    pictures: "Draft | None" = None
    """What is left for the main thread to draw."""


def finish_runs(runs: list[PlannedRun], inputs: Inputs, tracker: Tracker) -> Iterator[Finished]:
    """Yield each run once its folder is whole, or once it has failed."""
    missing = [run for run in runs if _is_missing(run, inputs)]
    for run in missing:
        tracker.start_restoring(run)
    _import_libraries(missing, inputs)
    missing_at_first = set(missing)

    batches = grouped(runs, _batch_key)
    last_user = {each: batch for batch in batches for each in _feature_sets(batch, inputs)}
    with Watcher(tracker.show) as watcher, threadpool_limits(1, "blas"):
        finished_batches = map_on_threads(
            lambda batch: _finish_batch(batch, missing_at_first, inputs, tracker, watcher),
            batches,
            _thread_count(batches, inputs),
        )
        for batch, all_finished in zip(batches, finished_batches, strict=True):
            for features in _feature_sets(batch, inputs):
                if last_user[features] is batch:
                    features.release()
            for finished in all_finished:
                _draw(finished)
                yield finished


def _finish_batch(
    batch: Batch, missing: set[PlannedRun], inputs: Inputs, tracker: Tracker, watcher: Watcher
) -> list[Finished]:
    """Compute the runs that MLflow could not give back, and gather the data for their pictures."""
    due = []
    for run in batch:
        if run in missing:
            tracker.await_restored(run)
            if _is_missing(run, inputs):
                due.append(run)
    with watcher.watching(due) as watch:
        outcomes = compute(due, inputs, watch)
    seconds = watch.seconds_of_each_run()

    all_finished = []
    facts: RowFacts = {}
    for run in batch:
        outcome = outcomes.get(run)
        pictures = None
        if inputs.context.draws_pictures and not isinstance(outcome, Exception):
            pictures = attempt(_draft_extras, run, outcome, inputs, facts)
        if isinstance(outcome, Exception):
            all_finished.append(Finished(run, failure=outcome))
        elif isinstance(pictures, Exception):
            all_finished.append(Finished(run, failure=pictures))
        else:
            all_finished.append(Finished(run, seconds=seconds.get(run, 0.0), pictures=pictures))
    return all_finished


def _draft_extras(
    run: PlannedRun, computed: Computed | None, inputs: Inputs, facts: "RowFacts"
) -> "Draft | None":
    """Return the pictures to draw, or None if the run's folder has all that are wanted."""
    result = computed.result if computed else RunResult.read(_folder(run, inputs))
    present = run_folder.extras_present(result)
    if not computed and present.are_current and run.extras.items() <= present.wanted.items():
        return None
    from pipeline.stages.outputs import extras

    spec = spec_of(run, result.record["held_out_errors"])
    model = computed.model if computed else run_folder.read_model(result, spec)
    # What it had is drawn again beside what is new.
    subject = extras.Subject(run, spec, result, model, inputs)
    return extras.draft(subject, present.wanted | run.extras, facts)


def _draw(finished: Finished) -> None:
    """Draw a run's pictures. Its failure is kept for the end, but a full disk stops every run."""
    try:
        if finished.pictures:
            with interruptible():
                finished.pictures.write()
    except Exception as error:
        finished.failure = error
    finished.pictures = None
    if finished.failure and stops_all_writing(finished.failure):
        raise finished.failure


def _is_missing(run: PlannedRun, inputs: Inputs) -> bool:
    context = inputs.context
    # DVC is about to remove the evaluate stage's folders, so they must not spare any training.
    is_dvcs_train_stage = context.until == "train" and context.workspace.under_dvc
    return run.force or is_dvcs_train_stage or not folders.is_whole(_folder(run, inputs))


def _folder(run: PlannedRun, inputs: Inputs) -> Path:
    return inputs.context.workspace.run(run.folder_name)


def _batch_key(run: PlannedRun) -> tuple[object, ...]:
    first_seed = max(spec.seeds.first for spec in run.specs)
    return first_seed, frozenset(spec.key(through="sample") for spec in run.specs)


def _feature_sets(batch: Batch, inputs: Inputs) -> set[FeatureSet]:
    specs = [spec for run in batch for spec in run.specs]
    specs += [for_final_fit(spec) for run in batch if run.select for spec in run.specs]
    return {inputs.features(spec) for spec in specs}


def _import_libraries(runs: list[PlannedRun], inputs: Inputs) -> None:
    """Load the libraries that the runs use, as only then can their own threads be limited."""
    components = {each for run in runs for spec in run.specs for each in spec.components}
    for component in components:
        if component.group != "data":
            for library in component.libraries:
                import_module(library)
    if runs and inputs.context.draws_pictures:
        import_module("pipeline.stages.outputs.extras")  # Matplotlib loads while the store opens


def _thread_count(batches: list[Batch], inputs: Inputs) -> int:
    """Return how many batches to work on at once: as many as there are cores and memory for."""
    specs = (spec for batch in batches for run in batch for spec in run.specs)
    if len(batches) == 1 or not all(is_light(spec, inputs) for spec in specs):
        return 1
    largest = max(generous_bytes([run.specs for run in batch], inputs) for batch in batches)
    return max(1, min(cores(), memory.available_bytes() // largest))
