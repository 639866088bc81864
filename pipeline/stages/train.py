"""The train stage: fit each seed of each spec. It never opens the test set.

When a command stops after this stage, as under DVC, the trajectories are saved for `evaluate`.
Otherwise `train_and_evaluate` calls `train`, one seed at a time, and nothing is saved in between.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pipeline.config.spec import RunSpec
from pipeline.stages.inputs import Inputs
from pipeline.stages.live import Watch
from pipeline.stages.planning.fingerprints import fingerprint
from pipeline.stages.sample import Sample
from pipeline.stages.sharing import Training, for_each_seed, one_by_one, trainings_by_rows
from pipeline.storage import digests, folders
from pipeline.storage.arrays import Arrays, pack, read_arrays, unpack
from pipeline.storage.folders import FOR_RUNS

MOST_WAITING_BYTES = 2**26
"""So much of one training's seeds may wait in memory, to be saved in one file."""
_FILE = "trained.npz"


def train(training: Training, sample: Sample) -> Arrays:
    """Train one seed, and return its trajectory as arrays.

    `evaluate` always starts from these, so a run is the same whether or not they were saved.
    """
    trajectory = training.learner.train(sample.training_set, training.budgets)
    return trajectory.as_arrays()


def train_and_save(
    run_folders: Mapping[RunSpec, Path], inputs: Inputs, watch: Watch
) -> dict[RunSpec, Exception]:
    """Train the specs, and save their trajectories with the names of the runs that they are for.

    Return the failures.
    """

    trained: dict[Training, list[Arrays]] = defaultdict(list)

    def train_seed(training: Training, sample: Sample) -> list[None]:
        with watch.working_on(training.specs):
            arrays = train(training, sample) | {"seed": np.array(sample.seed)}
        size = sum(array.nbytes for array in arrays.values())
        if size * len(training.seeds) >= MOST_WAITING_BYTES:
            folder = _folder(training, inputs) / str(sample.seed)
            folders.write(folder, {_FILE: pack([arrays])})
            arrays = {}
        trained[training].append(arrays)
        return [None] * len(training.specs)

    failures = {}
    for trainings in trainings_by_rows(list(run_folders), inputs):
        for spec, outcome in for_each_seed(trainings, one_by_one(train_seed), inputs).items():
            if isinstance(outcome, Exception):
                failures[spec] = outcome
        for training, seeds in trained.items():
            if len(seeds) == len(training.seeds):
                _save(training, seeds, [run_folders[spec] for spec in training.specs], inputs)
        trained.clear()
    return failures


def _save(training: Training, seeds: list[Arrays], run_folders: list[Path], inputs: Inputs) -> None:
    """Write the seeds that have waited in one file. `clean` keeps it until its runs are done."""
    in_order = sorted(filter(None, seeds), key=lambda arrays: int(arrays["seed"]))
    files: folders.Files = {
        _FILE: pack(in_order) if in_order else {},
        FOR_RUNS: folders.as_json([folder.name for folder in run_folders]),
    }
    folders.write(_folder(training, inputs), files)


class SavedTraining:
    """What `train_and_save` left on disk for one training, if anything."""

    def __init__(self, training: Training, inputs: Inputs) -> None:
        self._folder = _folder(training, inputs)
        self._exists = self._folder.exists()
        self._in_one_file = _read(self._folder) if self._exists else {}

    def of_seed(self, seed: int) -> Arrays | None:
        """Return a seed's trajectory as arrays, or None if it was not saved."""
        if not self._exists:
            return None
        return self._in_one_file.get(seed) or _read(self._folder / str(seed)).get(seed)


def _read(folder: Path) -> dict[int, Arrays]:
    if not folders.is_whole(folder):
        return {}
    seeds = unpack(read_arrays(folder / _FILE))
    return {int(arrays.pop("seed")): arrays for arrays in seeds}


def _folder(training: Training, inputs: Inputs) -> Path:
    digest = digests.of([fingerprint(spec, inputs) for spec in training.specs])
    return inputs.context.workspace.trained(digest[:16])
