"""Refusing, before any training, the runs that cannot work or would mislead."""

from collections.abc import Collection
from itertools import pairwise

from pipeline.config.spec import MAX_ITERATIONS, RunSpec
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.results.names import as_text, run_name
from pipeline.stages.inputs import Inputs
from pipeline.stages.planning.sizes import size_of
from pipeline.stages.sample import preparation_steps, task_of
from pipeline.training.learner import LinearLearner


def check_spec(spec: RunSpec, inputs: Inputs) -> None:
    """Refuse a run whose learner does not suit its data, or that is past a limit."""
    schema = inputs.features(spec).data.schema
    _check_target(spec, schema)
    _check_pixels(spec, schema)

    name = run_name(spec.settings)
    size = size_of(spec, inputs)
    class_count = len(task_of(spec, schema).classes)
    if not class_count <= (spec.sample.train_size or size.available_rows) <= size.available_rows:
        raise PocketlineError(
            f"{name} has {size.available_rows:,} training rows in {class_count} classes, and "
            "needs a row of each. Choose a train_size between these numbers, or more data."
        )
    if isinstance(spec.learner, LinearLearner) and size.iterations > MAX_ITERATIONS:
        raise PocketlineError(
            f"{name} would take {size.iterations:,} iterations, and the limit is "
            f"{MAX_ITERATIONS:,} iterations. Lower epochs or train_size."
        )
    if spec.seeds.all[-1] >= 2**32:
        raise PocketlineError(f"The seeds must stay below {2**32:,}. Lower seed or repeats.")
    spec.learner.check(features=size.width, rows=size.rows)


def refuse_overlapping_seeds(first_seeds: Collection[int], repeats: int) -> None:
    """Refuse runs that would share seeds, and so pass for independent replications."""
    in_order = sorted(first_seeds)
    if any(later - earlier < repeats for earlier, later in pairwise(in_order)):
        spaced = [in_order[0] + k * repeats for k in range(len(in_order))]
        raise PocketlineError(
            f"repeats={repeats} counts up from each seed, so seeds {in_order[0]} and up would "
            f"share most of their repeats. Space them out, as in seed={as_text(spaced)}, or give "
            "one seed."
        )


def _check_target(spec: RunSpec, schema: Schema) -> None:
    model = spec.model.name
    other_labels = " or ".join(schema.reading.get("rivals", []))
    doubt = ""
    if other_labels:
        doubt = f" If it is not what you want to predict, add {other_labels}. Otherwise:"
    if not schema.classes and not spec.learner.fits_real_targets:
        raise PocketlineError(
            f"The target {schema.label!r} is a real number, and model={model} needs classes."
            f"{doubt} Use model=regression; or, if its values are labels, data.target=classes."
        )
    if schema.classes and not spec.learner.fits_classes:
        raise PocketlineError(
            f"model={model} fits real numbers, and {schema.label!r} holds classes.{doubt} "
            "Use a classifier, or data.target=real."
        )


def _check_pixels(spec: RunSpec, schema: Schema) -> None:
    are_raw = spec.extraction.features.name == "raw" and spec.sample.transform.part.is_identity
    are_pixels = schema.side and are_raw and not preparation_steps(spec.sample, schema)
    if spec.learner.needs_pixels and not are_pixels:
        raise PocketlineError(
            f"model={spec.model.name} reads the images themselves. "
            "Use it on images, with features=raw transform=none standardize=false."
        )
