"""Errors on training rows that were held out: E_cv and E_val. The test set is never opened."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.learners.contract import Linear
from pipeline.learners.points import Points
from pipeline.learners.problem import Problem
from pipeline.storage.progress import counting
from pipeline.tasks.sample import Prepared, Sample
from pipeline.tasks.training import Training

Folds = int | Literal["loo"]


def assign(labels: np.ndarray, stratified: bool, folds: Folds, seed: int) -> np.ndarray:
    """Each row's fold. The rows of each class are shuffled, and dealt out in turn."""
    if folds == "loo":
        return np.arange(len(labels))
    if folds > len(labels):
        raise PocketlineError(
            f"folds={folds} is more than its {len(labels)} training rows. Use fewer, or folds=loo."
        )
    order = np.random.default_rng([seed, 4]).permutation(len(labels))
    if stratified:
        order = order[labels[order].argsort(kind="stable")]
    return order.argsort() % folds


def validate(
    sample: Sample, trainings: list[Training], folds: Folds
) -> list[np.ndarray | Exception]:
    """Each training's error at each of its budgets: over the folds, or on the validation rows."""
    sampling = sample.sampling
    failures: dict[Training, Exception] = {}
    budgets = max(len(t.budgets) for t in trainings)

    def losses(inner: Sample, held: Prepared, spared: Collection[Training] = ()) -> np.ndarray:
        """Summed over the rows: a row for each training, and a column for each budget."""
        sums = np.zeros((len(trainings), budgets))
        for row, t in zip(sums, trainings, strict=True):
            try:
                models = [] if t in failures or t in spared else t.task.solve(inner, t.budgets)
                for k, model in enumerate(models):
                    verdicts = sampling.verdicts(model, held.X, t.task.voting(inner))
                    row[k] = sampling.losses(verdicts, held.labels).sum()
            except Exception as error:
                failures[t] = error
        return sums

    if folds:
        labels = sample.train.labels[: len(sample.train) // sampling.copies]
        fold_of = assign(labels, bool(sampling.count), folds, sample.seed)
        has_gaps = sampling.gaps and np.isnan(sample.features("train").X.max())
        refit = has_gaps or sampling.standardize or sampling.transform.learns
        by_formula = [t for t in trainings if folds == "loo" and not (refit or t.learner.iterative)]
        known = _in_closed_form(sample, by_formula, failures)
        sums = np.outer([np.nansum(known.get(t, 0.0)) for t in trainings], np.ones(budgets))
        for fold in counting(range(fold_of.max() + 1), "folds"):
            spared = [t for t, each in known.items() if not np.isnan(each[fold])]
            if len(spared) < len(trainings):
                sums = sums + losses(*_without(sample, fold_of == fold, refit), spared)
        errors = sums / len(labels)
    else:
        held = sample.held_out("validation")
        errors = losses(sample, held) / len(held)
    each = zip(errors, trainings, strict=True)
    return [failures.get(t) or row[: len(t.budgets)] for row, t in each]


def _in_closed_form(
    sample: Sample, trainings: list[Training], failures: dict[Training, Exception]
) -> dict[Training, np.ndarray]:
    """Each row's loss when it is left out, or NaN, for the learners that have a formula for it."""
    sampling, train, known = sample.sampling, sample.train, {}
    if trainings and sampling.copies == 1 and (sampling.pair or not sampling.count):
        points = train.points if sampling.pair else Points.of(train.X, train.labels)
        for t in trainings:
            if isinstance(t.learner, Linear) and t.learner.leave_one_out:
                try:
                    signals = t.learner.leave_one_out(Problem(points, 0, sample.seed))
                    losses = sampling.losses(signals, train.labels)
                    known[t] = np.where(np.isnan(signals), np.nan, losses)
                except Exception as error:
                    failures[t] = error
    return known


def _without(sample: Sample, held: np.ndarray, refit: bool) -> tuple[Sample, Prepared]:
    """A distorted copy goes with its original, and only originals are scored."""
    sampling, train = sample.sampling, sample.train
    kept, scored = np.tile(~held, sampling.copies), np.flatnonzero(held)
    if not refit:
        return replace(sample, train=train[kept], problems={}), train[scored]
    inner = sampling.fit(sample.features, train.rows[kept], train.labels[kept], sample.seed)
    X = inner.preparation(sample.features("train").X[train.rows[scored]])
    return inner, Prepared(train.rows[scored], X, train.labels[scored])
