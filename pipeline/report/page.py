"""The HTML page. Its pictures are inside it, so it needs no network and no other file."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from pipeline.analysis import sweeps
from pipeline.analysis.leaderboard import Leaderboard, Standing, by_pair
from pipeline.analysis.setups import Setup, spelled
from pipeline.errors import brief
from pipeline.plots import studies
from pipeline.plots.sheet import Picture, as_png
from pipeline.report import tables
from pipeline.report.tables import Table

MOST_PICTURES = 240
BYTES_A_PICTURE = 35_000
"""Larger pictures make fewer, so that a page stays under 10 MB."""
HARDEST = 10
SIDE_BY_SIDE = 6
"""Setups in a table of pairs, or in one pair's pictures; and lines in one chart."""


@dataclass(frozen=True)
class Figure:
    source: str
    caption: str
    pdf: str = ""


@dataclass(frozen=True)
class HeatMap:
    caption: str
    rows: list[str]
    columns: list[str]
    cells: dict[tuple[str, str], float]


@dataclass(frozen=True)
class Section:
    title: str
    settings: str
    leaderboard: Table
    hardest: Table | None
    charts: list[Figure]
    heat_maps: list[HeatMap]
    choices: Table | None
    against_baseline: list[Figure]
    pair_by_pair: list[Table]
    pictures: dict[str, list[Figure]]
    unpictured: int


