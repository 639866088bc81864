"""Whole runs, and what they leave on disk and in MLflow."""

import shlex
import signal
import sys
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from pipeline import Model, PocketlineError, run
from pipeline.datasets import digits
from pipeline.learners import pocket
from pipeline.storage.tables import read_numbers
from tests.project import REPO, SMALL


def contents(result):
    return [(result.folder / name).read_bytes() for name in ("trace.csv", "model.npz")]


def test_the_default_run(project, mirror):
    output = project.pocketline()
    assert "1v5 pocket" in output and "(5/1561)" in output and "pocketline ui" in output
    project.assert_complete(2, points=1001)
    logged = {run.info.run_name: run for run in project.runs()}["1v5 pocket"]
    assert logged.data.metrics["E_in"] <= 0.0045
    assert logged.data.metrics["vc_dimension"] == 3
    assert logged.data.params.items() >= {
        "data": "usps", "features": "textbook", "pair": "1v5", "model": "pocket",
        "iterations": "1000", "seed": "0", "pick": "mistake",
    }.items()  # fmt: skip
    assert project.artifacts(logged) >= {"features.png", "misclassified.png", "config.yaml"}
    assert logged.inputs.dataset_inputs[0].dataset.digest == logged.data.tags["data_digest"]


def test_a_result_does_not_depend_on_the_rest_of_the_grid(project):
    base = ["data=digits", "force=true", "plots.gallery=false"]
    for extra in (["pair=[4v9,3vrest]"], ["task=ovo"]):
        (alone,) = run(
            *base,
            extra[0].replace("[4v9,3vrest]", "3vrest"),
            "model=pocket",
            "iterations=130",
            "seed=2",
        )
        before = contents(alone)
        grid = run(*base, *extra, "model=[pla,pocket]", "iterations=[70,130,400]", "seed=[1,2]")
        assert alone.folder in [result.folder for result in grid]
        assert contents(alone) == before


def test_params_hold_only_what_affects_the_result(project):
    first = run("data=digits", "model=[regression,ratchet]")
    second = run("data=digits", "model=[regression,ratchet]", "pick=cyclic", "plots.replay=2")
    assert [r.folder for r in first] == [r.folder for r in second]
    assert len(project.runs()) == 2
    assert "pick" not in first[0].params and "ridge" not in first[1].params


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
    assert again.folder == result.folder and len(project.runs()) == 1


def test_train_never_opens_the_test_set(project):
    run("data=digits", until="features")
    opened, watching = [], [True]
    sys.addaudithook(
        lambda event, args: watching and event == "open" and opened.append(str(args[0]))
    )
    run("data=digits", until="train")
    watching.clear()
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


def test_repeats_summarise_the_single_seeds(project):
    settings = ["data=digits", "pair=4v9", "model=pla", "iterations=50", "plots.gallery=false"]
    singles = run(*settings, "seed=[3,4,5,6]")
    curves = [read_numbers(result.folder / "trace.csv")["E_out"] for result in singles]
    (summary,) = run(*settings, "seed=3", "repeats=4")
    trace, seeds = (read_numbers(summary.folder / name) for name in ("trace.csv", "seeds.csv"))
    for key, share in (("E_out_p05", 0.05), ("E_out", 0.5), ("E_out_p95", 0.95)):
        assert np.allclose(trace[key], np.quantile(curves, share, axis=0))
    assert seeds["E_out"].tolist() == [curve[-1] for curve in curves]


def test_a_long_run_is_thinned_but_keeps_its_extremes(project):
    (result,) = run(
        "data=digits", "pair=4v9", "model=pla", "iterations=30000", "plots.gallery=false"
    )
    full = read_numbers(result.folder / "trace.csv")["E_in"]
    steps, values = np.array(project.history(project.runs()[0], "E_in")).T
    assert len(full) == 30_001 and 5000 < len(steps) <= 10_001 and steps[-1] == 30_000
    assert (values == full[steps.astype(int)]).all()
    assert (values.min(), values[1:].max()) == (full.min(), full[1:].max())


