"""The docs agree with the product."""

import re
import subprocess
import sys

from taskyard import Board
from taskyard.config.settings import Settings
from taskyard.mcp.tools import TOOLS
from taskyard.model.states import EVENT_KINDS
from tests.support.programs import ROOT

PAGES = {path: path.read_text() for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def test_the_readme_lists_every_page_and_every_link_leads_somewhere():
    assert all(f"docs/{path.name}" in PAGES[ROOT / "README.md"] for path in PAGES if path.parent.name == "docs")
    for path, text in PAGES.items():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
            assert (path.parent / target).exists(), f"{path.name} links to {target}"


def test_the_settings_and_the_tools_are_all_listed():
    assert re.findall(r"^\| `([a-z_]+)` \|", page("settings").partition("## The home")[0], re.M) == list(
        Settings._fields
    )
    assert set(re.findall(r"^\| `(kanban_\w+)`", page("mcp"), re.M)) == set(TOOLS)


def test_the_listed_events_and_methods_exist():
    kinds = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]+", page("cli").partition("## Events")[2], re.M)))
    assert len(kinds) > 20
    assert set(kinds) <= set(EVENT_KINDS)
    methods = re.findall(r"`(\w+)`", page("python").partition("| Subject |")[2].partition("\n\n")[0])
    assert len(methods) > 20
    assert [name for name in methods if not hasattr(Board, name)] == []


def test_the_python_example_runs(yard):
    example = re.search(r"```python\n(.*?)```", page("python"), re.S)[1]
    subprocess.run([sys.executable, "-c", example], env=yard.env, check=True)
    assert yard.board.stats().by_status == {"ready": 1, "done": 1}
