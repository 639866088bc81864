"""Where the runs are kept."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from pipeline.errors import PocketlineError, redact
from pipeline.storage.workspace import Workspace

_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Address:
    uri: str
    folder: Path
    """Holds the locks, and the artifacts unless a server keeps them."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Address":
        uri = re.sub(r"^sqlite\+\w+:", "sqlite:", os.environ.get("MLFLOW_TRACKING_URI", ""))
        if uri and not uri.startswith(_SQLITE):
            if ("://" not in uri and uri != "databricks") or uri.startswith("file:"):
                raise PocketlineError(
                    f"MLFLOW_TRACKING_URI={uri} is neither a database nor a server. "
                    "Unset it, or give sqlite:///PATH/mlflow.db or a server's URL."
                )
            return cls(uri, workspace.mlruns)
        path, mark, options = uri.removeprefix(_SQLITE).partition("?")
        file = Path(unquote(path)).absolute() if uri else workspace.mlruns / "mlflow.db"
        return cls(sqlite_uri(file) + mark + options, file.parent)

    @property
    def database(self) -> Path | None:
        """The SQLite file, if that is what the store is."""
        path = self.uri.removeprefix(_SQLITE).partition("?")[0]
        return Path(unquote(path)) if self.uri.startswith(_SQLITE) else None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://", "databricks"))

    @property
    def is_absent(self) -> bool:
        return self.database is not None and not self.database.exists()

    @property
    def artifacts(self) -> str:
        return (self.folder / "artifacts").as_uri()

    def __str__(self) -> str:
        return str(self.database or redact(self.uri))


def sqlite_uri(file: Path) -> str:
    return _SQLITE + "".join(quote(c) if c in "%?#" else c for c in file.as_posix())
