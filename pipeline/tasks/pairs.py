"""Which two classes a `pair` setting means."""

import re
from dataclasses import dataclass
from itertools import combinations

from pipeline.errors import PocketlineError


@dataclass(frozen=True)
class Pair:
    """Positions in the list of classes. `first` is +1; a `second` of None is all the rest."""

    first: int
    second: int | None

    def names(self, classes: list[str]) -> list[str]:
        return [classes[self.first], "rest" if self.second is None else classes[self.second]]

    def label(self, classes: list[str]) -> str:
        first, second = self.names(classes)
        tight = first.isdigit() and (second.isdigit() or self.second is None)
        return f"{first}v{second}" if tight else f"{first} v {second}"


def resolve_pairs(wanted: list[str] | None, classes: list[str]) -> list[Pair]:
    if wanted is None and len(classes) == 2:
        return [Pair(1, 0)]  # "yes" and 1 sort last, and are what people mean by positive
    pairs: list[Pair] = []
    for text in wanted or ["all"]:
        if text.casefold() == "all":
            pairs += [Pair(a, b) for a, b in combinations(range(len(classes)), 2)]
        else:
            pairs.append(_read(text, classes))
    return list(dict.fromkeys(pairs))


def _read(text: str, classes: list[str]) -> Pair:
    def position(name: str) -> int | None:
        """As it is spelled, since a and A can be two classes; or else in any letter case."""
        alike = [i for i, each in enumerate(classes) if each.casefold() == name.casefold()]
        return classes.index(name) if name in classes else alike[0] if len(alike) == 1 else None

    # A class may have a "v" in its name, so every "v" is tried as the separator.
    for v in [*re.finditer(" vs? ", text, re.I), *re.finditer("v", text, re.I)]:
        rest = text[v.end() :].strip()
        first, second = position(text[: v.start()].strip()), position(rest)
        if first is not None and first == second:
            raise PocketlineError(f"pair={text} names one class twice. Name two different ones.")
        if first is not None and (second is not None or rest.casefold() == "rest"):
            return Pair(first, second)
    raise PocketlineError(
        f"pair={text} does not name two classes of this data set, which has "
        f"{', '.join(classes[:12])}{', …' if len(classes) > 12 else ''}. Write it like "
        f"{as_typed(Pair(0, 1), classes)} or {as_typed(Pair(0, None), classes)}, or use pair=all."
    )


def as_typed(pair: Pair, classes: list[str]) -> str:
    label = pair.label(classes)
    return f"pair={label}" if label.isalnum() else f"\"pair='{label}'\""
