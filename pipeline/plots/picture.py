"""`Picture`: a plot that has been drawn, and the files that are made of it."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, SubFigure
from PIL import Image, ImageDraw, ImageFont

from pipeline.plots.style import INK, shorten, styled

_LINE_HEIGHT = 40
"""In pixels, of the text around a montage."""


@dataclass(frozen=True)
class Picture:
    """A plot's pixels, and the figure from which a PDF or an SVG can be made."""

    image: Image.Image
    figure: Figure
    """It may be drawn on again for the next picture, so save this one first."""

    @classmethod
    def from_canvas(cls, canvas: FigureCanvasAgg) -> "Picture":
        """Return a copy of what is on the canvas now."""
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        return cls(image, canvas.figure)

    def files(self, name: str, vector_formats: Sequence[str] = ()) -> dict[str, bytes]:
        """Return its files by their names. One is a PNG, which MLflow and the report can show."""
        files = {f"{name}.png": as_png(self.image)}
        for extension in vector_formats:
            file = io.BytesIO()
            without_date = {"CreationDate" if extension == "pdf" else "Date": None}
            styled(self.figure.savefig)(file, format=extension, metadata=without_date)
            files[f"{name}.{extension}"] = file.getvalue()
        return files


Drawing = Callable[[], Picture]
"""A drawing function with all its data, which the main thread is yet to call."""


def canvas_of(figure: Figure | SubFigure) -> FigureCanvasAgg:
    """Return the canvas of a figure that `new_figure` made."""
    return cast(FigureCanvasAgg, figure.canvas)


def render(figure: Figure | SubFigure) -> Picture:
    """Draw a whole figure, and return its picture."""
    canvas = canvas_of(figure)
    canvas.draw()
    return Picture.from_canvas(canvas)


def as_png(image: Image.Image) -> bytes:
    """Return a plot as a PNG of 256 colours, which takes less time and a third of the space."""
    sample = image.resize((image.width // 3, image.height // 3), Image.Resampling.NEAREST)
    palette = sample.quantize(256, Image.Quantize.FASTOCTREE)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(axis=1) > 247] = 255  # the paper stays white
    palette.putpalette(colours.ravel().tolist())
    file = io.BytesIO()
    image.quantize(palette=palette, dither=Image.Dither.NONE).save(file, "png", compress_level=3)
    return file.getvalue()


def as_gif(frames: Sequence[Image.Image]) -> bytes:
    """Return an endless animation that pauses on its last frame."""
    milliseconds = [400] * (len(frames) - 1) + [2000]
    file = io.BytesIO()
    first, *others = frames
    first.save(file, "gif", save_all=True, append_images=others, duration=milliseconds, loop=0)
    return file.getvalue()


def montage(
    columns: Sequence[Sequence[Image.Image]], captions: Sequence[str], footer: Sequence[str]
) -> Image.Image:
    """Return images of one size on one page, with a caption over each column and lines below."""
    width, height = columns[0][0].size
    top = _LINE_HEIGHT if any(captions) else 0
    bottom = top + height * max(len(column) for column in columns)
    page = Image.new("RGB", (width * len(columns), bottom + _LINE_HEIGHT * len(footer)), "white")
    pen = ImageDraw.Draw(page)
    font = pillow_font(22)
    for place, column in enumerate(columns):
        left = place * width
        pen.text((left + 100, 12), shorten(captions[place]), INK, font)
        for row, image in enumerate(column):
            page.paste(image, (left, top + row * height))
    for row, line in enumerate(footer):
        pen.text((30, bottom + row * _LINE_HEIGHT), line, INK, font)
    return page


@cache
def pillow_font(pixels: float, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Return Matplotlib's own font, for Pillow to write with."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    file = Path(matplotlib.get_data_path(), "fonts/ttf", name)
    return ImageFont.truetype(file, pixels, layout_engine=ImageFont.Layout.BASIC)
