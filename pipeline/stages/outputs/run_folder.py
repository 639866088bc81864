"""Writing a run's numbers and model into its folder. They are written once, and never change."""

import json
from dataclasses import dataclass, replace

import numpy as np

from pipeline.analysis.confusion import confusion, most_confused_text
from pipeline.config.spec import RunSpec
from pipeline.models import model_file
from pipeline.models.model import Model
from pipeline.results.names import as_params, run_name
from pipeline.results.run_result import ANSWERS, RECORD, SEEDS, SNAPSHOTS, TRACE, RunResult
from pipeline.results.selection import Selection
from pipeline.stages.inputs import Inputs
from pipeline.stages.outputs import run_config
from pipeline.stages.outputs.command import command_of
from pipeline.stages.outputs.evaluation import Evaluation
from pipeline.stages.planning.fingerprints import fingerprinted_code, recorded_versions
from pipeline.stages.planning.planned_run import Extras, PlannedRun
from pipeline.stages.sample import task_of
from pipeline.stages.select import Search
from pipeline.storage import digests, folders
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST
from pipeline.storage.tables import as_csv, numbers_as_csv


def model_of(spec: RunSpec, evaluation: Evaluation, inputs: Inputs) -> Model:
    """Return the run's predictor with all that turns new inputs into its rows."""
    features = inputs.features(spec)
    schema = features.data.schema
    return Model(
        schema=schema,
        framing=features.framing,
        features=spec.extraction.features.part,
        deskew=bool(spec.extraction.deskew),
        preparation=evaluation.preparation,
        predictor=evaluation.model,
        classes=list(task_of(spec, schema).classes),
    )


def read_model(result: RunResult, spec: RunSpec) -> Model:
    """Return a finished run's model, with the code that its spec has found already."""
    return Model.assemble(
        model_file.read(result.folder / model_file.FILE),
        spec.extraction.features.part,
        spec.sample.transform.part,
        lambda: spec.learner,
    )


def write(
    run: PlannedRun,
    spec: RunSpec,
    evaluation: Evaluation,
    model: Model,
    held_out_errors: list[float],
    inputs: Inputs,
) -> RunResult:
    """Write the run's folder, and return it as a result.

    `held_out_errors` has one for each candidate of a search, or the E_cv of a run with folds.
    """
    features = inputs.features(spec)
    figures = evaluation.figures
    selection = selection_of(run, held_out_errors)
    if selection:
        figures = {selection.metric: held_out_errors[selection.winner]} | figures
    elif held_out_errors:
        figures = {"E_cv": held_out_errors[0]} | figures

    transform = spec.sample.transform
    trace = evaluation.trace
    record = {
        "name": run_name(spec.settings),
        "fingerprint": run.fingerprint,
        "params": as_params(spec.settings),
        "finals": {key: float(trace[key][-1]) for key in trace if key != "iteration"},
        "figures": figures,
        "weights": _named_weights(spec, evaluation, features.facts.names, features.facts.width),
        "weights_are_standardized": spec.sample.standardize and not model.preparation.is_affine,
        "classes": model.classes,
        "held_out_errors": held_out_errors,
        "code": {part: code.digest for part, code in fingerprinted_code(spec).items()},
        "tags": _identity_tags(run, spec, inputs)
        | _result_tags(spec, evaluation, model)
        | _search_tags(run, selection),
    }
    entries = {each.group: each.entry for each in (spec.extraction.features, transform, spec.model)}
    files: dict[str, folders.Content] = {
        RECORD: folders.as_json(record),
        "config.yaml": run_config.as_yaml(run),
        TRACE: numbers_as_csv(trace),
        ANSWERS: evaluation.answers,
        model_file.FILE: model.as_arrays(entries, np.array(features.facts.probe, np.float32)),
    }
    has_several_seeds = len(evaluation.seed_figures["seed"]) > 1
    if evaluation.snapshots:
        files[SNAPSHOTS] = evaluation.snapshots
    if has_several_seeds:
        files[SEEDS] = numbers_as_csv(evaluation.seed_figures)
    if selection and selection.keys:
        files["selection.csv"] = as_csv(selection.table())
    if model.classes and not spec.pair:
        files["confusion.csv"] = as_csv(_confusion_table(evaluation, model.classes))

    folder = inputs.context.workspace.run(run.folder_name)
    folders.write(folder, files)
    in_memory = {
        TRACE: trace,
        SEEDS: evaluation.seed_figures if has_several_seeds else {},
        ANSWERS: evaluation.answers,
        SNAPSHOTS: evaluation.snapshots,
    }
    return replace(RunResult.read(folder), in_memory=in_memory)


