"""Whole runs, and what they leave on disk and in MLflow."""

import io
import shlex
import signal
import sys
from contextlib import redirect_stdout, suppress
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from pipeline import Model, PocketlineError, run
from pipeline.datasets import digits
from pipeline.learners import pocket
from pipeline.storage.tables import read_numbers
from tests.project import REPO, SMALL


def contents(result):
    """Return the bytes of a run's curves and of its model."""
    return [(result.folder / name).read_bytes() for name in ("trace.csv", "model.npz")]


@pytest.fixture(scope="module")
def default_run(shared_project, mirror):
    """The bare command: its project, what it printed, and the pocket's run in MLflow."""
    with shared_project() as project:
        output = project.pocketline()
    by_name = {logged.info.run_name: logged for logged in project.runs()}
    return SimpleNamespace(project=project, output=output, pocket=by_name["1v5 pocket"])


def test_the_default_run_prints_its_result_and_how_to_see_more(default_run):
    assert "1v5 pocket" in default_run.output
    assert "(5/1561)" in default_run.output
    assert "pocketline ui" in default_run.output


def test_the_default_run_logs_both_models_in_full(default_run):
    default_run.project.assert_complete(2, points=1001)


def test_the_default_run_logs_its_metrics(default_run):
    assert default_run.pocket.data.metrics["E_in"] <= 0.0045
    assert default_run.pocket.data.metrics["vc_dimension"] == 3


def test_the_default_run_logs_its_settings(default_run):
    expected = {
        "data": "usps",
        "features": "textbook",
        "pair": "1v5",
        "model": "pocket",
        "iterations": "1000",
        "seed": "0",
        "pick": "mistake",
    }
    assert default_run.pocket.data.params.items() >= expected.items()


def test_the_default_run_logs_its_pictures_and_config(default_run):
    artifacts = default_run.project.artifacts(default_run.pocket)
    assert artifacts >= {"features.png", "misclassified.png", "config.yaml"}


def test_the_default_run_logs_its_data_set(default_run):
    logged = default_run.pocket
    assert logged.inputs.dataset_inputs[0].dataset.digest == logged.data.tags["data_digest"]


@pytest.mark.parametrize(
    ("task_alone", "task_in_grid"), [("pair=3vrest", "pair=[4v9,3vrest]"), ("task=ovo", "task=ovo")]
)
def test_a_result_does_not_depend_on_the_rest_of_the_grid(project, task_alone, task_in_grid):
    base = ["data=digits", "force=true", "plots.gallery=false"]
    (alone,) = run(*base, task_alone, "model=pocket", "iterations=130", "seed=2")
    before = contents(alone)
    grid = run(*base, task_in_grid, "model=[pla,pocket]", "iterations=[70,130,400]", "seed=[1,2]")
    assert alone.folder in [result.folder for result in grid]
    assert contents(alone) == before


@pytest.fixture(scope="module")
def regression_and_ratchet(shared_project):
    """Two models, run twice: the second time with settings that affect neither."""
    settings = ["data=digits", "model=[regression,ratchet]"]
    with shared_project() as project:
        first = run(*settings)
        second = run(*settings, "pick=cyclic", "plots.replay=2")
    return SimpleNamespace(project=project, first=first, second=second)


def test_a_setting_without_effect_makes_no_new_run(regression_and_ratchet):
    study = regression_and_ratchet
    assert [result.folder for result in study.first] == [result.folder for result in study.second]
    assert len(study.project.runs()) == 2


def test_params_hold_only_what_affects_the_result(regression_and_ratchet):
    regression, ratchet = regression_and_ratchet.first
    assert "pick" not in regression.params
    assert "ridge" not in ratchet.params


def test_the_logged_command_repeats_the_run(project):
    train = REPO / "examples/synthetic_credit_approval.csv"
    (result,) = run(
        "data=table",
        f"data.train='{train}'",
        "model=averaged",
        "model.averaged.margin=0.5",
        "epochs=2",
    )
    (again,) = run(*shlex.split(result.tags["command"])[1:])
    assert again.folder == result.folder
    assert len(project.runs()) == 1


def test_train_never_opens_the_test_set(project):
    run("data=digits", until="features")
    opened = []
    is_watching = True  # an audit hook cannot be removed

    def note_opened_file(event, arguments):
        if is_watching and event == "open":
            opened.append(str(arguments[0]))

    sys.addaudithook(note_opened_file)
    run("data=digits", until="train")
    is_watching = False
    assert any(name.endswith("train.npz") for name in opened)
    assert not any(name.endswith("test.npz") for name in opened)


def test_stage_by_stage_equals_all_at_once(project):
    settings = ["data=digits", "pair=4v9", "repeats=3", "model=[pla,pocket,logistic]"]
    whole = [contents(r) for r in run(*settings, "force=true", until="evaluate")]
    for folder in (project.root / "outputs/runs").iterdir():
        (folder / "manifest.json").unlink()
    run(*settings, until="train")
    assert [contents(r) for r in run(*settings, until="evaluate")] == whole
    assert project.runs() == []


