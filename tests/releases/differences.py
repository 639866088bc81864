"""How two recordings differ. What today's has in addition to a subject's keys is no difference."""

from dataclasses import dataclass

import numpy as np

DOUBLE_TOLERANCE = 1e-9
SINGLE_TOLERANCE = 1e-5
"""Sums may be taken in another order. Each is relative to the largest value of an array."""


@dataclass(frozen=True)
class Difference:
    subject: str
    key: str
    detail: str


def differences(released, today):
    """Return every value of the released recording that today's lacks or has otherwise."""
    found = []
    for subject in sorted(today.keys() - released.keys()):
        found.append(Difference(subject, "", f"is new: {str(today[subject])[:300]}"))
    for subject, values in released.items():
        if subject not in today:
            found.append(Difference(subject, "", "is missing"))
            continue
        for key, value in values.items():
            detail = (
                _mismatch(value, today[subject][key]) if key in today[subject] else "is missing"
            )
            if detail:
                found.append(Difference(subject, key, detail))
    return found


def _mismatch(released, today):
    """Say how two values or arrays differ, or return None if they do not."""
    old = np.atleast_1d(released)
    new = np.atleast_1d(today)
    if old.shape != new.shape:
        return f"had the shape {old.shape}, and now has {new.shape}"
    if old.dtype.kind == "f" and new.dtype.kind in "fi":
        tolerance = SINGLE_TOLERANCE if old.dtype == np.float32 else DOUBLE_TOLERANCE
        largest = np.abs(old[np.isfinite(old)]).max(initial=0)
        same = np.isclose(new, old, rtol=0, atol=tolerance * largest + 1e-14, equal_nan=True)
    else:
        same = old.astype(object) == new.astype(object)
    if same.all():
        return None
    first = np.flatnonzero(~same)[0]
    detail = f"was {old.item(first)!r}, and is now {new.item(first)!r}"
    if old.size > 1:
        detail += f" at position {first}; {np.count_nonzero(~same)} of {old.size} values differ"
    return detail


def describe(found):
    """Return a text that names every difference, under its subject."""
    by_subject = {}
    for difference in found:
        by_subject.setdefault(difference.subject, []).append(difference)
    lines = [f"{len(found)} differences, in {len(by_subject)} runs or outputs:"]
    for subject, some in by_subject.items():
        lines.append(subject)
        lines += [f"    {difference.key} {difference.detail}" for difference in some]
    return "\n".join(lines)
