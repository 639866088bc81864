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

from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import register_jitable

from pipeline.code.builtin import BuiltinCode
from pipeline.code.codebase import digest_of_target
from pipeline.code.files import Code
from pipeline.errors import PocketlineError
from pipeline.storage import digests
from pipeline.storage.package import PACKAGE
from pipeline.training.loops import any_width, two_features
from pipeline.training.loops.jit import with_rule
from pipeline.training.rules import Rule

_LIBRARIES = ("numpy", "numba", "math", "scipy")
"""Numba has its own versions of their functions."""
_COLOUR_CODE = re.compile(r"\x1b\[\d+m")
_WRONG_RETURN = "it must return a number on every path, or (step, keep) on every path"
_lock = threading.Lock()


@dataclass(frozen=True)
class Loops:
    """The function `walk` of each of these modules in `loops/`, with one rule in it."""

    any_width: Callable[..., None]
    two_features: Callable[..., None]


def compiled(rule: Rule) -> Loops:
    """Return the loops for `rule`. Each is compiled, or loaded from disk, at its first call."""
    with _lock:
        return _loops_for(rule)


@lru_cache(maxsize=64)
def _loops_for(rule: Rule) -> Loops:
    """Make a copy of the loops for this rule.

    Numba's cache notices no edit outside the loops' own file, and files a function under its name.
    So the copies are named by the digest of the code, and a rule without a digest is not cached.
    """
    digest = _digest(rule)
    key = digest[:16] if digest else uuid.uuid4().hex
    for helper in _helpers(rule.function):
        register_jitable(error_model="numpy")(helper)
    function = _with_positional_options(rule.function)
    function.__qualname__ += f"_{key}"

    def loop_of(module: ModuleType) -> Callable[..., None]:
        loop = with_rule(module, function, key, cache=digest is not None)
        return partial(_call_explaining_failure, rule, loop)

    return Loops(any_width=loop_of(any_width), two_features=loop_of(two_features))


def _digest(rule: Rule) -> str | None:
    """Return a digest of the files that the rule and the loops come from, if they are known."""
    builtin = BuiltinCode()
    if Path(rule.function.__code__.co_filename).is_relative_to(PACKAGE):
        code = Code.of(builtin.computing([__name__, rule.function.__module__]))
        return digests.of(rule.function.__qualname__, code.digest)
    rule_digest = digest_of_target(rule)
    if rule_digest is None:
        return None
    return digests.of(rule_digest, Code.of(builtin.computing([__name__])).digest)


def _with_positional_options(function: FunctionType) -> FunctionType:
    """Return a copy without the star in its signature, so that a loop can pass `*options`."""
    code = function.__code__
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    return FunctionType(code, function.__globals__, closure=function.__closure__)


def _call_explaining_failure(rule: Rule, loop: Callable[..., None], *arguments: object) -> None:
    try:
        loop(*arguments)
    except TypeError as error:  # Numba finds out only now that a path returned None
        raise _cannot_compile(rule, "return type") from error
    except (NumbaError, UnsupportedBytecodeError, AttributeError) as error:
        raise _cannot_compile(rule, _COLOUR_CODE.sub("", str(error))) from error


def _cannot_compile(rule: Rule, report: str) -> PocketlineError:
    """Return a short error in place of Numba's report, which runs to pages. Its cause is first."""
    code = rule.function.__code__
    lines = (line.strip(" -") for line in report.splitlines())
    cause = next(line for line in lines if line and not line.startswith("Failed in"))
    line_number = _line_at_fault(code, report, cause)
    if "as_move" in cause or "return type" in cause:
        cause = _WRONG_RETURN
    return PocketlineError(
        f"Numba cannot compile the rule {code.co_name} ({code.co_filename}, line "
        f"{line_number}): {cause[:200].rstrip('.:')}. "
        "A rule can use numbers, `math`, NumPy and plain functions of these."
    )


def _line_at_fault(code: CodeType, report: str, cause: str) -> int:
    """Return the line of the rule that Numba's report is about; failing that, its first line."""
    # For an unknown name Numba gives no line, or the decorator's. So look for the name's last use.
    if "not defined" in cause or "no attribute" in cause:
        for instruction in reversed(list(dis.get_instructions(code))):
            place = instruction.positions
            if f"'{instruction.argval}'" in cause and place and place.lineno:
                return place.lineno
    file_name = re.split(r"[/\\]", code.co_filename)[-1]
    mention = re.search(rf'File "[^"]*{re.escape(file_name)}", line (\d+)', report)
    return int(mention[1]) if mention else code.co_firstlineno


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
    names = {name for code in _with_inner_code(function.__code__) for name in code.co_names}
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


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    """Yield the code of a function, and of each function or comprehension within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)
