"""The look that all plots share: colours, fonts, the size of a figure and its heading."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

P = ParamSpec("P")
T = TypeVar("T")

# Okabe and Ito's colours, which stay apart for the colour-blind. Shapes and dashes differ too.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
INK = "#222222"
GREY = "#555555"
DPI = 100

_SERIES_COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", INK)
_SERIES_MARKERS = "os^DvPX"
DISTINCT_SERIES = len(_SERIES_COLOURS)
"""After so many series, the colours and markers repeat."""

# For labels in scripts that Matplotlib's own font lacks. Others are drawn as boxes.
_FALLBACK_FONTS = {
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Nirmala UI",
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
}
_RC_PARAMS: dict = {
    "font.family": ["DejaVu Sans", *sorted(_FALLBACK_FONTS & set(fontManager.get_font_names()))],
    "font.size": 13,
    "axes.titlesize": 14,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "grid.color": "#e4e4e4",
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.hashsalt": "pocketline",  # the same picture makes the same file
    "text.parse_math": False,  # a class called $x_$ is text
}
warnings.filterwarnings("ignore", "Glyph .* missing from font", module="pipeline")


def styled(draw: Callable[P, T]) -> Callable[P, T]:
    """Make a function draw in our style, and leave the user's own Matplotlib settings alone."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.rc_context(_RC_PARAMS):
            return draw(*args, **kwargs)

    return in_style


def new_figure(
    width: float = 8, height: float = 5.6, layout: Literal["constrained"] | None = None
) -> Figure:
    """Return a figure of this size in inches, which needs no screen."""
    figure = Figure((width, height), dpi=DPI, layout=layout)
    FigureCanvasAgg(figure)
    return figure


def new_axes(x_label: str, y_label: str) -> Axes:
    """Return the only axes of a new figure, with room for a `heading` above them."""
    ax = new_figure().add_axes((0.125, 0.115, 0.82, 0.725))
    ax.set(xlabel=shorten(x_label), ylabel=shorten(y_label))
    return ax


def heading(ax: Axes, title: str, detail: str) -> None:
    """Write a title and a line of detail above the axes. The title's second line is set small."""
    name, _, settings = title.partition("\n")
    caption(ax, 0.125, 0.945, shorten(name), size=16, weight="bold", color=INK)
    caption(ax, 0.125, 0.858 if settings else 0.88, shorten(detail, 90), size=11.5, color=GREY)
    if settings:
        caption(ax, 0.125, 0.903, shorten(settings, 96), size=10, color=GREY)


def caption(
    ax: Axes,
    x: float,
    y: float,
    text: str,
    *,
    size: float,
    color: str,
    weight: Literal["normal", "bold"] = "normal",
    align: Literal["left", "right"] = "left",
) -> None:
    """Write horizontal text that nothing overlaps. `x` and `y` are shares of the figure's size."""
    artist = ax.text(x, y, text, size=size, color=color, weight=weight, ha=align)
    artist.set_transform(ax.figure.transFigure)
    artist.set_gid(f"caption-{x}-{y}")  # by which a `Sheet` knows it


def series_colour(number: int) -> str:
    """Return the colour of a plot's first, second or later series, counted from 0."""
    return _SERIES_COLOURS[number % DISTINCT_SERIES]


def series_marker(number: int) -> str:
    """Return the marker that goes with `series_colour`."""
    return _SERIES_MARKERS[number % DISTINCT_SERIES]


def shorten(text: str, length: int = 56) -> str:
    """Return the text, cut to this length with an ellipsis if it is longer."""
    return text if len(text) <= length else text[: length - 1] + "…"


def percent(rate: float, _position: object = None) -> str:
    """Return a rate as a percentage. It also serves as the formatter of an axis."""
    return f"{100 * rate:.3g}%"
