"""Checking values against their types, and wording what is wrong."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from pipeline.errors import PocketlineError, suggest

STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
M = TypeVar("M", bound=BaseModel)


def validate(kind: type[M], given: Mapping[str, object]) -> M:
    try:
        return kind.model_validate(given)
    except ValidationError as failure:
        # The rest of a location names list positions and members of unions.
        parts = [str(part) for part in failure.errors()[0]["loc"]]
        inner = (field := kind.model_fields.get(parts[0])) and field.annotation
        section = inner if isinstance(inner, type) and issubclass(inner, BaseModel) else None
        key = ".".join(parts[: 2 if section else 1])
        raise refusal(failure, key, (section or kind).model_fields) from None


def refusal(failure: ValidationError, key: str, known: Collection[str] = ()) -> PocketlineError:
    error = failure.errors()[0]
    if error["type"] == "extra_forbidden":
        return unknown(key, known)
    if error["type"] == "missing" or error["input"] is None:
        return missing(key)
    if error["type"] == "list_type":
        return PocketlineError(f"{key} takes a list. Write {key}=[{error['input']}].")
    wanted = error["msg"].replace("Input should", "it should").replace("Value should", "it should")
    return PocketlineError(f"{key}={error['input']} is not valid: {wanted}.")


def unknown(key: str, known: Collection[str]) -> PocketlineError:
    return PocketlineError(f"There is no setting {key}. {suggest(key.rpartition('.')[2], known)}")


def missing(key: str) -> PocketlineError:
    return PocketlineError(f"{key} needs a value. Add {key}=… to the command, or set it in conf/.")


@cache
def adapter(annotation: type) -> TypeAdapter | None:
    """None for a type that YAML cannot spell, such as an estimator's."""
    try:
        return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))
    except PydanticUserError:
        return None
