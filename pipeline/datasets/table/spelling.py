"""Decide which spellings are the same class, category or column name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #num! #name? #nv #wert! #zahl!"
MISSING_MARKERS = ("", "na", "n/a", "nan", "null", "<na>", "?", *_SPREADSHEET_ERRORS.split())
"""What people write for a missing value, in lower case."""
LABEL_NAMES = ("label", "class", "target", "digit")
"""The names which say that a column is the label."""
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
NOT_FOUND = -1

_FULL_WIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TWO_LETTER_WORDS = {"no", "ja", "si", "sí", "ok"}


def tidy(text: str) -> str:
    """Return the text with single spaces, and with each character in its usual Unicode form."""
    text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH_TO_ASCII)
    return " ".join(text.split())


def shorten_number(text: str) -> str:
    """Return "6.0000" as "6". Words, and codes too long for a float, stay as they are."""
    if not PLAIN_NUMBER.fullmatch(text) or abs(float(text)) >= 2**53:
        return text
    number = float(text) + 0.0  # this turns -0.0 into 0.0
    return repr(number).removesuffix(".0")


def normalize(text: str) -> str:
    """Return what all spellings of one value have in common: "Yes." and "yes" give "yes"."""
    return shorten_number(tidy(text)).lower().removesuffix(".")


def normalize_name(name: str) -> str:
    """Return what all spellings of one column name have in common."""
    return normalize(name).replace(" ", "").replace("_", "")


def distinct_values(counts: Counter[str]) -> list[str]:
    """Return the values behind these spellings, each in its commonest one.

    They are sorted, so that of two classes the positive one is last.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[normalize(text)].append(text)
    is_yes_or_no = set(groups) in ({"y", "n"}, {"t", "f"})

    values = []
    for normalized, spellings in groups.items():
        if not is_yes_or_no and _are_different_codes(spellings, normalized):
            values += spellings
        else:
            values.append(shorten_number(spellings[0]))

    if all(PLAIN_NUMBER.fullmatch(value) for value in values):
        return sorted(values, key=lambda value: (float(value), value))
    # In ASCII "+" comes before "-", and "." after it.
    return sorted(values, key=lambda value: (normalize(value).replace("+", "."), value))


def find_positions(
    texts: list[str], among: list[str], key: Callable[[str], str] = normalize
) -> np.ndarray:
    """Return the position of each text in `among`, or NOT_FOUND.

    The exact spelling counts first. Failing that, just one value must have the same `key`.
    """
    by_spelling = {value: position for position, value in enumerate(among)}
    by_key: dict[str, int] = {}
    for position, value_key in enumerate(map(key, among)):
        by_key[value_key] = NOT_FOUND if value_key in by_key else position

    def find(text: str) -> int:
        if text in by_spelling:
            return by_spelling[text]
        return by_key.get(key(text), NOT_FOUND)

    return np.array([find(text) for text in texts], int)


def _are_different_codes(spellings: list[str], normalized: str) -> bool:
    """Return whether spellings that normalize alike are different values all the same.

    Yes and yes are one word, and 1 and 1.0 one number. But a and A are two codes, and so are
    AaBb and aabb, 1.1 and 1.10, or 007 and 7.
    """
    if len({text.removesuffix(".") for text in spellings}) == 1:
        return False
    if PLAIN_NUMBER.fullmatch(normalized):
        is_fraction = float(normalized) % 1 != 0
        has_leading_zero = any(re.match(r"0\d", text) for text in spellings)
        return is_fraction or has_leading_zero
    if len(normalized) < 3 and normalized not in _TWO_LETTER_WORDS:
        return True
    return not all(_has_case_of_a_word(text) for text in spellings)


def _has_case_of_a_word(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())
