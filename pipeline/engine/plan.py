"""From jobs to runs, in batches that share their rows."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import pairwise, product

from pipeline.config import groups
from pipeline.config.components import components
from pipeline.config.job import AUTO_FEATURES, WALK, Job
from pipeline.config.settings import Settings
from pipeline.engine.candidate import Candidate
from pipeline.engine.context import Context
from pipeline.engine.runs import Extras, Run, spell
from pipeline.engine.source import Sources
from pipeline.errors import PocketlineError, suggest
from pipeline.storage import digests
from pipeline.tasks.pairs import Pair, as_typed, resolve_pairs

MAX_RUNS = 20_000
MAX_CANDIDATES = 200_000
MOST_CLASSES_UNASKED = 30
GALLERY_UP_TO = 10

Batch = list[Run]
"""Runs that train on the same rows, so that they can share samples and walks."""


def prepare(jobs: list[Job], sources: Sources, context: Context) -> None:
    """Only the data, or its features too."""
    for job in jobs:
        _refuse_large(job, job.size)
        for settings, _ in _grid(job, sources, context):
            for each in _roles(settings, job) if context.until == "features" else ():
                sources.extract(each)


def plan(jobs: list[Job], sources: Sources, context: Context) -> list[Batch]:
    contests: dict[str, tuple[Job, dict[str, tuple[Settings, Pair | None]]]] = {}
    asked, keys = 0, set[str]()
    for job in jobs:
        _refuse_large(job, job.size)
        select, same = job.config.select, digests.of(job.config.model_dump(include=_WISHES))
        for settings, pair in _grid(job, sources, context, asked):
            flat, asked = settings.flat_as_asked, asked + 1
            keys |= flat.keys()
            fixed = {key: value for key, value in flat.items() if not competes(key, select)}
            parts = [c.digest for k, c in settings.components.items() if not _opens(k, select)]
            _, entrants = contests.setdefault(digests.of(fixed, parts, select, same), (job, {}))
            entrants.setdefault(digests.of(flat), (settings, pair))
    for key in {key for job in jobs for key in job.config.select}:
        if not any(competes(known, [key]) for known in keys):  # every candidate would be tested
            remedy = suggest(key, sorted(keys))
            if key.count(".") == 2 and not any(competes(k, [key.rpartition(".")[0]]) for k in keys):
                remedy = "Choose its model too: with model=…, or under `defaults:` in config.yaml."
            raise PocketlineError(f"select names {key}, which is no setting here. {remedy}")
    if len(contests) > MAX_RUNS:
        raise _too_many(len(contests), "runs", MAX_RUNS)

    runs: dict[str, Run] = {}
    batches: dict[tuple, Batch] = {}
    wishes: list[tuple[Job, Run]] = []
    for job, entrants in contests.values():
        new = _run(job, list(entrants.values()), sources, context)
        run = runs.setdefault(new.fingerprint, new)
        if run is new:
            seed = next(iter(entrants.values()))[0].seed
            batches.setdefault((seed, *{c.rows_key: 0 for c in run.candidates}), []).append(run)
        run.force |= job.config.force
        if job.config.tracking not in run.tracking:
            run.tracking.append(job.config.tracking)
        wishes.append((job, run))
    _refuse_shared_seeds(list(runs.values()))

    drawn_by = context.code_digest("engine.extras")[:8]
    for job, run in wishes:
        run.extras |= {"drawn_by": drawn_by, **_extras(job, run, len(runs))}
    solved = {r.finalists[0].rows_key for r in runs.values() if r.name.endswith(" exact")}
    for run in runs.values():
        if run.finalists[0].pair and {c.rows_key for c in run.finalists} <= solved:
            run.extras["optimum"] = 1
    return list(batches.values())


_WISHES = {"plots", "tracking", "separability", "force"}


def competes(key: str, select: list[str]) -> bool:
    """A choice brings its options with it, and `pick` stands for every model's."""
    option = key.rpartition(".")[2] if key.startswith("model.") else ""
    return any(f"{key}.".startswith(f"{s}.") or (s == option and s in WALK) for s in select)


def _opens(path: str, select: list[str]) -> bool:
    """Whether anything of this component competes."""
    return any(key.partition(".")[0] == path.partition(".")[0] or key in WALK for key in select)


def _grid(
    job: Job, sources: Sources, context: Context, before: int = 0
) -> Iterator[tuple[Settings, Pair | None]]:
    axes: dict[str, list] = job.axes | {"metrics": [job.metrics], "pair": [None]}
    keys = [field.name for field in fields(Settings)]
    outer, inner = keys[: keys.index("pair")], keys[keys.index("pair") + 1 :]
    size = math.prod(len(axes[key]) for key in inner)
    for values in product(*(axes[key] for key in outer)):
        shared = dict(zip(outer, values, strict=True))
        first = Settings(**{key: axes[key][0] for key in keys} | shared)
        schema = sources.download(first).schema
        if not schema.side and job.config.features["name"] == AUTO_FEATURES:
            (shared["features"],) = components(groups.FEATURES, "raw", {}, {}, context.codebase)
        pairs = _pairs(job, first, schema.classes, schema.label)
        before += len(pairs) * size
        _refuse_large(job, before)
        for pair, *rest in product(pairs, *(axes[key] for key in inner)):
            label = pair.label(schema.classes) if pair else "all" if schema.classes else None
            yield Settings(**shared, pair=label, **dict(zip(inner, rest, strict=True))), pair


