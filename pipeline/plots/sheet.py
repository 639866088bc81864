"""`Sheet`: a Matplotlib figure that is used again for many plots, like a sheet of graph paper.

Ticks and labels are most of a plot's cost, and a sweep draws many plots on the same axes. With
new figures, `pair=all` took 24 CPU seconds instead of 13. So a plot that every run gets does this:

    @lru_cache
    def _sheet(limits):         # whatever the empty axes depend on
        ...
        return Sheet(ax)

    sheet = _sheet(limits)
    ax = sheet.blank()
    ax.plot(...)
    return sheet.render()

A rarer plot needs none of it: `new_axes` and `render` will do.
"""

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text
from PIL import Image, ImageDraw

from pipeline.plots.picture import Picture, canvas_of, pillow_font
from pipeline.plots.style import DPI

_POINTS_PER_INCH = 72


class Sheet:
    """Axes whose limits, ticks and labels are fixed, and are rendered only once."""

    def __init__(self, ax: Axes) -> None:
        ax.set_autoscale_on(False)
        self._ax = ax
        self._canvas = canvas_of(ax.figure)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(ax.figure.bbox)
        self._fixed = set(ax.get_children())

    def blank(self) -> Axes:
        """Remove the last plot, and return the axes for the next."""
        for artist in self._added():
            artist.remove()
        return self._ax

    def render(self) -> Picture:
        """Return the picture of what has been drawn since `blank`."""
        self._canvas.restore_region(self._background)
        captions = []
        for artist in sorted(self._added(), key=lambda artist: artist.zorder):
            if isinstance(artist, Text) and _is_latin_caption(artist):
                captions.append(artist)
            else:
                self._ax.draw_artist(artist)
        picture = Picture.from_canvas(self._canvas)
        for text in captions:
            _write_with_pillow(text, picture.image)
        return picture

    def _added(self) -> list[Artist]:
        return [artist for artist in self._ax.get_children() if artist not in self._fixed]


def _is_latin_caption(text: Text) -> bool:
    """Return whether `caption` wrote the text, and the one font that Pillow uses has it all."""
    if not text.get_gid():
        return False
    return all(" " <= character < "ɐ" or character in "–…○" for character in text.get_text())


def _write_with_pillow(text: Text, image: Image.Image) -> None:
    """Write a caption onto the image, in a fifth of the time that Matplotlib would take."""
    x, y = text.get_transform().transform(text.get_position())
    position = (round(x), round(image.height - y))
    pixels = float(text.get_fontsize()) * DPI / _POINTS_PER_INCH
    font = pillow_font(pixels, bold=text.get_fontweight() == "bold")
    anchor = "rs" if text.get_horizontalalignment() == "right" else "ls"  # "s" is the baseline
    ImageDraw.Draw(image).text(position, text.get_text(), str(text.get_color()), font, anchor)
