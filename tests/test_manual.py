"""The manual says what the code does."""

import ast
import re
import runpy
import shlex

import pytest
import typer

from rackwright import cli
from rackwright.core import assets

from manual_examples import DOCS, LAB_PAGES, UPDATE, Command, Reader, matches, patched

PAGES = [
    assets.locate("README.md"),
    *sorted(DOCS.rglob("*.md")),
    *assets.locate("roles").glob("*/README.md"),
]
OFFLINE_PAGES = [p for p in PAGES if "```console" in p.read_text() and p not in LAB_PAGES]


def test_the_reference_is_that_of_the_code(monkeypatch):
    monkeypatch.syspath_prepend(DOCS / "reference")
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


@pytest.mark.parametrize("page", OFFLINE_PAGES, ids=lambda page: page.stem)
def test_the_commands_print_what_the_page_shows(page, tmp_path):
    assert not re.search(r"^\$ rackwright lab ", page.read_text(), re.M), "add it to LAB_PAGES"
    assert Reader(tmp_path.resolve(), update=UPDATE).follow(page)


def test_the_offline_steps_of_the_lab_pages(tmp_path):
    """tests/suites/manual runs these pages whole."""
    reader = Reader(tmp_path.resolve(), update=UPDATE)
    for page in LAB_PAGES:
        assert reader.follow(page)


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("$ cat a.txt\nother\n", "-other\n+text"),
        ("$ cat a.txt\n", "+text"),
        ("$ cat a.txt  # exits 1\ntext\n", "it exits 1, and it exited 0"),
        ("$ rackwright up absent.yaml\n", "could reach a machine"),
    ],
)
def test_a_wrong_example_fails(tmp_path, example, complaint):
    page = tmp_path / "page.md"
    page.write_text(f'```text title="a.txt"\ntext\n```\n\n```console\n{example}```\n')
    with pytest.raises(pytest.fail.Exception, match=re.escape(complaint)):
        Reader(tmp_path).follow(page)


def test_dots_stand_for_lines_or_for_part_of_one():
    assert matches("a\n...\nd ... f\n", "a\nb\nc\nd e f\n")
    assert matches("a\n...\n", "a\n")
    assert not matches("a...c\n", "a\nb\nc\n")
    assert not matches("...\nb\n", "a\nb\nc\n")


def test_the_labs_times_and_counts_may_vary_but_not_from_zero():
    shown = Command("rackwright lab job", 0, "done  1 min 40 s  93 changes, 0 faults\n", (0, 0))
    assert shown.accepts(0, "done 9.5 s 1 change, 0 faults\n")
    assert not shown.accepts(0, "done 9.5 s 0 changes, 0 faults\n")
    assert not shown.accepts(0, "done 9.5 s 1 change, 2 faults\n")


def test_a_diff_has_to_fit_exactly_one_place():
    assert patched("top\na\nb\n", " a\n-b\n+c\n") == "top\na\nc\n"
    for text in ("top\nb\nb\n", "top\na\n"):
        with pytest.raises(AssertionError, match="exactly one place"):
            patched(text, "-b\n+c\n")


def source_texts():
    """Yield each string of the product's Python, and the text of each of the roles' tasks."""
    for folder in ("src", "playbooks", "policies", "stacks"):
        for path in assets.locate(folder).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_text()))
            yield from (str(node.value) for node in nodes if isinstance(node, ast.Constant))
    for path in assets.locate("roles").glob("*/tasks/*.yml"):
        yield " ".join(path.read_text().split())


def test_each_message_under_troubleshooting_is_in_the_source():
    """A message is the first cell of a row. `…` stands for a part that varies."""
    messages = re.findall(r"^\| `(.+?)` \|", (DOCS / "troubleshooting.md").read_text(), re.M)
    assert len(messages) > 50
    source = "\0".join(source_texts())
    parts = [part.strip() for message in messages for part in message.split("…")]
    assert [part for part in parts if part not in source] == []