def _pairs(job: Job, settings: Settings, classes: list[str], label: str) -> list[Pair | None]:
    if classes and settings.task != "pairs":
        return [None]
    wanted = job.config.pair
    if wanted is None and len(classes) > MOST_CLASSES_UNASKED:
        raise PocketlineError(
            f"{label!r} has {len(classes):,} classes, and so {math.comb(len(classes), 2):,} pairs "
            "to train each model on. Add task=ovr or task=ovo for one run over all classes, "
            f"{as_typed(Pair(0, 1), classes)} for one pair, or pair=all if you want them all."
        )
    if classes:
        return list(resolve_pairs(wanted, classes))
    if wanted or settings.task != "pairs":
        raise PocketlineError(
            f"The target {label!r} is a real number, so it has no classes for pair "
            "or task to choose. Leave them out, of conf/config.yaml too, or add "
            "data.target=classes."
        )
    return [None]


def _roles(settings: Settings, job: Job) -> tuple[Settings, Settings]:
    """As it competes, and as it is trained if it wins: on all the training rows."""
    final = replace(settings, validation=0.0) if job.config.select else settings
    return (final if settings.folds else settings), final


def _run(
    job: Job, entrants: list[tuple[Settings, Pair | None]], sources: Sources, context: Context
) -> Run:
    def candidate(settings: Settings, pair: Pair | None) -> Candidate:
        return Candidate.of(settings, sources.extract(settings), pair, context)

    select, first = job.config.select, entrants[0][0]
    by_validation = bool(select and not first.folds)
    pairs: dict[str, tuple[Candidate, Candidate]] = {}
    for settings, pair in entrants:
        competing, final = _roles(settings, job)
        entrant = candidate(competing, pair)
        finalist = entrant if final is competing else candidate(final, pair)
        entrant.check()
        pairs.setdefault(entrant.digest, (entrant, finalist))
    if select and first.repeats > 1 and first.data_follows_seed and not first.data.part.synthetic:
        raise PocketlineError(
            "With data.seed=null, one repeat's test rows are another's training rows, so select "
            "would see them. Give seed a list in place of repeats, or set data.seed=0."
        )
    candidates, finalists = map(list, zip(*pairs.values(), strict=True))
    run = Run(candidates, finalists, [], job.config.force)
    # Only keys that this run has can be typed again.
    own = [key for key in select if any(competes(k, [key]) for k in run.competing)]
    run.select = own or (["model"] if by_validation else [])
    return run


def _extras(job: Job, run: Run, runs: int) -> Extras:
    plots, first = job.config.plots, run.finalists[0]
    few = runs <= GALLERY_UP_TO or first.settings.task != "pairs"
    wanted = {
        "gallery": few if plots.gallery == "auto" else plots.gallery,
        "replay": plots.replay,
        "separability": job.config.separability and first.pair is not None,
    } | {kind: kind != "png" for kind in plots.formats}
    return {name: int(amount) for name, amount in wanted.items() if amount}


def _refuse_shared_seeds(runs: list[Run]) -> None:
    """Runs that share seeds would pass for independent replications."""
    starts: dict[tuple[str, int], set[int]] = {}
    for run in runs:
        s = max((candidate.settings for candidate in run.candidates), key=lambda s: s.repeats)
        if s.repeats > 1:
            starts.setdefault((repr(run.grid | {"seed": None}), s.repeats), set()).add(s.seeds[0])
    for (_, repeats), seeds in starts.items():
        refuse_overlap(seeds, repeats)


def refuse_overlap(seeds: set[int], repeats: int) -> None:
    if any(later - earlier < repeats for earlier, later in pairwise(sorted(seeds))):
        spaced = [min(seeds) + k * repeats for k in range(max(len(seeds), 2))]
        raise PocketlineError(
            f"repeats={repeats} counts up from each seed, so seeds {min(seeds)} and up would share "
            f"most of their repeats. Space them out, as in seed={spell(spaced)}, or give one seed."
        )


def _refuse_large(job: Job, count: int) -> None:
    what, limit = ("candidates", MAX_CANDIDATES) if job.config.select else ("runs", MAX_RUNS)
    if count > limit:
        raise _too_many(count, what, limit)


def _too_many(count: int, what: str, limit: int) -> PocketlineError:
    return PocketlineError(
        f"That is {count:,} {what}, and the limit for one command is {limit:,}. "
        "Split the sweep, or use repeats=N in place of a list of seeds."
    )
