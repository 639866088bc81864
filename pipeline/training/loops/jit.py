"""The decorators that compile the loops.

Numba's cache notices only edits to the file of the cached function, and not to the files of those
that it calls. But it files a function under its name, so the names here end in a digest of this
whole folder. A cached function may call only what is in its own file or in this folder.

`_nrt=False` marks a function that allocates nothing, and spares it Numba's reference counting.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])

ANY_ORDER = {"reassoc", "contract"}
"""The `fastmath` flags under which a sum may be taken in any order, and so be vectorised."""
INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
"""The flags of a function that Python never calls. They shorten its compilation."""

_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def inlined(function: Function) -> Function:
    """Compile a small function into each loop that calls it."""
    return njit(function, forceinline=True, _nrt=False, **INNER)


def cached(**flags: object) -> Callable[[Function], Function]:
    """Compile a function with these flags of `njit`, and keep the result on disk."""

    def compile_function(function: Function) -> Function:
        function.__qualname__ += f"_{_DIGEST}"
        return njit(function, cache=True, nogil=True, **flags)

    return compile_function


def per_rule(*, inline: bool = False, entry: bool = False) -> Callable[[Function], Function]:
    """Mark a function that calls the rule, itself or through others, for `with_rule` to compile.

    Python calls only an `entry`.
    """

    def mark(function: Function) -> Function:
        vars(function)["per_rule"] = {"nogil": True} if entry else {"forceinline": inline, **INNER}
        return function

    return mark


def with_rule(module: ModuleType, rule: FunctionType, key: str, *, cache: bool) -> Callable:
    """Return a copy of the module's `walk` in which `the_rule` is `rule`.

    The copies' names end in `key`, which must differ for each rule and each version of its code.
    """
    # Division by zero gives an infinity, which is then reported as divergence.
    scope = vars(module) | {"the_rule": njit(rule, forceinline=True, error_model="numpy")}
    for name, function in vars(module).items():
        if isinstance(function, FunctionType) and "per_rule" in vars(function):
            copy = FunctionType(function.__code__, scope)
            copy.__qualname__ += f"_{key}"
            flags = vars(function)["per_rule"] | {"cache": cache and name == "walk"}
            scope[name] = njit(copy, _nrt=False, error_model="numpy", **flags)
    return scope["walk"]
