import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rackwright.core import assets
from rackwright.core.errors import BadInputError
from rackwright.plan.lock import runs
from rackwright.project import Project
from rackwright.project.lockfile import dumps, loads

from support import CONTROL, ROCE, cluster, fleet, gpus, plan_of


@given(st.lists(st.integers(0, 40)))
def test_number_runs_round_trip(numbers):
    assert runs.unpack_numbers(runs.pack_numbers(numbers)) == numbers


@given(st.lists(st.none() | st.text("n0019", min_size=1, max_size=3)))
def test_name_runs_round_trip(names):
    assert runs.unpack_names(runs.pack_names(names)) == names


@given(st.lists(st.tuples(st.sampled_from(["r1", "r2", "r3", "r09", "A.x"]), st.integers(1, 4))))
def test_place_runs_round_trip(places):
    assert runs.unpack_places(runs.pack_places(places)) == places


def test_the_lock_is_blocks_and_not_a_line_a_cable():
    plan = plan_of(fleet(cluster(2048)))
    assert len(plan.clusters["a"].cables) > 50_000
    assert len(dumps(plan.lock).splitlines()) < 400


GOOD = dumps(plan_of(fleet(cluster(8, ROCE))).lock)


def merged_from_two_branches():
    other = json.loads(dumps(plan_of(fleet(clusters={"b": cluster(8, ROCE)})).lock))
    return json.dumps(other | {"clusters": json.loads(GOOD)["clusters"] | other["clusters"]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD[: len(GOOD) // 2], "truncated"),
        ("", "truncated"),
        ("[]", "not a Rackwright lock"),
        (GOOD.replace('"version": 2', '"version": 3'), "format version 3"),
        (GOOD.replace("\n", "\n<<<<<<< HEAD\n", 1), "merge conflict"),
        (GOOD.replace('"slots": "0-7"', '"slots": "1-8"'), "edited by hand"),
        (merged_from_two_branches(), "overlap"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_lock_is_refused_with_its_cause_and_left_alone(rackwright, spec, text, cause):
    path = spec(fleet(cluster(8, ROCE)))
    path.with_name("fleet.lock").write_text(text)
    assert cause in rackwright("lock", path, "--allow-moves", expect=2).err
    assert path.with_name("fleet.lock").read_text() == text


def test_a_full_disk_leaves_the_old_lock(spec, monkeypatch):
    project = Project(spec(fleet(cluster(4, ROCE))))
    project.lock()
    before = project.lock_path.read_text()
    spec(fleet(cluster(5, ROCE)))

    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        project.lock()
    assert project.lock_path.read_text() == before
    assert sorted(path.name for path in project.folder.iterdir()) == ["fleet.lock", "fleet.yaml"]


def test_a_checkout_with_windows_line_ends_reads_the_same():
    assert dumps(loads(GOOD.replace("\n", "\r\n"), Path("fleet.lock"))) == GOOD


def test_a_built_cluster_gets_no_new_lock_unasked(rackwright, spec):
    project = Project(spec(fleet(cluster({"control": CONTROL, "gpu": gpus(2)}))))
    project.state("clusters", "a").mkdir(parents=True)
    project.kubeconfig("a").touch()
    assert "a has been brought up" in rackwright("lock", project.spec_path, expect=1).err
    assert not project.lock_path.exists()
    rackwright("lock", project.spec_path, "--allow-moves")
    rackwright("lock", project.spec_path)


def test_machines_are_only_given_locked_allocations(spec):
    project = Project(spec(fleet(cluster(4, ROCE))))
    with pytest.raises(BadInputError, match=r"does not exist yet\n.*rackwright lock"):
        project.locked_plan()
    project.lock()
    spec(fleet(cluster(5, ROCE)))
    with pytest.raises(BadInputError, match="is behind the spec"):
        project.locked_plan()


@pytest.mark.parametrize(
    "path", sorted(assets.locate("inventories").glob("*/fleet.yaml")), ids=lambda p: p.parent.name
)
def test_each_example_is_locked(path):
    plan = Project(path).plan()
    assert (plan.is_locked, plan.changes) == (True, ())


def test_writers_side_by_side_leave_one_whole_lock(spec):
    path = spec(fleet(cluster(2000), cluster(64)))
    command = [sys.executable, "-m", "rackwright", "lock", path, "--json"]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    written = [json.loads(writer.communicate()[0])["written"] for writer in writers]
    assert (sorted(written), Project(path).plan().is_locked) == ([False, False, False, True], True)


@pytest.mark.parametrize("command", [("lock", "fleet.yaml"), ("render", "fleet.yaml", "--out=out")])
@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space"), 1)]
)
def test_ctrl_c_or_a_full_disk_leaves_every_file_as_it_was(
    rackwright, spec, tmp_path, monkeypatch, command, failure, status
):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def fail(target, *content):
        if content:
            with target.open("wb") as half:
                half.write(content[0][:9])
        raise failure

    spec(fleet(cluster({"gpu": {"server": "dgx-h100", "count": 2, "grow_to": 8}})))
    rackwright(*command)
    spec(fleet(cluster({"gpu": {"server": "dgx-h100", "count": 6, "grow_to": 8}})))
    before = files()
    monkeypatch.setattr("os.fsync", fail)
    monkeypatch.setattr("pathlib.Path.write_bytes", fail)
    rackwright(*command, expect=status)
    assert files() == before


def test_the_lock_records_the_driver_and_kubernetes_that_were_chosen_by_default(spec):
    pools = {"control": CONTROL, "gpu": gpus(1)}
    project = Project(spec(fleet(cluster(pools, None))))
    software = project.lock().clusters["a"].spec.software
    for version in (software.nvidia.driver, software.kubernetes.version):
        assert f'"{version}"' in project.lock_path.read_text()
