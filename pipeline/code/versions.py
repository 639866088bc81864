"""The versions of installed libraries."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from pipeline.storage import digests

_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn", "PIL": "pillow", "yaml": "pyyaml"}
"""pip's names for some common imports. Searching for them would take longer than a run."""
_ALWAYS_RECORDED = ("pocketline", "numpy", "numba", "scipy", "sklearn")


def of(libraries: Iterable[str]) -> dict[str, str]:
    """Return the versions of these importable libraries, sorted by the names that pip uses.

    A library that is not installed is left out.
    """
    found: dict[str, str] = {}
    for library in libraries:
        found |= _versions(library)
    return dict(sorted(found.items()))


def environment(libraries: Iterable[str]) -> dict[str, str]:
    """Return the versions of Python, of these libraries, and of those that every run records."""
    return {"python": platform.python_version(), **of({*_ALWAYS_RECORDED, *libraries})}


@cache
def _versions(library: str) -> dict[str, str]:
    """Return the version of each distribution that provides a library.

    They are kept for the life of the process, as the library itself is once it has been imported.
    """
    try:
        distributions = [metadata.distribution(_DISTRIBUTION_NAMES.get(library, library))]
    except metadata.PackageNotFoundError:
        names = metadata.packages_distributions().get(library, [])
        distributions = [metadata.distribution(name) for name in names]
    return {each.name.lower(): each.version + _source_suffix(each) for each in distributions}


def _source_suffix(distribution: metadata.Distribution) -> str:
    """Return "+" and a digest of the sources, if it was installed from a folder or from git.

    Such a package can change under one version. For any other, the suffix is empty.
    """
    if distribution.name == "pocketline" or not distribution.read_text("direct_url.json"):
        return ""
    sources = [file for file in distribution.files or [] if file.suffix == ".py"]
    checksums = [file.hash.value if file.hash else None for file in sources]
    return "+" + digests.of(checksums)[:8]
