"""The format of `model.npz`, and reading its earlier versions."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.code.options import Options
from pipeline.errors import PocketlineError
from pipeline.storage.arrays import Arrays, read_arrays

FILE = "model.npz"
FORMAT = 3
LINEAR = "linear"
NONLINEAR = "nonlinear"
"""The kinds of model: weights alone, or arrays that only their learner can apply."""


@dataclass(frozen=True)
class ModelFile:
    about: Options
    """What the file says of itself, as the present format has it. Only `kind` may be missing."""
    arrays: Arrays


def read(path: Path) -> ModelFile:
    """Read a model of any format up to the present one."""
    try:
        arrays = read_arrays(path)
        about = json.loads(arrays.pop("about").item())
        version = about["format"]
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise PocketlineError(
            f"{path} is damaged, or is not a Pocketline model. Run its command again."
        ) from None
    if version not in range(1, FORMAT + 1):
        raise PocketlineError(
            f"{path} has model format {version}, and this Pocketline reads up to {FORMAT}. "
            "Upgrade Pocketline."
        )
    if version == 1:
        _upgrade_format_1(about, arrays)
    return ModelFile(about, arrays)


def _upgrade_format_1(about: dict[str, Any], arrays: Arrays) -> None:
    """Add, in place, what format 1 did not store."""
    # It kept only the names of these, and they need no options to be applied.
    about["model"] = {"name": about["learner"]}
    about["transform"] = {"name": about["transform"]}
    # It knew no missing values.
    schema = about["schema"]
    if not schema["side"] and "preparation/mean" in arrays:
        arrays["preparation/fill"] = arrays["preparation/mean"]
    # It kept the places of a headerless table's columns only in the names that it gave them.
    places = [name.removeprefix("column") for name in (schema["label"], *schema["columns"])]
    if schema["label"].startswith("column") and all(place.isdigit() for place in places):
        column_count = max(int(place) for place in places) + 1
        schema["reading"] = {"names": [f"column{j}" for j in range(column_count)]}
