"""Which classes are taken for which."""

import numpy as np

from pipeline.storage.folders import Arrays


def confusion(answers: Arrays, count: int) -> np.ndarray:
    """Test rows by true class and answer. The last column counts the undecided."""
    counts = np.zeros((count, count + 1), int)
    np.add.at(counts, (answers["label"], answers["answer"]), 1)
    return counts


def most_confused(answers: Arrays, count: int) -> list[tuple[int, int, int]]:
    """(a, b, errors either way) for the five worst pairs of classes, the worst first."""
    counts = confusion(answers, count)[:, :-1]
    first, second = np.triu_indices(count, 1)
    both = counts[first, second] + counts[second, first]
    return [
        (int(first[k]), int(second[k]), int(both[k])) for k in np.argsort(-both, kind="stable")[:5]
    ]


def spell_confused(answers: Arrays, classes: list[str]) -> str:
    worst = most_confused(answers, len(classes))
    return ", ".join(f"{classes[a]}/{classes[b]} ({n})" for a, b, n in worst if n) or "none"
