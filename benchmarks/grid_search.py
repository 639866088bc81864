"""The baseline of a search: scikit-learn's, on 45 pairs of USPS pixels, with nothing tracked.

python -m benchmarks.grid_search DOWNLOADS MODEL
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV

RIDGES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1000]
STEPS = RIDGES[:6]
EPOCHS = 10


def main(downloads: str, model: str) -> None:
    """Search the model's grid for each pair, and print the winner with its test error."""
    search = _grid_search(model)
    all_train = np.loadtxt(Path(downloads, "usps/zip.train.gz"))
    all_test = np.loadtxt(Path(downloads, "usps/zip.test.gz"))
    for pair in combinations(range(10), 2):
        train = all_train[np.isin(all_train[:, 0], pair)]
        test = all_test[np.isin(all_test[:, 0], pair)]
        search.fit(train[:, 1:], train[:, 0])
        print(pair, search.best_params_, 1 - search.score(test[:, 1:], test[:, 0]))


def _grid_search(model: str) -> GridSearchCV:
    """Return the search over scikit-learn's counterpart of one of our models."""
    if model == "regression":
        estimator = RidgeClassifier()
        grid = {"alpha": RIDGES}
    elif model == "logistic":
        estimator = LogisticRegression(max_iter=1000)
        grid = {"C": [1 / ridge for ridge in RIDGES]}
    elif model == "passive_aggressive":
        estimator = SGDClassifier(
            "hinge", penalty=None, learning_rate="pa1", max_iter=EPOCHS, tol=None
        )
        grid = {"eta0": STEPS}
    else:
        sys.exit(f"There is no baseline for {model!r}.")
    return GridSearchCV(estimator, grid, cv=10, n_jobs=2)


if __name__ == "__main__":
    main(*sys.argv[1:])
