"""Overrides as people type them, put as Hydra's grammar wants them."""

import os
import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException


def quoted(override: str) -> str:
    """With the inner quotes that a path or a name needs, such as `my data (2).csv` or `Größe`."""
    key, equals, value = override.partition("=")
    if not equals or re.fullmatch(r"[\w./-]*", value, re.A):
        return override
    if not os.path.isfile(os.path.expanduser(value)):  # noqa: PTH111, PTH113  (these never raise)
        try:
            OverridesParser.create().parse_overrides([override])
            return override
        except HydraException:
            if re.match(r"""[\[{'"]|\w+\([^.]*$""", value):  # a list or a sweep with a fault
                return override
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}".replace("${", r"\${")
