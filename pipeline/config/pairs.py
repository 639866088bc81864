"""Which two classes a `pair` setting means."""

import re
from dataclasses import dataclass
from itertools import combinations

from pipeline.errors import PocketlineError, first_few

REST = "rest"


@dataclass(frozen=True)
class Pair:
    """Positions in the data set's classes. `first` is +1, and a `second` of None is the rest."""

    first: int
    second: int | None
    names: tuple[str, str]

    @classmethod
    def of(cls, first: int, second: int | None, classes: list[str]) -> "Pair":
        """Return the pair of the classes at these positions."""
        return cls(first, second, (classes[first], REST if second is None else classes[second]))

    @property
    def label(self) -> str:
        """Its name, such as `4v9` or `yes v no`."""
        first, second = self.names
        are_digits = first.isdigit() and (second.isdigit() or self.second is None)
        return f"{first}v{second}" if are_digits else f"{first} v {second}"

    @property
    def as_typed(self) -> str:
        """The override that chooses it, with the quotes that a shell needs."""
        return f"pair={self.label}" if self.label.isalnum() else f"\"pair='{self.label}'\""


def resolve_pairs(wanted: list[str] | None, classes: list[str]) -> list[Pair]:
    """Return the pairs that the values of `pair` name. With no value, that is all of them."""
    if wanted is None and len(classes) == 2:
        return [Pair.of(1, 0, classes)]  # "yes" and 1 sort last, and people call them positive
    pairs: list[Pair] = []
    for text in wanted or ["all"]:
        if text.casefold() == "all":
            pairs += [Pair.of(a, b, classes) for a, b in combinations(range(len(classes)), 2)]
        else:
            pairs.append(_read_pair(text, classes))
    return list(dict.fromkeys(pairs))


def _read_pair(text: str, classes: list[str]) -> Pair:
    # A class may have a "v" in its name, so every "v" is tried as the separator.
    separators = [*re.finditer(" vs? ", text, re.I), *re.finditer("v", text, re.I)]
    for separator in separators:
        second_name = text[separator.end() :].strip()
        first = _position(text[: separator.start()].strip(), classes)
        second = _position(second_name, classes)
        if first is None:
            continue
        if first == second:
            raise PocketlineError(f"pair={text} names one class twice. Name two different ones.")
        if second is not None or second_name.casefold() == REST:
            return Pair.of(first, second, classes)
    raise PocketlineError(
        f"pair={text} does not name two classes of this data set, which has "
        f"{first_few(classes, 12)}. Write it like {Pair.of(0, 1, classes).as_typed} or "
        f"{Pair.of(0, None, classes).as_typed}, or use pair=all."
    )


def _position(name: str, classes: list[str]) -> int | None:
    """Find a class as it is spelled, since a and A can be two; or else in any letter case."""
    if name in classes:
        return classes.index(name)
    alike = [k for k, known in enumerate(classes) if known.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None
