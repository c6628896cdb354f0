"""A vendor that another distribution adds works with no edit to Rackwright.

Vendors are found when Rackwright is imported, so each test runs a process of its own.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rackwright.core import assets

from support import CONTROL, ROCE, cluster, fleet, gpus

ZENITH = Path(__file__).with_name("made_up_vendor")
POOLS = {"control": CONTROL, "z": gpus(2, "z1-8x"), "gpu": gpus(1)}


def python(folder, *words, path=ZENITH, expect=0):
    environment = os.environ | {
        "PYTHONPATH": str(path),
        "ANSIBLE_CONFIG": str(assets.locate("playbooks", "ansible.cfg")),
    }
    done = subprocess.run(
        [sys.executable, *words],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr if expect else done.stdout


def rackwright(folder, *words, **options):
    return python(folder, "-m", "rackwright", *words, **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zenith")
    software = {"os": "ubuntu-24.04", "zenith": {"driver": "2.4.0"}}
    (folder / "fleet.yaml").write_text(fleet(cluster(POOLS, ROCE, software=software, health={})))
    rackwright(folder, "lock", "fleet.yaml")
    rackwright(folder, "render", "fleet.yaml", "--out=out")
    return folder


@pytest.fixture(scope="module")
def hosts(site):
    """One host's variables for each pool."""
    text = (site / "out/a/inventory.yml").read_text().replace("!unsafe ", "")
    return {h["rackwright_node"]["pool"]: h for h in yaml.safe_load(text)["all"]["hosts"].values()}


def test_plan_shows_its_driver_and_the_lock_holds_it(site):
    assert "NVIDIA driver 580.178.04, Zenith driver 2.4.0" in rackwright(site, "plan", "fleet.yaml")
    assert '"zenith-driver": "2.4.0"' in (site / "fleet.lock").read_text()


def test_render_gives_its_nodes_what_it_decides_and_other_nodes_none_of_it(hosts):
    node = hosts["z"]["rackwright_node"]
    assert [role for role in hosts["z"]["rackwright_roles"] if "driver" in role] == [
        "zenith_driver"
    ]
    assert (node["gpus"]["vendor"], node["gpus"]["driver"]) == ("zenith", "2.4.0")
    assert node["system"]["kernel_arguments"][0] == "zenith.hugepages=1"
    assert node["sources"]["vendors"]["zenith"] == "2.4.0"
    assert (node["nccl"], node["hccl"]) == ({}, {"ZCCL_TRANSPORT": "roce"})
    assert node["runtime"]["gpu_resource"] == "zenith.example/z"
    assert "zenith" not in json.dumps(hosts["gpu"])


def test_downloads_lists_its_repository_and_packages(site):
    listed = rackwright(site, "downloads", "fleet.yaml")
    assert "https://packages.example.com/zenith/2.4.0/ubuntu-24.04" in listed
    assert "zenith-dkms" in listed


def test_its_keys_are_validated_like_any_other(tmp_path):
    software = {"zenith": {"drivr": "2.4.0"}}
    (tmp_path / "fleet.yaml").write_text(fleet(cluster(1, software=software)))
    assert "did you mean 'driver'?" in rackwright(tmp_path, "plan", "fleet.yaml", expect=2)


ON_THE_CONTROLLER = """
import json, pathlib
from rackwright.agent.facts import Facts
from rackwright.operations.bringup import cleanup
from rackwright.operations.onboarding import discovered_nodes, discovery
from rackwright.plan.nodes.gpu_access import names_devices
from rackwright.render import agent_bundle, monitoring, roles

for path, text in agent_bundle.sources(agent_bundle.AGENT).items():
    pathlib.Path("node", path).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path("node", path).write_text(text)
assert "zenith_driver" in roles.DISRUPTIVE and "zenith_driver" in cleanup.LEFT
inputs = roles.Inputs(pathlib.Path())
states = ({"rackwright_node": {"gpus": {"driver": version}}} for version in "12")
assert len({inputs.of("zenith_driver", state) for state in states}) == 2
assert names_devices("ZENITH_VISIBLE_DEVICES", "all")
assert "zenith_example_z" in json.dumps(monitoring.rule_groups())
assert "zenith[.]example/z" in json.dumps(monitoring.dashboards())

link = {"ifname": "eth0", "addr_info": [{"family": "inet", "local": "10.0.0.5", "prefixlen": 24}]}
absent = {"status": 127, "out": "", "err": "No such file or directory"}
commands = dict.fromkeys(["nvidia-smi", "rocm-smi", "npu-smi"], absent)
commands["addresses"] = {"status": 0, "out": json.dumps([link])}
commands["zenith-smi"] = {"status": 0, "out": "Zenith Z1\\n" * 8}
links = {"/etc/kubernetes/manifests/kube-apiserver.yaml": []}
facts = Facts({"hostname": "n1", "commands": commands, "files": {}, "links": links})
node = discovered_nodes.node_from_facts(facts, "10.0.0.5")
print(discovery.spec_of("a", discovery.pools_of([node]), {}, {}))
"""
ON_THE_NODE = """
from rackwright.agent.check import all_checks
from rackwright.agent.node_pools import offers_gpus

assert offers_gpus({"status": {"allocatable": {"zenith.example/z": "8"}}})
print(*(check.name for check in all_checks() if check.fences))
"""


def test_bring_up_monitoring_discovery_and_the_node_agent_know_it(tmp_path):
    discovered = yaml.safe_load(python(tmp_path, "-c", ON_THE_CONTROLLER))
    assert discovered["catalog"]["servers"]["a-gpu"]["like"] == "z1-8x"
    # With -S the agent has the standard library and its own files, as on a node.
    fencing = python(tmp_path / "node", "-ESsc", ON_THE_NODE).split()
    assert {"zenith-inventory", "gpu-inventory"} <= set(fencing)


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ([], True),
        (["--tags=zenith_driver"], True),
        (["--tags=nvidia_driver"], False),
        (["--skip-tags=zenith_driver"], False),
    ],
)
def test_the_playbook_runs_its_role_under_its_own_tag(tmp_path, hosts, options, runs):
    """The role only prints, so the play connects to nothing."""
    facts = {"distribution": "Ubuntu", "distribution_version": "24.04", "architecture": "x86_64"}
    variables = {
        "rackwright_node": {"gpus": hosts["z"]["rackwright_node"]["gpus"]},
        "rackwright_pending": {},
        "bringup_roles": ["zenith_driver"],
        "ansible_facts": facts | {"kernel": "6.8.0-85-generic"},
    }
    tasks = [{"import_tasks": str(assets.locate("playbooks/tasks/roles.yml"))}]
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))
    printed = python(tmp_path, "-m", "ansible", "playbook", "play.yml", *options)
    assert ("would install zenith-dkms 2.4.0" in printed) == runs


def test_a_vendor_that_lacks_a_part_is_named(tmp_path):
    copy = shutil.copytree(ZENITH, tmp_path / "copy")
    (copy / "rackwright_zenith/plan/zenith.py").unlink()
    error = python(tmp_path, "-c", "import rackwright.plan", path=copy, expect=1)
    assert "vendor zenith has no plan/vendors/zenith.py" in error
