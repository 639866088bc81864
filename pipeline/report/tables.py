"""A leaderboard as cells, and those as Markdown, LaTeX or CSV. Users' text stays text."""

import re
from collections import Counter
from dataclasses import dataclass

from pipeline.analysis.leaderboard import Leaderboard, Standing
from pipeline.analysis.paired import LEVEL
from pipeline.errors import brief
from pipeline.storage.tables import records_as_csv

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "−": "$-$", "–": "--", "…": r"\dots{}", **{c: f"\\{c}" for c in "&%$#_{}"},
}  # fmt: skip


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    remarks: list[str]


def error(value: float, rates: bool = True) -> str:
    return f"{value:.2%}" if rates else f"{value:.5g}"


def signed(difference: float, rates: bool = True) -> str:
    """Of rates, in points."""
    return (f"{100 * difference:+.2f}" if rates else f"{difference:+.4g}").replace("-", "−")


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def table(board: Leaderboard) -> Table:
    rates, standings = board.group.rates, board.standings

    def cells(s: Standing) -> dict[str, str]:
        compared = s.difference is not None and s.setup is not board.baseline
        return {
            "model": s.setup.label,
            "pairs": str(len(s.pairs)) if any(len(o.pairs) > 1 for o in standings) else "",
            **{
                k: error(s.errors[k], rates) if k in s.errors else ""
                for k in ("E_cv", "E_val", "E_out")
            },
            "difference": signed(s.difference or 0, rates) if compared else "",
            "95% interval": f"{signed(s.test.low, rates)} to {signed(s.test.high, rates)}"
            if s.test
            else "",
            "wins–losses": f"{s.wins:,}–{s.losses:,} {s.counted}" if s.counted else "",
            "p": p_text(s.test.p) if s.test else "",
            "verdict": s.verdict,
        }

    rows = [cells(standing) for standing in standings]
    header = [key for key in rows[0] if any(row[key] for row in rows)]
    pairs = list(board.baseline.by_pair)
    title = board.group.title
    if pairs not in (["all"], ["–"]):
        title += f", {len(pairs)} pairs" if len(pairs) > 1 else f", {pairs[0]}"
    if len(rows) > 1:
        title += f": against {board.baseline.label}"
    return Table(title, header, [[row[key] for key in header] for row in rows], _remarks(board))


def _remarks(board: Leaderboard) -> list[str]:
    remarks, standings = [], board.standings
    if alike := [s.setup.label for s in standings if s.verdict == "cannot tell apart"]:
        remarks.append(f"These data cannot tell {brief(alike)} apart from {board.baseline.label}.")
    trivial = [s for s in standings if s.trivial]
    for s in trivial[: 4 * (len(trivial) <= 4)]:
        where = f" on {brief(list(s.trivial))}" if s.trivial[0] != "all" else ""
        remarks.append(f"{s.setup.label} is not shown to beat the commonest class{where}.")
    if len(trivial) > 4:
        pairs = [pair for pair, _ in Counter(p for s in trivial for p in s.trivial).most_common()]
        remarks.append(
            f"{len(trivial)} rows are not shown to beat the commonest class on one or more of "
            f"{brief(pairs)}; `compare --format csv` has each row's."
        )
    if tests := sum(s.test is not None for s in standings):
        unit = ", in points" if board.group.rates else ""
        holm = f", with Holm's correction for {tests} tests" if tests > 1 else ""
        remarks.append(f"The difference is in E_out{unit}. p is from a paired test{holm}.")
    if any(s.one_seed and s.test and s.test.p < LEVEL for s in standings):
        remarks.append("Other seeds may rank them otherwise; a test over repeats=10 counts that.")
    return remarks


def as_markdown(t: Table) -> str:
    def text(cell: str) -> str:
        # An underscore inside a word is no markup.
        return re.sub(
            r"([\\`*|<>\[\]&~$#!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(cell.split())
        )

    lines = [f"| {' | '.join(map(text, row))} |" for row in (t.header, *t.rows)]
    lines.insert(1, "|" + "---|" * len(t.header))
    return "\n\n".join([f"**{text(t.title)}**", "\n".join(lines), *map(text, t.remarks)]) + "\n"


def as_latex(t: Table) -> str:
    """It needs no package."""

    def text(cell: str) -> str:
        plain = "".join(_LATEX.get(character, character) for character in " ".join(cell.split()))
        return re.sub(r"\bE\\_(in|out|cv|val)\b", r"$E_{\\mathrm{\1}}$", plain)

    header, *rows = (" & ".join(map(text, row)) + r" \\" for row in (t.header, *t.rows))
    columns = "".join("l" if key in ("model", "verdict") else "r" for key in t.header)
    caption = text(" ".join([f"{t.title}.", *t.remarks]))
    lines = [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])


def as_csv(boards: list[Leaderboard]) -> bytes:
    """With errors as fractions."""
    return records_as_csv(
        [
            {"data": board.group.title, "model": s.setup.model, "settings": s.setup.telling}
            | {"pairs": len(s.pairs)}
            | {key: s.errors.get(key, "") for key in ("E_cv", "E_val", "E_in", "E_out")}
            | {"difference": "" if s.difference is None else s.difference}
            | (vars(s.test) if s.test else dict.fromkeys(("low", "high", "p_alone", "p"), ""))
            | {key: getattr(s, key) if s.counted else "" for key in ("wins", "losses", "counted")}
            | {"verdict": s.verdict, "no_better_than_commonest": " ".join(s.trivial)}
            for board in boards
            for s in board.standings
        ]
    )
