"""The code of a logged MLflow model. MLflow stores this file and runs it, so nothing is pickled."""

from typing import Any

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from pipeline import Model


class Served(PythonModel):
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        self.model = Model.load(context.artifacts["model"], context.artifacts["project"])

    def predict(self, context: Any, model_input: Any, params: Any = None) -> np.ndarray:
        return self.model.predict(model_input)


set_model(Served())
