"""What each stage depends on, as one digest, so that dvc.yaml lists neither code nor settings.

They are worked out before the data is downloaded, so they come from the jobs and not from specs.
"""

from collections.abc import Iterable

from pipeline.code.codebase import current_codebase
from pipeline.config.job import Job
from pipeline.config.spec import digest_of_value, settings_through
from pipeline.stages import download
from pipeline.stages.inputs import Inputs
from pipeline.stages.planning.grid import data_seeds
from pipeline.stages.planning.plan import prepare_features
from pipeline.storage import digests

_PRESENTATION = {"plots", "separability", "published"}


def stage_digests(jobs: list[Job], inputs: Inputs) -> dict[str, str]:
    """Return a digest for each stage that has outputs. Each covers the stages before it too."""
    builtin = current_codebase().builtin
    of_download = digests.of([_data_keys(job, inputs) for job in jobs])

    extractions = [
        [
            _digest_of_values(job, settings_through("extraction")),
            job.has_automatic_features,
            bool(job.config.select),  # the winner needs features without validation rows
        ]
        for job in jobs
    ]
    of_functions = _function_digests(jobs, inputs)
    of_features = digests.of(of_download, extractions, of_functions, builtin.core.digest)

    trainings = [
        [
            _digest_of_values(job, job.grid),
            job.config.pair,
            job.config.select,
            [model.part.device() for model in job.grid["model"]],
        ]
        for job in jobs
    ]
    of_train = digests.of(of_features, trainings)

    presentations = [job.config.model_dump(mode="json", include=_PRESENTATION) for job in jobs]
    drawing_code = builtin.everything_in(
        "pipeline.stages.outputs.extras", "pipeline.stages.outputs.summary"
    )
    of_evaluate = digests.of(of_train, presentations, drawing_code.digest)
    return {
        "download": of_download,
        "features": of_features,
        "train": of_train,
        "evaluate": of_evaluate,
    }


def _data_keys(job: Job, inputs: Inputs) -> list[object]:
    """Return the cache's key for each data set. Only a user's data function is called for it."""
    keys: list[object] = []
    for data in job.grid["data"]:
        for seed in data_seeds(job, data):
            if data.part.repeatable:
                keys.append(download.key_of_settings(data, seed))
            else:
                keys.append([data.entry, inputs.data(data, seed).folder.name])
    return keys


def _digest_of_values(job: Job, names: Iterable[str]) -> str:
    return digests.of({name: [digest_of_value(v) for v in job.grid[name]] for name in names})


def _function_digests(jobs: list[Job], inputs: Inputs) -> list[list[str]]:
    """Call the user's features and transform functions, and return digests of what they give."""
    with_own = [
        job
        for job in jobs
        if any(part.target for part in job.grid["features"] + job.grid["transform"])
    ]
    prepare_features(with_own, inputs)
    return [[each.folder.name, each.digest] for each in inputs.checksums.values()]
