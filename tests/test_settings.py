"""Settings: every choice composes, and a bad one is refused in one message."""

import shlex
import tomllib

import pytest

from pipeline import PocketlineError, run
from pipeline.config.pairs import Pair, resolve_pairs
from tests.parts import job
from tests.project import REPO

ALL_CHOICES = [f"{file.parent.name}={file.stem}" for file in sorted(REPO.glob("conf/*/*.yaml"))]
CHOICES = [choice for choice in ALL_CHOICES if "cnn" not in choice and choice != "data=table"]
"""Those that need neither PyTorch nor a file."""


def chosen_names(config, group):
    return list(config.model) if group == "model" else [getattr(config, group)["name"]]


@pytest.mark.parametrize("choice", [c for c in CHOICES if not c.startswith("experiment=")])
def test_every_choice_is_valid_alone(choice):
    group, _, name = choice.partition("=")
    assert name in chosen_names(job(REPO, choice).config, group)


@pytest.fixture(scope="module")
def default_config():
    return job(REPO).config


@pytest.mark.parametrize("preset", [c for c in CHOICES if c.startswith("experiment=")])
def test_every_preset_is_valid_and_changes_something(preset, default_config):
    assert job(REPO, preset).config != default_config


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
    assert project.runs() == []
    assert not (project.root / "outputs").exists()
    needs_the_data = " " in arguments and "table" not in arguments
    assert (project.root / "data").exists() == needs_the_data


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
    assert output.startswith("Error: ")
    assert "Out of memory" not in output


@pytest.mark.parametrize(
    ("typed", "first", "second"),
    [("AVID v very vivid", 0, 1), ("vvvavid", 2, 0), ("vv vs rest", 2, None)],
)
def test_a_pair_of_words_is_read_whatever_its_letters(typed, first, second):
    classes = ["avid", "very vivid", "vv"]
    assert resolve_pairs([typed], classes) == [Pair.of(first, second, classes)]


def test_yes_is_the_first_class_unless_a_pair_is_given():
    assert resolve_pairs(None, ["no", "yes"]) == [Pair.of(1, 0, ["no", "yes"])]


def test_cfg_shows_the_composed_settings(project):
    assert "pair: 0v7" in project.pocketline("data=digits", "--cfg", "job")


def test_help_lists_the_commands(project):
    assert "label tables and pictures" in project.pocketline("--help")


def test_the_version_is_the_projects_own(project):
    version = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["version"]
    assert project.pocketline("--version") == f"pocketline {version}\n"


@pytest.mark.parametrize("change", ["model=pocket", "transform=none", "features=raw"])
def test_the_command_line_beats_a_preset(change):
    group, _, name = change.partition("=")
    assert name in chosen_names(job(REPO, "experiment=mnist_best", change).config, group)
