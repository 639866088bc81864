"""How large a table may be. An MNIST CSV is 110 MB and 47 million cells."""

from pipeline.errors import PocketlineError

LIMITS = {
    "bytes": 2**30,
    "lines": 10_000_000,
    "characters in one line": 4_000_000,
    "columns": 100_000,
    "cells": 200_000_000,
    "categories": 5_000,
    "classes": 500,
}


def check(what: str, count: float, where: str, remedy: str = "Use a smaller table.") -> None:
    """Refuse a `count` above the limit on `what`."""
    if count > LIMITS[what]:
        raise PocketlineError(f"{where}: more than the limit of {LIMITS[what]:,} {what}. {remedy}")
