"""The lock holds the software versions, so that a new Rackwright upgrades nothing."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import rackwright as package
from rackwright.core import assets
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.systems import SYSTEMS
from rackwright.plan.lock.migration import FORMAT_1_DEFAULTS
from rackwright.plan.lock.versions import SETTINGS
from rackwright.plan.nodes.state import pool_states
from rackwright.plan.platform import components
from rackwright.project import Project
from rackwright.project.lockfile import dumps, loads, read_lock
from rackwright.render.software.downloads import downloads
from rackwright.spec.components import SHARED_IMAGES
from rackwright.spec.vendors import Software

from stack_support import declare_fleet, everything
from support import CONTROL, cluster, fleet, gpus, plan_of, refusal

RELEASE = Path(__file__).with_name("release-0.1")
DRIVER, KUBERNETES = Software().nvidia.driver, Software().kubernetes.version
OLD_DRIVER = "550.163.01"


def minor(steps):
    return f"1.{int(KUBERNETES.split('.')[1]) + steps}.1"


def site(driver=None, kubernetes=None, server="dgx-h100", **pools):
    software = {"nvidia": {"driver": driver}, "kubernetes": {"version": kubernetes}}
    return cluster({"control": CONTROL, "gpu": gpus(2, server), **pools}, None, software=software)


def running(plan, name="a", pool="gpu"):
    state = pool_states(plan.clusters[name])[pool]
    return state.gpus.driver, state.kubernetes.version


@pytest.fixture
def locked(spec):
    """A project whose lock holds these versions, and whose spec no longer states them."""

    def make(driver=OLD_DRIVER, kubernetes=None, server="dgx-h100", clusters=1):
        stated = site(driver, kubernetes or minor(-1), server)
        Project(spec(fleet(*[stated] * clusters))).lock()
        return Project(spec(fleet(*[site(server=server)] * clusters)))

    return make


@pytest.fixture
def release(tmp_path):
    return Project(shutil.copytree(RELEASE, tmp_path / "release"))


def bumped(version):
    return re.sub(r"(\d+)(?!.*\d)", lambda last: str(int(last[1]) + 1), version)


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """Runs a copy of Rackwright in whose source every default version is raised."""
    root = tmp_path_factory.mktemp("later")
    source = shutil.copytree(Path(package.__file__).parent, root / "src/rackwright")
    for name in ("policies", "templates"):
        (root / name).symlink_to(assets.locate(name))
    offered = Project(RELEASE).plan().offered.values()
    defaults = {offer.version for own in offered for offer in own.values() if not offer.stated}
    for path in (*source.glob("spec/**/*.py"), source / "plan/platform/components.py"):
        raised = re.sub(
            r'"([^"\s]+)"',
            lambda text: f'"{bumped(text[1])}"' if text[1] in defaults else text[0],
            path.read_text(),
        )
        path.write_text(raised)

    def run(*words):
        command = [sys.executable, "-m", "rackwright", *map(str, words)]
        environment = os.environ | {"PYTHONPATH": str(source.parent)}
        return subprocess.check_output(command, env=environment, text=True)

    return run


@pytest.mark.parametrize("lock_format", [1, 2])
def test_new_defaults_move_nothing_until_an_upgrade(rackwright, release, later, lock_format):
    if lock_format == 2:
        release.lock()
    listing = ("downloads", release.spec_path, "--os", "ubuntu-24.04")
    before = rackwright(*listing).out
    assert later(*listing) == before

    shown = json.loads(later("plan", release.spec_path, "--check", "--json"))
    held = [v for own in shown["clusters"].values() for v in own["versions"] if v["default"]]
    assert shown["locked"]
    assert {version["name"] for version in held} > set(SETTINGS) | {"chart/kueue", "image/nginx"}
    assert all(version["default"] != version["version"] for version in held)

    later("lock", release.spec_path)
    assert later(*listing) == before
    later("lock", release.spec_path, "--upgrade")
    assert running(release.plan(), "built") == (bumped(DRIVER), bumped(KUBERNETES))
    assert running(release.plan(), "stated") == ("570.172.08", "1.33.4")


def test_a_lock_of_the_release_opens_whole_and_is_not_behind(rackwright, release):
    text = release.lock_path.read_text()
    plan = release.locked_plan()
    assert running(plan, "built") == ("580.178.04", "1.34.3")
    assert "adds the software versions" in rackwright("plan", release.spec_path, "--check").out
    assert release.lock_path.read_text() == text

    assert json.loads(rackwright("lock", release.spec_path, "--json").out)["written"]
    after = json.loads(release.lock_path.read_text())
    assert after["version"] == 2
    for name, part in json.loads(text)["clusters"].items():
        del part["checksum"]
        assert part.items() <= after["clusters"][name].items()
    assert after["clusters"]["stated"]["versions"]["chart/kueue"] == "0.19.1"
    assert "is up to date" in rackwright("lock", release.spec_path).out


def test_a_lock_of_the_release_means_what_the_release_fetched():
    ours = {
        item.source
        for one in Project(RELEASE).plan().clusters.values()
        for item in downloads(one, SYSTEMS["ubuntu-24.04"])
    }
    lines = (RELEASE / "downloads.txt").read_text().splitlines()
    assert {line.split(maxsplit=1)[1] for line in lines} - ours == set()


def test_a_part_merged_in_from_a_lock_of_the_release_means_the_release(release, monkeypatch):
    old = json.loads(release.lock_path.read_text())
    new = json.loads(dumps(release.plan().lock))
    new["clusters"]["built"] = old["clusters"]["built"]
    release.lock_path.write_text(json.dumps(new))
    monkeypatch.setitem(SHARED_IMAGES, "nginx", "docker.io/library/nginx:9.0")
    built = release.locked_plan().clusters["built"]
    assert components.tool(built, "nginx") == FORMAT_1_DEFAULTS["image/nginx"]


def test_a_version_taken_out_of_the_spec_stays(rackwright, locked):
    project = locked()
    assert running(project.locked_plan()) == (OLD_DRIVER, minor(-1))
    shown = rackwright("plan", project.spec_path, "--check").out
    assert re.search(f"nvidia-driver {OLD_DRIVER}; .*--upgrade.* newer default, {DRIVER}", shown)


def test_the_spec_wins_at_once_and_bringup_records_it(rackwright, locked, spec, monkeypatch):
    project = locked()
    spec(fleet(site("570.172.08")))
    assert running(project.locked_plan()) == ("570.172.08", minor(-1))
    shown = rackwright("plan", project.spec_path, "--check", expect=1).out
    assert f"takes nvidia-driver 570.172.08 in place of {OLD_DRIVER}" in shown

    def stop(*_, **__):
        raise StepFailedError("no machine is reached")

    monkeypatch.setattr("rackwright.operations.bringup.rollout.bring_up", stop)
    monkeypatch.setenv("PATH", "")
    for flags, held in ((["--dry-run"], OLD_DRIVER), ([], "570.172.08")):
        spec(fleet(site("570.172.08")))
        assert "no machine" in rackwright("bringup", project.spec_path, *flags, expect=1).err
        spec(fleet(site()))
        assert running(project.locked_plan())[0] == held


def test_recording_versions_does_not_undo_a_lock_written_meanwhile(locked, spec):
    project = locked()
    spec(fleet(site("570.172.08")))
    plan = project.locked_plan()
    spec(fleet(site(more=gpus(1))))
    newer = project.lock().lock
    with pytest.raises(StepFailedError, match="has just changed"):
        project.record_stated_versions(plan)
    assert read_lock(project.lock_path) == newer


def test_a_new_pool_joins_its_cluster_and_a_new_cluster_starts_from_the_defaults(locked, spec):
    project = locked()
    spec(fleet(site(more=gpus(1, "dgx-a100")), site()))
    plan = project.lock()
    assert running(plan, "a", "more") == (OLD_DRIVER, minor(-1))
    assert running(plan, "b") == (DRIVER, KUBERNETES)


def test_a_pool_that_comes_back_finds_its_driver():
    without = plan_of(fleet(site(server="cpu-80")), plan_of(fleet(site(OLD_DRIVER))))
    assert running(plan_of(fleet(site()), without))[0] == OLD_DRIVER


def test_a_first_tenant_finds_its_images_locked(monkeypatch):
    before, image = plan_of(fleet(site())), SHARED_IMAGES["nginx"]
    monkeypatch.setitem(SHARED_IMAGES, "nginx", "docker.io/library/nginx:9.0")
    after = plan_of(fleet(site() | {"tenants": {"vision": {}}}), before)
    assert after.is_locked
    assert components.tool(after.clusters["a"], "nginx") == image


def test_a_default_that_the_lock_lacks_never_reaches_a_machine(monkeypatch):
    tenants = site() | {"tenants": {"vision": {}}}
    with monkeypatch.context() as earlier:
        earlier.delitem(SHARED_IMAGES, "nginx")
        before = plan_of(fleet(site()))
    unused, used = plan_of(fleet(site()), before), plan_of(fleet(tenants), before)
    assert (unused.is_locked, unused.changes) == (True, ())
    assert not used.is_locked
    assert [version.name for version in used.changes[0].versions] == ["image/nginx"]


def test_hardware_that_the_locked_driver_cannot_drive_is_refused(rackwright, locked, spec):
    project = locked()
    text = project.lock_path.read_text()
    spec(fleet(site(more=gpus(1, "dgx-b200"))))
    said = rackwright("lock", project.spec_path, expect=2).err
    assert re.search(f"{OLD_DRIVER}.*B200 of pool more\n.*--upgrade nvidia-driver", said)
    assert project.lock_path.read_text() == text
    rackwright("lock", project.spec_path, "--upgrade", "nvidia-driver")
    assert running(project.locked_plan(), pool="more") == (DRIVER, minor(-1))


def holding(name, version):
    plan = plan_of(fleet(site()))
    plan.lock.clusters["a"].versions[name] = version
    return plan


@pytest.mark.parametrize(
    ("name", "version", "cause"),
    [("kubernetes", "1.29.0", "or newer"), ("nvidia-driver", "latest", "a version")],
)
def test_a_locked_version_meets_the_rules_of_the_spec(name, version, cause):
    assert re.search(f"lock holds {name}.*{cause}", refusal(fleet(site()), holding(name, version)))


def test_a_locked_version_is_one_word():
    with pytest.raises(BadInputError, match=r"damaged at clusters\.a\.versions"):
        loads(dumps(holding("chart/kueue", "0.19 beta").lock), Path("fleet.lock"))


def test_an_upgrade_takes_only_what_is_named(rackwright, locked):
    project = locked(clusters=2)
    text = project.lock_path.read_text()
    said = rackwright("lock", project.spec_path, "--upgrade", "--dry-run").out
    assert f"b takes kubernetes {KUBERNETES} in place of {minor(-1)}" in said
    assert project.lock_path.read_text() == text
    rackwright("lock", project.spec_path, "--upgrade", "Kube*", "--cluster", "b")
    assert running(project.locked_plan(), "a") == (OLD_DRIVER, minor(-1))
    assert running(project.locked_plan(), "b") == (OLD_DRIVER, KUBERNETES)


@pytest.mark.parametrize(
    ("version", "reason"), [(minor(1), "is older"), (minor(-2), "more than one minor version")]
)
def test_an_upgrade_neither_goes_back_nor_skips_a_minor(rackwright, locked, version, reason):
    project = locked(kubernetes=version)
    assert reason in rackwright("plan", project.spec_path).out
    assert reason in rackwright("lock", project.spec_path, "--upgrade", "kubernetes", expect=1).out
    assert reason in rackwright("lock", project.spec_path, "--upgrade").out
    assert running(project.plan()) == (DRIVER, version)


def test_an_upgrade_keeps_a_driver_whose_successor_has_dropped_the_gpu(rackwright, locked, spec):
    project = locked(server="v100-sxm2-8x")
    dropped = {"accelerators": {"v100-sxm2": {"last_driver": 550}}}
    spec(fleet(site(server="v100-sxm2-8x"), catalog=dropped))
    assert "does not support" in rackwright("lock", project.spec_path, "--upgrade").out
    assert running(project.plan()) == (OLD_DRIVER, KUBERNETES)


def test_an_upgrade_leaves_what_the_spec_states(rackwright, spec):
    path = spec(fleet(site(OLD_DRIVER)))
    said = rackwright("lock", path, "--upgrade", "nvidia-driver", "--json", expect=1).out
    assert json.loads(said)["kept"][0]["reason"] == "the spec states it"
    assert running(Project(path).locked_plan())[0] == OLD_DRIVER


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--upgrade kubernets", "did you mean 'kubernetes'"),
        ("--upgrade kueue", "did you mean 'chart/kueue'"),
        ("--upgrade --cluster z", "no cluster 'z'"),
        ("kubernetes", "add --upgrade"),
        ("--cluster a", "add --upgrade"),
    ],
)
def test_a_mistyped_upgrade_writes_nothing(rackwright, locked, words, cause):
    project = locked()
    text = project.lock_path.read_text()
    assert cause in rackwright("lock", project.spec_path, *words.split(), expect=2).err
    assert project.lock_path.read_text() == text


@pytest.mark.parametrize("sections", [{"managed": False}, {"adopt": {"kubeconfig": "theirs"}}])
def test_the_driver_of_a_cluster_that_others_build_is_not_locked(sections):
    fabrics = {"management": {"existing": {"prefix": "192.0.2.0/24"}}, "oob": "none"}
    own = {"fabrics": fabrics} if "managed" in sections else {}
    plan = plan_of(fleet(cluster(2, None, **sections, **own)))
    assert not {"nvidia-driver", "kubernetes"} & set(plan.lock.clusters["a"].versions)


def test_every_image_and_chart_of_a_stack_follows_the_lock(tmp_path):
    text = fleet(everything(2))
    plan, marked = plan_of(text), "-locked"
    versions = plan.lock.clusters["a"].versions
    versions |= {name: value + marked for name, value in versions.items() if "/" in name}
    (tmp_path / "fleet.lock").write_text(dumps(plan.lock))
    stack = declare_fleet(tmp_path, text)["a"]
    charts = [chart["version"] for chart in stack.of_kind("Release").values()]
    declared = yaml.safe_dump([stack[key] for key in stack.resources])
    images = set(re.findall(r"\b[a-z0-9.-]+\.io/[\w./-]+:v?\d[\w.-]*", declared))
    assert len(charts) > 8
    assert len(images) > 8
    assert [found for found in (*charts, *images) if not found.endswith(marked)] == []
    assert images <= {version.version for version in Project(tmp_path).plan().versions["a"]}
