"""Writing leaderboards as Markdown, LaTeX or CSV. A user's text is never taken for markup."""

import re

from pipeline.analysis.leaderboard import Leaderboard, Standing
from pipeline.report.tables import Table
from pipeline.results.run_result import HEADLINES
from pipeline.storage.tables import as_csv

_MARKDOWN_MARKUP = re.compile(
    r"""
    [\\`*|<>\[\]&~$\#!]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it is inside a word
    """,
    re.VERBOSE,
)

_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "−": "$-$",
    "–": "--",
    "…": r"\dots{}",
}

_CSV_COLUMNS = (
    "data",
    "model",
    "settings",
    "pairs",
    *HEADLINES,
    "difference",
    "low",
    "high",
    "p_alone",
    "p",
    "wins",
    "losses",
    "counted",
    "verdict",
    "no_better_than_commonest",
)


def as_markdown(table: Table) -> str:
    """Return a table in Markdown, between its title and its remarks."""
    lines = [_markdown_row(table.header), "|" + "---|" * len(table.header)]
    lines += [_markdown_row(row) for row in table.rows]
    paragraphs = [f"**{_markdown_text(table.title)}**", "\n".join(lines)]
    paragraphs += [_markdown_text(remark) for remark in table.remarks]
    return "\n\n".join(paragraphs) + "\n"


def as_latex(table: Table) -> str:
    """Return a table in LaTeX that needs no package. Its title and remarks are the caption."""
    caption = _latex_text(" ".join([f"{table.title}.", *table.remarks]))
    alignments = "".join("l" if column in ("model", "verdict") else "r" for column in table.header)
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\hline",
        _latex_row(table.header),
        r"\hline",
        *[_latex_row(row) for row in table.rows],
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def leaderboards_as_csv(boards: list[Leaderboard]) -> bytes:
    """Return all the leaderboards as one CSV file, with error rates as unrounded fractions."""
    rows: list[list[object]] = [[*_CSV_COLUMNS]]
    for board in boards:
        for standing in board.standings:
            cells = _csv_cells(standing, board)
            rows.append([cells.get(column) for column in _CSV_COLUMNS])
    return as_csv(rows)


def _csv_cells(standing: Standing, board: Leaderboard) -> dict[str, object]:
    comparison = standing.comparison
    cells: dict[str, object] = {
        "data": board.group.title,
        "model": standing.setup.model,
        "settings": standing.setup.distinguishing_settings,
        "pairs": len(standing.pairs),
        **standing.errors,
        "difference": comparison.difference,
        "verdict": comparison.verdict,
        "no_better_than_commonest": " ".join(standing.trivial_pairs),
    }
    test = comparison.test
    if test:
        cells.update(low=test.interval.low, high=test.interval.high, p_alone=test.p_alone, p=test.p)
    score = comparison.score
    if score:
        cells.update(wins=score.wins, losses=score.losses, counted=score.counted)
    return cells


def _markdown_row(cells: list[str]) -> str:
    return f"| {' | '.join(_markdown_text(cell) for cell in cells)} |"


def _markdown_text(text: str) -> str:
    return _MARKDOWN_MARKUP.sub(r"\\\g<0>", _on_one_line(text))


def _latex_row(cells: list[str]) -> str:
    return " & ".join(_latex_text(cell) for cell in cells) + r" \\"


def _latex_text(text: str) -> str:
    """Return the text escaped for LaTeX, with names such as E_out set as mathematics."""
    escaped = "".join(_LATEX_ESCAPES.get(character, character) for character in _on_one_line(text))
    return re.sub(r"\bE\\_(in|out|cv|val)\b", r"$E_{\\mathrm{\1}}$", escaped)


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
