"""The memory that a batch will take, from its shapes alone, and which settings would make it fit.

It counts the large arrays, and takes no walk to converge. A user's own code may take more.
"""

from collections.abc import Mapping
from typing import NamedTuple

from pipeline.engine.candidate import Candidate
from pipeline.engine.runs import Run
from pipeline.learners import span
from pipeline.learners.classes import signal_count
from pipeline.learners.contract import Linear
from pipeline.plots.thinning import MOST_DRAWN
from pipeline.storage import memory
from pipeline.storage.parallel import cores
from pipeline.tasks.contract import FRAMES
from pipeline.tasks.multiclass import CHECKPOINTS

_SUNDRIES = 150_000_000
"""The libraries that are still to be loaded, and the slices that threads work on."""


class _Scale(NamedTuple):
    """The sizes that a setting can lower."""

    rows: int
    copies: int
    width: int
    signals: int
    iterations: int
    repeats: int


def of(batch: list[Run], lowered: Mapping[str, int] = {}) -> int:
    """In bytes. Its candidates work in turn, and what each run keeps waits for the others."""

    def scale(c: Candidate) -> _Scale:
        signals = signal_count(len(c.classes), "ovr" if c.settings.task == "ovr" else "ovo")
        rows, iterations = c.rows // c.source.copies, c.budget.iterations_for(c.rows)
        asked = _Scale(rows, c.source.copies, c.width, signals, iterations, c.settings.repeats)
        return asked._replace(**{key: min(n, getattr(asked, key)) for key, n in lowered.items()})

    working = max(_working(c, scale(c)) for run in batch for c in {*run.candidates, *run.finalists})
    return _SUNDRIES + working + sum(max(_kept(c, scale(c)) for c in r.finalists) for r in batch)


def require(batches: list[list[Run]]) -> None:
    """Refuse the command if its largest batch cannot fit."""
    if not batches:
        return
    batch = max(batches, key=of)
    largest = max(batch, key=lambda run: of([run]))
    c = max(largest.finalists, key=lambda c: c.rows * c.width)
    held = c.source.input_size if c.source.data.unsaved else 0  # the process has these already
    if of(batch) > (room := memory.room() + held):
        what = f"{largest.name}, on {c.rows:,} rows of {c.width:,} features,"
        memory.require(of(batch) - held, what, _remedy(batch, c, room))


def _working(c: Candidate, at: _Scale) -> int:
    """The features, and one sample of them for each seed that is at work, or for the pictures."""
    s, source, threads = c.settings, c.source, cores()
    rows, item = at.rows * at.copies, source.item_size
    tested = source.held_out_rows * c.available // sum(source.class_sizes)
    prepared = (rows + tested) * (at.width + 1) * item

    chosen = rows * source.width * item * (at.rows < sum(source.class_sizes) or bool(s.folds))
    fitting = chosen + 8 * rows * source.width * s.standardize
    blocks = 3 * item * min(rows, 512 * threads) * at.width
    if s.transform.name != "none":
        blocks += 8 * at.width * (2 * source.width if s.transform.part.random else 32)
    drawing = min(rows, MOST_DRAWN) * (source.width + 2 * at.width) * item

    problem = rows if s.task != "ovo" else min(rows, 2 * max(source.class_sizes) * at.copies)
    learning = c.learner.working_memory(features=at.width, rows=problem)
    if s.model.options.get("init") == "regression":
        learning += span.working_memory(features=at.width, rows=problem)
    if isinstance(c.learner, Linear):
        scored = problem + tested * (c.pair is not None)
        # Scoring has each row in single precision, and twice more if a walk has used it.
        learning += 4 * (scored + 2 * min(problem, at.iterations)) * at.width + 60 * at.iterations
        learning += 8 * scored * at.width * bool(c.learner.probability and item < 8)
        learning *= min(threads, at.signals)
    elif not c.learner.one_signal_a_class:  # any row may support each of the machines
        learning = learning * min(threads, at.signals) + 16 * rows * at.signals
    else:
        learning += 8 * (rows + tested) * len(c.classes)
    learning += 16 * (rows + tested) * at.signals * bool(s.metrics)

    sample = prepared * (2 if s.folds else 1) + max(fitting + blocks, learning)
    samples = min(threads, at.repeats) if c.is_light else 1
    return source.size(at.copies) + max(samples * sample, drawing + blocks)


def _kept(c: Candidate, at: _Scale) -> int:
    """Weights along the way, and each seed's curves and answers."""
    tested, weights, curves = c.source.held_out_rows, 0, 0
    if isinstance(c.learner, Linear) and c.pair:
        weights = 2 * min(FRAMES, at.iterations + 1)
        counts = (at.rows * at.copies, *[tested] * len(c.source.extraction.held_out))
        curves = at.iterations * sum(1 if n < 2**8 else 2 if n < 2**16 else 4 for n in counts)
    elif isinstance(c.learner, Linear):
        weights = 3 * at.signals * (int(CHECKPOINTS.searchsorted(at.iterations)) + 1)
    answers = 0 if c.settings.data_follows_seed else 2 * tested * (1 if c.classes else 8)
    return 8 * weights * (at.width + 1) + at.repeats * (curves + answers)


def _remedy(batch: list[Run], c: Candidate, room: int) -> str:
    """The settings that can make it fit, each tried at its least."""
    s = c.settings
    option = next((key for key in ("degree", "components") if key in s.transform.options), None)
    ways = {
        "lower augment": {"copies": 1},
        f"lower transform.{option}" if option else "use transform=none": {"width": c.source.width},
        "use task=ovr": {"signals": len(c.classes) or 1},
        "lower repeats": {"repeats": 1},
        f"lower {'epochs' if s.epochs else 'iterations'}": {"iterations": 1},
        f"{'lower' if s.train_size else 'set'} train_size": {"rows": max(2, len(c.classes))},
    }
    sizes = {way: of(batch, lowered) for way, lowered in ways.items()}
    if enough := [way for way, size in sizes.items() if size <= room]:
        return f"To make it fit, {' or '.join(enough)}."
    helping = [way for way, size in sizes.items() if size < of(batch)]
    if of(batch, {key: n for way in helping for key, n in ways[way].items()}) <= room:
        return f"To make it fit, {' and '.join(helping)}."
    return "Use data with fewer rows or columns, or a machine with more memory."
