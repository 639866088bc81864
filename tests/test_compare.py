"""Paired tests, the leaderboard, and runs as frames."""

import csv
import io
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import log_loss, precision_score, recall_score, roc_auc_score

from pipeline import Model, PocketlineError, load_curves, load_runs, run
from pipeline.analysis import paired
from pipeline.analysis.leaderboard import leaderboard, row_shares
from pipeline.analysis.setups import Group, Setup
from pipeline.commands.main import dispatch
from pipeline.datasets import digits
from pipeline.storage.tables import read_numbers
from tests.project import SMALL


def compare(capsys, *arguments, form="csv"):
    capsys.readouterr()
    dispatch(["compare", "--format", form, *arguments])
    out = capsys.readouterr().out
    return list(csv.DictReader(io.StringIO(out))) if form == "csv" else out


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (12, 3), (5, 5), (2600, 2450)])
def test_on_one_pair_the_test_is_mcnemars(wins, losses):
    shares = np.repeat([-1, 1, 0], [wins, losses, 50]) / 424
    assert paired.p_value(shares) == pytest.approx(binomtest(wins, wins + losses).pvalue)


def test_the_interval_on_many_rows_is_the_normal_one_at_95_percent():
    differences = np.repeat([-1, 1, 0], [300, 500, 4200])
    rows = len(differences)
    error = differences.std() / np.sqrt(rows)
    expected = norm.interval(0.95, differences.mean(), error)
    assert paired.interval(differences / rows, 1 / rows) == pytest.approx(expected, abs=error / 10)


def test_holm():
    assert paired.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("classes", [2, 6])
def test_equal_learners_are_told_apart_in_one_trial_of_twenty_or_fewer(classes):
    """A learner that misreads an image does so in most of its pairs, so the pairs go together."""
    rng, labels = np.random.default_rng(0), np.repeat(range(classes), 100)
    pairs = [np.flatnonzero(np.isin(labels, pair)) for pair in combinations(range(classes), 2)]

    def shares(rates):
        misread = [rng.random(len(labels)) < rate for rate in rates]
        wrong = [[m[rows] & (rng.random(len(rows)) < 0.8) for rows in pairs] for m in misread]
        return row_shares([(rows, 1.0 * a - b) for rows, a, b in zip(pairs, *wrong, strict=True)])

    trials = [shares([0.1, 0.1]) for _ in range(400)]
    assert np.mean([paired.p_value(trial) < 0.05 for trial in trials]) <= 0.065
    assert 0.9 <= np.mean([np.prod(paired.interval(t, 0)) <= 0 for t in trials[:100]]) < 1
    assert np.mean([paired.p_value(shares([0.05, 0.25])) < 0.05 for _ in range(20)]) > 0.9


def test_the_leaderboard_equals_what_the_models_answer(project, capsys):
    results = run(*SMALL, "features=[raw,textbook]", "model=regression")
    run(*SMALL, "features=raw", "model=pocket")
    test = digits.load(None).test
    test = test[np.isin(test.y, [4, 9])]
    raw, two = (
        Model.load(r.folder / "model.npz").predict(test.X) != test.y.astype(str) for r in results
    )
    rows = compare(capsys, "--baseline", "regression features=raw")
    (row,) = [row for row in rows if "textbook" in row["settings"]]
    wins, losses = (raw & ~two).sum(), (two & ~raw).sum()
    assert (int(row["wins"]), int(row["losses"]), row["verdict"]) == (wins, losses, "worse")
    assert float(row["low"]) < float(row["difference"]) == pytest.approx(two.mean() - raw.mean())
    assert float(row["p"]) == pytest.approx(2 * binomtest(wins, wins + losses).pvalue)
    assert "cannot tell" in compare(capsys, form="text")
    with pytest.raises(PocketlineError, match="Did you mean 'pocket'"):
        compare(capsys, "--baseline", "poket")


def test_settings_are_ranked_by_e_cv_and_a_trivial_learner_is_named(project, capsys):
    run(
        *SMALL,
        "pair=5vrest",
        "model=regression",
        "model.regression.ridge=[1e6,0.1]",
        "features=[textbook,raw]",
        "folds=3",
    )
    assert "E_cv" in (header := capsys.readouterr().out.split("E_out")[0]) and header.index(
        "E_cv"
    ) < header.index("E_in")
    rows = compare(capsys)
    assert [row["E_cv"] for row in rows] == sorted((row["E_cv"] for row in rows), key=float)
    assert [row["no_better_than_commonest"] for row in rows] == ["", "5vrest", "5vrest", "5vrest"]


def test_a_verdict_on_one_seed_of_a_random_learner_says_so(project, capsys):
    for repeats, verdict in ((1, "better with this seed"), (5, "better")):
        run(*SMALL, "model=pocket", "features=raw", "iterations=[0,200]", f"repeats={repeats}")
        rows = compare(capsys, "--last", "--baseline", "pocket iterations=0")
        assert {row["verdict"] for row in rows} == {"baseline", verdict}


def test_last_takes_the_last_commands_runs_whether_new_or_not(project, capsys):
    for models in ("[pla,pocket]", "[regression,logistic]", "[pocket,regression]"):
        run(*SMALL, f"model={models}")
    assert len(compare(capsys)) == 4
    assert {row["model"] for row in compare(capsys, "--last")} == {"pocket", "regression"}


