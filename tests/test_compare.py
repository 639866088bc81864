"""The leaderboard, a run's figures, and runs as frames."""

import csv
import io
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import log_loss, precision_score, recall_score, roc_auc_score

from pipeline import Model, PocketlineError, load_curves, load_runs, run
from pipeline.analysis.leaderboard import leaderboard, leaderboards
from pipeline.analysis.setups import Group, Setup
from pipeline.datasets import digits
from pipeline.results.run_result import RunResult
from pipeline.storage.tables import read_numbers
from tests.project import SMALL
from tests.shared_projects import captured_stdout, new_project, output_of


def compare(*arguments):
    """Return the rows that `pocketline compare` prints as CSV."""
    return list(csv.DictReader(io.StringIO(output_of("compare", "--format", "csv", *arguments))))


def fours_and_nines():
    test = digits.load(None).test
    return test[np.isin(test.y, [4, 9])]


@pytest.fixture(scope="class")
def three_setups(tmp_path_factory, empty_store):
    """The row of least squares on two features against pixels, and each model's own mistakes."""
    with new_project(tmp_path_factory, empty_store):
        results = run(*SMALL, "features=[raw,textbook]", "model=regression")
        run(*SMALL, "features=raw", "model=pocket")
        test = fours_and_nines()
        models = [Model.load(result.folder / "model.npz") for result in results]
        raw, textbook = (model.predict(test.X) != test.y.astype(str) for model in models)
        rows = compare("--baseline", "regression features=raw")
        (row,) = [row for row in rows if "textbook" in row["settings"]]
        yield SimpleNamespace(
            row=row,
            wins=(raw & ~textbook).sum(),
            losses=(textbook & ~raw).sum(),
            difference=textbook.mean() - raw.mean(),
        )


class TestLeaderboardOfThreeSetups:
    def test_wins_and_losses_are_what_the_models_answer(self, three_setups):
        assert int(three_setups.row["wins"]) == three_setups.wins
        assert int(three_setups.row["losses"]) == three_setups.losses

    def test_the_difference_is_what_the_models_answer(self, three_setups):
        assert float(three_setups.row["difference"]) == pytest.approx(three_setups.difference)

    def test_the_interval_starts_below_the_difference(self, three_setups):
        assert float(three_setups.row["low"]) < float(three_setups.row["difference"])

    def test_p_is_mcnemars_corrected_for_two_tests(self, three_setups):
        alone = binomtest(three_setups.wins, three_setups.wins + three_setups.losses).pvalue
        assert float(three_setups.row["p"]) == pytest.approx(2 * alone)

    def test_the_weaker_features_are_called_worse(self, three_setups):
        assert three_setups.row["verdict"] == "worse"

    def test_close_learners_are_not_told_apart(self, three_setups):
        assert "cannot tell" in output_of("compare", "--format", "text")

    def test_a_misspelt_baseline_gets_a_suggestion(self, three_setups):
        with pytest.raises(PocketlineError, match="Did you mean 'pocket'"):
            compare("--baseline", "poket")


@pytest.fixture(scope="module")
def cross_validated(tmp_path_factory, empty_store):
    """What a command with folds prints, and its leaderboard. Three of its setups learn nothing."""
    grid = ["model.regression.ridge=[1e6,0.1]", "features=[textbook,raw]"]
    with new_project(tmp_path_factory, empty_store), captured_stdout() as printed:
        run(*SMALL, "pair=5vrest", "model=regression", *grid, "folds=3")
        return SimpleNamespace(printed=printed(), rows=compare())


def test_the_terminal_shows_e_cv_before_the_other_errors(cross_validated):
    printed = cross_validated.printed
    assert printed.index("E_cv") < printed.index("E_in") < printed.index("E_out")


def test_settings_are_ranked_by_e_cv(cross_validated):
    errors = [float(row["E_cv"]) for row in cross_validated.rows]
    assert errors == sorted(errors)


def test_a_learner_that_does_not_beat_the_commonest_class_is_named(cross_validated):
    pairs = [row["no_better_than_commonest"] for row in cross_validated.rows]
    assert pairs == ["", "5vrest", "5vrest", "5vrest"]


