"""Compiling a rule into the loops, and keeping the result for as long as the rule is the same."""

import dis
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from types import CodeType, FunctionType, ModuleType

import numpy as np
from numba import njit
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import register_jitable

from pipeline.errors import PocketlineError
from pipeline.learners import loops
from pipeline.learners.rules import Rule
from pipeline.storage import digests

Loop = Callable[..., tuple[int, bool]]
_LIBRARIES = ("numpy", "numba", "math", "scipy")
_compiling = threading.Lock()


@dataclass(frozen=True)
class Loops:
    anywhere: Loop
    in_plane: Loop


def compiled(rule: Rule) -> Loops:
    with _compiling:
        return _compile(rule)


@lru_cache(maxsize=64)
def _compile(rule: Rule) -> Loops:
    """Numba files its cache under a function's name, so each copy is named by all that is in it."""
    helpers: dict[FunctionType, None] = {}
    key = digests.of(_baked_in(rule.function, helpers))
    for helper in list(helpers)[1:]:
        register_jitable(error_model="numpy")(helper)
    key = digests.of(key, [_baked_in(loop, {}) for loop in (loops.anywhere, loops.in_plane)])[:16]

    code, scope = rule.function.__code__, dict(vars(loops))
    positional = code.replace(co_argcount=3 + code.co_kwonlyargcount, co_kwonlyargcount=0)
    function = FunctionType(
        positional, rule.function.__globals__, closure=rule.function.__closure__
    )
    function.__qualname__ += f"_{key}"
    # Division by zero gives an infinity, which is then reported as divergence.
    scope["_rule"] = njit(function, forceinline=True, error_model="numpy")
    # The loops allocate nothing, and `_nrt=False` spares them Numba's reference counting.
    inner, outer = {"forceinline": True}, {"cache": True, "nogil": True}
    for loop, flags in (
        (loops.move_at, inner), (loops.scan, {}), (loops.find_mistake, {}),
        (loops.anywhere, outer), (loops.in_plane, outer),
    ):  # fmt: skip
        copy = FunctionType(loop.__code__, scope)
        copy.__qualname__ += f"_{key}"
        scope[loop.__name__] = njit(copy, _nrt=False, error_model="numpy", **flags)
    return Loops(*(partial(_call, rule, scope[name]) for name in ("anywhere", "in_plane")))


def _call(rule: Rule, loop: Loop, *arguments: object) -> tuple[int, bool]:
    try:
        return loop(*arguments)
    except TypeError as error:  # Numba finds out only now that a path returned None
        raise PocketlineError(_explain(rule, "return type")) from error
    except (NumbaError, UnsupportedBytecodeError, AttributeError) as error:
        raise PocketlineError(_explain(rule, re.sub(r"\x1b\[\d+m", "", str(error)))) from error


def _explain(rule: Rule, report: str) -> str:
    """Numba's report runs to pages. Its cause comes first, and the rule's own line soon after."""
    code = rule.function.__code__
    name = re.escape(re.split(r"[/\\]", code.co_filename)[-1])
    at = re.search(rf'File "[^"]*{name}", line (\d+)', report)
    lines = (line.strip(" -") for line in report.splitlines())
    cause = next(line for line in lines if line and not line.startswith("Failed in"))
    line = at[1] if at else code.co_firstlineno
    if re.search("not defined|no attribute", cause):  # Numba gives no line, or the decorator's
        named = [i.positions for i in dis.get_instructions(code) if f"'{i.argval}'" in cause]
        line = named[-1].lineno if named and named[-1] else line
    if "_unpack" in cause or "return type" in cause:
        cause = "it must return a number on every path, or (step, keep) on every path"
    return (
        f"Numba cannot compile the rule {code.co_name} ({code.co_filename}, line "
        f"{line}): {cause[:200].rstrip('.:')}. "
        "A rule can use numbers, `math`, NumPy and plain functions of these."
    )


def _baked_in(value: object, plain: dict[FunctionType, None], names: tuple = ()) -> object:
    """All that compiling `value` would fix for good: code, and the globals that it reads.

    It is read from memory, so it is right even for a rule that has no file. `plain` collects
    the functions among it that are not compiled yet.
    """
    if isinstance(value, Dispatcher):
        return _baked_in(value.py_func, dict(plain))
    if isinstance(value, FunctionType) and value.__module__.partition(".")[0] not in _LIBRARIES:
        if value in plain:
            return value.__name__
        plain[value] = None
        codes = list(_nested(value.__code__))
        names = tuple(name for code in codes for name in code.co_names)
        read = [value.__globals__[name] for name in names if name in value.__globals__]
        read += [cell.cell_contents for cell in value.__closure__ or ()]
        read += value.__defaults__ or ()
        read += [c for code in codes for c in code.co_consts if not isinstance(c, CodeType)]
        shapes = [(code.co_code.hex(), code.co_varnames) for code in codes]
        # Loading a cached loop imports the module of each function in it.
        return [value.__module__, shapes, names, [_baked_in(each, plain, names) for each in read]]
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES:
        inside = [(name, vars(value)[name]) for name in names if name in vars(value)]
        return [_baked_in(v, plain, tuple(n for n in names if n != k)) for k, v in inside]
    if isinstance(value, tuple):
        return [_baked_in(each, plain) for each in value]
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, value.tobytes().hex()]
    with suppress(AttributeError):
        return [getattr(value, "__module__", ""), value.__name__]  # type: ignore[attr-defined]
    return repr(value)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
