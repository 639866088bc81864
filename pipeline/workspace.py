"""Every path that Pocketline reads or writes."""

import os
from dataclasses import dataclass
from pathlib import Path

from pipeline.digests import PACKAGE


@dataclass(frozen=True)
class Workspace:
    root: Path
    under_dvc: bool = False

    @classmethod
    def here(cls, under_dvc: bool = False) -> "Workspace":
        """The checkout that the working folder is in, or else the working folder."""
        cwd = Path.cwd()
        checkouts = (p for p in (cwd, *cwd.parents) if (p / "conf/model/pocket.yaml").is_file())
        return cls(next(checkouts, cwd), under_dvc)

    @property
    def conf(self) -> Path:
        places = (self.root / "conf", PACKAGE / "conf", PACKAGE.parent / "conf")
        return next(place for place in places if (place / "model/pocket.yaml").is_file())

    @property
    def home(self) -> Path:
        """The real checkout, when DVC runs an experiment in a copy that it will throw away."""
        return Path(os.environ.get("DVC_ROOT", self.root)) if self.under_dvc else self.root

    @property
    def downloads(self) -> Path:
        return self.home / "data/downloads"

    @property
    def cache(self) -> Path:
        return self.root / ("data/dvc" if self.under_dvc else "data/cache")

    @property
    def outputs(self) -> Path:
        return self.root / ("outputs/dvc" if self.under_dvc else "outputs")

    @property
    def mlruns(self) -> Path:
        return self.home / "mlruns"

    def dataset(self, key: str) -> Path:
        return self.cache / "datasets" / key

    def features(self, key: str) -> Path:
        return self.cache / "features" / key

    def trained(self, key: str) -> Path:
        return self.outputs / "trained" / key

    def run(self, name: str) -> Path:
        return self.outputs / "runs" / name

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
