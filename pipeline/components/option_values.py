"""Checking a component's options against its signature, and telling a grid from one value."""

from contextlib import suppress
from inspect import Parameter
from typing import get_args, get_origin

from pydantic import ValidationError

from pipeline.code.options import Options, Parameters
from pipeline.components import targets, validation
from pipeline.errors import PocketlineError


def option_values(parameters: Parameters, given: Options, key: str) -> dict[str, list[object]]:
    """Return the checked values of each given option, in the order of the signature.

    `key` is what is typed in front of an option's name, for messages.
    """
    named = {name: p for name, p in parameters.items() if p.kind is not p.VAR_KEYWORD}
    takes_any_option = len(named) < len(parameters)
    for option in given:
        if option not in named and not takes_any_option:
            raise validation.unknown(f"{key}.{option}", named)
    for option, parameter in named.items():
        if option not in given and parameter.default is parameter.empty:
            raise validation.missing(f"{key}.{option}")
    in_order = [option for option in named | dict(given) if option in given]
    return {
        option: _checked_values(named.get(option), given[option], f"{key}.{option}")
        for option in in_order
    }


def takes_list(parameter: Parameter | None) -> bool:
    """Return whether the parameter's annotation or default shows that its value is a list."""
    if parameter is None:
        return False
    return _is_list_type(parameter.annotation) or _is_list_type(type(parameter.default))


def _checked_values(parameter: Parameter | None, given: object, key: str) -> list[object]:
    values = _as_grid(given, takes_list(parameter))
    if not values:
        raise PocketlineError(f"{key}=[] has no values. Give at least one.")
    if parameter is None or parameter.annotation is parameter.empty:
        return values
    adapter = validation.adapter(parameter.annotation)
    if adapter is None:
        return values
    # `data.seed=null` follows the run's seed, so the data's function is never given None.
    unchecked = [None] if key == "data.seed" else []
    try:
        return [value if value in unchecked else adapter.validate_python(value) for value in values]
    except ValidationError as failure:
        raise validation.refusal(failure, key) from None


def _as_grid(given: object, value_is_list: bool) -> list[object]:
    """Return the values that are meant. A list is a grid, unless one value is a list already."""
    if not isinstance(given, list):
        return [given]
    is_list_of_lists = bool(given) and all(isinstance(item, list) for item in given)
    if value_is_list and not is_list_of_lists:
        return [given]
    if is_list_of_lists and all(_is_named_estimator(item) for item in given):
        return [given]
    return given


def _is_named_estimator(item: list[object]) -> bool:
    """Return whether a list is a name and an estimator, as a step of a Pipeline is."""
    return len(item) > 1 and isinstance(item[0], str) and any(targets.nested(item))


def _is_list_type(annotation: object) -> bool:
    with suppress(TypeError):
        if issubclass(get_origin(annotation) or annotation, list | tuple):  # type: ignore[arg-type]
            return True
    return any(_is_list_type(argument) for argument in get_args(annotation))
