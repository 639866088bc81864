"""Installing as users do. These need a package index."""

import os
import shutil
import sys
import tomllib

import pytest

from tests.project import REPO, SMALL, Project, need

pytestmark = pytest.mark.full
UV = (sys.executable, "-m", "uv")


def install(project, name, *what):
    """Make a virtual environment called `name`, and return the variables that activate it."""
    project.sh(*UV, "venv", "--quiet", "--python", sys.executable, name)
    project.sh(*UV, "pip", "install", "--quiet", "--python", name, *what)
    return {"PATH": f"{project.root / name / 'bin'}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    clone = Project.clone(tmp_path_factory.mktemp("wheel") / "clone")
    clone.sh(*UV, "build", "--quiet", "--wheel")
    return next(clone.root.glob("dist/*.whl"))


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize(
    "machine", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin"]
)
def test_the_pins_need_no_compiler_on_other_machines(tmp_path, machine, python):
    # Hydra's parser is pure Python, and the version that Hydra asks for has no wheel at all.
    wheels = ["--only-binary", ":all:", "--no-binary", "antlr4-python3-runtime"]
    there = ["--python-platform", machine, "--python-version", python, "--target", tmp_path]
    pinned = ["-r", "pyproject.toml", "-c", "constraints.txt", "--extra", "dev"]
    Project(REPO).sh(*UV, "pip", "install", "--dry-run", *wheels, *there, *pinned)


def test_installed_from_git(tmp_path, project):
    clone = Project.clone(tmp_path / "clone")
    install(project, "env", "-c", REPO / "constraints.txt", f"git+{clone.root.as_uri()}")
    project.sh("env/bin/pocketline", "data=digits", "pair=4v9")
    project.assert_complete(2, points=1001)


def test_a_study_of_ones_own_from_a_wheel_in_an_empty_folder(tmp_path, wheel, mirror):
    env = install(Project(tmp_path), "env", "-c", REPO / "constraints.txt", wheel)
    Project(tmp_path).sh("pocketline", "init", "study", env=env)
    study = Project(tmp_path / "study")
    with (study.root / "rules.py").open("a") as file:
        file.write("@pipeline.rule\ndef mine(s, xx, t):\n    return 0.5 if s <= 0.1 else 0.0\n")
    study.write("conf/model/mine.yaml", "mine:\n  _target_: rules.mine\n")
    study.edit("conf/config.yaml", "relax]", "relax, mine]")
    assert "Logged 3 runs." in study.sh("dvc", "repro", env=env)
    study.edit("rules.py", "s <= 0.1", "s <= 9")
    assert "Logged 2 runs; 1 already" in study.sh("dvc", "repro", env=env)
    rules_of_the_edited_file = {run.data.params["model"] for run in study.runs()[:2]}
    assert rules_of_the_edited_file == {"mine", "relax"}

    study.sh("git", "config", "user.name", "Tests")
    study.sh("git", "config", "user.email", "tests@example.invalid")
    study.commit()
    assert "Logged 1 run; 2 already" in study.sh(
        "dvc", "exp", "run", "--temp", "-S", "model.relax.rate=1", env=env
    )
    assert "4 runs are in" in study.sh("pocketline", "report", env=env)


def test_the_lowest_versions_work_and_their_store_opens_under_the_highest(project, wheel):
    direct = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"]
    # MLflow 3.10 does not say that it needs an SQLAlchemy below 2.1.
    lowest = install(
        project, "lowest", "--resolution", "lowest-direct", *direct, wheel, "sqlalchemy==2.0.44"
    )
    highest = install(project, "highest", wheel)
    shutil.rmtree(project.root / "mlruns")
    project.write(
        "conf/model/knn.yaml", "knn:\n  _target_: sklearn.neighbors.KNeighborsClassifier\n"
    )
    job = ["pocketline", "data=digits", "pair=4v9", "model=[pla,pocket]", "plots.replay=2"]
    project.sh(*job, "tracking.log_model=true", env=lowest)
    table = ["data=table", f"data.train={REPO}/examples/synthetic_credit_approval.csv"]
    project.sh("pocketline", *table, "model=[knn,logistic]", "folds=2", env=lowest)
    assert "4 runs are in" in project.sh("pocketline", "report", env=lowest)
    before = (project.root / "mlruns/mlflow.db").read_bytes()

    assert "4 runs are in" in project.sh("pocketline", "report", env=highest)
    (backup,) = project.root.glob("mlruns/mlflow.db.*.backup")
    assert len(backup.read_bytes()) == len(before)
    assert (project.root / "mlruns/mlflow.db").read_bytes() != before
    assert "Logged 0 runs; 2 already" in project.sh(*job, env=highest)
    assert "Logged 2 runs." in project.sh(*job, "seed=1", env=highest)
    assert "6 runs gave the same numbers" in project.sh("pocketline", "verify", env=highest)


def test_an_mlflow_2_server_gets_everything_and_its_postgresql_is_never_touched(project):
    need(shutil.which("slurmd") and os.geteuid() == 0, "needs Slurm and PostgreSQL, as root")
    old = install(
        project, "old", "mlflow==2.22.*", "sqlalchemy<2.1", "setuptools<80", "psycopg2-binary"
    )
    command = "pocketline " + " ".join(SMALL)
    revision = "psql -h 127.0.0.1 -U postgres -Atc 'SELECT version_num FROM alembic_version'"
    script = f"""set -e; PATH='{os.environ["PATH"]}'; {revision}
        {command} plots.replay=2 tracking.log_model=true; {command} plots.replay=3
        for scheme in postgresql postgresql+psycopg2; do
          MLFLOW_TRACKING_URI=$scheme://postgres@127.0.0.1/postgres {command} --dry-run || true
        done
        {revision}; rm -r outputs; {command}; pocketline report
        psql -h 127.0.0.1 -U postgres -qc 'CREATE DATABASE empty'
        export MLFLOW_TRACKING_URI=postgresql://postgres@127.0.0.1/empty
        {command} --dry-run; psql -h 127.0.0.1 -U postgres empty -c '\\dt'; {command}"""
    output = project.sh(REPO / "cluster/loopback.sh", "sh", "-c", script, env=old)
    assert output.count("0584bdc529eb") == 2
    assert output.count("another version of MLflow") == 2
    assert output.count("Logged 2 runs.") == 2
    assert output.count("Logged 0 runs; 2 already") == 2
    assert "2 runs are in" in output
    assert "Did not find any" in output


def test_make_run_sets_up_a_fresh_clone_and_leaves_it_clean(tmp_path, mirror):
    clone = Project.clone(tmp_path / "a clône")
    output = clone.sh(
        "make",
        "run",
        env={"PATH": os.environ["PATH"].replace(str(REPO), "/absent"), "PYTHON": sys.executable},
    )
    assert "1v5 pocket" in output
    assert ".venv/bin/pocketline ui" in output
    assert clone.sh("git", "status", "--porcelain") == ""
    clone.assert_complete(2, points=1001)
