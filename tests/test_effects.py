"""A typed setting has its effect, or the command says that it has none."""

import pytest

from pipeline import PocketlineError, run
from tests.project import SMALL


@pytest.mark.parametrize(
    ("typed", "note", "count"),
    [
        ("task=ovo model=regression", "pair has no effect", 1),
        ("model=pla epochs=1", "iterations has no effect", 1),
        ("model=regression repeats=5", "repeats has no effect", 1),
        ("model=regression pick=any", "pick has no effect", 1),
        ("model=svm model.svm.degree=[2,3]", "model.svm.degree has no effect", 1),
        ("model=pla pick=cyclic seed=[0,1]", "seed has no effect", 1),
        ("model=[pla,logistic] seed=[0,1]", "seed has no effect on logistic", 3),
        ("model=centroid seed=[0,1]", "gave the very same result", 2),
        ("model=centroid repeats=5", "counts as one", 1),
    ],
)
def test_what_can_have_no_effect_is_said_and_makes_no_duplicates(
    centroids, capsys, typed, note, count
):
    results = run(*SMALL, *typed.split(), until="evaluate")
    assert note in capsys.readouterr().out
    assert len(results) == count
    assert not any("E_out_p05" in result.metrics for result in results)


def test_typed_iterations_beat_a_presets_epochs(project, capsys):
    (result,) = run("experiment=mnist_linear", "data=digits", "iterations=10", until="evaluate")
    assert result.metrics["iterations_done"] == 10
    assert "no effect" not in capsys.readouterr().out


def test_overlapping_repeats_are_refused_with_a_remedy(project):
    with pytest.raises(PocketlineError, match=r"as in seed=\[0,5,10\]"):
        run(*SMALL, "seed=0,1,2", "repeats=5", multirun=True)


def test_the_remedy_for_overlapping_repeats_works(project):
    assert len(run(*SMALL, "seed=[0,5,10]", "repeats=5", "model=pla", until="evaluate")) == 3
