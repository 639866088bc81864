"""Overrides as people type them, put as Hydra's grammar wants them."""

import os
import re
from contextlib import suppress

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

_SWEEP = r"(range|glob|choice|interval|sort|shuffle|tag|int|float|str|bool)\("


def quoted(override: str) -> str:
    """With the inner quotes that a path or a name needs, such as `my data (2).csv` or `Größe`."""
    key, equals, value = override.partition("=")
    if not equals or re.fullmatch(r"[\w./-]*|['\"].*", value, re.A):
        return override
    if _is_file(value) or key == "tracking.note":
        return f"{key}={_quote(value)}".replace("${", r"\${")
    if _parses(value) or re.match(rf"{_SWEEP}|[\[{{].*[^\]]$", value):
        return override
    if flat := re.fullmatch(r"\[([^\[\]]*)\]", value):
        items = [item if _parses(item) else _quote(item.strip()) for item in flat[1].split(",")]
        return f"{key}=[{','.join(items)}]"
    parts = value.split(",") if all(map(_is_file, value.split(","))) else [value]
    return f"{key}={','.join(map(_quote, parts))}"


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113  (these never raise)


def _parses(value: str) -> bool:
    with suppress(HydraException):
        return bool(OverridesParser.create().parse_overrides([f"key={value}"]))
    return False


def _quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
