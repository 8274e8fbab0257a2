"""The examples in the README and the docs run as they are written."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from netsim.cli import main
from netsim.scenario.load import load
from netsim.study.layout import check

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^(<!-- not run: .*? -->\n)?```(\w+)(?: title="?([^"\s]+)"?)?\n(.*?)^```', re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, write, monkeypatch):
    """A block with `title=NAME` is saved as that file. One after a comment `not run: why` is left out."""
    text, scope = page.read_text("utf-8"), {"__name__": "__main__"}
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for skipped, language, title, code in BLOCK.findall(text):
        if title:
            write(title, code)
        if skipped:
            continue
        if language == "yaml":
            assert check(load(title or write("example.yaml", code)))
        elif language == "python" and not title:
            exec(compile(code, page.name, "exec"), scope)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("netsim "):
                    monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
                    with pytest.raises(SystemExit, match=r"^0$"):
                        main()