def test_rows_that_tie_are_ordered_by_their_labels_and_not_by_their_code(tmp_path):
    def result(iterations, code_digest):
        return RunResult(
            name="4v9 pla",
            folder=tmp_path,
            params={"model": "pla", "pair": "4v9", "folds": "0", "iterations": iterations},
            metrics={"E_out": 0.1},
            tags={"code_digest": code_digest},
        )

    (board,) = leaderboards([result("100", "aaaaaa"), result("20", "bbbbbb")])
    labels = [standing.setup.label for standing in board.standings]
    assert labels == ["pla iterations=20", "pla iterations=100"]


@pytest.mark.parametrize(("repeats", "verdict"), [(1, "better with this seed"), (5, "better")])
def test_a_verdict_on_one_seed_of_a_random_learner_says_so(project, repeats, verdict):
    run(*SMALL, "model=pocket", "features=raw", "iterations=[0,200]", f"repeats={repeats}")
    rows = compare("--last", "--baseline", "pocket iterations=0")
    assert {row["verdict"] for row in rows} == {"baseline", verdict}


def test_last_takes_the_last_commands_runs_whether_new_or_not(project):
    for models in ("[pla,pocket]", "[regression,logistic]", "[pocket,regression]"):
        run(*SMALL, f"model={models}")
    assert len(compare()) == 4
    assert {row["model"] for row in compare("--last")} == {"pocket", "regression"}


def test_seeds_that_two_commands_share_count_once(project):
    run(*SMALL, "model=pla", "repeats=4")
    (last,) = run(*SMALL, "model=pla", "repeats=4", "seed=1")
    assert float(compare()[0]["E_out"]) == last.metrics["E_out_mean"]


@pytest.fixture(scope="class")
def classes_named_in_markup(tmp_path_factory, empty_store):
    with new_project(tmp_path_factory, empty_store) as project:
        project.write("t.csv", "x,label\n" + "1,a|b_$x$\n2,\\input{c}&<i>\n" * 12)
        run("data=table", "data.train=t.csv")
        yield


@pytest.mark.usefixtures("classes_named_in_markup")
class TestUsersText:
    def test_it_stays_text_in_latex(self):
        latex = output_of("compare", "--format", "latex")
        assert r"a\textbar{}b\_\$x\$" in latex
        assert r"\input" not in latex.replace(r"\textbackslash{}input", "")

    def test_it_stays_text_in_markdown(self):
        markdown = output_of("compare", "--format", "markdown")
        assert r"a\|b\_\$x\$" in markdown
        assert "<i>" not in markdown


@pytest.fixture(scope="module")
def logistic(tmp_path_factory, empty_store):
    """A run's metrics, and its model's signal on each test row."""
    with new_project(tmp_path_factory, empty_store):
        (result,) = run(*SMALL, "model=logistic", until="evaluate")
        test = fours_and_nines()
        file = result.folder / "model.npz"
        model = Model.load(file)
        features = model.features.of(test.X, model.schema, model.deskew)
        signal = model.preparation(features) @ np.load(file)["w"][0]
        return SimpleNamespace(metrics=result.metrics, is_four=test.y == 4, signal=signal)


def test_precision_and_recall_equal_scikit_learns(logistic):
    answers = logistic.signal > 0
    assert logistic.metrics["precision_out"] == precision_score(logistic.is_four, answers)
    assert logistic.metrics["recall_out"] == recall_score(logistic.is_four, answers)


def test_roc_auc_equals_scikit_learns(logistic):
    expected = roc_auc_score(logistic.is_four, logistic.signal)
    assert logistic.metrics["roc_auc_out"] == pytest.approx(expected)


def test_cross_entropy_equals_scikit_learns(logistic):
    expected = log_loss(logistic.is_four, 1 / (1 + np.exp(-logistic.signal)))
    assert logistic.metrics["cross_entropy_out"] == pytest.approx(expected)


def test_the_interval_of_e_out_is_wilsons(logistic):
    metrics = logistic.metrics
    assert metrics["E_in"] != metrics["E_out"], "an interval of E_in would pass too"
    mistakes = binomtest(int(metrics["errors_out"]), len(logistic.signal))
    expected = tuple(mistakes.proportion_ci(method="wilson"))
    assert (metrics["E_out_low"], metrics["E_out_high"]) == pytest.approx(expected)


def test_the_vc_bound_counts_the_rows_without_their_distorted_copies(in_tmp_path):
    (result,) = run(*SMALL, "model=pocket", "augment=2", until="evaluate")
    rows = int(np.isin(digits.load(None).train.y, [4, 9]).sum())
    slack = np.sqrt(8 / rows * np.log(4 * ((2 * rows) ** 3 + 1) / 0.05))
    assert result.metrics["rows_in"] == 3 * rows
    assert result.metrics["vc_bound"] == pytest.approx(result.metrics["E_in"] + slack)


