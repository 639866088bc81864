"""The same commands give the same results as in release 8d2ae0c, but for the listed changes.

`releases/study.py` has the commands: every learner, task, pick, readout, start and kind of data.
Both sides are run through the public interface alone, so the code under it is free to change.
The released side is kept in pytest's cache.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.util import find_spec

import pytest

from tests.project import REPO, need
from tests.releases import checkout, recording
from tests.releases.differences import describe, differences

pytestmark = pytest.mark.full


@dataclass(frozen=True)
class Change:
    """Values that may differ from the release's. Subjects and keys are shell patterns."""

    subject: str
    keys: tuple[str, ...]
    reason: str
    params: tuple[str, ...] = ()
    """It holds only for runs with each of these, written as `key=value`."""

    def allows(self, difference, released):
        values = released.get(difference.subject, {})
        params = {f"{key}={value}" for key, value in values.items() if key.startswith("params/")}
        return (
            fnmatchcase(difference.subject, self.subject)
            and any(fnmatchcase(difference.key, key) for key in self.keys)
            and all(f"params/{param}" in params for param in self.params)
        )


THE_WEIGHTS_AND_THEIR_ERRORS = (
    "model.npz/w",
    "snapshots.npz/*",
    "shown weights/*",
    "predictions",
    "answers.npz/answer",
    "answers.npz/loss",
    "answers.npz/signal",
    "confusion.csv/*",
    "tags/most_confused",
    "trace.csv/*",
    "metrics/E_*",
    "metrics/errors_*",
    "metrics/cross_entropy_*",
    "metrics/gap",
    "metrics/vc_bound",
    "metrics/precision_out",
    "metrics/recall_out",
    "metrics/roc_auc_out",
)
THE_LENGTH_OF_THE_WALK = ("metrics/iterations_done", "metrics/converged")

CHANGES = [
    Change(
        "*",
        ("tags/fingerprint", "tags/code_digest"),
        "They are digests of the code.",
    ),
    Change(
        "*",
        ("shown weights/*",),
        "Weights are shown in the data's own units. The stored ones stay as they were.",
        params=("standardize=true",),
    ),
    Change(
        "averaging that ends early*",
        (*THE_WEIGHTS_AND_THEIR_ERRORS, *THE_LENGTH_OF_THE_WALK),
        "Averaging runs to the end of the budget. The release stopped when the walk converged.",
    ),
    Change(
        "keep under pick=mistake: *",
        (*THE_WEIGHTS_AND_THEIR_ERRORS, *THE_LENGTH_OF_THE_WALK, "metrics/updates"),
        "A point at which only `keep` would change the weights counts as a mistake too.",
    ),
    Change(
        "a rule like PLA on two features: *",
        THE_WEIGHTS_AND_THEIR_ERRORS,
        "A user's rule is never taken for PLA, whose loop on two features draws other mistakes.",
    ),
    Change(
        "logistic folds cut short: *",
        ("metrics/E_cv",),
        "Each fold starts from zeros. The release started from weights that saw its held-out rows.",
    ),
]


@pytest.fixture(scope="module")
def released(released_study):
    return checkout.read(released_study, recording.RECORDING)


def test_every_result_is_the_released_one_but_for_the_listed_changes(released, tmp_path):
    checkout.run_study(REPO, tmp_path)
    today = checkout.read(tmp_path, recording.RECORDING)
    unexplained = [
        difference
        for difference in differences(released, today)
        if not any(change.allows(difference, released) for change in CHANGES)
    ]
    if unexplained:
        pytest.fail(describe(unexplained), pytrace=False)


def test_the_release_ran_every_command_of_the_study(released):
    assert [subject for subject in released if subject.endswith(": refused")] == []
    assert len([subject for subject in released if subject.startswith("predict: ")]) == 2


@pytest.mark.parametrize("group", ["model", "features", "transform", "data"])
def test_the_study_has_every_released_choice_that_needs_no_download(released, group, tmp_path):
    need(group != "model" or find_spec("torch"), "needs PyTorch")
    checkout.extract(checkout.RELEASE, tmp_path, "conf")
    choices = {path.stem for path in tmp_path.glob(f"conf/{group}/*.yaml")} - {"usps", "mnist"}
    used = {values.get(f"params/{group}") for values in released.values()}
    assert choices
    assert choices <= used
