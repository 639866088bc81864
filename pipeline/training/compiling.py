"""Compiling a rule into the loops, and keeping the result for as long as the rule is the same."""

import dis
import re
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from numba import njit
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import register_jitable

from pipeline.code.builtin import BuiltinCode
from pipeline.code.codebase import digest_of_target
from pipeline.code.files import Code
from pipeline.errors import PocketlineError
from pipeline.storage import digests
from pipeline.storage.package import PACKAGE
from pipeline.training import rule_loops as loops
from pipeline.training.rules import Rule

Loop = Callable[..., tuple[int, bool]]
_LIBRARIES = ("numpy", "numba", "math", "scipy")
_compiling = threading.Lock()


@dataclass(frozen=True)
class Loops:
    anywhere: Loop
    in_plane: Loop


def compiled(rule: Rule) -> Loops:
    """Return the loops with `rule` compiled into them."""
    with _compiling:
        return _compile(rule)


def _digest(rule: Rule) -> str | None:
    """Return a digest of the files that the rule and the loops come from, if they are known."""
    builtin = BuiltinCode()
    if Path(rule.function.__code__.co_filename).is_relative_to(PACKAGE):
        code = Code.of(builtin.computing([__name__, rule.function.__module__]))
        return digests.of(rule.function.__qualname__, code.digest)
    of_rule = digest_of_target(rule)
    return of_rule and digests.of(of_rule, Code.of(builtin.computing([__name__])).digest)


@lru_cache(maxsize=64)
def _compile(rule: Rule) -> Loops:
    """Make a copy of the loops for this rule.

    Numba's cache notices no edit outside the loops' own file, and files a function under its name.
    So the copies are named by the digest of the code, and a rule without a digest is not cached.
    """
    digest = _digest(rule)
    key = digest[:16] if digest else uuid.uuid4().hex
    for helper in _helpers(rule.function):
        register_jitable(error_model="numpy")(helper)

    code, scope = rule.function.__code__, dict(vars(loops))
    positional = code.replace(co_argcount=3 + code.co_kwonlyargcount, co_kwonlyargcount=0)
    function = FunctionType(
        positional, rule.function.__globals__, closure=rule.function.__closure__
    )
    function.__qualname__ += f"_{key}"
    # Division by zero gives an infinity, which is then reported as divergence.
    scope["_rule"] = njit(function, forceinline=True, error_model="numpy")
    # The loops allocate nothing, and `_nrt=False` spares them Numba's reference counting.
    inner, outer = {"forceinline": True}, {"cache": digest is not None, "nogil": True}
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


def _helpers(rule: FunctionType) -> set[FunctionType]:
    """Return the plain Python functions that a rule may call, which Numba must be told of."""
    found: set[FunctionType] = set()
    waiting = [rule]
    while waiting:
        for value in _referred_to(waiting.pop()):
            if not isinstance(value, FunctionType) or value in found:
                continue
            if not _is_known_to_numba(value.__module__):
                found.add(value)
                waiting.append(value)
    return found


def _referred_to(function: FunctionType) -> list[object]:
    """Return the values of the names that a function uses, in its module and in those it names."""
    names = {name for code in _nested(function.__code__) for name in code.co_names}
    values = [function.__globals__[name] for name in names & function.__globals__.keys()]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    seen: set[str] = set()
    for value in values:  # it grows as modules are looked into
        if isinstance(value, ModuleType) and value.__name__ not in seen:
            seen.add(value.__name__)
            if not _is_known_to_numba(value.__name__):
                values += [vars(value)[name] for name in names & vars(value).keys()]
    return values


def _is_known_to_numba(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
