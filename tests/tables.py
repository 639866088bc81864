"""A small table, and ways to write and load one."""

from pathlib import Path

import yaml

from pipeline.datasets import table
from tests.project import REPO

DEFAULTS = yaml.safe_load((REPO / "conf/data/table.yaml").read_bytes())["data"]
del DEFAULTS["name"]

CLEAN = """age,salary,city,approved
31,1200.5,Orléans,yes
45,3400.25,Lyon,no
28,999.1,Orléans,no
50,12000,Lyon,yes
39,2500,Orléans,yes
"""
X = [
    [31, 1200.5, 0, 1],
    [45, 3400.25, 1, 0],
    [28, 999.1, 0, 1],
    [50, 12000, 1, 0],
    [39, 2500, 0, 1],
]
Y = [1, 0, 0, 1, 1]
LINES = CLEAN.splitlines()
BARE = "\n".join(LINES[1:])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def load(train, **options):
    """Return the data set in a file, with the default for each option that is not given."""
    return table.load(Path(), **{**DEFAULTS, "train": train, **options})


def written(content, name="train.csv"):
    """Write text or bytes to a file in the working folder, and return its path."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def read(content, **options):
    """Load content as the training file, so that some of its rows are held out."""
    return load(written(content), **options)


def whole(content, **options):
    """Load content as both files, so that the training rows are all of it, in order."""
    return read(content, test=written(content), **options)


def predicted(content, schema, **options):
    """Return the inputs that `predict` would read from content."""
    return table.read_inputs(written(content, "new.csv"), schema, [], **options).tolist()


def rows(header, form, count=40):
    """Return a table whose lines are `form` of each row's number, below the `header` if any."""
    lines = [form(i) for i in range(count)]
    if header:
        lines.insert(0, header)
    return "\n".join(lines) + "\n"
