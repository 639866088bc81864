"""Where the runs are kept."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pipeline.errors import PocketlineError, redact
from pipeline.storage.workspace import Workspace

_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Address:
    uri: str
    folder: Path
    """Holds the locks, and the artifacts unless a server keeps them."""

    is_own: bool = False
    """Whether it is the project's own file, which no one else is taken to use."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Address":
        uri = re.sub(r"^sqlite\+\w+:", "sqlite:", os.environ.get("MLFLOW_TRACKING_URI", ""))
        if uri and not uri.startswith(_SQLITE):
            if not re.match(r"(?!file:)[\w+.-]+://|databricks$|arn:", uri):
                raise PocketlineError(
                    f"MLFLOW_TRACKING_URI={uri} is neither a database nor a server. "
                    "Unset it, or give sqlite:///PATH/mlflow.db or a server's URL."
                )
            # SQLAlchemy 2.1 would take psycopg 3, which the postgres extra does not bring.
            if find_spec("psycopg2"):
                uri = re.sub("^postgres(ql)?:", "postgresql+psycopg2:", uri)
            return cls(uri, workspace.mlruns)
        path, mark, options = uri.removeprefix(_SQLITE).partition("?")
        own = workspace.mlruns / "mlflow.db"
        file = Path(unquote(path)).absolute() if uri else own
        return cls(sqlite_uri(file) + mark + options, file.parent, file == own)

    @property
    def database(self) -> Path | None:
        """The SQLite file, if that is what the store is."""
        path = self.uri.removeprefix(_SQLITE).partition("?")[0]
        return Path(unquote(path)) if self.uri.startswith(_SQLITE) else None

    @property
    def is_server(self) -> bool:
        """As against a database, which MLflow's client would open itself."""
        return not self.uri.startswith(("sqlite", "postgres", "mysql", "mssql"))

    @property
    def site(self) -> str | None:
        """Where a server's own UI is, without any credentials."""
        url = urlsplit(self.uri)
        host = url.netloc.rpartition("@")[2]
        return (
            f"{url.scheme}://{host}{url.path}".rstrip("/")
            if url.scheme in ("http", "https")
            else None
        )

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
