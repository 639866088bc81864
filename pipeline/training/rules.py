"""A rule: how far to move the weights, given how they do on one point."""

import dis
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from types import FunctionType
from typing import overload

import numpy as np

from pipeline.code.options import Parameters, keywords
from pipeline.errors import PocketlineError

Move = float | tuple[float, float]
Probability = Callable[[np.ndarray], np.ndarray]
_BUILT_IN = {f"pipeline.learners.{name}" for name in ("pla", "sgd", "passive_aggressive")}


@dataclass(frozen=True, eq=False)
class Rule:
    function: FunctionType
    probability: Probability | None

    def __call__(self, s: float, xx: float, t: int, **options: object) -> Move:
        """The function as it was written, for trying it out."""
        return self.function(s, xx, t, **options)

    @cached_property
    def options(self) -> Parameters:
        return keywords(self.function)

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of the rules that Pocketline's tests compare with plain loops."""
        return self.function.__module__ in _BUILT_IN

    def named(self, values: tuple) -> dict[str, object]:
        """Return the values of its options, which are given in order, by name."""
        return dict(zip(self.options, values, strict=True))

    def steps_only_at_wrong_points(self, values: tuple) -> bool:
        """Whether it is built in, and declares that with these options it steps just if s ≤ 0."""
        declaration = self.function.__globals__.get("steps_only_at_wrong_points")
        return self.is_built_in and declaration is not None and declaration(**self.named(values))

    @cached_property
    def reads(self) -> tuple[bool, bool]:
        """Whether it looks at xx, and whether at t."""
        code = self.function.__code__
        named = [i.argval for i in dis.get_instructions(code) if i.opcode not in dis.hasconst]
        used = {name for n in named for name in (n if isinstance(n, tuple) else [n])}
        return code.co_varnames[1] in used, code.co_varnames[2] in used


@overload
def rule(function: Callable[..., Move], /) -> Rule: ...
@overload
def rule(*, probability: Probability) -> Callable[[Callable[..., Move]], Rule]: ...
def rule(
    function: Callable[..., Move] | None = None, /, *, probability: Probability | None = None
) -> object:
    """Make a learner of a function `(s, xx, t, *, options)`. Numba compiles it into the walk.

    It is called for each picked point, with s = y·(w·x), xx = x·x and the iteration t, from 0.
    It returns `step` for w ← w + step·y·x, or `(step, keep)` for w ← keep·w + step·y·x.
    It must give the same answer to the same arguments, so it cannot draw random numbers.
    `probability` turns signals into P(y = +1), if the rule fits one.

    >>> @rule
    ... def relax(s, xx, t, *, rate):
    ...     return rate * (1 - s) / xx if s < 1 else 0.0
    >>> relax(0.0, 2.0, 0, rate=1.5)
    0.75
    """
    if function is None:
        return partial(rule, probability=probability)
    if not isinstance(function, FunctionType) or function.__code__.co_argcount != 3:
        raise PocketlineError(
            f"{getattr(function, '__name__', function)} is not a rule. Write a plain function of "
            "three arguments, with its options after a star: def NAME(s, xx, t, *, rate)."
        )
    return Rule(function, probability)
