"""Keeping views in the store, each as a tag of its experiment, and the links that open them."""

import json
from dataclasses import dataclass
from urllib.parse import urlencode

from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from pipeline.tracking.store import Store
from pipeline.tracking.views import View

VIEWS_KEPT = 20
"""An experiment keeps the views of this many commands."""
_TAG_PREFIX = "mlflow.sharedViewState.pocketline-"


@dataclass(frozen=True, order=True)
class SavedView:
    """A view in the store. The oldest sorts first."""

    asked: int
    tag: str
    experiment_id: str


def save(store: Store, view: View) -> str:
    """Save a view, remove the oldest beyond `VIEWS_KEPT`, and return its route in the UI."""
    client = store.client
    experiment_id = store.experiment(view.experiment)
    tag = _TAG_PREFIX + view.sweep
    state = json.dumps(view.ui_state(), separators=(",", ":"))
    client.set_experiment_tag(experiment_id, tag, state)
    for old in views_in(client.get_experiment(experiment_id))[:-VIEWS_KEPT]:
        try:
            client.delete_experiment_tag(experiment_id, old.tag)
        except MlflowException:  # a server before 3.2 cannot, so the view is emptied
            client.set_experiment_tag(experiment_id, old.tag, "")
    return _route(experiment_id, tag)


def last_route(store: Store) -> str:
    """Return the route to the last command's view, or else to the newest experiment."""
    experiments = store.experiments()
    saved = [view for experiment in experiments for view in views_in(experiment)]
    if saved:
        last = max(saved)
        return _route(last.experiment_id, last.tag)
    if not experiments:
        return "/"
    newest = max(experiments, key=lambda each: (each.name != "Default", each.creation_time or 0))
    return _route(newest.experiment_id)


def views_in(experiment: Experiment) -> list[SavedView]:
    """Return Pocketline's views of an experiment, the oldest first."""
    return sorted(
        SavedView(json.loads(state).get("asked", 0), tag, experiment.experiment_id)
        for tag, state in experiment.tags.items()
        if tag.startswith(_TAG_PREFIX) and state
    )


def _route(experiment_id: str, view_tag: str | None = None) -> str:
    # Without this, MLflow opens on its pages for language models.
    query = {"workflowType": "machine_learning"}
    if view_tag:
        query["viewStateShareKey"] = view_tag.rpartition(".")[2]
    return f"/#/experiments/{experiment_id}/runs?{urlencode(query)}"
