"""The manual says what the code does."""

import re
import runpy
import shlex

import pytest
import typer

from rackwright import cli
from rackwright.core import assets

PAGES = [
    assets.locate("README.md"),
    *assets.locate("docs").rglob("*.md"),
    *assets.locate("roles").glob("*/README.md"),
]


def test_the_reference_is_that_of_the_code():
    for name, make in runpy.run_path(assets.locate("docs/reference/generate.py"))["PAGES"].items():
        assert assets.locate("docs/reference", name).read_text() == make(), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
        ]


def test_each_command_and_option_exists():
    top = typer.main.get_command(cli._application(None))
    pattern = r"(?m)(?:^|`|-- |\$\()rackwright ((?:(?! -- )[^`\n#>|)])+)"
    texts = [page.read_text().replace("\\\n", " ") for page in PAGES]
    lines = [line for text in texts for line in re.findall(pattern, text)]
    assert len(lines) > 80
    for line in lines:
        command, words = (
            top,
            shlex.split(line) if line.count("'") % 2 == line.count('"') % 2 == 0 else line.split(),
        )
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word.partition("=")[0] for word in words if re.match(r"--\w", word)} <= known, line
