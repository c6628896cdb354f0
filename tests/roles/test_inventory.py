"""The inventory, read by the real Ansible. Nothing here connects to a node."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rackwright.core import assets

from support import CONTROL, ROCE, cluster, fleet, gpus

HOSTILE = "{{ 6 * 7 }} $(id) \"'"
PLAYBOOK = [
    {
        "hosts": "a-gpu-001",
        "gather_facts": False,
        "tasks": [{"debug": {"msg": "[{{ rackwright_node.nccl.NCCL_DEBUG }}]"}}],
    }
]


def ansible(program, *words):
    return subprocess.run(
        [Path(sys.executable).with_name(program), *words],
        env=os.environ | {"ANSIBLE_CONFIG": str(assets.locate("playbooks/ansible.cfg"))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def locked(rackwright, spec):
    pools = {"control": CONTROL, "gpu": gpus(2)}
    path = spec(fleet(cluster(pools, ROCE, software={"nccl": {"NCCL_DEBUG": HOSTILE}})))
    rackwright("lock", path)
    return path


def test_the_spec_is_an_inventory(locked):
    listed = json.loads(ansible("ansible-inventory", "-i", locked, "--list").stdout)
    assert listed["pool_a_gpu"]["hosts"] == ["a-gpu-001", "a-gpu-002"]
    assert listed["role_control_plane"]["hosts"] == ["a-control-001"]
    assert "StrictHostKeyChecking=yes" in str(listed["_meta"]["hostvars"]["a-gpu-001"])


def test_the_inventory_refuses_a_lock_that_is_behind(locked):
    locked.write_text(locked.read_text().replace("count: 2", "count: 3"))
    done = ansible("ansible-inventory", "-i", locked, "--list")
    assert done.returncode
    assert f"rackwright lock {locked}" in done.stderr


@pytest.mark.parametrize("inventory", ["fleet.yaml", "out/a/inventory.yml"])
def test_spec_text_is_never_evaluated(locked, rackwright, inventory):
    rackwright("render", locked, "--out=out", "--only=inventory")
    Path("show.yml").write_text(yaml.safe_dump(PLAYBOOK))
    assert (
        json.dumps(f"[{HOSTILE}]")
        in ansible("ansible-playbook", "-i", inventory, "show.yml").stdout
    )


def test_the_two_ansible_configs_agree():
    top, shipped = (assets.locate(p).read_text() for p in ("ansible.cfg", "playbooks/ansible.cfg"))
    assert (
        top.replace("playbooks/", "").splitlines()[1:]
        == shipped.replace("../", "").splitlines()[1:]
    )
