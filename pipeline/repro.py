"""The commands in dvc.yaml: `python -m pipeline.repro STAGE`. They read `params.yaml`."""

import os
import sys

import yaml

from pipeline import folders
from pipeline.cli import guarded
from pipeline.errors import PocketlineError
from pipeline.workspace import Workspace

OVERRIDE = "POCKETLINE_DVC_OVERRIDE"
"""How the quick start asks for data=digits without editing conf/."""


def main(stage: str) -> None:
    workspace = Workspace.here(under_dvc=True)
    params = workspace.root / "params.yaml"
    if stage == "track":
        from pipeline.tracking.tracker import tracker

        tracker()
    # DVC composes conf/ itself for `dvc exp run`, with the -S values, but not for `dvc repro`.
    if stage == "params" and "DVC_EXP_NAME" not in os.environ:
        from omegaconf import OmegaConf

        from pipeline.launch import compose

        raw = compose(os.environ.get(OVERRIDE, "").split(), workspace)
        with folders.replacing(params) as file:
            file.write(OmegaConf.to_yaml(raw).encode())

    from pipeline.config import check
    from pipeline.stages.download import file_digests

    job = check(yaml.safe_load(params.read_bytes()), workspace)
    if job.dry_run or job.force:
        raise PocketlineError(
            "Under DVC, use `dvc repro --dry` and `--force` in place of dry_run and force."
        )
    if stage == "params":
        # dvc.yaml cannot depend on a path that params.yaml is about to name, but it can on this.
        with folders.replacing(workspace.cache / "files.json") as file:
            file.write(folders.as_json(file_digests(job, workspace)))
        return
    from pipeline.sweep import execute

    execute([job], workspace, stage, ["dvc", job.model_dump_json()])


if __name__ == "__main__":
    guarded(lambda: main(sys.argv[1]))
