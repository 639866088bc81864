"""A rule: how far to move the weights, given how they do on one point."""

import dis
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from types import FunctionType
from typing import overload

import numpy as np

from pipeline.code.options import Parameters, option_parameters
from pipeline.errors import PocketlineError

Move = float | tuple[float, float]
Probability = Callable[[np.ndarray], np.ndarray]
OptionValues = tuple[object, ...]
"""The values of a rule's options, in the order of its signature."""


@dataclass(frozen=True, eq=False)
class Rule:
    """A function `(s, xx, t, *, options)` that `@rule` has made a learner."""

    function: FunctionType
    probability: Probability | None

    def __call__(self, s: float, xx: float, t: int, **options: object) -> Move:
        """Call the function as it was written, to try it out."""
        return self.function(s, xx, t, **options)

    @cached_property
    def options(self) -> Parameters:
        return option_parameters(self.function)

    @cached_property
    def is_built_in(self) -> bool:
        """Whether Pocketline's tests compare it with plain loops, so that a walk need not.

        Its module says so by giving its own name as `BUILT_IN_AS`. A user's copy of that file has
        another name, wherever it is put, and so is checked like any other rule.
        """
        return self.function.__globals__.get("BUILT_IN_AS", "") == self.function.__module__

    @cached_property
    def reads_xx(self) -> bool:
        return self._reads_argument(1)

    @cached_property
    def reads_t(self) -> bool:
        return self._reads_argument(2)

    def named(self, values: OptionValues) -> dict[str, object]:
        """Return the values of its options, which are given in order, by name."""
        return dict(zip(self.options, values, strict=True))

    def steps_only_at_wrong_points(self, values: OptionValues) -> bool:
        """Return whether it is built in, and declares that with these options it steps at s ≤ 0."""
        declaration = self.function.__globals__.get("steps_only_at_wrong_points")
        return self.is_built_in and declaration is not None and declaration(**self.named(values))

    def _reads_argument(self, position: int) -> bool:
        """Return whether any instruction of the function names the argument at this position."""
        code = self.function.__code__
        name = code.co_varnames[position]
        for instruction in dis.get_instructions(code):
            operand = instruction.argval
            # From Python 3.13, one instruction may load two variables.
            names = operand if isinstance(operand, tuple) else (operand,)
            if instruction.opcode not in dis.hasconst and name in names:
                return True
        return False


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
