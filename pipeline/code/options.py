"""Reading a component's own code: the options that it takes, and what its module declares."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")
Options = Mapping[str, Any]
"""Values from YAML. Each component's own signature gives their types, and checks them."""
Parameters = dict[str, inspect.Parameter]


def keywords(written: Callable[..., object]) -> Parameters:
    """A function's options are its keyword-only parameters, and a class's are all of them."""
    is_class = isinstance(written, type)
    try:
        parameters = inspect.signature(written, eval_str=not is_class).parameters.values()
    except NameError:  # a type that is imported only for the type checker
        parameters = inspect.signature(written).parameters.values()
    first = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return {
        p.name: p.replace(annotation=p.empty) if is_class or isinstance(p.annotation, str) else p
        for p in parameters
        if p.kind >= p.KEYWORD_ONLY or (is_class and p.kind is first)
    }


def as_declared(part: T, module: ModuleType, *bound: str) -> T:
    """`part`, with each of its fields but those `bound` that the module defines.

    A function has the field's name, and a flag or a list has it in capitals.
    """
    found = vars(module)
    names = {
        f.name: f.name.upper() if isinstance(f.default, bool | tuple | str) else f.name
        for f in fields(part)
        if f.name not in bound
    }
    return replace(part, **{field: found[name] for field, name in names.items() if name in found})
