"""The core's types by themselves: the keys of a `RunSpec`, and each kind of `Trajectory`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import accumulate
from typing import get_type_hints

import numpy as np
import pytest
from scipy.special import expit

from pipeline.code.codebase import open_codebase
from pipeline.components.component import Component
from pipeline.config.spec import RunSpec, Section
from pipeline.learners.averaged import average
from pipeline.learners.history import Steps
from pipeline.learners.pla import pla
from pipeline.learners.pocket import pocket
from pipeline.training.budget import Budget
from pipeline.training.learner import Learner, LinearLearner, TrainingSet
from pipeline.training.linear import WeightList
from pipeline.training.metrics import metric_curves
from pipeline.training.points import with_bias
from pipeline.training.predictors import Predictor
from pipeline.training.rule_walk import walk
from pipeline.training.split import Split, Task
from pipeline.training.trajectory import ModelList, Trajectory
from pipeline.training.voting import VotingTrajectory
from pipeline.training.walk import Walk
from tests.parts import job

# RunSpec

SECTIONS = [field.name for field in fields(RunSpec)]


def settings_in(name, annotation):
    """Return the names of the settings within one field, however deep they are nested."""
    if not (isinstance(annotation, type) and issubclass(annotation, Section)):
        return [name]
    inner = get_type_hints(annotation).items()
    return [setting for field in inner for setting in settings_in(*field)]


SECTION_OF = {
    setting: section
    for section, annotation in get_type_hints(RunSpec).items()
    for setting in settings_in(section, annotation)
}


def first_spec(root, *overrides):
    values = job(root, "model=pla", *overrides).grid
    return next(RunSpec.combinations({**values, "pair": ["all"]}))


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    """A spec of fixed data, and one of data that is drawn by the run's seed."""
    root = tmp_path_factory.mktemp("specs")
    return {
        "fixed": first_spec(root, "data=digits", "+metrics.auc=sklearn.metrics.roc_auc_score"),
        "drawn": first_spec(root, "data=separable"),
    }


@pytest.fixture
def spec(specs, tmp_path):
    with open_codebase(tmp_path):
        yield specs["fixed"]


def another(value):
    """Return a value of a setting that differs from this one."""
    if isinstance(value, Component):
        return replace(value, options={**value.options, "one_more_option": 1})
    if isinstance(value, Mapping):
        return {name: another(component) for name, component in value.items()}
    if isinstance(value, int | float):
        return value + 1
    return f"not {value}"


def with_another(spec, setting):
    return spec.with_values(**{setting: another(spec.by_name[setting])})


def test_a_spec_knows_each_of_its_settings(spec):
    assert list(spec.by_name) == list(SECTION_OF)
    assert {"data", "standardize", "seed", "epochs", "metrics"} <= set(SECTION_OF)


@pytest.mark.parametrize("setting", SECTION_OF)
def test_a_setting_changes_the_keys_from_its_own_section_on_and_none_before(spec, setting):
    other = with_another(spec, setting)
    changed = [name for name in SECTIONS if other.key(through=name) != spec.key(through=name)]
    assert changed == SECTIONS[SECTIONS.index(SECTION_OF[setting]) :]


@pytest.mark.parametrize("setting", SECTION_OF)
def test_a_key_without_a_section_leaves_out_only_that_sections_settings(spec, setting):
    other = with_another(spec, setting)
    unchanged = [name for name in SECTIONS if other.key(without=name) == spec.key(without=name)]
    assert unchanged == [SECTION_OF[setting]]


def test_the_seed_changes_the_key_of_data_that_is_drawn_by_it(specs, tmp_path):
    drawn = specs["drawn"]
    with open_codebase(tmp_path):
        assert with_another(drawn, "seed").key(through="data") != drawn.key(through="data")


# A ModelList of several models that are not linear

BINARY = Task(("a", "b"), is_binary=True)


