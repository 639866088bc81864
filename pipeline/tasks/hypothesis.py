"""A final hypothesis: all that it takes to label new inputs, and to notice if that has changed."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.datasets.dataset import Schema
from pipeline.features.extraction import Features
from pipeline.features.framing import Framing
from pipeline.learners.classes import Voting, decide, signal_count
from pipeline.storage.fitted import Fitted
from pipeline.storage.parallel import by_blocks, by_slices
from pipeline.transforms.preparation import Preparation

PROBES = 8


@dataclass(frozen=True)
class Hypothesis:
    schema: Schema
    framing: Framing | None
    features: Features
    deskew: bool
    preparation: Preparation
    fitted: Fitted
    classes: list[str]
    voting: Voting

    def predict(self, X: np.ndarray) -> np.ndarray:
        """A label for each row of X, given in the data set's own units; or a real value."""
        width = signal_count(len(self.classes), self.voting)
        answers = by_blocks(partial(by_slices, self._answers, width=width), np.asarray(X))
        return np.array([*self.classes, "undecided"])[answers] if self.classes else answers

    def response(self, probe: np.ndarray) -> np.ndarray:
        """What the features and the transform make of a few rows."""
        with np.errstate(all="ignore"):
            features = self.features.of(probe.astype(float), self.schema, self.deskew)
            return self.preparation.unchecked(features)

    def responds(self, probe: np.ndarray, then: np.ndarray) -> bool:
        """Whether they give what they gave `then`, but for another machine's rounding."""
        now = self.response(probe)
        tolerance = 1e-4 * np.abs(np.nan_to_num(then)).max(axis=0) + 1e-6
        return now.shape == then.shape and np.allclose(now, then, 0, tolerance, equal_nan=True)

    def answers(self, response: np.ndarray, then: np.ndarray) -> bool:
        """Whether the learner's signals are those it gave `then`, but for a GPU's rounding."""
        now = self.fitted.apply(np.nan_to_num(response))
        return now.shape == then.shape and np.allclose(now, then, 0, 0.02 * np.abs(then).max())

    def _answers(self, X: np.ndarray) -> np.ndarray:
        signals = self.fitted.apply(self.preparation(self.features.of(X, self.schema, self.deskew)))
        return decide(signals, len(self.classes), self.voting) if self.classes else signals[:, 0]


def probe_of(train: np.ndarray) -> np.ndarray:
    """Rows that are like the training rows, but are nobody's: each is the median of three."""
    rows = np.random.default_rng(0).integers(len(train), size=(3, PROBES))
    return np.median(train[rows], axis=0).astype(np.float32)
