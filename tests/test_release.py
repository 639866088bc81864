"""What release 28b38f7 stored still opens, and the manuals of both releases still run."""

import csv
import shlex
import sys

import numpy as np
import pytest

from pipeline import Model, load_curves, load_runs, run
from pipeline.commands.main import dispatch
from pipeline.datasets import digits
from tests.project import REPO, Project
from tests.releases import checkout
from tests.test_docs import blocks

RELEASE = "28b38f7"
CREDIT = "examples/synthetic_credit_approval.csv"
COMMANDS = [
    "data=digits pair=4v9 model=[pla,pocket,ratchet,averaged,regression,logistic,exact] seed=3",
    "data=digits pair=3v8 model=pocket model.pocket.margin=2 transform=poly init=regression",
    "data=digits pair=3v8 model=pla features=raw standardize=true repeats=3 iterations=40",
    "data=digits task=ovo features=gradients transform=fourier model=averaged pick=any epochs=2",
    "data=digits task=ovo features=raw model=svm",
    f"data=table data.train={CREDIT} model=pocket pick=cyclic",
]
STORE = """
import sys, numpy, pipeline
from pipeline.datasets import digits
from pipeline.datasets.table import read_inputs
from pathlib import Path
assert Path(pipeline.__file__).parents[1] == Path.cwd()
for command in sys.argv[2:]:
    for result in pipeline.run(*command.split(), "plots.gallery=false"):
        model = pipeline.Model.load(result.folder / "model.npz")
        table = not model.schema.side
        X = read_inputs(Path(sys.argv[1]), model.schema) if table else digits.load(None).test.X
        numpy.savez(result.folder / "said.npz", X=X, answers=model.predict(X))
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The released checkout after its commands, with its code and conf/ then moved aside."""
    project = Project(tmp_path_factory.mktemp("released"))
    checkout.extract(RELEASE, project.root)
    project.sh(
        sys.executable, "-c", STORE, CREDIT, *COMMANDS, env={"PYTHONPATH": str(project.root)}
    )
    for name in ("pipeline", "conf"):
        (project.root / name).rename(project.root / f"released-{name}")
    return project


def test_what_the_release_stored_opens_whole_and_is_computed_the_same(
    released, monkeypatch, capsys
):
    monkeypatch.chdir(released.root)
    old = sorted(released.root.glob("outputs/runs/*"))
    assert len(old) == 12
    for folder in old:
        said = np.load(folder / "said.npz")
        assert (Model.load(folder / "model.npz").predict(said["X"]) == said["answers"]).all()

    dispatch(["report"])
    with (released.root / "outputs/report/runs.csv").open(encoding="utf-8") as file:
        assert len(list(csv.DictReader(file))) == 12
    assert "no test: no answers kept" in (released.root / "outputs/report/report.html").read_text()
    assert load_curves(load_runs()).run_id.nunique() == 12
    np.savetxt("rows.csv", digits.load(None).test.X[:3], delimiter=",")
    assert len(released.pocketline("predict", "ovo svm", "rows.csv").splitlines()) == 5

    # The same commands today: the same walks and weights, and each run is then shown once.
    new = [r for command in COMMANDS for r in run(*command.split(), "plots.gallery=false")]
    for result in new:
        (then,) = [f for f in old if f.name[:-13] == result.folder.name[:-13]]
        was, now = (
            np.loadtxt(f / "trace.csv", delimiter=",", skiprows=1) for f in (then, result.folder)
        )
        was_model, model = (np.load(f / "model.npz") for f in (then, result.folder))
        if result.name == "ovo averaged":
            # Averaging now goes on once a pair's walk has converged, which takes some iterations.
            assert np.array_equal(was[:2], now[:2])
        elif "logistic" in result.name:
            assert np.allclose(was, now) and np.allclose(was_model["w"], model["w"])
        else:
            assert np.array_equal(was, now), result.name
            assert all(np.array_equal(was_model[k], model[k]) for k in was_model if k != "about")
    assert len(released.runs()) == 24
    assert set(load_runs().code_digest) == {result.tags["code_digest"] for result in new}
    assert len(load_runs()) == 12

    capsys.readouterr()
    dispatch(["verify", *map(str, old[:3])])
    assert capsys.readouterr().out.count("the same, although this has changed: the code") == 3


def runnable_blocks(page):
    """Return a page's files, commands and programs, each as its language, title and text."""
    if not page.exists():
        return []
    return [block for block in blocks(page) if block[1] or block[0] in ("sh", "python")]


def is_run_by_todays_manual(page):
    """Tell whether today's page of this name has all the same blocks, in the same order."""
    todays = iter(runnable_blocks(REPO / "docs" / page.name))
    return all(block in todays for block in runnable_blocks(page))


def run_pages(pages, project):
    """Write the pages' files, and run their commands and programs in one process."""
    statements = ["from pipeline.commands.main import dispatch"]
    for page in pages:
        for language, title, code in runnable_blocks(page):
            if title:
                project.write(title, code)
            elif language == "python":
                statements.append(code)
            else:
                statements += [f"dispatch({shlex.split(line)[1:]})" for line in code.splitlines()]
    project.sh(sys.executable, "-c", "\n".join(statements))


@pytest.mark.full
@pytest.mark.parametrize("commit", [RELEASE, checkout.RELEASE])
def test_the_released_manual_still_runs(commit, tmp_path, mirror, empty_store):
    """`test_docs.py` runs the pages whose blocks are all still in the manual."""
    checkout.extract(commit, tmp_path, "docs")
    pages = sorted(tmp_path.glob("docs/*.md"))
    assert sum(len(runnable_blocks(page)) for page in pages) > 20
    changed = [page for page in pages if not is_run_by_todays_manual(page)]
    clone = Project.clone(tmp_path / "clone", git=False, store=empty_store)
    run_pages(changed, clone)
    assert {logged.info.status for logged in clone.runs()} == ({"FINISHED"} if changed else set())
