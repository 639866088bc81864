"""The confusion matrix, and the classes that are most often taken for each other."""

from typing import NamedTuple

import numpy as np

from pipeline.storage.arrays import Arrays

_MAX_PAIRS = 5


class ConfusedPair(NamedTuple):
    first_class: int
    second_class: int
    errors: int
    """In both directions."""


def confusion(answers: Arrays, class_count: int) -> np.ndarray:
    """Return the counts of test rows by true class and answer.

    An extra last column counts the rows on which the model was undecided.
    """
    counts = np.zeros((class_count, class_count + 1), int)
    np.add.at(counts, (answers["label"], answers["answer"]), 1)
    return counts


def most_confused(answers: Arrays, class_count: int) -> list[ConfusedPair]:
    """Return the five pairs of classes with the most errors between them, the worst first."""
    counts = confusion(answers, class_count)
    first, second = np.triu_indices(class_count, 1)
    errors = counts[first, second] + counts[second, first]
    worst = np.argsort(-errors, kind="stable")[:_MAX_PAIRS]
    return [ConfusedPair(int(first[at]), int(second[at]), int(errors[at])) for at in worst]


def most_confused_text(answers: Arrays, classes: list[str]) -> str:
    """Return the most confused pairs as text, such as `4/9 (12), 3/5 (7)`."""
    descriptions = [
        f"{classes[pair.first_class]}/{classes[pair.second_class]} ({pair.errors})"
        for pair in most_confused(answers, len(classes))
        if pair.errors > 0
    ]
    return ", ".join(descriptions) if descriptions else "none"
