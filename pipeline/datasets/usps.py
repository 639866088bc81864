"""USPS digits (LeCun et al., 1990), as distributed with The Elements of Statistical Learning."""

from pathlib import Path

import numpy as np

from pipeline.datasets.dataset import DIGITS, Dataset, Rows, digit_images
from pipeline.datasets.fetch import fetch

CLASSES = DIGITS
SOURCES = (
    "https://hastie.su.domains/ElemStatLearn/datasets/",
    "https://web.stanford.edu/~hastie/ElemStatLearn/datasets/",
    "https://raw.githubusercontent.com/tdhock/2023-08-deep-learning/"
    "27722edd4db50ad840a2c16bd16e1b9ca608ce4b/data/",
)
SHA256 = {
    "usps/zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
    "usps/zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
}


def load(downloads: Path) -> Dataset:
    """Return the 7,291 training and 2,007 test images, and download them if need be."""
    train = _read_rows(downloads, "usps/zip.train.gz")
    test = _read_rows(downloads, "usps/zip.test.gz")
    return Dataset(train, test, digit_images(16, paper=-1, ink=1))


def _read_rows(downloads: Path, name: str) -> Rows:
    """Return the rows of a file in which each line is a digit and then its 256 pixels."""
    table = np.loadtxt(fetch(downloads, name, SHA256[name], SOURCES))
    return Rows(X=table[:, 1:], y=table[:, 0].astype(int))