def render(boards: list[Leaderboard], scope: str) -> str:
    """`scope` says which runs these are."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    sizes = [
        len({pair for setup in board.group.setups for pair in setup.by_pair}) for board in boards
    ]
    shares = (max(8, MOST_PICTURES * size // sum(sizes)) for size in sizes)
    sections = [*map(_section, boards, shares)]
    return environment.get_template("report.html").render(scope=scope, sections=sections)


def _section(board: Leaderboard, allowance: int) -> Section:
    group, leading = board.group, _leading(board)
    most = max(len(setup.by_pair) for setup in group.setups)
    errors = [setup.values() for setup in group.setups if len(setup.by_pair) == most]
    pairs = sorted(
        {pair for setup in group.setups for pair in setup.by_pair},
        key=lambda pair: (-mean([e[pair] for e in errors if pair in e] or [0]), pair),
    )
    pictures: dict[str, list[Figure]] = {}
    each = min(SIDE_BY_SIDE, max(2, allowance // (2 * len(pairs))))
    for pair in pairs:
        size = sum(len(figure.source) for some in pictures.values() for figure in some)
        if size < allowance * BYTES_A_PICTURE:
            having = [s for s in leading if pair in s.by_pair] or [
                s for s in group.setups if pair in s.by_pair
            ]
            pictures[pair] = [f for setup in having[:each] for f in _pictures(setup, pair)]
    rivals = [standing for standing in board.standings if standing.counted == "pairs"]
    return Section(
        title=group.title,
        settings=spelled(
            {k: v for k, v in group.shared.items() if v != "none" and k != "data_digest"}
        ),
        leaderboard=tables.table(board),
        hardest=_hardest(pairs, leading, group.rates) if len(pairs) > 1 else None,
        charts=[chart for each in sweeps.swept(group) for chart in _charts(each, group.rates)],
        heat_maps=[m for s in board.standings if (m := _heat_map(s.setup))],
        choices=_choices([standing.setup for standing in board.standings]),
        against_baseline=[_against_baseline(s, board) for s in rivals if s.setup in leading],
        pair_by_pair=[_pair_by_pair(standing, board) for standing in rivals],
        pictures=pictures,
        unpictured=len(pairs) - len(pictures),
    )


def _leading(board: Leaderboard) -> list[Setup]:
    """The baseline, one setup of each other model, and then the rest, as far as there is room."""
    setups = [standing.setup for standing in board.standings]
    like = {s.model: s for s in reversed(setups) if s.telling == board.baseline.telling}
    firsts = {s.model: like.get(s.model, s) for s in reversed(setups)}
    return list(dict.fromkeys([board.baseline, *reversed(firsts.values()), *setups]))[:SIDE_BY_SIDE]


def _hardest(pairs: list[str], setups: list[Setup], rates: bool) -> Table:
    columns = {setup.label: setup.values() for setup in setups}
    if optimum := {p: e for setup in setups for p, e in setup.values("E_in_optimum").items()}:
        columns["least possible E_in"] = optimum
    rows = [
        [pair, *(tables.error(e[pair], rates) if pair in e else "" for e in columns.values())]
        for pair in pairs[:HARDEST]
    ]
    return Table("", ["pair", *columns], rows, [])


def _pair_by_pair(standing: Standing, board: Leaderboard) -> Table:
    ours, theirs = standing.setup.values(), board.baseline.values()
    ps = by_pair(standing.setup, board.baseline, standing.pairs)
    rows = [
        [
            pair,
            tables.error(ours[pair]),
            tables.error(theirs[pair]),
            tables.signed(ours[pair] - theirs[pair]),
            tables.p_text(ps[pair]) if ps else "",
        ]
        for pair in sorted(standing.pairs, key=lambda pair: ours[pair] - theirs[pair])
    ]
    title = f"{standing.setup.label}: lower on {standing.wins} pairs, higher on {standing.losses}"
    return Table(title, ["pair", "E_out", "the baseline's", "difference", "p"], rows, [])


def _charts(swept: sweeps.Swept, rates: bool) -> Iterator[Figure]:
    """The error that a setting may be chosen by comes first."""
    over = (
        f"Means over {len(swept.pairs)} pairs"
        if len(swept.pairs) > 1
        else swept.pairs[0].strip("–")
    )
    note = f"; {swept.left_out} with fewer pairs left out" if swept.left_out else ""
    metrics = ["E_cv", "E_val", *(["E_in"] if swept.key == "train_size" else []), "E_out"]
    for metric in metrics:
        lines = list(swept.means(metric).items())
        for first in range(0, len(lines), SIDE_BY_SIDE):
            some, title = dict(lines[first : first + SIDE_BY_SIDE]), f"{metric} against {swept.key}"
            picture = studies.swept(
                some, swept.values, (swept.key, metric), title, over + note, rates
            )
            yield _chart(picture, f"{title}. {over}{note}")


def _against_baseline(standing: Standing, board: Leaderboard) -> Figure:
    ours, theirs = standing.setup.values(), board.baseline.values()
    picture = studies.pair_by_pair(
        {pair: (theirs[pair], ours[pair]) for pair in standing.pairs},
        (board.baseline.label, standing.setup.label),
        f"Below the diagonal on {standing.wins} pairs, and above it on {standing.losses}",
    )
    return _chart(picture, f"{standing.setup.label} against {board.baseline.label}")


def _chart(picture: Picture, caption: str) -> Figure:
    png, pdf = picture.files("chart", ["pdf"]).values()
    return Figure(_inline(png), caption, _inline(pdf, "application/pdf"))


def _choices(setups: list[Setup]) -> Table | None:
    """What `select` chose, the commonest first."""
    rows = []
    for setup in setups:
        chosen: dict[str, list[str]] = {}
        for pair, runs in sorted(setup.by_pair.items()):
            if choice := runs[0].tags.get("selected"):
                chosen.setdefault(choice, []).append(pair)
        for choice, pairs in sorted(chosen.items(), key=lambda item: -len(item[1])):
            rows.append([setup.label, choice, str(len(pairs)), brief(pairs)])
    return Table("", ["model", "chosen", "pairs", "which"], rows, []) if rows else None


def _pictures(setup: Setup, pair: str) -> Iterator[Figure]:
    run = min(setup.by_pair[pair], key=lambda run: run.seeds[0])
    seeds = sum(len(run.seeds) for run in setup.by_pair[pair])
    one = f", seed {run.seeds[0]} alone, of {seeds:,}" if seeds > 1 else ""
    if run.tags.get("error_measure") == "squared":
        names = {"fit": one}
    else:
        names = {"confusion": one, "misclassified": one} if pair == "all" else {}
        names |= {"boundary": one, "errors": one * (len(setup.by_pair[pair]) > 1)}
    for name, whose in (names | ({"selection": ""} if "selected" in run.tags else {})).items():
        if file := run.file(f"{name}.png"):
            confused = (
                f". Most confused: {run.tags.get('most_confused')}" if name == "confusion" else ""
            )
            with Image.open(file) as picture:
                png = file.read_bytes() if picture.mode == "P" else as_png(picture.convert("RGB"))
            yield Figure(_inline(png), f"{setup.label}{whose}: {name}{confused}")


def _heat_map(setup: Setup) -> HeatMap | None:
    cells = {}
    for pair, error in setup.values().items():
        sides = pair.split(" v ", 1) if " v " in pair else pair.split("v", 1)
        if len(sides) == 2:
            cells[sides[0], sides[1]] = error
    if not 1 < len(cells) <= 1000:
        return None
    in_order = partial(sorted, key=lambda name: (len(name), name))
    rows, columns = (in_order({key[side] for key in cells}) for side in (0, 1))
    return HeatMap(setup.label, rows, columns, cells)


def _inline(content: bytes, kind: str = "image/png") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
