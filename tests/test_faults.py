"""Signals, full disks and missing permissions."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from pipeline.commands.quickstart import emptied_by_dvc
from tests.project import QUICKSTART, REPO, Project, kill_tree, need, wait_for

pytestmark = pytest.mark.full

GRID = ["data=digits", "pair=[4v9,3v8,2v5,1v8]", "seed=[0,1,2]", "iterations=200"]


def can_unshare():
    command = ["unshare", "-rmn", "true"]
    return shutil.which("unshare") and subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_the_same_command_completes_an_interrupted_sweep(project, number):
    process = project.start(
        "pocketline", *GRID, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_for(lambda: len(list(project.root.glob("mlruns/artifacts/*"))) >= 2)
    process.send_signal(getattr(signal, number))
    output, _ = process.communicate()
    assert process.returncode != 0
    assert "Traceback" not in output
    if number != "SIGKILL":
        assert "same command carries on" in output
    project.pocketline(*GRID)
    project.assert_complete(24, points=201)


@pytest.mark.parametrize("interface", ["command", "dvc"])
def test_sigkill_at_twenty_seeded_moments(tmp_path, interface):
    project = Project.clone(tmp_path / "clone")
    project.edit("conf/config.yaml", "data: usps", "data: digits")
    project.edit("conf/config.yaml", "seed: 0", "seed: [0, 1, 2]")
    project.edit("conf/data/digits.yaml", "pair: 0v7", "pair: [4v9, 3v8]")
    command = ["pocketline"] if interface == "command" else ["dvc", "repro"]

    def wipe():
        for name in ("data", "outputs", "mlruns", ".dvc/cache"):
            shutil.rmtree(project.root / name, ignore_errors=True)

    def traces():
        return sorted(file.read_bytes() for file in project.root.glob("outputs/**/trace.csv"))

    project.sh(*command)  # so that compiling is not most of the time
    wipe()
    start = time.monotonic()
    project.sh(*command)
    whole = time.monotonic() - start
    expected = traces()
    rng = random.Random(0)
    for moment in range(20):
        wipe()
        process = project.start(*command)
        time.sleep(whole * (moment + rng.random()) / 20)
        kill_tree(process)
        emptied = emptied_by_dvc(project.root)
        if emptied:  # DVC stops before any stage can mend these
            assert emptied[0].name in project.sh(*command, fails=True)
            project.sh(*QUICKSTART)
        else:
            project.sh(*command)
        Project(project.root).assert_complete(12, points=1001)
        assert traces() == expected


@pytest.mark.parametrize("size", ["200k", "2500k", "3500k"])
def test_a_full_disk_is_named_and_the_next_run_finishes(project, size):
    need(can_unshare(), "needs unshare, to mount a small disk")
    (project.root / "disk").mkdir()
    command = "pocketline data=digits 'seed=[0,1,2,3,4,5]' pair=4v9 iterations=200"
    script = f"mount -t tmpfs -o size={size} none disk && cd disk && ! {command} && "
    script += f"mount -o remount,size=100m . && {command} && cp -r . ../copy"
    assert "disk is full" in project.sh("unshare", "-rm", "sh", "-c", script)
    Project(project.root / "copy").assert_complete(12, points=201)


def read_only(folder):
    """Return the shell commands that mount a folder read-only over itself."""
    need(can_unshare(), "needs unshare, to mount read-only folders")
    return f"mount --bind {folder} {folder} && mount -o remount,ro,bind {folder}"


def test_a_read_only_folder_is_named(project):
    script = f"{read_only('$PWD')} && cd $PWD && pocketline data=circle"
    output = project.sh("unshare", "-rm", "sh", "-c", script, fails=True)
    assert "a folder that you can write to" in output


def test_a_read_only_install_keeps_its_compiled_code_in_the_project(project):
    script = f"{read_only('$0')} && pocketline evaluate data=circle"
    project.sh("unshare", "-rm", "sh", "-c", script, REPO / "pipeline", env={"HOME": os.devnull})
    assert list(project.root.glob("outputs/.numba/*/*.nbi"))


def run_offline(project, *overrides, fails=False):
    need(can_unshare(), "needs unshare, to take the network away")
    command = ["unshare", "-rn", "pocketline", *overrides]
    return project.sh(*command, fails=fails, env={"POCKETLINE_MIRROR": ""})


def test_with_no_network_the_real_sources_fail_and_digits_is_offered(project):
    output = run_offline(project, fails=True)
    assert output.count("no connection") == 3
    assert "data=digits" in output


def test_digits_needs_no_network(project):
    assert "Logged 2 runs" in run_offline(project, "data=digits")
