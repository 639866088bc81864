"""The look that all plots share, and figures that are cheap to draw again."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from PIL import Image, ImageDraw, ImageFont

P = ParamSpec("P")
T = TypeVar("T")

# Okabe and Ito's colours, which stay apart for the colour-blind. Shapes and dashes differ too.
BLUE, ORANGE, GREEN, PURPLE, INK = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, "#E69F00", "#56B4E9", INK)
DPI = 100
SHAPES = "os^DvPX"

# For labels in scripts that Matplotlib's own font lacks. Others are drawn as boxes.
_OTHER_SCRIPTS = (
    "Noto Sans CJK JP", "Noto Sans Devanagari", "Arial Unicode MS", "Microsoft YaHei", "Nirmala UI",
)  # fmt: skip
_STYLE: Any = {
    "font.family": [
        "DejaVu Sans",
        *sorted(set(_OTHER_SCRIPTS) & set(fontManager.get_font_names())),
    ],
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
    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return in_style


def new_figure(width: float = 8, height: float = 5.6, **options: Any) -> Figure:
    figure = Figure((width, height), dpi=DPI, **options)
    FigureCanvasAgg(figure)
    return figure


def new_axes(xlabel: str, ylabel: str) -> Axes:
    ax = new_figure().add_axes((0.125, 0.115, 0.82, 0.725))
    ax.set(xlabel=short(xlabel), ylabel=short(ylabel))
    return ax


def heading(ax: Axes, title: str, detail: str = "") -> None:
    """A second line in `title` holds the run's settings."""
    name, _, settings = title.partition("\n")
    caption(ax, 0.125, 0.945, short(name), size=16, weight="bold", color=INK)
    caption(ax, 0.125, 0.858 if settings else 0.88, short(detail, 90), size=11.5, color="#555555")
    if settings:
        caption(ax, 0.125, 0.903, short(settings, 96), size=10, color="#555555")


def caption(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """Level text on nothing else, at a place on the figure."""
    ax.text(x, y, text, transform=ax.figure.transFigure, gid=f"caption-{x}-{y}", **style)


def short(text: str, most: int = 56) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def percent(rate: float, _position: object = None) -> str:
    return f"{100 * rate:.3g}%"


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    figure: Figure
    """It may be drawn on again for the next picture, so save this one first."""

    def files(self, name: str, vector_formats: Sequence[str] = ()) -> dict[str, bytes]:
        """Always a PNG, which is what MLflow and the report can show."""
        files = {f"{name}.png": as_png(self.image)}
        for kind in vector_formats:
            out, undated = io.BytesIO(), {"CreationDate" if kind == "pdf" else "Date": None}
            styled(self.figure.savefig)(out, format=kind, metadata=undated)
            files[f"{name}.{kind}"] = out.getvalue()
        return files


def render(figure: Any) -> Picture:
    figure.canvas.draw()
    return _picture(figure)


class Sheet:
    """Axes whose ticks and labels, which are most of a plot's cost, are rendered only once."""

    def __init__(self, ax: Axes) -> None:
        figure: Any = ax.figure
        self.ax, self._figure = ax, figure
        ax.set_autoscale_on(False)
        self._figure.canvas.draw()
        self._background = self._figure.canvas.copy_from_bbox(self._figure.bbox)
        self._fixed = set(ax.get_children())

    def blank(self) -> Axes:
        for artist in set(self.ax.get_children()) - self._fixed:
            artist.remove()
        return self.ax

    def render(self) -> Picture:
        """Pillow letters plain text in a fifth of Matplotlib's time, but knows only one font."""
        self._figure.canvas.restore_region(self._background)
        added = [artist for artist in self.ax.get_children() if artist not in self._fixed]
        plain = [
            a for a in added if isinstance(a, Text) and a.get_gid() and _is_latin(a.get_text())
        ]
        for artist in sorted(added, key=lambda artist: artist.zorder):
            if artist not in plain:
                self.ax.draw_artist(artist)
        picture = _picture(self._figure)
        for text in plain:
            x, y = text.get_transform().transform(text.get_position())
            font = _font(float(text.get_fontsize()) * DPI / 72, text.get_fontweight() == "bold")
            anchor = text.get_horizontalalignment()[0] + "s"
            at = round(x), round(picture.image.height - y)
            ImageDraw.Draw(picture.image).text(
                at, text.get_text(), str(text.get_color()), font, anchor
            )
        return picture


def _is_latin(text: str) -> bool:
    return all(" " <= character < "ɐ" or character in "–…○" for character in text)


@cache
def _font(pixels: float, bold: bool = False) -> ImageFont.FreeTypeFont:
    file = Path(matplotlib.get_data_path(), f"fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf")
    return ImageFont.truetype(file, pixels, layout_engine=ImageFont.Layout.BASIC)


def as_png(picture: Image.Image) -> bytes:
    """A plot has few colours, and with a palette it takes less time and a third of the space."""
    sample = picture.resize((picture.width // 3, picture.height // 3), Image.Resampling.NEAREST)
    palette, out = sample.quantize(256, Image.Quantize.FASTOCTREE), io.BytesIO()
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(axis=1) > 247] = 255  # the paper stays white
    palette.putpalette(colours.ravel().tolist())
    picture.quantize(palette=palette, dither=Image.Dither.NONE).save(out, "png", compress_level=3)
    return out.getvalue()


def as_gif(frames: Sequence[Image.Image]) -> bytes:
    out = io.BytesIO()
    times = [400] * (len(frames) - 1) + [2000]
    frames[0].save(out, "gif", save_all=True, append_images=frames[1:], duration=times, loop=0)
    return out.getvalue()


def montage(
    columns: Sequence[Sequence[Image.Image]], captions: Sequence[str], footer: Sequence[str]
) -> Image.Image:
    (width, height), top = columns[0][0].size, 40 * any(captions)
    bottom = top + height * max(map(len, columns))
    page = Image.new("RGB", (width * len(columns), bottom + 40 * len(footer)), "white")
    font = _font(22)
    for i, (column, caption) in enumerate(zip(columns, captions, strict=True)):
        ImageDraw.Draw(page).text((i * width + 100, 12), short(caption), INK, font)
        for j, picture in enumerate(column):
            page.paste(picture, (i * width, top + j * height))
    for k, line in enumerate(footer):
        ImageDraw.Draw(page).text((30, bottom + 40 * k), line, INK, font)
    return page


def _picture(figure: Any) -> Picture:
    return Picture(Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB"), figure)
