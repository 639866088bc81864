"""The code of a logged MLflow model. MLflow stores this file and runs it, so nothing is pickled."""

from typing import Any

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from pipeline.config.model import Model
from pipeline.datasets.table.encoding import encode
from pipeline.datasets.table.formats import from_frame


class Served(PythonModel):
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        self.model = Model.load(context.artifacts["model"], context.artifacts["project"])

    def predict(self, context: Any, model_input: Any, params: Any = None) -> np.ndarray:
        schema = self.model.schema
        rows = model_input if schema.side else encode(from_frame(model_input), schema, [])
        return self.model.predict(rows)


set_model(Served())
