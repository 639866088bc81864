"""Hydra as its users know it."""

import sys
from unittest import mock

import pytest
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser

from pipeline import PocketlineError, run
from pipeline.config import hydra_internals
from pipeline.config.composing import composer
from tests.project import SMALL


def jobs(project, *overrides, multirun=False):
    with composer(project.root / "conf") as conf:
        return [job.raw for job in conf.jobs(list(overrides), multirun)]


def test_a_glob_sweeps_over_choices(project):
    results = run(*SMALL, "model=glob(p*)", multirun=True, until="evaluate")
    assert {r.params["model"] for r in results} == {"pla", "pocket", "passive_aggressive"}


def test_hydras_mode_stands_in_for_the_flag(project):
    assert [job["seed"] for job in jobs(project, "seed=1,2", "hydra.mode=MULTIRUN")] == [1, 2]


def test_a_setting_can_use_hydras_own_values(project):
    names = "tracking.experiment='${hydra:job.name}-${hydra:job.num}'"
    assert len(run(*SMALL, "model=pla", "seed=1,2", "hydra.mode=MULTIRUN", names)) == 2
    assert {e.name for e in project.store.experiments()} >= {"pocketline-0", "pocketline-1"}


@pytest.mark.parametrize(
    "sweep",
    [
        ["pair=1v5,[3v5,4v9]", "model=pla,pocket", "seed=range(2)", "+tracking.tags.k=a,b"],
        ["model.pla.margin=0,1", "features=[raw,textbook]", "experiment=sweep", "pair=1v5,3v5"],
        ["seed=1,2", "++seed=7"],
        ["plots.formats=[png],[pdf,svg]", "plots.formats.0=svg"],
        ["+tracking.tags.a=0", "plots={replay:1},{gallery:false}"],
        ["seed=1,2", "tracking.note='seed ${seed}'"],
        ["seed=1,2", "experiment=named"],
        ["+tracking.tags={a:1},{b:2}", "seed=1,2"],
        ["model.pla.margin=0,1", "+model={pla:{margin:5}}"],
        ["features=[textbook,gradients]", "features.grid=2,3"],
        ["experiment=rivals", "model=regression", "model.pocket.margin=1,2"],
    ],
)
def test_each_job_of_a_sweep_is_what_it_would_be_alone_and_in_hydras_order(project, sweep):
    named = "# @package _global_\ntracking: {note: '${hydra:job.override_dirname}'}\n"
    project.write("conf/experiment/named.yaml", named)
    (batch,) = BasicSweeper.split_arguments(OverridesParser.create().parse_overrides(sweep), None)
    alone = [job for overrides in batch for job in jobs(project, *overrides)]
    assert len(alone) > 1
    assert jobs(project, *sweep, multirun=True) == alone


def test_a_sweep_over_plain_values_composes_once_for_each_choice(project):
    loader = hydra_internals.ConfigLoader
    with mock.patch.object(
        loader, "load_configuration", autospec=True, side_effect=loader.load_configuration
    ) as composing:
        assert len(jobs(project, "seed=range(10)", "model=pla,pocket", multirun=True)) == 20
    assert composing.call_count == 2


@pytest.fixture(params=[[], ["+hydra.job.env_set.WHO=hydra"]], ids=["together", "run by Hydra"])
def models_that_run(project, request):
    """Gives the name and the `C` of each model that runs, where config.yaml has many options."""
    project.write("conf/model/own.yaml", "own: {_target_: rules.own, rate: 1}")
    project.write(
        "conf/config.yaml",
        "defaults: [model: [regression]]\n"
        "model:\n  own: {rate: 2}\n  svm: {C: 3}\n"
        "  whole: {_target_: pipeline.learners.regression.learn, ridge: 5}\n",
    )

    def models(*typed):
        results = run(*SMALL, *request.param, *typed, until="evaluate")
        return {(result.params["model"], result.params.get("C")) for result in results}

    return models


