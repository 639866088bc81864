"""`Address`: where MLflow keeps the runs, which is a SQLite file, another database or a server."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pipeline.errors import PocketlineError, redact
from pipeline.storage.workspace import Workspace

_SQLITE = "sqlite:///"
_SERVER_OR_DATABASE = re.compile(r"(?!file:)[\w+.-]+://|databricks$|arn:")


@dataclass(frozen=True)
class Address:
    """A tracking URI, and the local folder that goes with it."""

    uri: str
    folder: Path
    """Holds the locks, and the artifacts unless a server keeps them."""
    is_own: bool = False
    """Whether it is the project's own file, which no one else is taken to use."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Address":
        """Return the address in MLFLOW_TRACKING_URI, or else that of the project's own file."""
        own_file = workspace.mlruns / "mlflow.db"
        uri = os.environ.get("MLFLOW_TRACKING_URI")
        if not uri:
            return cls(sqlite_uri(own_file), own_file.parent, is_own=True)

        uri = re.sub(r"^sqlite\+\w+:", "sqlite:", uri)
        if uri.startswith(_SQLITE):
            file = _sqlite_file(uri).absolute()
            _, question_mark, options = uri.partition("?")
            absolute_uri = sqlite_uri(file) + question_mark + options
            return cls(absolute_uri, file.parent, is_own=file == own_file)

        if not _SERVER_OR_DATABASE.match(uri):
            raise PocketlineError(
                f"MLFLOW_TRACKING_URI={uri} is neither a database nor a server. "
                "Unset it, or give sqlite:///PATH/mlflow.db or a server's URL."
            )
        # SQLAlchemy 2.1 would take psycopg 3, which the postgres extra does not bring.
        if find_spec("psycopg2"):
            uri = re.sub("^postgres(ql)?:", "postgresql+psycopg2:", uri)
        return cls(uri, workspace.mlruns)

    @property
    def database(self) -> Path | None:
        """The SQLite file, if that is what the store is."""
        return _sqlite_file(self.uri) if self.uri.startswith(_SQLITE) else None

    @property
    def is_server(self) -> bool:
        """Whether it is a server, and not a database that MLflow's client would open itself."""
        return not self.uri.startswith(("sqlite", "postgres", "mysql", "mssql"))

    @property
    def site(self) -> str | None:
        """The URL of a server's own UI, without any credentials."""
        url = urlsplit(self.uri)
        if url.scheme not in ("http", "https"):
            return None
        host = url.netloc.rpartition("@")[2]
        return f"{url.scheme}://{host}{url.path}".rstrip("/")

    @property
    def is_absent(self) -> bool:
        """Whether it is a SQLite file that has not been made yet."""
        return self.database is not None and not self.database.exists()

    @property
    def artifacts(self) -> Path:
        """The folder of the artifacts, unless a server keeps them."""
        return self.folder / "artifacts"

    def __str__(self) -> str:
        return str(self.database) if self.database else redact(self.uri)


def sqlite_uri(file: Path) -> str:
    """Return the tracking URI of a SQLite file."""
    return _SQLITE + re.sub("[%?#]", lambda match: quote(match[0]), file.as_posix())


def _sqlite_file(uri: str) -> Path:
    path = uri.removeprefix(_SQLITE).partition("?")[0]
    return Path(unquote(path))
