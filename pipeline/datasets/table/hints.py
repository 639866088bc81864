"""What is known of a file before it is opened."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.datasets.dataset import DecimalMark, Reading


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user has said of a file, and what the training file has shown.

    Whatever is left at its default is worked out from the file's content.
    """

    has_header: bool | None = None
    separator: str | None = None
    decimal: DecimalMark = "auto"
    is_image: bool = False
    """Each row is a square image."""
    known_names: Sequence[str] = ()
    """The columns of the training file that this one should have too."""
    known_values: Sequence[str] = ()
    """The words that the training file has as values. None of them marks a row of totals."""
    training_file: Reading = field(default_factory=Reading)
    """How the training file was read. It is empty while that file itself is being read."""
    is_for_prediction: bool = False
    """Each row needs a prediction, so none that could be data is left out."""
