import subprocess

import pytest

from rackwright.operations.bringup import applied_state
from rackwright.plan.nodes.state import node_state
from rackwright.render.inventory import state_variables
from rackwright.render.roles import ROLES, UNRECORDED, Inputs

from support import CONTROL, ROCE, gpus, planned


@pytest.fixture
def shell(tmp_path):
    def run(script):
        script = script.replace(applied_state.FOLDER, str(tmp_path / "applied"))
        return subprocess.check_output(["sh", "-c", script], text=True)

    return run


def test_a_role_is_in_order_until_what_it_watches_changes(shell, tmp_path):
    assert applied_state.parse(shell(applied_state.READ[2])) == {}
    (tmp_path / "it's").write_text("one")
    shell(
        applied_state.record(
            {
                "base": ("abc", [f'cat "{tmp_path}/it\'s"']),
                "nccl": ("def", []),
                "rdma": ("0", ["false"]),
            }
        )
    )
    assert applied_state.parse(shell(applied_state.READ[2])) == {
        "base": "abc",
        "nccl": "def",
        "rdma": None,
    }
    (tmp_path / "it's").write_text("two")
    assert applied_state.parse(shell(applied_state.READ[2]))["base"] is None


def digests(folder, pool=None, fabric=None, **software):
    plan = planned(
        {"control": CONTROL, "gpu": gpus(2, grow_to=4, cache={"raid": False}) | (pool or {})},
        ROCE | (fabric or {}),
        software=software,
    )
    variables, inputs = state_variables(node_state(plan, plan.nodes[1])), Inputs(folder)
    recorded = set(variables["rackwright_roles"]) - UNRECORDED
    return {role: inputs.of(role, variables) for role in recorded}


@pytest.mark.parametrize(
    ("edit", "roles"),
    [
        ({"nccl": {"NCCL_DEBUG": "WARN"}}, "nccl"),
        ({"time_servers": "ntp.example.com"}, "base"),
        ({"name_servers": "10.9.9.9"}, "management"),
        ({"nvidia": {"driver": "595.91.07"}}, "base nvidia_driver"),
        ({"rdma": {"stack": "doca"}}, "base rdma nvidia_driver"),
        ({"image_mirrors": {"example.com": "https://mirror.example.com"}}, "containerd"),
        ({"kubernetes": {"kubelet": {"maxPods": 50}}}, "kubeadm"),
        ({"pool": {"cache": {"raid": True}}}, "cache_disks"),
        ({"mirror": "https://mirror.example.com"}, "base rdma nvidia_driver"),
        ({"pool": {"count": 3}}, ""),
        ({"fabric": {"qos": {"dscp": 24}}}, "rdma nccl"),
    ],
)
def test_an_edit_is_work_for_the_roles_that_read_it(tmp_path, edit, roles):
    before, after = digests(tmp_path), digests(tmp_path, **edit)
    assert [role for role in ROLES if before.get(role) != after.get(role)] == roles.split()


def test_a_sites_own_variables_are_inputs_too(tmp_path):
    before = digests(tmp_path)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("rails_wait: 5\n")
    assert digests(tmp_path)["rails"] != before["rails"]


def test_what_a_sites_variable_reads_is_an_input_too(tmp_path):
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all").write_text("rails_wait: '{{ rackwright_node.nccl | length }}'\n")
    assert digests(tmp_path)["rails"] != digests(tmp_path, nccl={"NCCL_DEBUG": "WARN"})["rails"]


def test_moving_a_sites_variables_to_another_group_is_work(tmp_path):
    (folder := tmp_path / "group_vars/pool_a_gpu").mkdir(parents=True)
    (folder / "main.yml").write_text("drain_timeout: 60\n")
    before = digests(tmp_path)
    folder.rename(folder.with_name("all"))
    assert digests(tmp_path)["base"] != before["base"]


def test_an_edit_in_a_linked_folder_of_variables_is_work(tmp_path):
    for name in ("common", "group_vars"):
        (tmp_path / name).mkdir()
    (tmp_path / "group_vars/all").symlink_to(tmp_path / "common")
    (file := tmp_path / "common/main.yml").write_text("drain_timeout: 60\n")
    before = digests(tmp_path)
    file.write_text("drain_timeout: 90\n")
    assert digests(tmp_path)["base"] != before["base"]
