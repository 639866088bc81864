"""Check the four arrays that a user's function returns, and make a data set of them."""

import numpy as np

from pipeline.datasets.dataset import Dataset, Rows, Schema, looks_like_classes, with_image_format
from pipeline.errors import PocketlineError

_REMEDY = "Return X_train, y_train, X_test, y_test, in that order"


def dataset_from_arrays(arrays: object) -> Dataset:
    """Return the data set of `(X_train, y_train, X_test, y_test)`.

    Rows of shape (side, side) are images. Labels are classes, unless they are floats that do not
    look like class codes.
    """
    if not isinstance(arrays, tuple | list) or len(arrays) != 4:
        raise PocketlineError(f"The data's function did not return four arrays. {_REMEDY}.")
    train = Rows(np.asarray(arrays[0]), np.asarray(arrays[1]))
    test = Rows(np.asarray(arrays[2]), np.asarray(arrays[3]))
    _check_shapes(train, test)
    X_train = _as_finite_floats(train.X.reshape(len(train.X), -1))
    X_test = _as_finite_floats(test.X.reshape(len(test.X), -1))

    classes, y = _encode_labels(np.concatenate([train.y, test.y]))
    default_names = [f"x{index + 1}" for index in range(X_train.shape[1])]
    names = getattr(arrays[0], "columns", default_names)  # a DataFrame has its own
    schema = Schema(classes, [str(name) for name in names])
    if train.X.ndim == 3:
        schema = with_image_format(schema, X_train, notes=[])
    size = len(X_train)
    return Dataset(Rows(X_train, y[:size]), Rows(X_test, y[size:]), schema)


def _check_shapes(train: Rows, test: Rows) -> None:
    row_shape = train.X.shape[1:]
    is_vector = len(row_shape) <= 1
    is_square = len(row_shape) == 2 and row_shape[0] == row_shape[1]
    have_same_columns = test.X.shape[1:] == row_shape
    are_labelled = all(rows.X.size and rows.y.shape == rows.X.shape[:1] for rows in (train, test))
    if not ((is_vector or is_square) and have_same_columns and are_labelled):
        shapes = ", ".join(str(array.shape) for array in (train.X, train.y, test.X, test.y))
        raise PocketlineError(
            f"The data's function returned arrays of shapes {shapes}. {_REMEDY}, with a label for "
            "each row. A row is a vector or a square image."
        )


def _as_finite_floats(array: np.ndarray) -> np.ndarray:
    try:
        return np.asarray_chkfinite(array.astype(float))
    except (ValueError, TypeError):
        raise PocketlineError(
            "The data's function returned text, NaN or infinity where numbers belong. "
            "Fill or encode them there, or save the rows as a file and use data=table."
        ) from None


def _encode_labels(labels: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the class names, which are empty for regression, and `y`."""
    if labels.dtype.kind == "f":
        labels = _as_finite_floats(labels)
        if not looks_like_classes(labels):
            return [], labels
        labels = labels.astype(int)
    classes, positions = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise PocketlineError("The data's function returned one class. Return at least two.")
    return [str(name) for name in classes], positions
