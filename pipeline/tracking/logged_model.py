"""A run's model as an MLflow model that loads without Pocketline, or the project, at hand."""

import shutil
import tempfile
import warnings
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Run
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema, TensorSpec
from mlflow.types.schema import AnyType

from pipeline.code import versions
from pipeline.code.options import Options
from pipeline.datasets import dataset
from pipeline.models import model_file
from pipeline.results.run_result import RunResult
from pipeline.storage import folders
from pipeline.storage.package import PACKAGE

_REQUIREMENTS = [
    "mlflow",
    "pandas",
    "PIL",
    "pyarrow",
    "bs4",
    "psutil",
    "annotated_types",
    "yaml",
    "skops",
]
"""The modules that loading a model needs, beside those whose versions the run recorded."""


def log_model(client: MlflowClient, run: Run, result: RunResult, own_code: dict[str, str]) -> str:
    """Log the result's model under the run, and return its URI.

    `own_code` has the text of the user's files that the model needs.
    """
    file = result.folder / model_file.FILE
    about = model_file.read(file).about
    # MLflow warns that it cannot guess a signature, although it is given one. It undoes filters.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(record=True):
        package = Path(scratch, PACKAGE.name)
        shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__", "conf"))
        project = Path(scratch, "project")
        _write_project(project, about, own_code)
        saved = Path(scratch, "model")
        mlflow.pyfunc.save_model(
            saved,
            python_model=str(PACKAGE / "tracking/served.py"),
            artifacts={"model": str(file), "project": str(project)},
            code_paths=[str(package)],
            signature=_signature(dataset.Schema(**about["schema"])),
            pip_requirements=_pinned_requirements(result),
            metadata={"pocketline_format": model_file.FORMAT},
        )
        _upload(client, run, saved, tags={"model": about["model"]["name"]})
    return f"runs:/{run.info.run_id}/model"


def _write_project(folder: Path, about: Options, own_code: dict[str, str]) -> None:
    """Write a project with the user's code, which declares just what the model is made of."""
    config = {
        "features": about["features"],
        "transform": about["transform"],
        "model": {about["model"]["name"]: about["model"]},
    }
    texts = own_code | {"conf/config.yaml": yaml.safe_dump(config)}
    folders.write(folder, {name: text.encode() for name, text in texts.items()})


def _pinned_requirements(result: RunResult) -> list[str]:
    needed = dict(versions.of(_REQUIREMENTS))
    for recorded in result.tags["versions"].split(", "):
        name, version = recorded.split(" ", 1)
        needed[name] = version
    pins = []
    for name, version in needed.items():
        if name not in ("python", "device", "pocketline"):
            public_version = version.partition("+")[0]
            pins.append(f"{name}=={public_version}")
    return pins


def _signature(schema: dataset.Schema) -> ModelSignature:
    if schema.side:
        inputs = Schema([TensorSpec(np.dtype(float), (-1, schema.side**2))])
    else:
        # MLflow refuses whole numbers for "double", and missing values for "long". So any type is
        # let through, and the model checks the cells.
        inputs = Schema([ColSpec(AnyType(), name) for name in schema.columns])
    outputs = Schema([ColSpec("string" if schema.classes else "double")])
    return ModelSignature(inputs, outputs)


def _upload(client: MlflowClient, run: Run, folder: Path, tags: dict[str, str]) -> None:
    run_id = run.info.run_id
    try:
        model = client.create_logged_model(run.info.experiment_id, "model", run_id, tags)
    except MlflowException as error:
        if error.get_http_status_code() != 404 and "404" not in error.message:
            raise
        client.log_artifacts(run_id, str(folder), "model")  # MLflow 2 has no Models tab
        return
    client.log_model_artifacts(model.model_id, str(folder))
    client.finalize_logged_model(model.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
