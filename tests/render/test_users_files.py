"""No command replaces or removes a file that it did not write."""

from pathlib import Path
from unittest import mock

import pytest

from rackwright.conformance.verify import require_report_path
from rackwright.core.errors import BadInputError
from rackwright.render.folder import write_folder

from support import cluster, fleet


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def render(out, **files):
    return write_folder(out, {"group": iter((f"a/{n}", text) for n, text in files.items())})


def test_render_names_each_file_in_its_way_and_writes_nothing(rackwright, spec, tmp_path):
    spec(fleet(cluster(1)))
    (tmp_path / "a").mkdir()
    for name in ("a/inventory.yml", "a/switches"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    said = rackwright("render", ".", "--out=.", "--only=nodes,inventory,switches", expect=2).err
    assert "a/inventory.yml: was not written by render" in said
    assert "a/switches: is not a folder" in said
    assert contents(tmp_path) == before


def test_its_own_files_are_replaced_and_removed_unless_they_were_edited(tmp_path):
    render(tmp_path, kept="1", stale="1", edited="1")
    (tmp_path / "a/edited").write_text("my notes")
    with pytest.raises(BadInputError, match="edited: has been changed since it was rendered"):
        render(tmp_path, kept="2", edited="1")
    render(tmp_path, kept="2")
    assert contents(tmp_path / "a") == {"kept": "2", "edited": "my notes"}


@pytest.mark.parametrize("make", [Path.mkdir, lambda path: path.symlink_to("elsewhere")])
def test_a_folder_or_link_in_the_place_of_its_own_file(tmp_path, make):
    render(tmp_path, file="1")
    (tmp_path / "a/file").unlink()
    make(tmp_path / "a/file")
    with pytest.raises(BadInputError):
        render(tmp_path, file="2")


def test_a_copy_without_the_hidden_folder_can_be_rendered_again(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/file").write_text("1")
    render(tmp_path, file="1")
    render(tmp_path, file="2")
    assert contents(tmp_path / "a") == {"file": "2"}


def test_a_folder_that_version_0_1_rendered(tmp_path):
    render(tmp_path, file="1", stale="1")
    (tmp_path / ".rendered/group").write_text("a/file\na/stale")
    render(tmp_path, file="2")
    assert contents(tmp_path / "a") == {"file": "2"}


def test_a_render_that_was_stopped_half_way(tmp_path):
    render(tmp_path, one="1", two="1")
    move = Path.replace

    def stop_at_two(draft, target):
        if target.name == "two":
            raise KeyboardInterrupt
        return move(draft, target)

    with mock.patch.object(Path, "replace", stop_at_two), pytest.raises(KeyboardInterrupt):
        render(tmp_path, one="2", two="2")
    assert contents(tmp_path / "a") == {"one": "2", "two": "1"}
    render(tmp_path, one="3", two="3")
    assert contents(tmp_path / "a") == {"one": "3", "two": "3"}


def test_a_junit_report_replaces_only_an_earlier_one(rackwright, tmp_path):
    report = tmp_path / "report.xml"
    report.write_text('<?xml version="1.0"?><testsuites><testsuite name="conformance" errors="0">')
    require_report_path(report)
    report.write_text("mine")
    assert "not written by verify" in rackwright("up", ".", "--junit", report, expect=2).err
