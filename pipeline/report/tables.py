"""A leaderboard as a `Table` of text, with the remarks that go below it."""

from collections import Counter
from dataclasses import dataclass, field

from pipeline.analysis.comparison import CANNOT_TELL_APART
from pipeline.analysis.leaderboard import Leaderboard, Standing
from pipeline.analysis.setups import NO_PAIR
from pipeline.errors import first_few

_COLUMNS = (
    "model",
    "pairs",
    "E_cv",
    "E_val",
    "E_out",
    "difference",
    "95% interval",
    "wins–losses",
    "p",
    "verdict",
)
_MAX_TRIVIAL_REMARKS = 4


@dataclass(frozen=True, kw_only=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    title: str = ""
    remarks: list[str] = field(default_factory=list)


def format_error(error: float, *, is_rate: bool = True) -> str:
    """Return an error rate in percent, or a squared error to five digits."""
    return f"{error:.2%}" if is_rate else f"{error:.5g}"


def format_difference(difference: float, *, is_rate: bool = True) -> str:
    """Return a difference with its sign. One between rates is in percentage points."""
    text = f"{100 * difference:+.2f}" if is_rate else f"{difference:+.4g}"
    return text.replace("-", "−")


def format_p_value(p: float) -> str:
    """Return a p-value with two decimals, or three if it is small."""
    if p < 0.001:
        return "<0.001"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def leaderboard_table(board: Leaderboard) -> Table:
    """Return a leaderboard as text, without the columns that would be empty."""
    all_cells = [_cells(standing, board) for standing in board.standings]
    header = [column for column in _COLUMNS if any(cells.get(column) for cells in all_cells)]
    if all(len(standing.pairs) == 1 for standing in board.standings):
        header.remove("pairs")
    return Table(
        title=_title(board),
        header=header,
        rows=[[cells.get(column, "") for column in header] for cells in all_cells],
        remarks=_remarks(board),
    )


def _cells(standing: Standing, board: Leaderboard) -> dict[str, str]:
    """Return the cells that a row has, by column."""
    is_rate = board.group.is_classification
    comparison = standing.comparison
    cells = {
        "model": standing.setup.label,
        "pairs": str(len(standing.pairs)),
        "verdict": comparison.verdict,
    }
    for metric, error in standing.errors.items():
        cells[metric] = format_error(error, is_rate=is_rate)
    if comparison.difference is not None and standing.setup is not board.baseline:
        cells["difference"] = format_difference(comparison.difference, is_rate=is_rate)
    score = comparison.score
    if score:
        cells["wins–losses"] = f"{score.wins:,}–{score.losses:,} {score.counted}"
    test = comparison.test
    if test:
        ends = [format_difference(end, is_rate=is_rate) for end in test.interval]
        cells["95% interval"] = " to ".join(ends)
        cells["p"] = format_p_value(test.p)
    return cells


def _title(board: Leaderboard) -> str:
    title = board.group.title
    pairs = board.baseline.pairs
    if len(pairs) > 1:
        title += f", {len(pairs)} pairs"
    elif pairs[0] not in ("all", NO_PAIR):
        title += f", {pairs[0]}"
    if len(board.standings) > 1:
        title += f": against {board.baseline.label}"
    return title


def _remarks(board: Leaderboard) -> list[str]:
    remarks = []
    labels = [
        standing.setup.label
        for standing in board.standings
        if standing.comparison.verdict == CANNOT_TELL_APART
    ]
    if labels:
        remarks.append(
            f"These data cannot tell {first_few(labels)} apart from {board.baseline.label}."
        )
    return remarks + _remarks_on_commonest_class(board) + _remarks_on_tests(board)


def _remarks_on_commonest_class(board: Leaderboard) -> list[str]:
    """Return a sentence for each row that does not beat that class; or one for all, if many."""
    standings = [standing for standing in board.standings if standing.trivial_pairs]
    if len(standings) > _MAX_TRIVIAL_REMARKS:
        counts = Counter(pair for standing in standings for pair in standing.trivial_pairs)
        pairs = [pair for pair, _ in counts.most_common()]
        return [
            f"{len(standings)} rows are not shown to beat the commonest class on one or more of "
            f"{first_few(pairs)}; `compare --format csv` has each row's."
        ]
    remarks = []
    for standing in standings:
        where = (
            "" if standing.trivial_pairs[0] == "all" else f" on {first_few(standing.trivial_pairs)}"
        )
        remarks.append(f"{standing.setup.label} is not shown to beat the commonest class{where}.")
    return remarks


def _remarks_on_tests(board: Leaderboard) -> list[str]:
    """Return sentences on what the differences and the p-values are, and what they leave out."""
    tested = [standing.comparison for standing in board.standings if standing.comparison.test]
    if not tested:
        return []
    unit = ", in points" if board.group.is_classification else ""
    correction = f", with Holm's correction for {len(tested)} tests" if len(tested) > 1 else ""
    remarks = [f"The difference is in E_out{unit}. p is from a paired test{correction}."]
    one_seed_tests = [comparison.test for comparison in tested if comparison.rests_on_one_seed]
    if any(test and test.is_significant for test in one_seed_tests):
        remarks.append("Other seeds may rank them otherwise; a test over repeats=10 counts that.")
    return remarks
