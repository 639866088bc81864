"""Projects whose runs are made once, and then read by several tests."""

import io
from contextlib import chdir, contextmanager, redirect_stdout

from pipeline.commands.main import dispatch
from tests.project import Project


@contextmanager
def new_project(tmp_path_factory, empty_store):
    """Make a project with an empty store, and work in it. It is for fixtures of a wide scope."""
    root = tmp_path_factory.mktemp("project")
    with chdir(root):
        yield Project(root, store=empty_store)


@contextmanager
def captured_stdout():
    """Yield a function that returns what has been written to stdout, as text or as bytes."""
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(stdout):
        yield lambda: stdout.buffer.getvalue().decode()


def output_of(*arguments):
    """Return what a `pocketline` command prints."""
    with captured_stdout() as printed:
        dispatch(list(arguments))
    return printed()