@pytest.fixture(scope="class")
def four_runs(tmp_path_factory, empty_store):
    """Two models with two seeds. A later command tags the first run."""
    with new_project(tmp_path_factory, empty_store):
        results = run(*SMALL, "seed=[1,2]")
        run(*SMALL, "seed=1", "model=pla", "+tracking.tags.paper=draft", "tracking.note=first try")
        yield results


@pytest.mark.usefixtures("four_runs")
class TestFrames:
    def test_each_run_has_one_row(self):
        assert len(load_runs()) == 4

    def test_params_come_as_numbers_and_booleans(self):
        frame = load_runs()
        assert frame.seed.sum() == 6
        assert not frame.standardize.any()

    def test_the_users_tags_and_note_are_columns(self):
        tagged = load_runs(filter="tags.paper = 'draft'")
        assert tagged["tags.paper"].tolist() == ["draft"]
        assert tagged.note.tolist() == ["first try"]

    @pytest.mark.parametrize("given", ["frame", "results"])
    def test_the_curves_are_the_runs_trace(self, four_runs, given):
        runs = load_runs(filter="tags.paper = 'draft'") if given == "frame" else four_runs[:1]
        curves = load_curves(runs)
        trace = read_numbers(four_runs[0].folder / "trace.csv")
        assert curves.E_out.tolist() == trace["E_out"].tolist()
        assert set(curves.model) == {"pla"}

    def test_the_curves_have_a_row_for_each_run_and_iteration(self):
        assert len(load_curves(load_runs())) == 4 * 31


@pytest.mark.full
def test_pla_does_not_beat_itself_on_other_seeds(project):
    def five_seeds_from(seed):
        settings = ["pair=0v7", "model=pla", "iterations=200", "repeats=5", f"seed={seed}"]
        return Setup({}, {"0v7": run(*SMALL, *settings, until="evaluate")})

    verdicts = []
    for seed in range(0, 120, 10):
        baseline = five_seeds_from(seed)
        board = leaderboard(Group([baseline, five_seeds_from(seed + 5)]), baseline)
        verdicts += [standing.comparison.verdict for standing in board.standings]
    assert verdicts.count("cannot tell apart") >= 10


LEARNER_AND_GENERATOR = """
import numpy
from pipeline.learners.history import Steps

def flat(problem):
    return Steps.solved([1, 0, 0])

def rows(*, seed):
    X = numpy.random.default_rng(seed).normal(size=(2, 30, 2))
    return X[0], X[0, :, 0] > 0, X[1], X[1, :, 0] > 0
"""


@pytest.fixture(scope="module")
def rows_across_an_edit(tmp_path_factory, empty_store):
    """The leaderboards of runs from before and after an edit to a learner and a data generator."""
    with new_project(tmp_path_factory, empty_store) as project:
        project.write("conf/data/made.yaml", "name: made\n_target_: made.rows\nseed: null\n")
        project.write("conf/model/flat.yaml", "flat:\n  _target_: made.flat\n")
        project.write("made.py", LEARNER_AND_GENERATOR)
        run(*SMALL, "model=flat", "pair=[4v9,3v8]")
        run("data=made", "repeats=3", "plots.gallery=false")
        project.edit("made.py", "[1, 0, 0]", "[-1, 0, 0]")
        project.edit("made.py", "30", "40")
        run(*SMALL, "model=flat")
        run("data=made", "repeats=3", "model=regression", "plots.gallery=false")
        return compare()


def test_runs_of_other_code_are_not_averaged_together(rows_across_an_edit):
    rows = [row for row in rows_across_an_edit if row["model"] == "flat"]
    assert [row["settings"][:5] for row in rows] == ["code=", "code="]
    assert [row["pairs"] for row in rows] == ["1", "1"]


def test_runs_of_another_generator_have_a_leaderboard_of_their_own(rows_across_an_edit):
    verdicts = {row["model"]: row["verdict"] for row in rows_across_an_edit}
    assert verdicts["regression"] == "baseline"


def test_splits_that_overlap_get_no_test(rows_across_an_edit):
    verdicts = {row["model"]: row["verdict"] for row in rows_across_an_edit}
    assert verdicts["pla"] == "no test: the splits overlap"
