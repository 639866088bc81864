"""Downloads: checked, atomic, retried, and never made twice."""

import gzip
import os
import shutil
import time
import zlib
from collections.abc import Sequence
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


class Unreachable(PocketlineError):
    """No source delivered the file at all."""


class _Absent(Exception):
    """This source is silent or lacks the file, so the next one is a better hope."""


class _Interrupted(Exception):
    """This source may yet deliver the file."""


def fetch(downloads: Path, name: str, sha256: str, sources: Sequence[str]) -> Path:
    """The file `name`, such as "usps/zip.test.gz", from the first source that has it intact."""
    target = downloads / name
    if target.is_file():
        if of_file(target) == sha256:
            return target
        target.unlink(missing_ok=True)
    import pooch

    pooch.get_logger().setLevel("ERROR")  # it would print the URL, credentials and all
    target.parent.mkdir(parents=True, exist_ok=True)
    if mirror := os.environ.get("POCKETLINE_MIRROR"):
        base, mark, query = mirror.partition("?")
        places = [f"{base.rstrip('/')}/{name}{mark}{query}"]
    else:
        places = [source + target.name for source in sources]

    faults, wrong_content = {}, False
    for place in places:
        for attempt in range(ATTEMPTS):
            try:
                pooch.retrieve(place, sha256, target.name, target.parent, downloader=_transfer)
                return target
            except ValueError:
                faults[place] = f"its SHA-256 is not {sha256[:12]}…: a damaged file or a web page"
                wrong_content = True
                break
            except _Absent as error:
                faults[place] = str(error)
                break
            except _Interrupted as error:
                faults[place] = str(error)
                time.sleep(0.25 * attempt)
    raise (PocketlineError if wrong_content else Unreachable)(
        f"Could not get {name}.\n"
        + "".join(f"  {place}: {fault}\n" for place, fault in faults.items())
        + f"Set POCKETLINE_MIRROR to a folder or URL that holds a good {name}, "
        "or use data=digits, which needs no network."
    )


def _transfer(place: str, output: str, _pooch: object) -> None:
    if place.startswith(("http://", "https://")):
        return _download(place, Path(output))
    path = Path(url2pathname(urlsplit(place).path) if place.startswith("file:") else place)
    if not path.expanduser().is_file():
        raise _Absent("no such file")
    shutil.copyfile(path.expanduser(), output)


def _download(url: str, output: Path) -> None:
    import requests
    from urllib3.exceptions import HTTPError, ProtocolError

    headers = {"Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
            if not response.ok:
                passing = response.status_code >= 500 or response.status_code == 429
                raise (_Interrupted if passing else _Absent)(f"HTTP {response.status_code}")
            size = int(response.headers.get("Content-Length", 0)) or None
            with (
                output.open("wb") as file,
                progress_bar(Path(urlsplit(url).path).name, size) as step,
            ):
                # Not decoded: some servers call a .gz file's own compression a Content-Encoding.
                for chunk in response.raw.stream(2**16, decode_content=False):
                    step(file.write(chunk))
                    if file.tell() > MAX_BYTES:
                        raise ValueError("larger than any data file")
    except requests.ReadTimeout:
        raise _Absent("no answer in time") from None
    except requests.RequestException as error:
        if any(isinstance(cause, ProtocolError) for cause in error.args):
            raise _Interrupted("the connection was dropped") from None
        reason = "no connection" if isinstance(error, requests.ConnectionError) else explain(error)
        raise _Absent(reason) from None
    except HTTPError:
        raise _Interrupted("the transfer stalled or was cut off") from None
    if response.headers.get("Content-Encoding") == "gzip":
        _unwrap(output)


def _unwrap(path: Path) -> None:
    """Other servers really do compress the .gz file a second time."""
    try:
        with gzip.open(path) as file:
            inner = file.read(MAX_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise _Interrupted("the transfer was cut off") from None
    if inner.startswith(b"\x1f\x8b"):
        path.write_bytes(inner)
