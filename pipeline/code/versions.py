"""The versions of installed libraries."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from pipeline.storage import digests

_DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow", "yaml": "pyyaml"}
"""Looking these up would take longer than a run."""
_ALWAYS = ("pocketline", "numpy", "numba", "scipy", "sklearn")


def of(libraries: Iterable[str]) -> dict[str, str]:
    """By the names that pip knows them by. Whatever is not installed is left out."""
    return dict(sorted(version for library in libraries for version in _versions(library)))


def environment(libraries: Iterable[str]) -> dict[str, str]:
    return {"python": platform.python_version(), **of({*_ALWAYS, *libraries})}


@cache
def _versions(library: str) -> list[tuple[str, str]]:
    """Kept for the life of the process, as the library itself is, once it has been imported."""
    try:
        found = [metadata.distribution(_DISTRIBUTIONS.get(library, library))]
    except metadata.PackageNotFoundError:
        found = [*map(metadata.distribution, metadata.packages_distributions().get(library, []))]
    return [(each.name.lower(), each.version + _build(each)) for each in found]


def _build(distribution: metadata.Distribution) -> str:
    """A package that is installed from a folder or from git can change under one version."""
    if distribution.name == "pocketline" or not distribution.read_text("direct_url.json"):
        return ""
    sources = [file for file in distribution.files or [] if file.suffix == ".py"]
    return "+" + digests.of([file.hash and file.hash.value for file in sources])[:8]
