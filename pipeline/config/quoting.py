"""Overrides as people type them, put as Hydra's grammar wants them."""

import os
import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

_SIMPLE_OR_QUOTED = re.compile(r"[\w./-]*|['\"].*", re.ASCII)
_FUNCTION_CALL = re.compile(r"(range|glob|choice|interval|sort|shuffle|tag|int|float|str|bool)\(")
_DICT_OR_OPEN_LIST = re.compile(r"[\[{].*[^\]]$")
_FLAT_LIST = re.compile(r"\[([^\[\]]*)\]")


def quoted(override: str) -> str:
    """Return the override with the inner quotes that `my data (2).csv` or `Größe` needs."""
    key, equals, value = override.partition("=")
    if not equals or _SIMPLE_OR_QUOTED.fullmatch(value):
        return override
    if _is_file(value) or key == "tracking.note":
        return f"{key}={_quote(value)}".replace("${", r"\${")
    # What is meant as Hydra's syntax is left for Hydra to read, or to refuse.
    if _parses(value) or _FUNCTION_CALL.match(value) or _DICT_OR_OPEN_LIST.match(value):
        return override

    flat_list = _FLAT_LIST.fullmatch(value)
    if flat_list:
        typed_items = flat_list[1].split(",")
        items = [item if _parses(item) else _quote(item.strip()) for item in typed_items]
        return f"{key}=[{','.join(items)}]"
    swept_files = value.split(",")
    if all(_is_file(file) for file in swept_files):
        return f"{key}={','.join(_quote(file) for file in swept_files)}"
    return f"{key}={_quote(value)}"


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113  (these never raise)


def _parses(value: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([f"key={value}"])
    except HydraException:
        return False
    return True


def _quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
