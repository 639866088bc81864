"""The 8×8 digits that ship with scikit-learn (Alpaydin and Kaynak, 1998)."""

from pathlib import Path

from pipeline.datasets.dataset import DIGITS, Dataset, Rows, digit_images, hold_out

CLASSES = DIGITS


def load(downloads: Path) -> Dataset:
    """Return the digits, with the same quarter of each class always held out for testing."""
    from sklearn.datasets import load_digits

    rows = Rows(*load_digits(return_X_y=True))
    is_test = hold_out(rows.y, 0.25, seed=0)
    return Dataset(rows[~is_test], rows[is_test], digit_images(8, paper=0, ink=16))
