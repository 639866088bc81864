"""The manual's commands run, and its links lead somewhere."""

import re
import shlex
import sys

import pytest

from tests.project import REPO, Project

PAGES = sorted(REPO.glob("docs/*.md"))


def blocks(page):
    return re.findall(
        r'^```(\w+)(?: title="(.+)")?\n((?:.*\n)*?)```', page.read_text("utf-8"), re.M
    )


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(b[0] == "sh" for b in blocks(p))], ids=lambda p: p.stem
)
@pytest.mark.full
def test_every_command_runs(page, tmp_path, mirror, empty_store):
    clone = Project.clone(tmp_path / "clone", git=False, store=empty_store)
    for language, title, code in blocks(page):
        if title:
            (clone.root / title).write_text(code, encoding="utf-8")
        elif language == "python":
            assert clone.sh(sys.executable, "-c", code)
        elif language == "sh":
            for line in code.splitlines():
                program, *arguments = shlex.split(line)
                assert program == "pocketline"
                assert clone.sh(sys.executable, "-m", "pipeline", *arguments)
    assert {run.info.status for run in clone.runs()} == {"FINISHED"}


@pytest.mark.parametrize("page", [REPO / "README.md", *PAGES], ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