def test_seeds_that_two_commands_share_count_once(project, capsys):
    run(*SMALL, "model=pla", "repeats=4")
    (last,) = run(*SMALL, "model=pla", "repeats=4", "seed=1")
    assert float(compare(capsys)[0]["E_out"]) == last.metrics["E_out_mean"]


def test_users_text_stays_text_in_every_format(project, capsys):
    project.write("t.csv", "x,label\n" + "1,a|b_$x$\n2,\\input{c}&<i>\n" * 12)
    run("data=table", "data.train=t.csv")
    latex, markdown = (compare(capsys, form=form) for form in ("latex", "markdown"))
    assert r"a\textbar{}b\_\$x\$" in latex and r"\input" not in latex.replace(
        r"\textbackslash{}input", ""
    )
    assert r"a\|b\_\$x\$" in markdown and "<i>" not in markdown


def test_a_runs_figures_equal_scikit_learns(project):
    (result,) = run(*SMALL, "model=logistic", until="evaluate")
    test, m = digits.load(None).test, result.metrics
    test, model = test[np.isin(test.y, [4, 9])], Model.load(result.folder / "model.npz")
    signal = model.response(test.X) @ np.load(result.folder / "model.npz")["w"][0]
    assert m["precision_out"] == precision_score(test.y == 4, signal > 0)
    assert m["recall_out"] == recall_score(test.y == 4, signal > 0)
    assert m["roc_auc_out"] == pytest.approx(roc_auc_score(test.y == 4, signal))
    assert m["cross_entropy_out"] == pytest.approx(log_loss(test.y == 4, 1 / (1 + np.exp(-signal))))
    interval = binomtest(int(m["errors_out"]), len(signal)).proportion_ci(method="wilson")
    assert (m["E_out_low"], m["E_out_high"]) == pytest.approx(tuple(interval)) and m["E_in"] != m[
        "E_out"
    ]


def test_the_vc_bound_counts_the_rows_without_their_distorted_copies(in_tmp_path):
    (result,) = run(*SMALL, "model=pocket", "augment=2", until="evaluate")
    rows = int(np.isin(digits.load(None).train.y, [4, 9]).sum())
    slack = np.sqrt(8 / rows * np.log(4 * ((2 * rows) ** 3 + 1) / 0.05))
    assert result.metrics["rows_in"] == 3 * rows
    assert result.metrics["vc_bound"] == pytest.approx(result.metrics["E_in"] + slack)


def test_runs_and_curves_come_as_frames_with_the_users_tags(project):
    results = run(*SMALL, "seed=[1,2]")
    run(*SMALL, "seed=1", "model=pla", "+tracking.tags.paper=draft", "tracking.note=first try")
    frame = load_runs()
    assert len(frame) == 4 and frame.seed.sum() == 6 and not frame.standardize.any()
    marked = load_runs(filter="tags.paper = 'draft'")
    assert (marked["tags.paper"].tolist(), marked.note.tolist()) == (["draft"], ["first try"])
    trace = read_numbers(results[0].folder / "trace.csv")
    for curves in (load_curves(marked), load_curves(results[:1])):
        assert curves.E_out.tolist() == trace["E_out"].tolist() and set(curves.model) == {"pla"}
    assert len(load_curves(frame)) == 4 * 31


@pytest.mark.full
def test_pla_does_not_beat_itself_on_other_seeds(project):
    def setup(seed):
        (result,) = run(
            *SMALL,
            "pair=0v7",
            "model=pla",
            "iterations=200",
            "repeats=5",
            f"seed={seed}",
            until="evaluate",
        )
        return Setup({}, {"0v7": [result.record]})

    trials = [(setup(10 * k), setup(10 * k + 5)) for k in range(12)]
    verdicts = [
        s.verdict for two in trials for s in leaderboard(Group(list(two)), two[0]).standings
    ]
    assert verdicts.count("cannot tell apart") >= 10


def test_runs_of_other_code_or_of_another_generator_are_not_put_together(project, capsys):
    project.write("conf/data/made.yaml", "name: made\n_target_: made.rows\nseed: null\n")
    project.write("conf/model/flat.yaml", "flat:\n  _target_: made.flat\n")
    project.write(
        "made.py",
        "import numpy\nfrom pipeline.learners.history import Steps\n"
        "def flat(problem):\n    return Steps.solved([1, 0, 0])\n"
        "def rows(*, seed):\n    X = numpy.random.default_rng(seed).normal(size=(2, 30, 2))\n"
        "    return X[0], X[0, :, 0] > 0, X[1], X[1, :, 0] > 0\n",
    )
    run(*SMALL, "model=flat", "pair=[4v9,3v8]")
    run("data=made", "repeats=3", "plots.gallery=false")
    project.edit("made.py", "[1, 0, 0]", "[-1, 0, 0]")
    project.edit("made.py", "30", "40")
    run(*SMALL, "model=flat")
    run("data=made", "repeats=3", "model=regression", "plots.gallery=false")
    rows = compare(capsys)
    assert [(row["settings"][:5], row["pairs"]) for row in rows if row["model"] == "flat"] == [
        ("code=", "1")
    ] * 2
    verdicts = {row["model"]: row["verdict"] for row in rows}
    assert (verdicts["regression"], verdicts["pla"]) == ("baseline", "no test: the splits overlap")
