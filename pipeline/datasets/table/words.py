"""Which spellings are one label, one category or one column's name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np

_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#nv", "#wert!", "#zahl!")
GAPS = ("", "na", "n/a", "nan", "null", "<na>", "?", *_ERRORS)
LABEL_NAMES = ("label", "class", "target", "digit")
PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_SHORT_WORDS = {"no", "ja", "si", "sí", "ok"}


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_NARROW).split())


def shortest(text: str) -> str:
    """6.0000 as 6. Codes too long for a float stay as they are."""
    is_number = PLAIN.fullmatch(text) and abs(float(text)) < 2**53
    return repr(float(text) + 0.0).removesuffix(".0") if is_number else text


def fold(text: str) -> str:
    """What all spellings of one word have in common."""
    return shortest(tidy(text)).lower().removesuffix(".")


def fold_name(text: str) -> str:
    return re.sub("[ _]", "", fold(text))


def vocabulary(counts: Counter[str]) -> list[str]:
    """The values behind these spellings, each in its commonest, with the positive one last."""
    groups: dict[str, list[str]] = {}
    for text in sorted(+counts, key=lambda text: (-counts[text], text)):
        groups.setdefault(fold(text), []).append(text)
    answers = groups.keys() in ({"y", "n"}, {"t", "f"})
    values = [
        value
        for key, texts in groups.items()
        for value in (texts if not answers and _are_codes(key, texts) else [shortest(texts[0])])
    ]
    if all(map(PLAIN.fullmatch, values)):
        return sorted(values, key=lambda value: (float(value), value))
    return sorted(values, key=lambda value: (fold(value).replace("+", "."), value))  # after "-"


def _are_codes(key: str, texts: list[str]) -> bool:
    """Yes and yes are one word, and 1 and 1.0 one number; a and A, or 1.1 and 1.10, are two."""
    if len({text.removesuffix(".") for text in texts}) == 1:
        return False
    if PLAIN.fullmatch(key):
        return bool(float(key) % 1) or any(re.match(r"0\d", text) for text in texts)
    as_words = all(t in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in texts)
    return not as_words or (len(key) < 3 and key not in _SHORT_WORDS)


def lookup(texts: list[str], among: list[str], key: Callable[[str], str] = fold) -> np.ndarray:
    """Each text's position: as it is spelled, or else as the one value like it; or else -1."""
    exact = {value: k for k, value in enumerate(among)}
    alike: dict[str, int] = {}
    for k, folded in enumerate(map(key, among)):
        alike[folded] = -1 if folded in alike else k
    return np.array([exact[t] if t in exact else alike.get(key(t), -1) for t in texts], int)