def test_config_yaml_chooses_only_its_defaults_and_models_written_whole(models_that_run):
    assert models_that_run() == {("regression", None), ("whole", None)}


def test_a_typed_model_gets_its_options_from_config_yaml(models_that_run):
    assert models_that_run("model=svm") == {("svm", "3")}


def test_a_plus_adds_a_model(models_that_run):
    assert ("logistic", None) in models_that_run("+model={logistic:{ridge:1}}")


def test_a_typed_option_does_not_choose_its_model_and_says_so(models_that_run, capsys):
    assert ("svm", "4") not in models_that_run("model.svm.C=4")
    assert "its model is not chosen" in capsys.readouterr().out


def test_a_presets_options_do_not_choose_their_models(models_that_run):
    assert models_that_run("experiment=rivals", "model=regression") == {("regression", None)}


def test_a_job_that_hydra_runs_may_list_choices(project):
    by_hydra = "+hydra.job.env_set.WHO=hydra"
    results = run(*SMALL, by_hydra, "model=regression", "features=[raw,textbook]", until="evaluate")
    assert [result.params["features"] for result in results] == ["raw", "textbook"]


def test_callbacks_are_called(project):
    project.write(
        "calls.py",
        "from hydra.experimental.callback import Callback\n"
        "class Say(Callback):\n"
        "    def on_job_end(self, config, job_return, **_):\n        print('ENDED', config.seed)\n"
        "    def on_multirun_end(self, config, **_):\n        print('ALL ENDED')\n",
    )
    project.write("conf/config.yaml", "hydra:\n  callbacks:\n    say: {_target_: calls.Say}\n")
    output = project.pocketline("-m", *SMALL, "model=pla", "seed=1,2")
    for line in ("ENDED 1", "ENDED 2", "ALL ENDED"):
        assert line in output
    project.assert_complete(2, points=31)


def test_run_works_inside_a_users_own_hydra_app(project):
    project.write("conf/config.yaml", "seed: 4\nrate: 0.1\n")
    project.write(
        "app.py",
        "import hydra, pipeline\nfrom hydra.core.hydra_config import HydraConfig\n"
        "@hydra.main('conf', 'config', version_base='1.3')\ndef main(config):\n"
        f"    (result,) = pipeline.run(*{SMALL}, 'model=pla', "
        f"f'seed={{config.seed}}', until='evaluate')\n"
        "    print('GOT', result.params['seed'], HydraConfig.get().job.name)\nmain()\n",
    )
    output = project.sh(sys.executable, "app.py", "-m", "seed=4,5")
    assert "GOT 4 app" in output
    assert "GOT 5 app" in output


def test_any_option_or_group_takes_a_list_and_a_preset_can_sweep(project, capsys):
    project.write(
        "conf/experiment/wide.yaml",
        "# @package _global_\nhydra:\n  sweeper:\n    params:\n"
        "      transform: none,poly\n      seed: 1,2\n",
    )
    grid = ["features=[textbook,gradients]", "features.grid=[2,3]", "standardize=[false,true]"]
    run(*SMALL, "experiment=wide", "model=pla", "seed=7", *grid, "dry_run=true")
    rows = [line for line in capsys.readouterr().out.splitlines() if "4v9 pla" in line]
    assert len(set(rows)) == len(rows) == 3 * 2 * 2


def test_a_partial_config_yaml_is_laid_over_the_packaged_one(project):
    project.write(
        "conf/config.yaml",
        "defaults:\n  - data: digits\n  - model: regression\nmodel:\n"
        "  regression: {ridge: 3}\nfolds: 2\n",
    )
    (result,) = run(until="evaluate")
    assert result.params.items() >= {"data": "digits", "ridge": "3", "folds": "2"}.items()


def test_a_misspelt_key_in_config_yaml_is_refused(project):
    project.write("conf/config.yaml", "defaults: [data: digits]\nfold: 2\n")
    with pytest.raises(PocketlineError, match="Did you mean 'folds'"):
        run()
