"""A run's model as an MLflow model that loads without Pocketline installed."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
import numpy as np
from mlflow import MlflowClient
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema, TensorSpec

from pipeline import model as models
from pipeline.components import find
from pipeline.digests import PACKAGE

_REQUIREMENTS = [
    "mlflow",
    "numpy",
    "numba",
    "scipy",
    "pandas",
    "pillow",
    "pyarrow",
    "annotated-types",
]


def log_model(client: MlflowClient, run_id: str, folder: Path) -> None:
    model = models.Model.load(folder / models.FILE)
    needs = _REQUIREMENTS + getattr(find("model", model.learner), "REQUIREMENTS", [])
    # MLflow warns that it cannot guess a signature, although it is given one.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        code = Path(scratch, PACKAGE.name)
        shutil.copytree(PACKAGE, code, ignore=shutil.ignore_patterns("__pycache__", "conf"))
        mlflow.pyfunc.save_model(
            Path(scratch, "model"),
            python_model=str(PACKAGE / "tracking/served.py"),
            artifacts={"model": str(folder / models.FILE)},
            code_paths=[str(code)],
            signature=_signature(model),
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in needs],
            metadata={"pocketline_format": models.FORMAT},
        )
        client.log_artifacts(run_id, str(Path(scratch, "model")), "model")


def _signature(model: models.Model) -> ModelSignature:
    schema = model.schema
    if schema.side:
        inputs = Schema([TensorSpec(np.dtype(float), (-1, schema.side**2))])
    else:
        kinds = {
            name: "string" if name in schema.categories else "double" for name in schema.columns
        }
        inputs = Schema([ColSpec(kind, name) for name, kind in kinds.items()])
    return ModelSignature(inputs, Schema([ColSpec("string" if model.classes else "double")]))