@pytest.fixture(scope="module")
def four_seeds(shared_project):
    """The E_out curves of four runs of one seed each, and one run that repeats over those seeds."""
    settings = ["data=digits", "pair=4v9", "model=pla", "iterations=50", "plots.gallery=false"]
    with shared_project():
        singles = run(*settings, "seed=[3,4,5,6]")
        (repeated,) = run(*settings, "seed=3", "repeats=4")
    curves = [read_numbers(result.folder / "trace.csv")["E_out"] for result in singles]
    return SimpleNamespace(curves=curves, repeated=repeated)


@pytest.mark.parametrize(
    ("column", "quantile"), [("E_out_p05", 0.05), ("E_out", 0.5), ("E_out_p95", 0.95)]
)
def test_the_curves_of_repeats_are_quantiles_of_the_single_seeds(four_seeds, column, quantile):
    trace = read_numbers(four_seeds.repeated.folder / "trace.csv")
    assert np.allclose(trace[column], np.quantile(four_seeds.curves, quantile, axis=0))


def test_repeats_keep_each_seeds_final_error(four_seeds):
    seeds = read_numbers(four_seeds.repeated.folder / "seeds.csv")
    assert seeds["E_out"].tolist() == [curve[-1] for curve in four_seeds.curves]


@pytest.fixture(scope="module")
def long_run(shared_project):
    """E_in of 30,000 iterations: as `stored` in the folder, and MLflow's `steps` and `values`."""
    with shared_project() as project:
        (result,) = run(
            "data=digits", "pair=4v9", "model=pla", "iterations=30000", "plots.gallery=false"
        )
    steps, values = np.array(project.history(project.runs()[0], "E_in")).T
    stored = read_numbers(result.folder / "trace.csv")["E_in"]
    return SimpleNamespace(stored=stored, steps=steps.astype(int), values=values)


def test_a_long_curve_is_thinned_for_mlflow_but_not_in_its_folder(long_run):
    assert len(long_run.stored) == 30_001
    assert 5000 < len(long_run.steps) <= 10_001


def test_a_thinned_curve_has_only_true_points(long_run):
    assert (long_run.values == long_run.stored[long_run.steps]).all()


def test_a_thinned_curve_keeps_its_end_and_its_extremes(long_run):
    assert long_run.steps[-1] == 30_000
    assert long_run.values.min() == long_run.stored.min()
    assert long_run.values[1:].max() == long_run.stored[1:].max()


def test_standardize_sees_only_the_rows_trained_on(project):
    (result,) = run("data=digits", "features=raw", "standardize=true", "model=pocket")
    train = digits.load(None).train
    trained_on = train.X[np.isin(train.y, [0, 7])] / 8 - 1
    preparation = Model.load(result.folder / "model.npz").preparation
    assert np.allclose(preparation.arrays["mean"], trained_on.mean(axis=0))


def test_validation_rows_are_held_out_before_the_rest_are_augmented(project):
    (result,) = run(
        "data=digits", "task=ovr", "model=pocket", "validation=0.2", "augment=2", "iterations=5"
    )
    training_rows = len(digits.load(None).train.y)
    metrics = result.metrics
    assert metrics["rows_val"] == pytest.approx(0.2 * training_rows, abs=5)
    assert metrics["rows_in"] == 3 * (training_rows - metrics["rows_val"])
    assert metrics["rows_out"] == 1797 - training_rows
    assert "E_val" in metrics


def test_one_failing_run_does_not_stop_the_rest(project, monkeypatch):
    real = pocket.learn

    def fail(problem, *, pick: str, init: str, margin: float):
        if problem.seed == 1:
            raise ArithmeticError("no luck")
        return real(problem, pick=pick, init=init, margin=margin)

    monkeypatch.setattr(pocket, "learn", fail)
    with pytest.raises(
        PocketlineError, match=r"0v7 pocket failed\. ArithmeticError: no luck \(at "
    ):
        run("data=digits", "seed=[0,1,2]", "plots.gallery=false")
    assert [run.info.status for run in project.runs()] == ["FINISHED"] * 5


def test_a_replay_is_added_to_a_finished_run(project):
    run("data=digits", "model=pla")
    (result,) = run("data=digits", "model=pla", "plots.replay=4")
    (logged,) = project.runs()
    assert Image.open(result.folder / "replay.gif").n_frames == 4
    assert project.artifacts(logged) >= {"replay.gif", "images"}
    assert logged.data.tags["mlflow.loggedImages"] == "True"


@pytest.fixture(scope="module")
def lecture(shared_project, mirror):
    with shared_project() as project, redirect_stdout(io.StringIO()) as output:
        pla, pocket = run("experiment=lecture")
    return SimpleNamespace(project=project, output=output.getvalue(), pla=pla, pocket=pocket)


def test_the_lecture_gives_the_known_error_counts(lecture):
    assert lecture.pla.metrics["errors_in"] == 10
    assert lecture.pocket.metrics["errors_in"] == 7
    assert lecture.pocket.metrics["errors_out"] == 9


def test_the_lectures_figures_lie_inside_our_distribution(lecture):
    assert lecture.output.count(" yes") == 4


