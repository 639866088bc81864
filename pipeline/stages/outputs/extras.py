"""What can be added to a finished run without training it: pictures, and facts about its rows.

They lie in the run's folder under a manifest of their own, and are made again when more are wanted.
Which pictures a run gets is decided in `pipeline/plots/run.py`.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from pipeline.config.spec import RunSpec
from pipeline.learners import exact
from pipeline.models.model import Model
from pipeline.plots import run as run_plots
from pipeline.plots.picture import Drawing, as_gif
from pipeline.plots.plotted_run import PlottedRun, TrainingRows
from pipeline.results.run_result import RunResult
from pipeline.stages.inputs import Inputs
from pipeline.stages.outputs.run_folder import selection_of
from pipeline.stages.planning.planned_run import Extras, PlannedRun
from pipeline.stages.sample import Sampler
from pipeline.storage import folders
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST
from pipeline.training import theory
from pipeline.training.learner import TrainingSet

RowFacts = dict[Hashable, list[float]]
"""Facts about the rows of each seed, worked out once for all the runs of a batch."""


@dataclass(frozen=True)
class Subject:
    """A finished run, with all that its pictures are drawn from."""

    run: PlannedRun
    spec: RunSpec
    result: RunResult
    model: Model
    inputs: Inputs


@dataclass(frozen=True)
class Draft:
    """Extras whose data has been gathered, on any thread. Only the main one may `write` them."""

    result: RunResult
    wanted: Extras
    figures: dict[str, float]
    drawings: dict[str, Drawing]

    def write(self) -> None:
        """Draw the pictures, and write them and the figures into the run's folder."""
        about = {"wanted": self.wanted, "figures": self.figures, "of": self.result.numbers_digest}
        files = {EXTRAS: folders.as_json(about)}
        vector_formats = [kind for kind in ("pdf", "svg") if kind in self.wanted]
        frames = []
        for name, draw in self.drawings.items():
            picture = draw()
            if name.startswith(run_plots.REPLAY):
                files |= picture.files(name)
                frames.append(picture.image)
            else:
                files |= picture.files(name, vector_formats)
        if frames:
            files["replay.gif"] = as_gif(frames)
        folders.write(self.result.folder, files, EXTRAS_MANIFEST)


def draft(subject: Subject, wanted: Extras, facts: RowFacts) -> Draft:
    """Work out the wanted figures, and gather the data for each wanted picture."""
    spec = subject.spec
    result = subject.result
    features = subject.inputs.features(spec)
    sampler = Sampler(spec, features, subject.inputs.context)
    figures = _row_figures(subject, sampler, wanted, facts)
    sampler.release()

    train = features.rows("train")
    chosen = sampler.choose_training_rows(train, spec.seeds.first)
    training_rows = TrainingRows(
        all_features=train.X,
        positions=chosen.positions,
        labels=chosen.labels,
        feature_names=features.facts.names,
        extent=features.extent,
    )
    plotted = PlottedRun(
        result=result,
        model=subject.model,
        spec=spec,
        selection=selection_of(subject.run, result.record["held_out_errors"]),
        extra_figures=figures,
        training_rows=training_rows,
        inputs=features.inputs,
        wants_gallery="gallery" in wanted,
        replay_frames=int(wanted.get("replay", 0)),
    )
    return Draft(result, wanted, figures, run_plots.drawings(plotted))


def _row_figures(
    subject: Subject, sampler: Sampler, wanted: Extras, facts: RowFacts
) -> dict[str, float]:
    """Return what is wanted of: whether a line separates the rows, and the least E_in of any."""
    spec = subject.spec
    seeds = spec.seeds.all if spec.rows_depend_on_seed else range(1)

    def of_each_seed(measure: Callable[[TrainingSet], float]) -> list[float]:
        key = (measure, spec.key(through="sample"), seeds)
        if key not in facts:
            facts[key] = [measure(sampler.draw(seed).training_set) for seed in seeds]
        return facts[key]

    figures = {}
    if "separability" in wanted:
        figures["separable"] = float(np.mean(of_each_seed(_is_separable)))
    if "optimum" in wanted:
        figures["E_in_optimum"] = float(np.median(of_each_seed(_least_error)))
        figures["above_optimum"] = subject.result.metrics["E_in"] - figures["E_in_optimum"]
    return figures


def _is_separable(training_set: TrainingSet) -> float:
    return theory.is_separable(training_set.split.points)


def _least_error(training_set: TrainingSet) -> float:
    problem = training_set.problem(0)
    return exact.learn(problem).as_trajectory(problem.points).training_errors()[-1]
