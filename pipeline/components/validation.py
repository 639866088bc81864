"""Checking values against their types, and wording what is wrong."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from pipeline.errors import PocketlineError, suggest

STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
SchemaT = TypeVar("SchemaT", bound=BaseModel)


def validate(schema: type[SchemaT], given: Mapping[str, object]) -> SchemaT:
    """Return the checked values, or raise one message about the first that is wrong."""
    try:
        return schema.model_validate(given)
    except ValidationError as failure:
        # After the key, a location goes on to name list positions and members of unions.
        location = [str(part) for part in failure.errors()[0]["loc"]]
        section = _section(schema, location[0])
        if section:
            raise refusal(failure, ".".join(location[:2]), section.model_fields) from None
        raise refusal(failure, location[0], schema.model_fields) from None


def refusal(failure: ValidationError, key: str, known: Collection[str] = ()) -> PocketlineError:
    """Return pydantic's first complaint about `key`, reworded. `known` are the keys beside it."""
    error = failure.errors()[0]
    if error["type"] == "extra_forbidden":
        return unknown(key, known)
    if error["type"] == "missing" or error["input"] is None:
        return missing(key)
    if error["type"] == "list_type":
        return PocketlineError(f"{key} takes a list. Write {key}=[{error['input']}].")
    wanted = error["msg"].replace("Input should", "it should").replace("Value should", "it should")
    message = f"{key}={error['input']} is not valid: {wanted}."
    if error["input"] in ("none", "None"):
        message += f" For no value, write {key}=null."
    return PocketlineError(message)


def unknown(key: str, known: Collection[str]) -> PocketlineError:
    """Return the refusal of a key that does not exist, with the nearest one that does."""
    return PocketlineError(f"There is no setting {key}. {suggest(key.rpartition('.')[2], known)}")


def missing(key: str) -> PocketlineError:
    """Return the refusal of a key that has no value."""
    return PocketlineError(f"{key} needs a value. Add {key}=… to the command, or set it in conf/.")


@cache
def adapter(annotation: type) -> TypeAdapter | None:
    """Return a checker for a type; or None if YAML cannot express it, as with an estimator."""
    try:
        return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))
    except PydanticUserError:
        return None


def _section(schema: type[BaseModel], key: str) -> type[BaseModel] | None:
    """Return the schema of a key that has keys of its own, as `plots` does."""
    field = schema.model_fields.get(key)
    if field and isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
        return field.annotation
    return None
