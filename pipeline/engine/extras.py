"""What can be added to a finished run without training it: pictures, and facts about its rows.

They lie in the run's folder under a manifest of their own, and are made again when more are wanted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.analysis.results import numbers_digest
from pipeline.engine.results import Finished
from pipeline.engine.runs import Extras, spell, title
from pipeline.learners import exact
from pipeline.learners.contract import Linear
from pipeline.plots import run as pictures
from pipeline.plots import selection, sheet
from pipeline.storage import folders
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST
from pipeline.tasks import theory
from pipeline.tasks.sample import Sample

Facts = dict[tuple, float]
"""What a batch's runs have in common, worked out once."""


@dataclass(frozen=True)
class Draft:
    """Its data is gathered on any thread. The drawing is left for the main one."""

    wanted: Extras
    figures: dict[str, float]
    drawings: dict[str, pictures.Drawing]

    def write(self, folder: Path) -> None:
        formats = [kind for kind in ("pdf", "svg") if kind in self.wanted]
        about = {"wanted": self.wanted, "figures": self.figures, "of": numbers_digest(folder)}
        files = {EXTRAS: folders.as_json(about)}
        frames = []
        for name, draw in self.drawings.items():
            picture, is_frame = draw(), name.startswith("replay/")
            files |= picture.files(name, [] if is_frame else formats)
            if is_frame:
                frames.append(picture.image)
        if frames:
            files["replay.gif"] = sheet.as_gif(frames)
        folders.write(folder, files, EXTRAS_MANIFEST)


def draft(f: Finished, wanted: Extras, facts: Facts) -> Draft:
    c, figures = f.winner, {}
    seeds, source, sampling = c.settings.seeds, c.source, c.sampling()

    def fact(
        measure: Callable[[Sample], float], over_seeds: Callable[[list[float]], object]
    ) -> float:
        some = seeds if sampling.varies else range(1)
        if (key := (measure, c.rows_key, some)) not in facts:
            facts[key] = float(over_seeds([measure(sampling[seed]) for seed in some]))  # type: ignore[arg-type]
        return facts[key]

    if "separability" in wanted:
        figures["separable"] = fact(_is_separable, np.mean)
    if "optimum" in wanted:
        optimum = figures["E_in_optimum"] = fact(_least_error, np.median)
        figures["above_optimum"] = float(f.trace["E_in"][-1]) - optimum

    train = source.features("train")
    rows, labels = sampling.training_rows(train, seeds[0])
    originals = len(rows) // source.copies
    stored = pictures.Stored(
        title=title(c),
        model=f.model,
        is_binary=c.pair is not None,
        is_untransformed=c.settings.transform.name == "none",
        probability=c.learner.probability if isinstance(c.learner, Linear) else None,
        trace=f.trace,
        seeds=f.seeds,
        figures=f.figures | figures,
        answers=f.answers,
        snapshots=f.snapshots,
        features=train.X,
        rows=rows[:originals],
        labels=labels[:originals],
        names=source.names,
        extent=source.extent,
        inputs=source.inputs,
    )
    drawings = pictures.drawings(stored, int(wanted.get("replay", 0)), "gallery" in wanted)
    if f.run.competing:
        contest, rates = f.contest, bool(c.classes)
        drawings["selection"] = partial(
            selection.selection, *contest.series(spell), contest.measure, title(c), rates
        )
    return Draft(wanted, figures, drawings)


def _is_separable(sample: Sample) -> float:
    return theory.is_separable(sample.train.points)


def _least_error(sample: Sample) -> float:
    problem = sample.problem(0)
    return problem.mistakes(exact.learn(problem))[-1] / len(problem.points)
