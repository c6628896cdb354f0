"""The manual says what the code does."""

import ast
import re
import runpy
import shlex
from types import SimpleNamespace

import jsonschema
import pytest
import typer
import yaml

from rackwright import cli
from rackwright.agent.facts import Facts
from rackwright.core import assets
from rackwright.spec.editors import spec_schema

from manual_examples import DOCS, LAB_PAGES, UPDATE, Command, Reader, matches, patched

PAGES = [
    assets.locate("README.md"),
    *sorted(DOCS.rglob("*.md")),
    *assets.locate("roles").glob("*/README.md"),
]
OFFLINE_PAGES = [p for p in PAGES if "```console" in p.read_text() and p not in LAB_PAGES]


def test_the_reference_is_that_of_the_code(monkeypatch):
    monkeypatch.syspath_prepend(DOCS / "reference")
    generator = runpy.run_path(str(assets.locate("docs/reference/generate.py")))
    for name, make in generator["PAGES"].items():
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


def test_each_fragment_of_a_spec_has_real_keys():
    """Each key of an untitled YAML block belongs to the fleet, a cluster, a pool or `central`."""
    validator = jsonschema.Draft7Validator(spec_schema())

    def belongs(entry):
        fleet = {"version": 1, "name": "acme", "clusters": {}}
        pool = {"defaults": {"pools": {"gpu": entry}}}
        places = (entry, {"defaults": entry}, pool, {"central": entry})
        return any(validator.is_valid(fleet | place) for place in places)

    not_a_spec = r"^(apiVersion|kind|command|enableUserWorkload):|NAME:"
    entries = [
        (page.name, {key: value})
        for page in DOCS.rglob("*.md")
        if page.name != "ci.md" and page.parent.name != "contributing"
        for block in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S)
        if not re.search(not_a_spec, block, re.M)
        for key, value in yaml.safe_load(block).items()
    ]
    assert len(entries) > 50
    assert not belongs({"pools": {"gpu": {"cuont": 1}}})
    assert [(name, entry) for name, entry in entries if not belongs(entry)] == []


def test_the_contributors_example_of_a_check_finds_swap():
    code = re.search(
        r"```python\n(.*?)```", (DOCS / "contributing/node-check.md").read_text(), re.S
    )
    exec(code[1], names := {})
    node, heading = SimpleNamespace(name="n", rails=()), "Filename Type Size Used Priority\n"

    def faults(files):
        return names["swap"].faults(node, Facts({"files": files, "commands": {}}))

    assert faults({"/proc/swaps": heading}) == []
    assert [f.found for f in faults({"/proc/swaps": heading + "/swap file 8 0 -2\n"})] == ["1"]
    assert [f.unknown for f in faults({})] == [True]