def test_the_lecture_is_drawn(lecture):
    assert len(list(lecture.project.root.glob("outputs/*/lecture.png"))) == 1


@pytest.fixture(scope="module")
def learning_curve(shared_project, mirror):
    """The runs with the fewest and with the most training rows."""
    with shared_project() as project:
        results = run("experiment=learning_curve", "repeats=20")
    return SimpleNamespace(project=project, small=results[0], large=results[-1])


def test_more_rows_close_the_generalisation_gap(learning_curve):
    assert learning_curve.small.metrics["gap"] > learning_curve.large.metrics["gap"] > 0


def test_the_vc_bound_holds_and_needs_many_rows_to_fall_below_one(learning_curve):
    large = learning_curve.large.metrics
    assert learning_curve.small.metrics["vc_bound"] > 1 > large["vc_bound"] > large["E_out"]


def test_only_a_vc_bound_above_one_is_tagged(learning_curve):
    assert "vc_bound" in learning_curve.small.tags
    assert "vc_bound" not in learning_curve.large.tags


def test_the_learning_curve_is_drawn(learning_curve):
    assert len(list(learning_curve.project.root.glob("outputs/*/learning_curve.png"))) == 1


def test_pla_converges_on_separable_data(project, capsys):
    (result,) = run("experiment=separable")
    assert result.metrics.items() >= {"separable": 1, "converged": 1, "E_in": 0}.items()
    assert "converged" in capsys.readouterr().out


@pytest.fixture(scope="module")
def noisy_lesson(shared_project):
    with shared_project():
        pla, pocket, exact = run("experiment=noisy")
    return SimpleNamespace(pla=pla, pocket=pocket, optimum=exact.metrics["E_in"])


def test_pla_never_settles_on_noisy_data(noisy_lesson):
    late_errors = read_numbers(noisy_lesson.pla.folder / "trace.csv")["E_in"][500:]
    assert noisy_lesson.pla.metrics["separable"] == 0
    assert late_errors.max() > 5 * noisy_lesson.optimum


def test_the_pocket_comes_close_to_the_optimum_on_noisy_data(noisy_lesson):
    metrics = noisy_lesson.pocket.metrics
    assert metrics["above_optimum"] == metrics["E_in"] - noisy_lesson.optimum < 0.02


def test_a_circle_needs_a_transform_of_degree_two(project):
    line, curve = run("experiment=circle", "transform.degree=1,2", multirun=True)
    assert line.metrics["E_in"] > 0.25
    assert curve.metrics["E_in"] == 0


@pytest.fixture
def straight_line(project):
    """The settings for a table whose real target is a linear function of its one column."""
    rows = [f"{x},{2 * x + 0.5}\n" for x in range(40)]
    project.write("line.csv", "x,y\n" + "".join(rows))
    return ["data=table", "data.train=line.csv"]


def test_a_real_target_reports_squared_error_and_draws_its_fit(straight_line):
    (result,) = run(*straight_line, "model=regression")
    assert result.metrics["E_out"] < 1e-20
    assert (result.folder / "fit.png").exists()


def test_a_classifier_is_refused_for_a_real_target(straight_line):
    with pytest.raises(PocketlineError, match="Use model=regression"):
        run(*straight_line)


@pytest.fixture(scope="module", params=["ovo", "ovr"])
def ten_digits(request, shared_project):
    """A run of each learner over all the classes."""
    models = "model=[pla,pocket,ratchet,averaged,regression,logistic,svm]"
    settings = ["data=digits", "features=raw", "epochs=8", "pick=any", "plots.gallery=false"]
    with shared_project():
        return run(*settings, models, f"task={request.param}")


def test_every_learner_tells_ten_digits_apart(ten_digits):
    for result in ten_digits:
        assert result.metrics["E_out"] < 0.15, result.name


def test_a_stored_model_of_ten_digits_has_the_error_that_was_logged(ten_digits):
    test = digits.load(None).test
    for result in ten_digits:
        predictions = Model.load(result.folder / "model.npz").predict(test.X)
        assert (predictions != test.y.astype(str)).mean() == result.metrics["E_out"], result.name


def test_the_confusion_matrix_has_the_errors_that_were_logged(ten_digits):
    for result in ten_digits:
        counts = np.loadtxt(result.folder / "confusion.csv", delimiter=",", skiprows=1)[:, 1:]
        assert counts.sum() - counts.trace() == result.metrics["errors_out"], result.name


def test_budgets_in_epochs_and_in_iterations_do_not_mix(project):
    settings = ["data=digits", "task=ovo", "features=raw", "model=averaged", "pick=any"]
    (alone,) = run(*settings, "force=true")
    both = run(*settings, "epochs=null,20", "force=true", multirun=True)
    assert both[0].metrics == alone.metrics
    assert both[0].label != both[1].label


def test_ctrl_c_stops_a_sweep_even_if_matplotlib_makes_an_error_of_it(project, monkeypatch):
    attempts = []

    def render(self):
        attempts.append(self)
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        raise ValueError("Invalid bounding box")

    monkeypatch.setattr("pipeline.plots.sheet.Sheet.render", render)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(*SMALL, until="evaluate")
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(attempts) == 1
