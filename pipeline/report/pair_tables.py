"""The report's tables that go into the pairs of classes one by one."""

from dataclasses import dataclass

from pipeline.analysis.comparison import Score, p_values_by_pair
from pipeline.analysis.leaderboard import Standing
from pipeline.analysis.setups import Setup
from pipeline.errors import first_few
from pipeline.report.tables import Table, format_difference, format_error, format_p_value

_MAX_HEAT_MAP_CELLS = 1000


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    """A setup's E_out for each pair, with the pair's first class as the row."""

    caption: str
    rows: list[str]
    columns: list[str]
    cells: dict[tuple[str, str], float]


def errors_table(pairs: list[str], setups: list[Setup], *, is_rate: bool) -> Table:
    """Return each setup's E_out on these pairs, and their least possible E_in if it is known."""
    columns = {setup.label: setup.errors_by_pair() for setup in setups}
    optima: dict[str, float] = {}
    for setup in setups:
        optima |= setup.errors_by_pair("E_in_optimum")
    if optima:
        columns["least possible E_in"] = optima

    rows = []
    for pair in pairs:
        row = [pair]
        for errors in columns.values():
            row.append(format_error(errors[pair], is_rate=is_rate) if pair in errors else "")
        rows.append(row)
    return Table(header=["pair", *columns], rows=rows)


def against_baseline_table(standing: Standing, baseline: Setup, score: Score) -> Table:
    """Return a setup's E_out beside the baseline's on each pair, its largest lead first."""
    ours = standing.setup.errors_by_pair()
    theirs = baseline.errors_by_pair()
    p_values = p_values_by_pair(standing.setup, baseline, standing.pairs)
    rows = [
        [
            pair,
            format_error(ours[pair]),
            format_error(theirs[pair]),
            format_difference(ours[pair] - theirs[pair]),
            format_p_value(p_values[pair]) if p_values else "",
        ]
        for pair in sorted(standing.pairs, key=lambda pair: ours[pair] - theirs[pair])
    ]
    return Table(
        title=f"{standing.setup.label}: lower on {score.wins} pairs, higher on {score.losses}",
        header=["pair", "E_out", "the baseline's", "difference", "p"],
        rows=rows,
    )


def choices_table(setups: list[Setup]) -> Table | None:
    """Return what `select` chose for each setup, the commonest choice first; None if nothing."""
    rows = []
    for setup in setups:
        pairs_by_choice: dict[str, list[str]] = {}
        for pair, runs in sorted(setup.runs_by_pair.items()):
            choice = runs[0].tags.get("selected")
            if choice:
                pairs_by_choice.setdefault(choice, []).append(pair)
        for choice in sorted(pairs_by_choice, key=lambda choice: -len(pairs_by_choice[choice])):
            pairs = pairs_by_choice[choice]
            rows.append([setup.label, choice, str(len(pairs)), first_few(pairs)])
    if not rows:
        return None
    return Table(header=["model", "chosen", "pairs", "which"], rows=rows)


def heat_map(setup: Setup) -> HeatMap | None:
    """Return a setup's heat map, or None if it has too few pairs or too many."""
    cells = {}
    for pair, error in setup.errors_by_pair().items():
        first_class, separator, second_class = pair.partition(" v " if " v " in pair else "v")
        if separator:
            cells[first_class, second_class] = error
    if not 1 < len(cells) <= _MAX_HEAT_MAP_CELLS:
        return None
    return HeatMap(
        caption=setup.label,
        rows=_in_order({first_class for first_class, _ in cells}),
        columns=_in_order({second_class for _, second_class in cells}),
        cells=cells,
    )


def _in_order(classes: set[str]) -> list[str]:
    """Sort the names of classes with the shorter first, so that 9 comes before 10."""
    return sorted(classes, key=lambda name: (len(name), name))
