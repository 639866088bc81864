"""Storing a fitted estimator as a skops archive, and loading it without running foreign code."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import numpy as np

from pipeline.errors import PocketlineError, explain, first_few
from pipeline.scikit.fitting import Estimator
from pipeline.scikit.trees import trees_are_sound
from pipeline.scikit.trust import declared_classes, full_name, trusted_names
from pipeline.storage.arrays import Arrays

_VERSION_IN_SCHEMA = re.compile(r'"_sklearn_version": \{[^{}]*?"content": "\\"([\w.+]+)')
"""Finds the version that an estimator recorded, in the schema.json of a skops archive."""


def dump(estimator: Estimator) -> Arrays:
    """Return the estimator as the bytes of a skops archive."""
    from skops.io import dumps

    return {"skops": np.frombuffer(dumps(estimator), np.uint8)}


def load(arrays: Arrays, template: Estimator) -> Estimator:
    """Return the stored estimator, which must be a fitted copy of the declared `template`."""
    from skops.io import get_untrusted_types, loads

    archive = arrays["skops"].tobytes()
    types_held = get_untrusted_types(data=archive)
    declared = full_name(type(template))
    untrusted = sorted(set(types_held) - trusted_names(template))
    if untrusted:
        raise PocketlineError(
            f"The fitted estimator holds {first_few(untrusted)}, which {declared} does not "
            "declare, so it is not loaded. If its `fit` really makes that, name a subclass in "
            f"conf/ that has the attribute trusted_types = {untrusted}."
        )
    estimator = loads(archive, trusted=types_held)
    stored = full_name(type(estimator))
    if stored not in declared_classes(template):
        raise PocketlineError(
            f"The file holds a {stored}, and conf/ declares a {declared}. "
            "Declare the estimator that it was trained with, or train it again."
        )
    if not trees_are_sound(estimator):
        raise PocketlineError(
            "The fitted estimator is damaged: a tree in it points outside itself. Train it again."
        )
    return estimator


@contextmanager
def blaming_other_version(archives: list[np.ndarray]) -> Iterator[None]:
    """Blame a failure of the block on another version of scikit-learn, if one wrote an archive."""
    try:
        yield
    except Exception as error:
        installed = version("scikit-learn")
        recorded = {each for archive in archives for each in _versions_in(archive)}
        other_versions = recorded - {installed}
        if not other_versions:
            raise
        stored_by = min(other_versions)
        raise PocketlineError(
            f"This model was stored by scikit-learn {stored_by}, and does not work with "
            f"{installed}, which is installed. Install scikit-learn=={stored_by}, or train it "
            f"again. The failure was: {explain(error)}"
        ) from error


def _versions_in(archive: np.ndarray) -> list[str]:
    """Return the version that each scikit-learn estimator in it recorded, without loading any."""
    try:
        with zipfile.ZipFile(io.BytesIO(archive.tobytes())) as files:
            return _VERSION_IN_SCHEMA.findall(files.read("schema.json").decode())
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise PocketlineError("The fitted estimator is damaged. Train it again.") from error
