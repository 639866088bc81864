"""How large a run is, known from the shapes of its data alone, and whether it can fit in memory."""

from dataclasses import dataclass

from pipeline.config.spec import RunSpec
from pipeline.results.names import run_name
from pipeline.stages.features import copies
from pipeline.stages.inputs import Inputs
from pipeline.system import memory
from pipeline.training.learner import LinearLearner

_COPIES_AT_WORK = 8
"""A generous multiple of `least_bytes`, for the copies that fitting, folds and scoring make."""
_BYTES_PER_ITERATION = 8
"""What each seed's curves take, if its walk never converges."""


@dataclass(frozen=True)
class RunSize:
    available_rows: int
    """The training rows of its classes, without copies."""
    rows: int
    """The rows that it trains on, with their copies."""
    width: int
    """The number of features after the transform."""
    iterations: int
    least_bytes: int
    """The size of the features and of the prepared rows, which must exist at the same time."""


def size_of(spec: RunSpec, inputs: Inputs) -> RunSize:
    """Return the size of a run."""
    features = inputs.features(spec)
    facts = features.facts
    available = sum(facts.class_sizes)
    if spec.pair and spec.pair.second is not None:
        available = facts.class_sizes[spec.pair.first] + facts.class_sizes[spec.pair.second]
    rows = (spec.sample.train_size or available) * copies(spec.extraction)
    width = spec.sample.transform.part.width(facts.width)
    # How many of the held-out rows belong to two classes among many is not known yet.
    held_out_rows = facts.held_out_rows if available == sum(facts.class_sizes) else 0
    prepared_bytes = (rows + held_out_rows) * (width + 1) * facts.bytes_per_value
    iterations = spec.budget.for_learner(spec.learner).iterations_for(rows)
    return RunSize(available, rows, width, iterations, features.bytes + prepared_bytes)


def is_light(spec: RunSpec, inputs: Inputs) -> bool:
    """Return whether a run is better done beside others than spread over the cores itself."""
    if spec.sample.task != "pairs" or not isinstance(spec.learner, LinearLearner):
        return False
    size = size_of(spec, inputs)
    return size.rows * size.width < 2**25


def require_memory(specs: list[RunSpec], inputs: Inputs) -> None:
    """Refuse the command if one of these runs is sure not to fit in memory."""
    if not specs:
        return
    largest = max(specs, key=lambda spec: size_of(spec, inputs).least_bytes)
    size = size_of(largest, inputs)
    features = inputs.features(largest)
    # Rows that have just been loaded are counted in what the process holds already.
    loaded_bytes = features.facts.input_bytes if features.data.unsaved else 0
    what = f"{run_name(largest.settings)}, on {size.rows:,} rows of {size.width:,} features,"
    is_widened = size.width > features.facts.width
    memory.require(size.least_bytes - loaded_bytes, what, _remedy(largest, is_widened))


def generous_bytes(runs: list[list[RunSpec]], inputs: Inputs) -> int:
    """Return more than these runs are likely to take. They share rows, and each keeps curves.

    Each run is given as its specs, of which a search has several.
    """
    rows_bytes = max(size_of(spec, inputs).least_bytes for specs in runs for spec in specs)
    iterations = sum(
        max(spec.seeds.repeats * size_of(spec, inputs).iterations for spec in specs)
        for specs in runs
    )
    return _COPIES_AT_WORK * rows_bytes + _BYTES_PER_ITERATION * iterations


def _remedy(spec: RunSpec, is_widened: bool) -> str:
    """Return a sentence that names the settings on which this run's size depends."""
    ways = []
    if spec.extraction.augment:
        ways.append("lower augment")
    if is_widened:
        options = [key for key in ("degree", "components") if key in spec.sample.transform.options]
        ways.append(f"lower transform.{options[0]}" if options else "use transform=none")
    ways.append("lower train_size" if spec.sample.train_size else "set train_size")
    return f"To need less, {' or '.join(ways)}; or take data with fewer rows or features."
