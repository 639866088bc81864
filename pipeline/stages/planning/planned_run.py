"""`PlannedRun`: one run that a command asks for, and what is to be done with it."""

from dataclasses import dataclass, field
from functools import cached_property

from pipeline.config.job import Tracking
from pipeline.config.spec import RunSpec
from pipeline.results.names import Params, as_params, run_name
from pipeline.stages.select import Search, values_tried
from pipeline.storage.folders import slug

FINGERPRINT_IN_FOLDER = 12
"""So many characters of a run's fingerprint end its folder's name."""

Extras = dict[str, int | str]
"""What is wanted of a run beyond its result, such as `{"gallery": 1, "replay": 12}`."""


@dataclass(eq=False)
class PlannedRun:
    work: RunSpec | Search
    """Its spec, or the search whose winner will be its spec."""
    fingerprint: str
    force: bool = False
    tracking: list[Tracking] = field(default_factory=list)
    """Where the command's jobs want it logged."""
    extras: Extras = field(default_factory=dict)

    @property
    def specs(self) -> list[RunSpec]:
        """Its one spec, or all the candidates of its search."""
        return self.work.candidates if isinstance(self.work, Search) else [self.work]

    @property
    def select(self) -> list[str]:
        """The keys that its search chooses."""
        return self.work.select if isinstance(self.work, Search) else []

    @cached_property
    def values(self) -> dict[str, list[object]]:
        """The values of each key. Only a search has several."""
        return values_tried(self.specs, self.select)

    @cached_property
    def params(self) -> Params:
        """Its params before anything is chosen, with a list for each key that competes."""
        return as_params({key: v if len(v) > 1 else v[0] for key, v in self.values.items()})

    @cached_property
    def name(self) -> str:
        """Its name before anything is chosen. A search then takes its winner's."""
        settings = self.specs[0].settings
        if len(self.values["model"]) > 1:
            return run_name(settings | {"model": "selected"})
        return run_name(settings)

    @property
    def folder_name(self) -> str:
        return f"{slug(self.name)}-{self.fingerprint[:FINGERPRINT_IN_FOLDER]}"
