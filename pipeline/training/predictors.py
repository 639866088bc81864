"""`Predictor`: a trained model that takes prepared rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from pipeline.errors import PocketlineError
from pipeline.storage.arrays import Arrays
from pipeline.system.blocks import by_blocks, by_slices
from pipeline.system.caching import cached_property
from pipeline.training.classes import decide, signal_between, signal_count
from pipeline.training.split import Split, Voting


class Predictor(ABC):
    """To write a new kind, implement `signals` and `as_arrays`."""

    voting: Voting
    """How its signals decide on a class: there is one for each pair, or one for each class."""

    @abstractmethod
    def signals(self, X: np.ndarray) -> np.ndarray:
        """Return a row of signals for each row of X. For regression, a row has one value."""

    @abstractmethod
    def as_arrays(self) -> Arrays:
        """Return the arrays from which its learner's `restore_model` makes it again."""

    def counts(self) -> Mapping[str, float]:
        """Return any figures about the model itself that are to be logged."""
        return {}

    def predict(self, split: Split) -> np.ndarray:
        """Return for each row the signal of a binary task, the chosen class, or a real value."""
        if split not in self._predictions:
            # Many classes have too many signals to hold at once.
            width = signal_count(len(split.task.classes), self.voting)
            self._predictions[split] = by_slices(lambda X: self._predict(X, split), split.X, width)
        return self._predictions[split]

    def error(self, split: Split) -> float:
        """Return the share of the rows that it gets wrong, or its mean squared error."""
        return float(split.losses(self.predict(split)).mean())

    def signals_for_metrics(self, split: Split) -> np.ndarray:
        """Return what a user's metric is given beside the targets."""
        if split.task.classes and not split.task.is_binary:
            return self.signals(split.X)
        return self.predict(split)

    def ranking_scores(self, split: Split) -> np.ndarray:
        """Return the scores by which it ranks the rows of a binary task, for the ROC curve."""
        return self.predict(split)

    @cached_property
    def _predictions(self) -> dict[Split, np.ndarray]:
        """Kept because an SVM can take as long to predict as to train."""
        return {}

    def _predict(self, X: np.ndarray, split: Split) -> np.ndarray:
        signals = self.signals(X)
        if not np.isfinite(signals).all():
            raise PocketlineError(
                "It diverged: its signals are NaN or infinite. Take smaller steps."
            )
        if split.task.is_binary:
            return signal_between(signals, 2, self.voting, 0, 1)
        if split.task.classes:
            return decide(signals, len(split.task.classes), self.voting)
        return signals[:, 0]


@dataclass(eq=False)
class LinearPredictor(Predictor):
    """Its signals are w·x, for each row w of `weights`."""

    weights: np.ndarray
    voting: Voting = "ovo"

    def signals(self, X: np.ndarray) -> np.ndarray:
        return by_blocks(lambda rows: rows @ self.weights.T, X, values=2**16)

    def as_arrays(self) -> Arrays:
        return {"w": self.weights}


@dataclass(eq=False)
class ModulePredictor(Predictor):
    """The model of a learner that is a module with `fit` and `restore`, as `svm.py` is."""

    arrays: Arrays
    restored: Callable[[np.ndarray], np.ndarray]
    """What the module's `restore` made of the arrays."""
    voting: Voting
    figures: Mapping[str, float] = field(default_factory=dict)

    def signals(self, X: np.ndarray) -> np.ndarray:
        return self.restored(X)

    def as_arrays(self) -> Arrays:
        return self.arrays

    def counts(self) -> Mapping[str, float]:
        return self.figures
