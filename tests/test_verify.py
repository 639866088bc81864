"""The same run gives the same numbers, and `verify` says why where it does not."""

import os
import shutil

import pytest

from pipeline import PocketlineError, run
from pipeline.commands.main import dispatch
from tests.project import SMALL


def test_verify_says_what_differs_and_changes_nothing(centroids, capsys):
    run(*SMALL, "model=[centroid,pocket]")

    def everything():
        files = [
            f for name in ("mlruns", "outputs", "data") for f in (centroids.root / name).rglob("*")
        ]
        return {file: file.read_bytes() for file in files if file.is_file()}

    before = everything()
    dispatch(["verify"])
    assert "2 runs gave the same numbers" in capsys.readouterr().out
    centroids.edit("helper.py", "SIGN = 1", "SIGN = -1")
    with pytest.raises(PocketlineError, match="1 of 2 runs"):
        dispatch(["verify"])
    assert "What has changed: the code (model)" in capsys.readouterr().out
    assert everything() == before

    centroids.store.client.set_tag(
        centroids.runs()[0].info.run_id, "command", "pocketline +model.pla._target_=os.x"
    )
    with pytest.raises(PocketlineError, match=r"^1 of 1 run could not be computed"):
        dispatch(["verify", "4v9 pocket"])
    assert "could run code" in capsys.readouterr().out


@pytest.mark.full
def test_no_result_depends_on_the_number_of_cores(project, mirror):
    def files(cores):
        command = (
            "evaluate features=gradients augment=1 transform=fourier transform.components=700 "
        )
        command += (
            "train_size=1500 task=ovo model=[regression,averaged] iterations=50 plots.gallery=false"
        )
        project.pocketline(*command.split(), preexec_fn=lambda: os.sched_setaffinity(0, cores))
        made = {
            f.parent.name: f.read_bytes() for f in project.root.glob("outputs/runs/*/model.npz")
        }
        shutil.rmtree(project.root / "outputs"), shutil.rmtree(project.root / "data/cache")
        return made

    every = os.sched_getaffinity(0)
    assert len(one := files({min(every)})) == 2 and one == files(every)
