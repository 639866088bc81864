"""The code of a logged MLflow model. MLflow stores this file and runs it, so nothing is pickled.

A logged model keeps its copy for good, so this file imports only Pocketline's public names.
"""

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from numpy.typing import ArrayLike

from pipeline import Model


class PocketlineModel(PythonModel):
    """A `pipeline.Model` behind MLflow's interface."""

    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        """Load the model, with the user's code that was logged beside it."""
        self.model = Model.load(context.artifacts["model"], context.artifacts["project"])

    def predict(
        self,
        context: PythonModelContext,
        model_input: ArrayLike,
        params: dict[str, object] | None = None,
    ) -> np.ndarray:
        """Return a label, or a number, for each row of an array or a DataFrame."""
        return self.model.predict(model_input)


set_model(PocketlineModel())
