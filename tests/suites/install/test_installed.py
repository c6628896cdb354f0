"""The quick start, with Rackwright installed in a clean environment outside the checkout."""

import json

import pytest

from rackwright.lab.control import Lab

from installs import Install, build_wheel

ONE, TWO, CONTROL = "lab-gpu-001", "lab-gpu-002", "lab-control-001"


def faults_after_up(install, *words):
    stages = json.loads(install.inside("rackwright", "up", *words, "--json"))["stages"]
    return next(stage for stage in stages if stage["stage"] == "verify")["figures"]["faults"]


@pytest.fixture(scope="module")
def installs(lab_is_free, tmp_path_factory):
    source, wheel = build_wheel(tmp_path_factory.mktemp("source"))
    yield [
        Install(tmp_path_factory.mktemp("user"), origin)
        for origin in (wheel, f"git+file://{source}")
    ]
    Lab().down()


def test_either_install_starts_a_project_and_both_have_the_same_files(installs):
    for install in installs:
        install("init", "--example=lab")
        assert "lab-gpu" in install("plan", "fleet.yaml")
        install("render", "fleet.yaml", "--out=build")
        assert (install.project / "build/report.html").exists()
    assert installs[0].files() == installs[1].files()


@pytest.fixture(scope="module")
def site(installs):
    """It goes up by one install, and is taken on by the other."""
    by_wheel, by_git = installs
    by_wheel("lab", "up", "fleet.yaml")
    assert faults_after_up(by_wheel, "fleet.yaml", "--mitogen") == []
    by_git.project = by_wheel.project
    return by_git


def test_up_and_the_native_tools_work_in_the_project(site):
    stages = json.loads(site.inside("rackwright", "up", "fleet.yaml", "--mitogen", "--json"))[
        "stages"
    ]
    assert [stage["stage"] for stage in stages if stage["changes"]] == []
    pack = f"--policy-pack={site.project}/.rackwright/home/policies/pack/run"
    site.inside("pulumi", "stack", "select", "--create", "lab")
    site.inside("pulumi", "preview", "--expect-no-changes")
    site.inside("pulumi", "up", "--refresh", "--yes", "--skip-preview", "--expect-no-changes", pack)
    assert "changed=0" in site.inside(
        "ansible-playbook", "site.yml", f"--limit={ONE}", "--tags=nccl"
    )


def test_discover_writes_a_spec_that_verify_passes_until_a_node_drifts(site):
    rows = [f"{name};{Lab().address(name)};R1" for name in (ONE, TWO, CONTROL)]
    (site.project / "hosts.csv").write_text("\n".join(["Hostname;IP;Rack", *rows]))
    login = ("--ssh-key=.rackwright/lab/id_ed25519", "--known-hosts=.rackwright/lab/known_hosts")

    def discover(folder, expect):
        words = (
            "rackwright",
            "discover",
            "--from=hosts.csv",
            f"--out={folder}/fleet.yaml",
            "--json",
        )
        return json.loads(site.inside(*words, *login, expect=expect))

    assert discover("found", 0)["pools"] == {"gpu": [ONE, TWO], "control": [CONTROL]}
    site("lock", "found")
    assert json.loads(site.inside("rackwright", "verify", "found", "--json"))["checks"] > 20
    assert faults_after_up(site, "found") == []

    site("lab", "inject", "drop-gpu", TWO)
    faults = json.loads(site.inside("rackwright", "verify", "found", "--json", expect=1))["faults"]
    assert (TWO, "gpu-inventory") in {(fault["node"], fault["check"]) for fault in faults}
    assert (TWO, "GPUs", "1") in {
        (d["node"], d["subject"], d["found"]) for d in discover("again", 1)["differences"]
    }
