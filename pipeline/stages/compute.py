"""Computing one batch of runs: select, then train, then evaluate, then write the run's folder."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.config.spec import RunSpec
from pipeline.models.model import Model
from pipeline.results.run_result import RunResult
from pipeline.stages.evaluate import train_and_evaluate
from pipeline.stages.inputs import Inputs
from pipeline.stages.live import Watch
from pipeline.stages.outputs import run_folder
from pipeline.stages.planning.fingerprints import fingerprinted_components
from pipeline.stages.planning.planned_run import PlannedRun
from pipeline.stages.select import Search, errors_of_candidates
from pipeline.stages.sharing import attempt
from pipeline.stages.train import train_and_save
from pipeline.stages.validate import held_out_errors
from pipeline.storage import folders
from pipeline.storage.folders import FOR_RUNS

_ERRORS = "errors.json"


@dataclass(frozen=True)
class Computed:
    """A run whose folder has just been written, with its model still in memory."""

    result: RunResult
    model: Model


def compute(
    runs: list[PlannedRun], inputs: Inputs, watch: Watch
) -> dict[PlannedRun, Computed | Exception | None]:
    """Return what came of each run: None if the command stops after the train stage."""
    workspace = inputs.context.workspace
    outcomes: dict[PlannedRun, Computed | Exception | None] = {}

    # Select. A run without a search has its spec already.
    errors_of_specs: dict[PlannedRun, list[float]] = {}
    run_of: dict[RunSpec, PlannedRun] = {}
    for run, errors in _validate(runs, inputs, watch).items():
        if isinstance(errors, Exception):
            outcomes[run] = errors
            continue
        errors_of_specs[run] = errors
        spec = spec_of(run, errors)
        run_of[spec] = run
        watch.add_winner(spec, run)

    # Train, if that is the last stage.
    if inputs.context.until == "train":
        run_folders = {spec: workspace.run(run.folder_name) for spec, run in run_of.items()}
        failures = train_and_save(run_folders, inputs, watch)
        _require_no_late_import(runs)
        return outcomes | {run: failures.get(spec) for spec, run in run_of.items()}

    # Or train and evaluate, and write the folders.
    evaluations = train_and_evaluate(
        list(run_of), inputs, watch, retrain=any(run.force for run in runs)
    )
    _require_no_late_import(runs)

    def write(run: PlannedRun, spec: RunSpec) -> Computed:
        evaluation = evaluations[spec]
        if isinstance(evaluation, Exception):
            raise evaluation
        model = run_folder.model_of(spec, evaluation, inputs)
        return Computed(
            run_folder.write(run, spec, evaluation, model, errors_of_specs[run], inputs), model
        )

    return outcomes | {run: attempt(write, run, spec) for spec, run in run_of.items()}


def spec_of(run: PlannedRun, errors: list[float]) -> RunSpec:
    """Return the spec that a run is trained with, given the held-out errors of its specs."""
    if isinstance(run.work, Search):
        return run.work.winner(run.work.selection(errors))
    return run.work


def _validate(
    runs: list[PlannedRun], inputs: Inputs, watch: Watch
) -> dict[PlannedRun, list[float] | Exception]:
    """Return the held-out error of each spec of each run; none for a run without folds or search.

    The train stage saves them, so that the evaluate stage need not work them out again.
    """
    errors: dict[PlannedRun, list[float] | Exception] = {run: [] for run in runs}
    due = []
    for run in runs:
        if not run.select and not run.specs[0].folds:
            continue
        folder = _saved_errors(run, inputs)
        if not run.force and folders.is_whole(folder):
            errors[run] = folders.read_json(folder / _ERRORS)
        else:
            due.append(run)

    outcomes = held_out_errors([spec for run in due for spec in run.specs], inputs, watch)
    _require_no_late_import(due)
    for run in due:
        errors[run] = attempt(errors_of_candidates, [outcomes[spec] for spec in run.specs])
        if inputs.context.until == "train" and not isinstance(errors[run], Exception):
            files = {
                _ERRORS: folders.as_json(errors[run]),
                FOR_RUNS: folders.as_json([run.folder_name]),
            }
            folders.write(_saved_errors(run, inputs), files)
    return errors


def _saved_errors(run: PlannedRun, inputs: Inputs) -> Path:
    return inputs.context.workspace.trained(f"choice-{run.fingerprint[:16]}")


def _require_no_late_import(runs: list[PlannedRun]) -> None:
    """Raise `LateImport` before anything is stored under a fingerprint that leaves code out."""
    specs = (spec for run in runs for spec in run.specs)
    for component in {each for spec in specs for each in fingerprinted_components(spec)}:
        component.require_no_late_import()
