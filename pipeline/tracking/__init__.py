"""The only code that imports MLflow. Importing this package keeps MLflow quiet and offline.

A run is logged in a second process, so that the command need not wait for MLflow:

    client.py    the command hands over an `Entry` (entries.py), through process.py
    worker.py    the logging process takes it, and calls a function of calls.py
    logger.py    reads the run's folder, and works out what the store lacks of it
    store.py     sends that to MLflow

reading.py reads runs back, for `compare`, `report` and the like.
"""

import os

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
# Otherwise it logs a traceback for errors that it also raises.
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING", "false")