def noisy_split(task, rows, width, seed):
    """Return rows whose classes overlap, so that no perceptron converges on them."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % len(task.classes)
    X = rng.normal(size=(rows, width))
    X[:, 0] += labels
    return Split(with_bias(X), labels, task, np.arange(rows))


TRAIN = noisy_split(BINARY, rows=200, width=2, seed=0)
TEST = noisy_split(BINARY, rows=150, width=2, seed=1)


@dataclass(eq=False)
class Threshold(Predictor):
    """Says +1 where the first feature is below `cut`."""

    cut: float
    voting = "ovo"

    def signals(self, X):
        return np.tanh(self.cut - X[:, 1:2])

    def as_arrays(self):
        return {"cut": np.array(self.cut)}


CUTS = [-2.0, -1.0, 3.0, -1.0, 0.5, -1.5]
"""Better, worse, a tie with the best so far, the best, and worse again."""
CHANGES = [0, 2, 3, 7, 10, 14]
ITERATIONS = 20


class ThresholdLearner(Learner):
    def train(self, training_set, budgets):
        models = [Threshold(cut) for cut in CUTS]
        return ModelList(training_set.split, models, np.array(CHANGES), ITERATIONS, False)

    def restore_model(self, arrays, voting):
        return Threshold(float(arrays["cut"]))


@pytest.fixture
def thresholds():
    return ThresholdLearner().train(TrainingSet(TRAIN, seed=0), [])


def position_at(iteration):
    """Return which of the `CUTS` holds at this iteration."""
    return max(position for position, change in enumerate(CHANGES) if change <= iteration)


def margins_at(iteration, split):
    return split.y * np.tanh(CUTS[position_at(iteration)] - split.X[:, 1])


def error_at(iteration, split):
    return np.mean(margins_at(iteration, split) <= 0)


def best_iteration_until(end):
    """Return the first iteration with the lowest E_in."""
    return min(range(end + 1), key=lambda iteration: error_at(iteration, TRAIN))


def test_a_model_list_holds_each_model_until_the_next(thresholds):
    for iteration in range(ITERATIONS + 1):
        assert thresholds.model_at(iteration).cut == CUTS[position_at(iteration)]


@pytest.mark.parametrize(
    ("end", "iterations"), [(0, [0]), (7, [0, 2, 3, 7]), (8, [0, 2, 3, 7, 8]), (20, [*CHANGES, 20])]
)
def test_the_curve_of_a_model_list_equals_a_plain_loop(thresholds, end, iterations):
    assert thresholds.curve_iterations(end).tolist() == iterations
    assert thresholds.errors(TEST, end).tolist() == [error_at(each, TEST) for each in iterations]


def test_the_pocket_of_a_model_list_holds_the_first_of_the_best_models_so_far(thresholds):
    kept = pocket(thresholds)
    for iteration in range(ITERATIONS + 1):
        best = position_at(best_iteration_until(iteration))
        assert kept.model_at(iteration) is thresholds.models[best]


def test_the_curves_of_the_pocket_of_a_model_list_equal_a_plain_loop(thresholds):
    kept = pocket(thresholds)
    iterations = kept.curve_iterations(ITERATIONS)
    e_in = [error_at(iteration, TRAIN) for iteration in range(ITERATIONS + 1)]
    lowest_e_in = np.array(list(accumulate(e_in, min)))
    e_out = [error_at(best_iteration_until(iteration), TEST) for iteration in iterations]
    assert iterations.tolist() == [0, 2, 10, 20]
    assert kept.training_errors().tolist() == lowest_e_in[iterations].tolist()
    assert kept.errors(TEST, ITERATIONS).tolist() == e_out


def test_the_cross_entropy_along_a_model_list_equals_a_plain_loop(thresholds):
    curves = metric_curves(ThresholdLearner(probability=expit), thresholds, TEST, end=12)
    margins = [margins_at(iteration, TEST) for iteration in (0, 2, 3, 7, 10, 12)]
    expected = [np.log1p(np.exp(-each)).mean() for each in margins]
    assert curves["cross_entropy"] == pytest.approx(expected)


def test_a_model_list_without_probabilities_has_no_cross_entropy(thresholds):
    assert "cross_entropy" not in metric_curves(ThresholdLearner(), thresholds, TEST, end=12)


# Every kind of trajectory


def perceptron(problem):
    return walk(problem, pla, pick="any", init="zeros", margin=0.0)


def random_steps(problem):
    weights = np.random.default_rng(0).normal(size=(len(CHANGES), problem.points.width))
    return Steps(weights, CHANGES, ITERATIONS, converged=False).as_trajectory(problem.points)


PLA = LinearLearner(learn=perceptron)
AVERAGED = LinearLearner(learn=lambda problem: average(problem, perceptron(problem)))
POCKET = LinearLearner(learn=lambda problem: pocket(perceptron(problem)))


@dataclass(frozen=True)
class Case:
    kind: type
    learner: Learner
    task: Task = BINARY
    width: int = 2


WIDE = 80
"""Enough features for a walk to count its errors from its updates, and not from its weights."""
CASES = {
    "walk": Case(Walk, PLA),
    "wide walk": Case(Walk, PLA, width=WIDE),
    "averaged walk": Case(Walk, AVERAGED),
    "wide averaged walk": Case(Walk, AVERAGED, width=WIDE),
    "pocket": Case(WeightList, POCKET),
    "steps": Case(WeightList, LinearLearner(learn=random_steps)),
    "one against one": Case(VotingTrajectory, PLA, Task(("a", "b", "c"), voting="ovo")),
    "one against the rest": Case(VotingTrajectory, POCKET, Task(("a", "b", "c"), voting="ovr")),
    "thresholds": Case(ModelList, ThresholdLearner()),
}


@dataclass(frozen=True)
class Trained:
    case: Case
    train: Split
    test: Split
    trajectory: Trajectory
    restored: Trajectory
    """The same, after it has been stored as arrays."""


@pytest.fixture(scope="module", params=CASES)
def trained(request):
    case = CASES[request.param]
    train = noisy_split(case.task, rows=300, width=case.width, seed=0)
    test = noisy_split(case.task, rows=150, width=case.width, seed=1)
    trajectory = case.learner.train(TrainingSet(train, seed=0), [Budget(1500, in_epochs=False)])
    assert type(trajectory) is case.kind
    restored = case.learner.restore_trajectory(trajectory.as_arrays(), train)
    return Trained(case, train, test, trajectory, restored)


def test_every_kind_of_trajectory_is_tried():
    kinds = Trajectory.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
    concrete = {kind for kind in kinds if not kind.__abstractmethods__}
    assert concrete == {case.kind for case in CASES.values()}


def test_the_fast_errors_equal_those_of_the_plain_loop(trained):
    trajectory = trained.trajectory
    for end in (0, 13, trajectory.iterations):
        plain = Trajectory.errors(trajectory, trained.test, end)
        assert trajectory.errors(trained.test, end).tolist() == plain.tolist()


def test_the_training_errors_equal_those_of_the_plain_loop(trained):
    trajectory = trained.trajectory
    plain = Trajectory.errors(trajectory, trained.train, trajectory.iterations)
    assert trajectory.training_errors().tolist() == plain.tolist()


def test_the_fast_predictions_equal_those_of_the_plain_loop(trained):
    iterations = trained.trajectory.curve_iterations(trained.trajectory.iterations)[:100]
    fast = trained.trajectory.predictions_at(trained.test, iterations)
    plain = Trajectory.predictions_at(trained.trajectory, trained.test, iterations)
    np.testing.assert_allclose(list(fast), list(plain), atol=1e-9)


def test_a_stored_trajectory_keeps_its_kind_and_its_figures(trained):
    original = trained.trajectory
    restored = trained.restored
    assert type(restored) is type(original)
    assert restored.iterations == original.iterations
    assert restored.converged == original.converged
    assert restored.epoch_length == original.epoch_length
    assert restored.counts(13) == original.counts(13)


def test_a_stored_trajectory_keeps_its_curves(trained):
    original = trained.trajectory
    restored = trained.restored
    end = original.iterations
    assert np.array_equal(restored.curve_iterations(end), original.curve_iterations(end))
    assert np.array_equal(restored.training_errors(), original.training_errors())
    assert np.array_equal(restored.errors(trained.test, end), original.errors(trained.test, end))


def test_a_stored_trajectory_keeps_its_models(trained):
    for iteration in (0, 13, trained.trajectory.iterations):
        np.testing.assert_equal(
            trained.restored.model_at(iteration).as_arrays(),
            trained.trajectory.model_at(iteration).as_arrays(),
        )
