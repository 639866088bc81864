"""What each stage depends on, as one digest, so that dvc.yaml lists neither code nor settings."""

from dataclasses import replace

from pipeline.config.job import Job
from pipeline.engine import data
from pipeline.engine.context import Context
from pipeline.engine.plan import prepare
from pipeline.engine.source import Sources
from pipeline.storage import digests

_PRESENTATION = {"plots", "separability", "published"}
_NOT_SETTINGS = {"tracking", "force", "dry_run", *_PRESENTATION}


def digests_of(jobs: list[Job], context: Context) -> dict[str, str]:
    """Each covers the stages before it too."""
    rows = [
        (each.entry, data.key_of(each, seed, context)[0])
        for job in jobs
        for each in job.data
        for seed in (job.config.seed if each.options.get("seed", 0) is None else [0])
    ]
    features = [
        [
            [each.digest for each in job.features],
            job.config.features["name"],
            bool(job.config.select),
        ]
        + [job.axes[key] for key in ("deskew", "augment", "validation", "folds")]
        for job in jobs
    ]
    training = [
        [
            job.config.model_dump(mode="json", exclude=_NOT_SETTINGS),
            [part.digest for part in job.components],
            [each.part.device() for each in job.model],
        ]
        for job in jobs
    ]
    presentation = [job.config.model_dump(mode="json", include=_PRESENTATION) for job in jobs]
    download = digests.of(rows)
    extract = digests.of(download, features, _returned(jobs, context), context.core.digest)
    train = digests.of(extract, training)
    evaluate = digests.of(
        train, presentation, context.code_digest("engine.extras", "engine.summary")
    )
    return {"download": download, "features": extract, "train": train, "evaluate": evaluate}


def _returned(jobs: list[Job], context: Context) -> list[tuple[str, str]]:
    """Call the user's features and transform functions, and return digests of what they give."""
    own = [job for job in jobs if any(part.target for part in job.components)]
    sources = Sources(context, force=False)
    prepare(own, sources, replace(context, until="features"))
    returned = [each for source in sources.sources.values() for each in source.returned.values()]
    return [(each.folder.name, each.digest) for each in returned]
