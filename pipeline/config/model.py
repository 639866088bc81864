"""Where the MLflow models that release 0.2.0 logged look for `Model`.

Such a model carries its own copy of Pocketline, but Python ignores that once this one is imported.
"""

from pipeline.models.model import Model

__all__ = ["Model"]