def selection_of(run: PlannedRun, held_out_errors: list[float]) -> Selection | None:
    """Return what the run's search chose, if it has one."""
    return run.work.selection(held_out_errors) if isinstance(run.work, Search) else None


@dataclass(frozen=True)
class PresentExtras:
    """The pictures and facts that a run's folder has been given."""

    wanted: Extras
    are_current: bool
    """Whether they were drawn from the numbers that the folder has now."""


def extras_present(result: RunResult) -> PresentExtras:
    """Return what an earlier command has added to a run's folder."""
    if not folders.is_whole(result.folder, manifest=EXTRAS_MANIFEST):
        return PresentExtras({}, are_current=False)
    about = folders.read_json(result.folder / EXTRAS)
    return PresentExtras(about["wanted"], are_current=about["of"] == result.numbers_digest)


def _identity_tags(run: PlannedRun, spec: RunSpec, inputs: Inputs) -> dict[str, str]:
    """Return the tags that say what the run was made from."""
    data = inputs.features(spec).data
    code_digests = {code.digest for each in run.specs for code in fingerprinted_code(each).values()}
    versions = [f"{name} {version}" for name, version in recorded_versions(spec).items()]
    tags = {
        "command": command_of(run),
        "data_digest": data.digest,
        "test_digest": data.test_digest,
        "code_digest": digests.of(sorted(code_digests)),
        "versions": ", ".join(versions),
    }
    if spec.data_seed is not None:
        kind = "drawn" if spec.data.part.synthetic else "split"
        tags["data_by_seed"] = f"{kind} {spec.data.digest[:12]}"
    return tags


def _result_tags(spec: RunSpec, evaluation: Evaluation, model: Model) -> dict[str, str]:
    """Return the tags that say in words how to read the run's numbers."""
    tags = {"error_measure": "classification" if model.classes else "squared"}
    if evaluation.figures.get("vc_bound", 0) > 1:
        tags["vc_bound"] = "above 1, so it says nothing"
    if model.classes and not spec.pair:
        tags["most_confused"] = most_confused_text(evaluation.answers, model.classes)
    if spec.seeds.repeats > len(evaluation.seed_figures["seed"]):
        tags["repeats"] = "every seed gave the same result, so it counts as one"
    return tags


def _search_tags(run: PlannedRun, selection: Selection | None) -> dict[str, str]:
    if selection is None:
        return {}
    chosen = {"selected": selection.summary()} if selection.keys else {}
    return chosen | {"candidates": json.dumps(run.params)}


def _named_weights(
    spec: RunSpec, evaluation: Evaluation, feature_names: list[str], width: int
) -> dict[str, float]:
    """Return the weights by the names of their terms, if there is one vector of few of them."""
    if len(evaluation.mean_weights) != 1:
        return {}
    weights = evaluation.mean_weights[0].tolist()
    names = feature_names or [f"x{j + 1}" for j in range(width)]
    terms = spec.sample.transform.part.terms(names, evaluation.preparation.arrays)
    terms = terms or [f"z{j}" for j in range(1, len(weights))]
    return dict(zip(["bias", *terms], weights, strict=True))


def _confusion_table(evaluation: Evaluation, classes: list[str]) -> list[list[object]]:
    counts = confusion(evaluation.answers, len(classes)).tolist()
    rows = [[name, *row] for name, row in zip(classes, counts, strict=True)]
    return [["true class", *classes, "undecided"], *rows]
