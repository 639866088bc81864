"""The rows that one seed of a run trains on, and those that it is then tested on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pipeline.config.spec import RunSpec, SampleSpec
from pipeline.datasets.dataset import Rows, Schema
from pipeline.errors import PocketlineError
from pipeline.stages import download
from pipeline.stages.context import Context
from pipeline.stages.features import FeatureSet, copies, extract, inputs_of_split, split_names
from pipeline.system.caching import cached_property
from pipeline.training.learner import TrainingSet
from pipeline.training.split import Split, Task
from pipeline.transforms.preparation import FitStep, Imputation, Preparation, Standardization

FeaturesOf = Callable[[str], Rows]
"""Returns the features of the "train", "test" or "validation" split."""
SUFFIXES = {"train": "in", "test": "out", "validation": "val"}
"""E_in is measured on the training split, and so on."""


def task_of(spec: RunSpec, schema: Schema) -> Task:
    """Return what a run is to learn from data with this schema."""
    if spec.pair:
        return Task(spec.pair.names, is_binary=True)
    return Task(tuple(schema.classes), voting="ovr" if spec.sample.task == "ovr" else "ovo")


def preparation_steps(spec: SampleSpec, schema: Schema) -> list[FitStep]:
    """Return what is done to the features before the transform, in order."""
    steps: list[FitStep] = []
    if schema.allows_missing_values:
        steps.append(Imputation.fit)
    if spec.standardize:
        steps.append(Standardization.fit)
    return steps


def fit_preparation(spec: SampleSpec, train: Rows, schema: Schema, seed: int) -> Preparation:
    """Fit all that comes between the features and the learner, on training rows alone."""
    steps = preparation_steps(spec, schema)
    return Preparation.fit(train.X, train.y, steps=steps, transform=spec.transform.part, seed=seed)


@dataclass(frozen=True)
class ChosenRows:
    """Some rows of a split, with their labels in the run's own classes."""

    positions: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    """One seed's prepared rows. A learner is given `training_set` and nothing else."""

    training_set: TrainingSet
    preparation: Preparation
    features_of: FeaturesOf
    held_out: Callable[[str], Split]
    """Returns the "test" or "validation" split, which is not opened until then."""

    @property
    def seed(self) -> int:
        return self.training_set.seed

    @property
    def train(self) -> Split:
        return self.training_set.split


class Sampler:
    """Draws the sample of any seed, for all the runs that agree with `spec` through `sample`."""

    def __init__(self, spec: RunSpec, features: FeatureSet, context: Context) -> None:
        self.task = task_of(spec, features.data.schema)
        self.copies = copies(spec.extraction)
        self._spec = spec
        self._features = features
        self._context = context

    def draw(self, seed: int) -> Sample:
        """Return a seed's sample. If the rows do not depend on the seed, they are shared."""
        if self._spec.rows_depend_on_seed:
            return self._draw(seed)
        return replace(self._shared, training_set=TrainingSet(self._shared.train, seed))

    def release(self) -> None:
        """Free the shared rows now. They refer back to this, so would wait for a collection."""
        vars(self).pop("_shared", None)

    def splits(self, sample: Sample) -> dict[str, Split]:
        """Return the sample's splits, by the suffix of the figures that are measured on each."""
        names = split_names(self._spec.extraction)
        return {
            SUFFIXES[name]: sample.train if name == "train" else sample.held_out(name)
            for name in names
        }

    def choose_training_rows(self, train: Rows, seed: int) -> ChosenRows:
        """Return the rows of the run's classes, cut to `train_size`, without their copies."""
        chosen = self._of_our_classes(train.y[: len(train.y) // self.copies])
        size = self._spec.sample.train_size
        if size is None:
            return chosen
        # A larger size extends a smaller one, and begins with a row of each class.
        order = np.random.default_rng([seed, 0]).permutation(len(chosen.labels))
        if self.task.classes:
            _, firsts = np.unique(chosen.labels[order], return_index=True)
            order = np.concatenate([order[firsts], np.delete(order, firsts)])
        kept = np.sort(order[:size])
        return ChosenRows(chosen.positions[kept], chosen.labels[kept])

    def prepare(self, features_of: FeaturesOf, chosen: ChosenRows, seed: int) -> Sample:
        """Return the sample that trains on these rows. Whatever is fitted sees them alone."""
        train = Rows(_take(features_of("train").X, chosen.positions), chosen.labels)
        preparation = fit_preparation(self._spec.sample, train, self._features.data.schema, seed)

        @cache
        def held_out(name: str) -> Split:
            rows = features_of(name)
            ours = self._of_our_classes(rows.y)
            if not len(ours.labels):
                raise PocketlineError(
                    f"The {name} set has no rows of this run's classes. Add some."
                )
            X = preparation(_take(rows.X, ours.positions))
            return Split(X, ours.labels, self.task, ours.positions)

        split = Split(preparation(train.X), chosen.labels, self.task, chosen.positions)
        return Sample(TrainingSet(split, seed), preparation, features_of, held_out)

    @cached_property
    def _shared(self) -> Sample:
        return self._draw(seed=0)

    def _draw(self, seed: int) -> Sample:
        features_of = self._features_for(seed)
        train = features_of("train")
        chosen = self.choose_training_rows(train, seed)
        if self.copies > 1:
            offsets = np.arange(0, len(train.y), len(train.y) // self.copies)
            positions = (offsets[:, None] + chosen.positions).ravel()
            chosen = ChosenRows(positions, np.tile(chosen.labels, self.copies))
        return self.prepare(features_of, chosen, seed)

    def _features_for(self, seed: int) -> FeaturesOf:
        """The first seed's are stored. If the data follows the seed, the others' are drawn now."""
        if self._spec.data_seed in (None, seed):
            return self._features.rows
        data = download.load(self._spec.data, seed, self._context)
        extraction = self._spec.extraction

        @cache
        def features_of(split: str) -> Rows:
            inputs = inputs_of_split(
                extraction, data.test if split == "test" else data.train, split
            )
            return extract(extraction, inputs, data.schema, split)

        return features_of

    def _of_our_classes(self, y: np.ndarray) -> ChosenRows:
        pair = self._spec.pair
        if pair is None:
            return ChosenRows(np.arange(len(y)), y)
        is_other = y != pair.first
        if pair.second is None:
            return ChosenRows(np.arange(len(y)), is_other.astype(int))
        (positions,) = (~is_other | (y == pair.second)).nonzero()
        return ChosenRows(positions, is_other[positions].astype(int))


def _take(X: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return these rows of X, without a copy if that is all of them."""
    return X if len(positions) == len(X) else X[positions]
