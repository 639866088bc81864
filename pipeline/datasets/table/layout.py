"""Finds the separator, the title and the header from a file's first rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import multimode

from pipeline.datasets.dataset import Reading
from pipeline.datasets.table.numbers import LIKE_ONE
from pipeline.datasets.table.words import GAPS, LABEL_NAMES, PLAIN, fold_name
from pipeline.errors import PocketlineError

HEAD = 50
_CELL = r"\s*(?>(-?\d+,\d+|[^,\s]+)(\s+|$))"
Record = tuple[int, list[str]]
"""A row's first line, counted from 1, and its cells."""


def lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def records(text: str, sep: str, first: int = 1, strict: Path | None = None) -> Iterator[Record]:
    """The rows that are not empty. Bad quoting ends them, or is a fault of the file `strict`."""
    start, rest = first, islice(lines(text), first - 1, None)
    reader = csv.reader(rest, delimiter=sep, skipinitialspace=True, strict=bool(strict))
    try:
        for row in reader:
            if any(cells := [*map(str.strip, row)]):
                yield start, cells
            start = first + reader.line_num
    except csv.Error as error:
        if strict:
            remedy = 'Close it with ", and write a quotation mark inside it as "".'
            raise PocketlineError(f"{strict}, line {start}: a quote is open. {remedy}") from error


def separator(top: list[str], before: Reading) -> str:
    """The one that cuts the most rows into equally many cells; " " is any run of white space."""
    votes, lower = {" ": 0}, top[len(top) // 2 :]
    for sep in filter("".join(lower).__contains__, "\t;,|" + before.get("separator", "").strip()):
        widths = [len(cells) for _, cells in records("".join(top), sep) if any(cells[1:])]
        votes[sep] = widths.count(max(multimode(widths))) if 3 * len(widths) > len(top) else 0
    # Spaces part the cells of "1,5 2,5 yes" and of "0.6 0.2<tab>yes", though not of "1 234".
    cells = _CELL + ("+" if before.get("decimal") == "comma" else "{2,}")
    if "," in votes and all(re.fullmatch(cells, row) for row in lower):
        votes[","] = 0
    spaced = (re.search(r"(^|\t) *-?[\d.]+ +(?!\d{3}\b)-?[\d.]+\s", row) for row in lower)
    if votes.get("\t") and len({len(row.split()) for row in lower}) == 1 and any(spaced):
        votes["\t"] = 0
    return max(votes, key=votes.__getitem__)


def evened(text: str, sep: str) -> str:
    """With one separator between two cells, and no spaces outside their quotes."""
    if sep == " ":
        rows = (" ".join(r.split()) if "\t" in r or "  " in r else r for r in text.split("\n"))
        return "\n".join(map(str.strip, rows))
    if '"' in text and (f"{sep} " in text or f" {sep}" in text):
        return re.sub(rf'(?m)(^|[{sep}]) *("(?:[^"]|"")*+") *(?=[{sep}]|$)', r"\1\2", text)
    return text


def names(
    path: Path, text: str, sep: str, header: bool | None, known: Sequence[str], notes: list[str]
) -> tuple[list[str], int]:
    """The columns' names, blank if they have none; and the line of the first row of data."""
    if not (head := list(islice(records(re.sub(r"\A# ", "", text), sep), HEAD))):  # NumPy's "# "
        raise PocketlineError(f"{path} has no rows of data. Export it again.")
    width = max(multimode(len(cells) for _, cells in head))
    start = _below_title(head, width, known)
    line, row = head[start]
    below = [cells for _, cells in head[start + 1 :] if len(cells) == width]
    if start:
        notes.append(f"{path.name}: skipped the title above line {line}.")
    if header is None:
        if (header := _is_header(row, below, known)) is None and not known and len(row) == width:
            raise PocketlineError(
                f"{path}, line {line}: {sep.join(row)[:60]!r} could be a header or a row of data. "
                "Set data.header=true or data.header=false."
            )
        found = f"line {line} is the header" if header else "there is no header"
        notes.append(f"{path.name}: {found} (data.header).")
    if not header:
        return [""] * width, line
    if start + 1 == len(head):
        raise PocketlineError(f"{path} has a header and no rows of data. Export it again.")
    if not any(row[width:]) and not any(any(cells[len(row) :]) for cells in below):
        row = [*row, *[""] * width][:width]
    # R's write.table gives no name to its row names, which are distinct and never fractions.
    firsts = {cells[0] for cells in below if not re.fullmatch(r"-?\d*[.,]\d+", cells[0])}
    if len(row) == width - 1 and len(firsts) == len(below) and not (known and sep == ","):
        row = ["", *row]
    return row, head[start + 1][0]


def _is_number(cell: str) -> bool:
    """Unlike `LIKE_ONE`, this leaves out names such as 1st."""
    return bool(LIKE_ONE.fullmatch(cell)) and not cell[-1].isalpha()


def _is_header(row: list[str], below: list[list[str]], known: Sequence[str]) -> bool | None:
    """Whether `row` names the columns of the rows `below`; None when it could be either."""
    keys, names = [*map(fold_name, row)], {*map(fold_name, known)}
    named = sum(key in names and not PLAIN.fullmatch(key) for key in keys)
    if names and (names <= set(keys) or 2 * named > len(row)):
        return True
    over, recurs = [], False  # whether a word stands over numbers, and one recurs below itself
    for cell, key, *column in zip(row, keys, *below, strict=False):
        some = [*islice((text for text in column if text.lower() not in GAPS), 5)]
        if 2 * sum(map(_is_number, some)) <= len(some):
            recurs |= bool(key) and key in map(fold_name, column)
        elif key not in GAPS:
            over.append(not _is_number(cell))
    counted = [*filter(_is_number, row)]
    if len(counted) > 1 and counted == [*map(str, range(len(counted)))] and below and not recurs:
        fractions = any("." in cell for cells in below for cell in cells)  # pandas' 0,1,2,…
        return any(over) or not row[0] or len(counted) > 4 or fractions or None
    if not over or ({*keys} & {*LABEL_NAMES} and not recurs):
        return bool(over) or (not recurs and (named > 0 if known else bool(below or not counted)))
    return None if any(over) and (not all(over) or (recurs and len(over) == 1)) else all(over)


def _below_title(head: list[Record], width: int, known: Sequence[str]) -> int:
    """The position in `head` of the header, or else of the first row of data."""
    filled = [sum(map(bool, cells)) for _, cells in head]
    full = max(n for n, (_, cells) in zip(filled, head, strict=True) if len(cells) == width)
    start = next(k for k, n in enumerate(filled) if n == full or _is_number(head[k][1][0]))

    def heads(k: int) -> bool | None:
        return _is_header(head[k][1], [c for _, c in head[k + 1 :] if len(c) == width], known)

    def apart(k: int) -> bool:
        return k + 1 < len(head) and head[k + 1][0] > head[k][0] + 1

    if apart(start) and heads(start) and heads(start + 1):  # a title with a word for each column
        return start + 1
    # With no header here, the rows just above are a header with gaps, or data: not a title.
    while start and not heads(start) and filled[start - 1] >= min(2, max(full - 1, 1)):
        if (apart(start - 1) or head[start - 1][1][0][:1] == "#") and filled[start - 1] != full - 1:
            break
        start -= 1
    return start
