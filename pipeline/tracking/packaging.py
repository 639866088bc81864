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
from pipeline.results.run_result import RECORD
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
"""Beside those that the run itself recorded."""


def log_model(
    client: MlflowClient, run: Run, folder: Path, own_code: dict[str, str]
) -> dict[str, str]:
    """Unless the run has it already. Returns the tag that holds its URI."""
    run_id = run.info.run_id
    if "logged_model" in run.data.tags:
        return {}
    about = model_file.read(folder / model_file.FILE).about
    recorded = folders.read_json(folder / RECORD)["tags"]["versions"].split(", ")
    needs = versions.of(_REQUIREMENTS) | dict(item.split(" ", 1) for item in recorded)
    pins = [
        f"{name}=={version.partition('+')[0]}"
        for name, version in needs.items()
        if name not in ("python", "device", "pocketline")
    ]
    # MLflow warns that it cannot guess a signature, although it is given one. It undoes filters.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(record=True):
        code, project = Path(scratch, PACKAGE.name), Path(scratch, "project")
        shutil.copytree(PACKAGE, code, ignore=shutil.ignore_patterns("__pycache__", "conf"))
        # As a project of its own, which declares just what the model is made of.
        declared = {key: about[key] for key in ("features", "transform")}
        declared["model"] = {about["model"]["name"]: about["model"]}
        files = own_code | {"conf/config.yaml": yaml.safe_dump(declared)}
        folders.write(project, {name: text.encode() for name, text in files.items()})
        mlflow.pyfunc.save_model(
            Path(scratch, "model"),
            python_model=str(PACKAGE / "tracking/served.py"),
            artifacts={"model": str(folder / model_file.FILE), "project": str(project)},
            code_paths=[str(code)],
            signature=_signature(dataset.Schema(**about["schema"])),
            pip_requirements=pins,
            metadata={"pocketline_format": model_file.FORMAT},
        )
        _upload(client, run, str(Path(scratch, "model")), about)
    return {"logged_model": f"runs:/{run_id}/model"}


def _upload(client: MlflowClient, run: Run, folder: str, about: Options) -> None:
    run_id, tags = run.info.run_id, {"model": about["model"]["name"]}
    try:
        model = client.create_logged_model(run.info.experiment_id, "model", run_id, tags)
    except MlflowException as error:
        if error.get_http_status_code() != 404 and "404" not in error.message:
            raise
        return client.log_artifacts(run_id, folder, "model")  # MLflow 2 has no Models tab
    client.log_model_artifacts(model.model_id, folder)
    client.finalize_logged_model(model.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])


def _signature(schema: dataset.Schema) -> ModelSignature:
    if schema.side:
        inputs = Schema([TensorSpec(np.dtype(float), (-1, schema.side**2))])
    else:
        # MLflow refuses whole numbers for "double", and gaps for "long". The model checks cells.
        inputs = Schema([ColSpec(AnyType(), name) for name in schema.columns])
    return ModelSignature(inputs, Schema([ColSpec("string" if schema.classes else "double")]))
