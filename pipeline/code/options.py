"""Reading a component's own code: the options that it takes, and what its module declares."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from inspect import Parameter
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")
Options = Mapping[str, Any]
"""Values from YAML. Each component's own signature gives their types, and checks them."""
Parameters = dict[str, Parameter]


def option_parameters(definition: Callable[..., object]) -> Parameters:
    """Return the parameters of a function or a class that are options, `**kwargs` included.

    A function's options are its keyword-only parameters. A class's are all that can be given by
    name. Only a function's annotations are kept, and only those that can be evaluated.
    """
    is_class = isinstance(definition, type)
    try:
        signature = inspect.signature(definition, eval_str=not is_class)
    except NameError:  # a type that is imported only for the type checker
        signature = inspect.signature(definition)

    options = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL):
            continue
        if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD and not is_class:
            continue
        if is_class or isinstance(parameter.annotation, str):
            parameter = parameter.replace(annotation=Parameter.empty)
        options[name] = parameter
    return options


def with_declarations(part: T, module: ModuleType, *skipped: str) -> T:
    """Return a copy of the dataclass `part`, with the fields that the module declares.

    A module declares a function under the field's name, as in `def check`, and a flag, a tuple or
    a string under that name in capitals, as in `ANYTIME = True`. The `skipped` fields are kept.
    """
    declared = {}
    for field in fields(part):
        is_constant = isinstance(field.default, bool | tuple | str)
        name = field.name.upper() if is_constant else field.name
        if name in vars(module) and field.name not in skipped:
            declared[field.name] = vars(module)[name]
    return replace(part, **declared)
