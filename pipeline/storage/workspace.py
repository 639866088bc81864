"""`Workspace`: every path that Pocketline reads or writes."""

import os
from dataclasses import dataclass
from pathlib import Path

DVC_PLUGIN = ".dvc/hydra_plugins/pocketline.py"
_SIGNS_OF_A_PROJECT = ("conf/model/pocket.yaml", DVC_PLUGIN, "outputs/runs")
"""Other programs have a conf/ too, so a folder above the working one needs one of these as well."""


@dataclass(frozen=True)
class Workspace:
    """The folders of one project. A method that takes a key gives the parent folder without one."""

    root: Path
    under_dvc: bool = False
    """Whether DVC runs this command. It then has caches and outputs of its own."""
    scratch: Path | None = None
    """Where the caches and outputs go, if the project's own must be neither used nor changed."""

    @classmethod
    def here(cls, under_dvc: bool = False) -> "Workspace":
        """Return the project that the working folder is in, or else the working folder."""
        cwd = Path.cwd()
        if not (cwd / "conf").is_dir():
            for folder in cwd.parents:
                if _is_project(folder):
                    return cls(folder, under_dvc)
        return cls(cwd, under_dvc)

    @property
    def conf(self) -> Path:
        """The project's own settings, which are laid over the packaged ones. It may not exist."""
        return self.root / "conf"

    @property
    def home(self) -> Path:
        """The real checkout, when DVC runs an experiment in a copy that it will throw away."""
        if self.under_dvc:
            return Path(os.environ.get("DVC_ROOT", self.root))
        return self.root

    @property
    def downloads(self) -> Path:
        return self.home / "data/downloads"

    @property
    def cache(self) -> Path:
        return self._written_under / ("data/dvc" if self.under_dvc else "data/cache")

    @property
    def outputs(self) -> Path:
        return self._written_under / ("outputs/dvc" if self.under_dvc else "outputs")

    @property
    def mlruns(self) -> Path:
        return self.home / "mlruns"

    @property
    def claims(self) -> Path:
        """The lock files by which a command shows which folders it is using."""
        return self.root / "data/claims"

    def dataset(self, key: str = "") -> Path:
        """Return the folder in which the download stage stores a data set."""
        return self.cache / "datasets" / key

    def features(self, key: str = "") -> Path:
        """Return the folder in which the features stage stores a feature set."""
        return self.cache / "features" / key

    def trained(self, key: str = "") -> Path:
        """Return the folder in which the train stage stores a training."""
        return self.outputs / "trained" / key

    def run(self, name: str = "") -> Path:
        """Return the folder in which the evaluate stage stores a run."""
        return self.outputs / "runs" / name

    def timing(self, fingerprint: str) -> Path:
        """Return the file that says how long a run took."""
        return self.outputs / "timings" / f"{fingerprint[:16]}.json"

    def summary(self, name: str) -> Path:
        """Return the folder of a command's own table and pictures. DVC needs a fixed name."""
        return self.outputs / ("summary" if self.under_dvc else name)

    def locate(self, file: Path) -> Path:
        """Return where a user's file is: in the working folder, or else in the project."""
        file = file.expanduser()
        for folder in (Path.cwd(), self.root, self.home):
            if (folder / file).exists():
                return folder / file
        return Path.cwd() / file

    def show(self, path: Path) -> str:
        """Return a path as the user would type it from the working folder."""
        cwd = Path.cwd()
        return str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)

    @property
    def _written_under(self) -> Path:
        return self.root if self.scratch is None else self.scratch


def _is_project(folder: Path) -> bool:
    has_conf = (folder / "conf").is_dir()
    return has_conf and any((folder / sign).exists() for sign in _SIGNS_OF_A_PROJECT)
