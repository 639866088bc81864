"""selection.png: the held-out error of each candidate, and the one that `select` chose."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from pipeline.plots import style
from pipeline.plots.picture import Drawing, Picture
from pipeline.plots.plotted_run import PlottedRun
from pipeline.plots.scales import round_up
from pipeline.plots.sheet import Sheet
from pipeline.plots.titles import short_key
from pipeline.results.names import as_text
from pipeline.results.selection import ABSENT, Selection


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """Where one candidate stands in the plot."""

    tick: str
    """The label of its place on the x axis."""
    line: str
    """The label of the line that it is on."""
    error: float


@dataclass(frozen=True, kw_only=True)
class Layout:
    """All that the empty axes depend on."""

    x_label: str
    y_label: str
    ticks: tuple[str, ...]
    top: float
    are_rates: bool


def applies(run: PlottedRun) -> bool:
    """Return whether the run was chosen from candidates that differ."""
    return run.selection is not None and bool(run.selection.keys)


def gather(run: PlottedRun) -> Drawing:
    """Return the drawing, with one setting along x and a line for each value of the others."""
    selection = run.selection
    assert selection
    x_key = _key_along_x(selection)
    candidates = _place_candidates(selection, x_key)
    winner = candidates[selection.winner]
    errors = np.array(selection.errors)
    layout = Layout(
        x_label=x_key,
        y_label=selection.metric,
        ticks=tuple(dict.fromkeys(candidate.tick for candidate in candidates)),
        top=_top_of_axis(errors, winner.error, run.is_classification),
        are_rates=run.is_classification,
    )
    least = f"{winner.error:.2%}" if run.is_classification else f"{winner.error:.4g}"
    detail = f"Chosen by {selection.metric}, without the test set: {winner.tick}, at {least}"
    hidden = np.count_nonzero(np.isnan(errors) | (errors > layout.top))
    if hidden:
        detail += f"; {hidden} above the plot"
    return partial(draw, candidates, winner, layout, run.title, detail)


def _key_along_x(selection: Selection) -> str:
    """Return the key with the most values that all the candidates have; "" if there is none."""
    value_counts = {}
    for column, key in enumerate(selection.keys):
        values = [row[column] for row in selection.values]
        if ABSENT not in values:
            value_counts[key] = len({as_text(value) for value in values})
    if "model" in selection.keys and len(value_counts) < len(selection.keys):
        return ""  # the models have unlike options
    return max(value_counts, key=lambda key: value_counts[key], default="")


def _place_candidates(selection: Selection, x_key: str) -> list[Candidate]:
    candidates = []
    for values, error in zip(selection.values, selection.errors, strict=True):
        settings = dict(zip(selection.keys, values, strict=True))
        if x_key:
            tick = as_text(settings.pop(x_key))
            line = _describe(settings)
        else:  # each candidate has a place of its own, on the line of its first setting
            tick = _describe(settings)
            line = tick.partition(" ")[0]
        candidates.append(Candidate(tick=tick, line=line, error=error))
    return candidates


def _describe(settings: dict[str, object]) -> str:
    """Return words such as "regression ridge=10". A name needs no key before it."""
    words = []
    for key, value in settings.items():
        if isinstance(value, str):
            words.append(as_text(value))
        elif value is not ABSENT:
            words.append(f"{short_key(key)}={as_text(value)}")
    return " ".join(words)


def _top_of_axis(errors: np.ndarray, least: float, are_rates: bool) -> float:
    """Return a top that leaves out any hopeless candidate, which would flatten the rest."""
    hopeless = max(10 * least, 2 * np.nanmedian(errors))
    top = 1.25 * min(np.nanmax(errors), hopeless)
    if are_rates:
        top = np.clip(top, 0.005, 1)
    return round_up(top, (1, 1.5, 2, 3, 5, 7))


@style.styled
def draw(
    candidates: list[Candidate], winner: Candidate, layout: Layout, title: str, detail: str
) -> Picture:
    """Draw the candidates' errors, with a ring around the winner's."""
    lines: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        lines.setdefault(candidate.line, []).append(candidate)
    are_distinct = len(lines) <= style.DISTINCT_SERIES

    sheet = _sheet(layout)
    ax = sheet.blank()
    for number, (name, members) in enumerate(lines.items()):
        ax.plot(
            [layout.ticks.index(member.tick) for member in members],
            [member.error for member in members],
            color=style.series_colour(number),
            marker=style.series_marker(number),
            lw=2 if are_distinct else 1,
            label=style.shorten(name, 28),
        )
    x = layout.ticks.index(winner.tick)
    ax.plot(x, winner.error, "o", color=style.INK, markerfacecolor="none", markersize=17, mew=2)
    if len(lines) > 1 and are_distinct:
        ax.legend(fontsize=10.5, loc="upper center", ncols=3)
    style.heading(ax, title, detail)
    return sheet.render()


@lru_cache(maxsize=16)
def _sheet(layout: Layout) -> Sheet:
    """Return axes with evenly spaced ticks, which suits words, zero and powers of ten alike."""
    ax = style.new_axes(layout.x_label, layout.y_label)
    places = range(0, len(layout.ticks), len(layout.ticks) // 25 + 1)
    labels = [style.shorten(layout.ticks[place], 30) for place in places]
    longest = max(len(label) for label in labels)
    fit_side_by_side = len(labels) * (1 + longest) <= 85
    if fit_side_by_side:
        ax.set_xticks(places, labels, size=10.5)
    else:
        room = min(0.34, 0.09 + 0.011 * longest)
        ax.set_position((0.125, room + 0.03, 0.82, 0.81 - room))
        ax.set_xticks(places, labels, size=10.5, rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlim=(-0.5, len(layout.ticks) - 0.5), ylim=(-layout.top / 40, layout.top))
    ax.grid(axis="y")
    if layout.are_rates:
        ax.yaxis.set_major_formatter(style.percent)
    return Sheet(ax)
