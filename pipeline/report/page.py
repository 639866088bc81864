"""The HTML page. Its pictures are inside it, so it needs no network and no other file."""

from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.analysis.leaderboard import Leaderboard
from pipeline.analysis.setups import Group, Setup, settings_text
from pipeline.analysis.sweeps import swept_settings
from pipeline.report import figures, pair_tables
from pipeline.report.figures import Figure
from pipeline.report.pair_tables import HeatMap
from pipeline.report.tables import Table, leaderboard_table

MAX_PICTURES = 240
"""The runs' own pictures on a page. Its sections share them in proportion to their pairs."""
MIN_PICTURES_IN_SECTION = 8
BYTES_PER_PICTURE = 35_000
"""If pictures are larger, fewer are shown, so that a page stays under 10 MB."""
HARDEST_PAIRS = 10
MAX_FEATURED_SETUPS = 6


@dataclass(frozen=True, kw_only=True)
class Section:
    """All that `report.html` shows of one leaderboard."""

    title: str
    leaderboard: Table
    shared_settings: str
    hardest_pairs: Table | None
    sweep_charts: list[Figure]
    choices: Table | None
    baseline_charts: list[Figure]
    baseline_tables: list[Table]
    heat_maps: list[HeatMap]
    pictures: dict[str, list[Figure]]
    """The runs' own pictures, by pair."""
    pairs_without_pictures: int

    @property
    def darkest_error(self) -> float:
        """The error that has the darkest colour in the heat maps. It is never zero."""
        return max(1e-9, *(max(heat_map.cells.values()) for heat_map in self.heat_maps))


def render(boards: list[Leaderboard], *, scope: str, has_runs_csv: bool) -> str:
    """Return the page. `scope` is a sentence that says which runs it covers.

    `has_runs_csv` says whether the table of runs beside it has its usual name, `runs.csv`.
    """
    total_pairs = sum(len(board.group.pairs) for board in boards)
    sections = []
    for board in boards:
        max_pictures = MAX_PICTURES * len(board.group.pairs) // total_pairs
        sections.append(_section(board, max(max_pictures, MIN_PICTURES_IN_SECTION)))
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    template = environment.get_template("report.html")
    return template.render(scope=scope, has_runs_csv=has_runs_csv, sections=sections)


def _section(board: Leaderboard, max_pictures: int) -> Section:
    group = board.group
    is_rate = group.is_classification
    setups = [standing.setup for standing in board.standings]
    featured = _featured_setups(setups, board.baseline)
    pairs = _pairs_hardest_first(group)

    hardest_pairs = None
    if len(pairs) > 1:
        hardest_pairs = pair_tables.errors_table(pairs[:HARDEST_PAIRS], featured, is_rate=is_rate)

    sweep_charts = []
    for sweep in swept_settings(group):
        sweep_charts += figures.sweep_charts(sweep, is_rate=is_rate)

    baseline_charts = []
    baseline_tables = []
    for row in board.standings:
        score = row.comparison.score
        if score and score.counted == "pairs":
            baseline_tables.append(pair_tables.against_baseline_table(row, board.baseline, score))
            if row.setup in featured:
                baseline_charts.append(figures.against_baseline_chart(row, board.baseline, score))

    heat_maps = [pair_tables.heat_map(setup) for setup in setups]
    pictures = _pictures_by_pair(pairs, featured, group, max_pictures)
    return Section(
        title=group.title,
        leaderboard=leaderboard_table(board),
        shared_settings=_shared_settings(group),
        hardest_pairs=hardest_pairs,
        sweep_charts=sweep_charts,
        choices=pair_tables.choices_table(setups),
        baseline_charts=baseline_charts,
        baseline_tables=baseline_tables,
        heat_maps=[heat_map for heat_map in heat_maps if heat_map],
        pictures=pictures,
        pairs_without_pictures=len(pairs) - len(pictures),
    )


def _featured_setups(ranked: list[Setup], baseline: Setup) -> list[Setup]:
    """Return the few setups that are shown side by side.

    They are the baseline, one setup of each other model, and then the rest, while there is room.
    The models come in the order of their last rows. Each is represented by its setup with the
    baseline's settings, or else by its first.
    """
    setups_by_model: dict[str, list[Setup]] = {}
    for setup in ranked:
        setups_by_model.setdefault(setup.model, []).append(setup)

    representatives = []
    for setups in sorted(setups_by_model.values(), key=lambda setups: ranked.index(setups[-1])):
        wanted = baseline.distinguishing_settings
        alike = [setup for setup in setups if setup.distinguishing_settings == wanted]
        representatives.append(alike[0] if alike else setups[0])
    return list(dict.fromkeys([baseline, *representatives, *ranked]))[:MAX_FEATURED_SETUPS]


def _pairs_hardest_first(group: Group) -> list[str]:
    """Return a group's pairs by their mean E_out, over the setups that have the most pairs."""
    most_pairs = max(len(setup.pairs) for setup in group.setups)
    errors: dict[str, list[float]] = {}
    for setup in group.setups:
        if len(setup.pairs) == most_pairs:
            for pair, error in setup.errors_by_pair().items():
                errors.setdefault(pair, []).append(error)
    return sorted(group.pairs, key=lambda pair: (-mean(errors.get(pair, [0])), pair))


def _pictures_by_pair(
    pairs: list[str], featured: list[Setup], group: Group, max_pictures: int
) -> dict[str, list[Figure]]:
    """Return the runs' own pictures for as many of the pairs as there is room for."""
    setups_per_pair = max(2, max_pictures // (2 * len(pairs)))  # most runs show two pictures
    setups_per_pair = min(setups_per_pair, MAX_FEATURED_SETUPS)
    bytes_left = max_pictures * BYTES_PER_PICTURE

    pictures: dict[str, list[Figure]] = {}
    for pair in pairs:
        if bytes_left <= 0:
            break
        setups = [setup for setup in featured if pair in setup.runs_by_pair]
        if not setups:
            setups = [setup for setup in group.setups if pair in setup.runs_by_pair]
        pictures[pair] = []
        for setup in setups[:setups_per_pair]:
            pictures[pair] += figures.run_pictures(setup, pair)
        bytes_left -= sum(len(figure.png) for figure in pictures[pair])
    return pictures


def _shared_settings(group: Group) -> str:
    settings = {key: value for key, value in group.shared_settings.items() if value != "none"}
    settings.pop("data_digest", None)
    return settings_text(settings)
