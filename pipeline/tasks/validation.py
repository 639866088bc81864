"""Errors on training rows that were held out: E_cv and E_val. The test set is never opened."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.tasks.sample import Prepared, Sample
from pipeline.tasks.training import Training, attempt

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
    """Each training's error at each of its budgets: over the folds, or else on the validation rows."""
    totals: dict[Training, np.ndarray | Exception] = {
        t: np.zeros(len(t.budgets)) for t in trainings
    }
    rows = 0
    for inner, held in (
        _folds(sample, folds) if folds else [(sample, sample.held_out("validation"))]
    ):

        def losses(t: Training, inner: Sample = inner, held: Prepared = held) -> np.ndarray:
            task, sampling = t.task, sample.sampling
            signals = [model.apply(held.X) for model in task.solve(inner, t.budgets)]
            sums = [sampling.losses(s, held.labels, task.voting(inner)).sum() for s in signals]
            return np.add(totals[t], sums)  # type: ignore[arg-type]

        going = [t for t, total in totals.items() if not isinstance(total, Exception)]
        totals.update(zip(going, attempt(losses, going), strict=True))
        rows += len(held)
    return [total if isinstance(total, Exception) else total / rows for total in totals.values()]


def _folds(sample: Sample, folds: Folds) -> Iterator[tuple[Sample, Prepared]]:
    """A distorted copy goes with its original, and only originals are scored."""
    sampling, train = sample.sampling, sample.train
    labels = train.labels[: len(train) // sampling.copies]
    fold_of = assign(labels, bool(sampling.count), folds, sample.seed)
    for fold in range(fold_of.max() + 1):
        held, kept = np.flatnonzero(fold_of == fold), np.tile(fold_of != fold, sampling.copies)
        if sampling.standardize or sampling.transform.learns:
            inner = sampling.fit(sample.features, train.rows[kept], train.labels[kept], sample.seed)
            X = inner.preparation(sample.features("train").X[train.rows[held]])
            yield inner, Prepared(train.rows[held], X, labels[held])
        else:
            yield replace(sample, train=train[kept], problems={}), train[held]