def test_standardize_and_validation_see_only_the_rows_trained_on(project):
    (result,) = run("data=digits", "features=raw", "standardize=true", "model=pocket")
    train = digits.load(None).train
    own = train.X[np.isin(train.y, [0, 7])] / 8 - 1
    assert np.allclose(
        Model.load(result.folder / "model.npz").preparation.arrays["mean"], own.mean(axis=0)
    )
    (result,) = run(
        "data=digits", "task=ovr", "model=pocket", "validation=0.2", "augment=2", "iterations=5"
    )
    m = result.metrics
    assert m["rows_in"] == 3 * (len(train.y) - m["rows_val"]) and m["rows_out"] == 1797 - len(
        train.y
    )
    assert m["rows_val"] == pytest.approx(0.2 * len(train.y), abs=5) and "E_val" in m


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


def test_the_lectures_figures_lie_inside_our_distribution(project, mirror, capsys):
    pla, kept = run("experiment=lecture")
    assert [pla.metrics["errors_in"], kept.metrics["errors_in"], kept.metrics["errors_out"]] == [
        10,
        7,
        9,
    ]
    assert capsys.readouterr().out.count(" yes") == 4
    assert len(list(project.root.glob("outputs/*/lecture.png"))) == 1


def test_the_learning_curve_closes_the_gap(project, mirror):
    small, *_, large = run("experiment=learning_curve", "repeats=20")
    assert small.metrics["gap"] > large.metrics["gap"] > 0
    assert small.metrics["vc_bound"] > 1 > large.metrics["vc_bound"] > large.metrics["E_out"]
    assert "vc_bound" in small.tags and "vc_bound" not in large.tags
    assert len(list(project.root.glob("outputs/*/learning_curve.png"))) == 1


def test_the_separable_lesson(project, capsys):
    (result,) = run("experiment=separable")
    assert result.metrics.items() >= {"separable": 1, "converged": 1, "E_in": 0}.items()
    assert "converged" in capsys.readouterr().out


def test_the_noisy_lesson(project):
    pla, kept, best = run("experiment=noisy")
    late = read_numbers(pla.folder / "trace.csv")["E_in"][500:]
    assert pla.metrics["separable"] == 0 and late.max() > 5 * best.metrics["E_in"]
    assert kept.metrics["above_optimum"] == kept.metrics["E_in"] - best.metrics["E_in"] < 0.02


def test_the_circle_lesson(project):
    line, curve = run("experiment=circle", "transform.degree=1,2", multirun=True)
    assert line.metrics["E_in"] > 0.25 and curve.metrics["E_in"] == 0


def test_a_real_target_reports_squared_error(project):
    (project.root / "line.csv").write_text(
        "x,y\n" + "".join(f"{x},{2 * x + 0.5}\n" for x in range(40))
    )
    (result,) = run("data=table", "data.train=line.csv", "model=regression")
    assert result.metrics["E_out"] < 1e-20 and (result.folder / "fit.png").exists()
    with pytest.raises(PocketlineError, match="Use model=regression"):
        run("data=table", "data.train=line.csv")


@pytest.mark.parametrize("task", ["ovo", "ovr"])
def test_every_learner_tells_ten_digits_apart(project, task):
    models = "model=[pla,pocket,ratchet,averaged,regression,logistic,svm]"
    results = run(
        "data=digits",
        "features=raw",
        f"task={task}",
        models,
        "epochs=8",
        "pick=any",
        "plots.gallery=false",
    )
    test = digits.load(None).test
    for result in results:
        answers = Model.load(result.folder / "model.npz").predict(test.X)
        assert (answers != test.y.astype(str)).mean() == result.metrics["E_out"] < 0.15, result.name
        counts = np.loadtxt(result.folder / "confusion.csv", delimiter=",", skiprows=1)[:, 1:]
        assert counts.sum() - counts.trace() == result.metrics["errors_out"]


def test_budgets_in_epochs_and_in_iterations_do_not_mix(project):
    settings = ["data=digits", "task=ovo", "features=raw", "model=averaged", "pick=any"]
    (alone,) = run(*settings, "force=true")
    both = run(*settings, "epochs=null,20", "force=true", multirun=True)
    assert both[0].metrics == alone.metrics and both[0].label != both[1].label


def test_ctrl_c_stops_a_sweep_even_if_matplotlib_makes_an_error_of_it(project, monkeypatch):
    def render(self):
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
    assert len(list(project.root.glob("outputs/runs/*"))) == 1
