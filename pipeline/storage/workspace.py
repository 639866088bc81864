"""Every path that Pocketline reads or writes."""

import os
from dataclasses import dataclass
from pathlib import Path

DVC_PLUGIN = ".dvc/hydra_plugins/pocketline.py"
_MARKS = ("conf/model/pocket.yaml", DVC_PLUGIN, "outputs/runs")
"""Other programs have a conf/ too, so it takes one of these as well to make a project."""


@dataclass(frozen=True)
class Workspace:
    root: Path
    under_dvc: bool = False
    scratch: Path | None = None
    """Where the caches and outputs go, if the project's own must be neither used nor changed."""

    @classmethod
    def here(cls, under_dvc: bool = False) -> "Workspace":
        """The project that the working folder is in, or else the working folder."""
        cwd = Path.cwd()
        above = (place for place in (cwd, *cwd.parents) if (place / "conf").is_dir())
        projects = (p for p in above if p == cwd or any((p / mark).exists() for mark in _MARKS))
        return cls(next(projects, cwd), under_dvc)

    @property
    def conf(self) -> Path:
        """The project's own settings, which are laid over the packaged ones. It may not exist."""
        return self.root / "conf"

    @property
    def home(self) -> Path:
        """The real checkout, when DVC runs an experiment in a copy that it will throw away."""
        return Path(os.environ.get("DVC_ROOT", self.root)) if self.under_dvc else self.root

    @property
    def downloads(self) -> Path:
        return self.home / "data/downloads"

    @property
    def cache(self) -> Path:
        return (self.scratch or self.root) / ("data/dvc" if self.under_dvc else "data/cache")

    @property
    def outputs(self) -> Path:
        return (self.scratch or self.root) / ("outputs/dvc" if self.under_dvc else "outputs")

    @property
    def mlruns(self) -> Path:
        return self.home / "mlruns"

    @property
    def claims(self) -> Path:
        return self.root / "data/claims"

    def dataset(self, key: str = "") -> Path:
        return self.cache / "datasets" / key

    def features(self, key: str = "") -> Path:
        return self.cache / "features" / key

    def trained(self, key: str = "") -> Path:
        return self.outputs / "trained" / key

    def run(self, name: str = "") -> Path:
        return self.outputs / "runs" / name

    def timing(self, fingerprint: str) -> Path:
        return self.outputs / "timings" / f"{fingerprint[:16]}.json"

    def summary(self, name: str) -> Path:
        return self.outputs / ("summary" if self.under_dvc else name)

    def locate(self, file: Path) -> Path:
        """A user's file: relative to the working folder, or else to the project."""
        places = [base / file.expanduser() for base in (Path.cwd(), self.root, self.home)]
        return next((place for place in places if place.exists()), places[0])

    def show(self, path: Path) -> str:
        """A path as the user would type it from where they are."""
        cwd = Path.cwd()
        return str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)
