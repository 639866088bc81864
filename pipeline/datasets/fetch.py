"""Download a data file once. Pooch checks its SHA-256, and only then puts it in place."""

import gzip
import os
import shutil
import time
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pipeline.errors import PocketlineError, explain
from pipeline.storage.digests import of_file
from pipeline.system.bars import progress_bar

TIMEOUT = (3.0, 6.0)
"""Seconds to connect, and seconds of silence in mid-transfer."""
ATTEMPTS = 3
MAX_BYTES = 2**27
_GZIP_SIGNATURE = b"\x1f\x8b"


class Unreachable(PocketlineError):
    """No source delivered the file at all."""


class _SourceFailed(Exception):
    """This source did not deliver the file, so the next one is tried."""


class _Interrupted(_SourceFailed):
    """The failure may pass, so this source is first tried again."""


class _WrongContent(_SourceFailed):
    """This source delivered something other than the file."""


def fetch(downloads: Path, name: str, sha256: str, sources: Sequence[str]) -> Path:
    """Return the path of the file `name`, such as "usps/zip.test.gz", in the folder `downloads`.

    Unless it is there and intact, it is taken from the first source that has it intact.
    """
    target = downloads / name
    if target.is_file():
        if of_file(target) == sha256:
            return target
        target.unlink(missing_ok=True)
    target.parent.mkdir(parents=True, exist_ok=True)

    failures = {}
    for location in _locations(name, sources):
        try:
            _retrieve(location, sha256, target)
            return target
        except _SourceFailed as failure:
            failures[location] = failure

    message = f"Could not get {name}.\n"
    for location, reason in failures.items():
        message += f"  {location}: {reason}\n"
    message += (
        f"Set POCKETLINE_MIRROR to a folder or URL that holds a good {name}, "
        "or use data=digits, which needs no network."
    )
    if any(isinstance(reason, _WrongContent) for reason in failures.values()):
        raise PocketlineError(message)
    raise Unreachable(message)


def _locations(name: str, sources: Sequence[str]) -> list[str]:
    """Return the URLs or paths to try. If the user has set a mirror, it is the only one."""
    mirror = os.environ.get("POCKETLINE_MIRROR")
    if not mirror:
        return [source + Path(name).name for source in sources]
    base, question_mark, query = mirror.partition("?")
    return [f"{base.rstrip('/')}/{name}{question_mark}{query}"]


def _retrieve(location: str, sha256: str, target: Path) -> None:
    """Get the file from one location, and try again if the transfer is interrupted."""
    import pooch

    pooch.get_logger().setLevel("ERROR")  # it would print the URL, credentials and all
    for attempt in range(ATTEMPTS):
        try:
            pooch.retrieve(location, sha256, target.name, target.parent, downloader=_transfer)
            return
        except ValueError:
            reason = f"its SHA-256 is not {sha256[:12]}…: a damaged file or a web page"
            raise _WrongContent(reason) from None
        except _Interrupted:
            if attempt == ATTEMPTS - 1:
                raise
            time.sleep(0.25 * attempt)


def _transfer(location: str, output: str, _pooch: object) -> None:
    """Download or copy the file to `output`. Pooch calls this, with a temporary file."""
    if location.startswith(("http://", "https://")):
        _download(location, Path(output))
        return
    if location.startswith("file:"):
        location = url2pathname(urlsplit(location).path)
    path = Path(location).expanduser()
    if not path.is_file():
        raise _SourceFailed("no such file")
    shutil.copyfile(path, output)


def _download(url: str, output: Path) -> None:
    """Download the file, or raise a failure that says whether to try this source again."""
    import requests
    from urllib3.exceptions import HTTPError, ProtocolError

    headers = {"Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
            if response.status_code >= 500 or response.status_code == 429:
                raise _Interrupted(f"HTTP {response.status_code}")
            if not response.ok:
                raise _SourceFailed(f"HTTP {response.status_code}")
            # Not decoded: some servers call a .gz file's own compression a Content-Encoding.
            chunks = response.raw.stream(2**16, decode_content=False)
            size = int(response.headers.get("Content-Length", 0))
            _save(chunks, output, title=Path(urlsplit(url).path).name, size=size)
    except requests.ReadTimeout:
        raise _SourceFailed("no answer in time") from None
    except requests.RequestException as error:
        if any(isinstance(cause, ProtocolError) for cause in error.args):
            raise _Interrupted("the connection was dropped") from None
        if isinstance(error, requests.ConnectionError):
            raise _SourceFailed("no connection") from None
        raise _SourceFailed(explain(error)) from None
    except HTTPError:
        raise _Interrupted("the transfer stalled or was cut off") from None
    if response.headers.get("Content-Encoding") == "gzip":
        _undo_second_compression(output)


def _save(chunks: Iterable[bytes], output: Path, title: str, size: int) -> None:
    """Write the chunks to a file, with a progress bar. A `size` of 0 means that it is unknown."""
    with output.open("wb") as file, progress_bar(title, size if size else None) as advance:
        for chunk in chunks:
            file.write(chunk)
            advance(len(chunk))
            if file.tell() > MAX_BYTES:
                raise ValueError("larger than any data file")


def _undo_second_compression(path: Path) -> None:
    """Unpack the outer layer, if the server really has compressed the .gz file a second time."""
    try:
        with gzip.open(path) as file:
            inner = file.read(MAX_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise _Interrupted("the transfer was cut off") from None
    if inner.startswith(_GZIP_SIGNATURE):
        path.write_bytes(inner)
