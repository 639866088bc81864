"""Errors on training rows that were held out: E_cv and E_val. The test set is never opened."""

from functools import partial

import numpy as np

from pipeline.config.spec import RunSpec
from pipeline.stages.inputs import Inputs
from pipeline.stages.live import Watch
from pipeline.stages.sample import ChosenRows, Sample, Sampler
from pipeline.stages.sharing import Outcomes, Training, for_each_seed, one_by_one, trainings_by_rows
from pipeline.system.progress import reporting
from pipeline.training.folds import Folds, assign_folds
from pipeline.training.learner import TrainingSet
from pipeline.training.split import Split


def held_out_errors(specs: list[RunSpec], inputs: Inputs, watch: Watch) -> Outcomes[float]:
    """Return each spec's E_cv, or its E_val if it has no folds, as a mean over its seeds."""
    errors: Outcomes[float] = {}
    for trainings in trainings_by_rows(specs, inputs):
        folds = trainings[0].specs[0].folds
        work = partial(_cross_validate, folds) if folds else one_by_one(_validate)
        with watch.working_on([spec for training in trainings for spec in training.specs]):
            outcomes = for_each_seed(trainings, work, inputs)
        for spec, of_seeds in outcomes.items():
            errors[spec] = of_seeds if isinstance(of_seeds, Exception) else float(np.mean(of_seeds))
    return errors


def _validate(training: Training, sample: Sample) -> list[float]:
    """Return a training's error on the validation rows, at each of its budgets."""
    held_out = sample.held_out("validation")
    return (_summed_losses(training, sample.training_set, held_out) / len(held_out)).tolist()


def _cross_validate(
    folds: Folds, sample: Sample, trainings: list[Training]
) -> list[list[float] | Exception]:
    """Return each training's error over the folds, at each of its budgets.

    The folds are the outer loop, so that the trainings share each fold's rows and walks.
    """
    sampler = trainings[0].sampler
    labels = sample.train.labels[: len(sample.train) // sampler.copies]
    fold_of_row = assign_folds(labels, bool(sampler.task.classes), folds, sample.seed)
    fold_count = int(fold_of_row.max()) + 1
    totals = {training: np.zeros(len(training.budgets)) for training in trainings}
    needs_training = {training: np.ones(fold_count, bool) for training in trainings}
    failures: dict[Training, Exception] = {}

    if folds == "loo" and sampler.copies == 1 and not sample.preparation.depends_on_rows:
        for training in trainings:
            try:
                losses = _losses_by_formula(training, sample.training_set)
                totals[training] += np.nansum(losses)
                needs_training[training] = np.isnan(losses)
            except Exception as error:
                failures[training] = error

    with reporting(fold_count, "folds") as report:
        for fold in range(fold_count):
            due = [
                each for each in trainings if needs_training[each][fold] and each not in failures
            ]
            if due:
                training_set, held_out = _split_off(sample, sampler, fold_of_row == fold)
                for training in due:
                    try:
                        totals[training] += _summed_losses(training, training_set, held_out)
                    except Exception as error:
                        failures[training] = error
            report(fold + 1)
    return [failures.get(each) or (totals[each] / len(labels)).tolist() for each in trainings]


def _summed_losses(training: Training, training_set: TrainingSet, held_out: Split) -> np.ndarray:
    """Train, and return the sum of the held-out rows' losses at each budget."""
    trajectory = training.learner.train(training_set, training.budgets)
    models = [trajectory.model_at(trajectory.end_of(budget)) for budget in training.budgets]
    return np.array([held_out.losses(model.predict(held_out)).sum() for model in models])


def _losses_by_formula(training: Training, training_set: TrainingSet) -> np.ndarray:
    """Return each row's loss had it been left out; NaN where the learner has no formula for it."""
    predictions = training.learner.leave_one_out_predictions(training_set)
    return np.where(np.isnan(predictions), np.nan, training_set.split.losses(predictions))


def _split_off(sample: Sample, sampler: Sampler, is_held: np.ndarray) -> tuple[TrainingSet, Split]:
    """Return the training rows without one fold, and that fold.

    A distorted copy is held out with its original, and only originals are scored.
    """
    train = sample.train
    is_kept = np.tile(~is_held, sampler.copies)
    held = np.flatnonzero(is_held)
    if not sample.preparation.depends_on_rows:
        return TrainingSet(train[is_kept], sample.seed), train[held]
    kept = ChosenRows(train.positions[is_kept], train.labels[is_kept])
    refitted = sampler.prepare(sample.features_of, kept, sample.seed)
    X = refitted.preparation(sample.features_of("train").X[train.positions[held]])
    return refitted.training_set, Split(X, train.labels[held], train.task, train.positions[held])
