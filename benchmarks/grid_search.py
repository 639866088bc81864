"""The baseline of a search: scikit-learn's, on 45 pairs of USPS pixels, with nothing tracked.

python -m benchmarks.grid_search DOWNLOADS MODEL
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np

RIDGES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1000]
STEPS = RIDGES[:6]
EPOCHS = 10


def main(downloads: str, model: str) -> None:
    from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
    from sklearn.model_selection import GridSearchCV

    rule = SGDClassifier("hinge", penalty=None, learning_rate="pa1", max_iter=EPOCHS, tol=None)
    estimator, grid = {
        "regression": (RidgeClassifier(), {"alpha": RIDGES}),
        "logistic": (LogisticRegression(max_iter=1000), {"C": [1 / ridge for ridge in RIDGES]}),
        "passive_aggressive": (rule, {"eta0": STEPS}),
    }[model]
    tables = [np.loadtxt(Path(downloads, f"usps/zip.{split}.gz")) for split in ("train", "test")]
    for pair in combinations(range(10), 2):
        train, test = (table[np.isin(table[:, 0], pair)] for table in tables)
        search = GridSearchCV(estimator, grid, cv=10, n_jobs=2).fit(train[:, 1:], train[:, 0])
        print(pair, search.best_params_, 1 - search.score(test[:, 1:], test[:, 0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
