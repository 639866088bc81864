"""Settings: every choice composes, and a bad one is refused in one message."""

import shlex
import tomllib

import pytest

from pipeline import PocketlineError, run
from pipeline.config.pairs import Pair, resolve_pairs
from tests.parts import job
from tests.project import REPO

CHOICES = [f"{p.parent.name}={p.stem}" for p in sorted(REPO.glob("conf/*/*.yaml"))]


@pytest.mark.parametrize("choice", [c for c in CHOICES if "cnn" not in c and c != "data=table"])
def test_every_choice_is_valid_alone(choice):
    group, _, name = choice.partition("=")
    settings = job(REPO, choice).config
    if group == "experiment":
        assert settings != job(REPO).config
    else:
        assert name in (settings.model if group == "model" else [getattr(settings, group)["name"]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pair=1v1", "names one class twice"),
        ("pair=1v12", "does not name two classes"),
        ("pair=1_5", "like pair=0v1"),
        ("pair=1,5", "like pair=4v9"),
        ("seed=1,5", "or add -m"),
        ("transform.degree=3", "transform=poly transform.degree="),
        ("margin=1", "model=ratchet model.ratchet.margin="),
        ("data=table data.train=a.csv data.ignore=name", r"data.ignore=\[name\]"),
        ("iterations=-1", "iterations=-1 is not valid"),
        ("iterations=[]", "at least 1 item"),
        ("iterations=1e12", "less than or equal to 20000000"),
        ("iteratons=5", "Did you mean 'iterations'"),
        ("+iteratons=5", "Did you mean 'iterations'"),
        ("model=poket", "Did you mean 'pocket'"),
        ("model=thermal", "write conf/model/thermal.yaml"),
        ("model.pla.margn=1", "Did you mean 'margin'"),
        ("pick=random", "'mistake', 'any', 'cyclic' or 'shuffle'"),
        ("model.pla.margin=-1", "model.pla.margin=-1 is not valid"),
        ("model.regression.ridge=1", "model=regression model.regression.ridge="),
        ("trian", "no command 'trian'"),
        ("data=table", "data.train needs a value"),
        ("data=table data.train=absent.csv", "no such file"),
        ("data=circle features=textbook", "not images"),
        ("data=circle train_size=5000", "200 training rows"),
        ("data=digits features=raw model=exact", "NP-hard"),
        (
            "data=digits features=raw transform=poly transform.degree=9",
            "GB of memory.*lower transform.degree",
        ),
        (
            "data=circle data.test_size=200000 transform=fourier transform.components=9999999",
            "lower transform.components",
        ),
        ("data=digits epochs=1000000", "20,000,000 iterations"),
        (f"data=digits pair=all seed=[{','.join(map(str, range(300)))}]", "27,000 runs"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_setting_is_refused_before_any_run(project, arguments, message):
    with pytest.raises(PocketlineError, match=message):
        run(*shlex.split(arguments))
    assert project.runs() == [] and not (project.root / "outputs").exists()
    assert (project.root / "data").exists() == (
        arguments.count(" ") > 0 and "table" not in arguments
    )


def test_the_command_gives_one_line_and_leaves_nothing(project):
    output = project.pocketline("-m", "data=digits", "pair=0v1,1v1", fails=True)
    assert output == "Error: pair=1v1 names one class twice. Name two different ones.\n"
    assert [path.name for path in project.root.iterdir()] == ["mlruns"]


@pytest.mark.parametrize(
    "arguments",
    [
        "-m seed=range(0,1000000000000)",
        "data=digits transform=fourier transform.components=1000000000",
        "data=digits features=raw transform=poly transform.degree=30",
        "data=circle data.size=100000000000",
    ],
)
def test_a_refusal_fits_in_little_memory_and_time(project, arguments):
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    env = {"OPENBLAS_NUM_THREADS": "1"}
    output = project.pocketline(*arguments.split(), fails=True, preexec_fn=cap, env=env)
    assert output.startswith("Error: ") and "Out of memory" not in output


def test_pairs_of_words():
    classes = ["avid", "very vivid", "vv"]
    assert resolve_pairs(["AVID v very vivid", "vvvavid", "vv vs rest"], classes) == [
        Pair(0, 1), Pair(2, 0), Pair(2, None),
    ]  # fmt: skip
    assert resolve_pairs(None, ["no", "yes"]) == [Pair(1, 0)]


def test_hydras_own_flags_work(project):
    assert "pair: 0v7" in project.pocketline("data=digits", "--cfg", "job")
    assert "label tables and pictures" in project.pocketline("--help")


def test_the_version_is_the_projects_own(project):
    version = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["version"]
    assert project.pocketline("--version") == f"pocketline {version}\n"


@pytest.mark.parametrize("change", ["model=pocket", "transform=none", "features=raw"])
def test_the_command_line_beats_a_preset(change):
    group, _, name = change.partition("=")
    settings = job(REPO, "experiment=mnist_best", change).config
    assert name in (settings.model if group == "model" else [getattr(settings, group)["name"]])
