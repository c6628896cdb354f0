"""When the agent of an adopted node starts, and what it makes of a driver that is not there yet."""

import json

import pytest
from adopted_sites import adopted

from rackwright.agent import probe
from rackwright.agent.facts import DriverError, Facts, UnreadableError
from rackwright.agent.health.pod_agent import DRIVER_SECONDS, own_state
from rackwright.agent.parsers import nvidia_smi
from rackwright.stacks.components.platform.observability.health_agent import agent_pools

from support import fleet, gpus, plan_of


class OneNode:
    def __init__(self, labels, capacity, offered):
        status = {"capacity": capacity, "allocatable": dict.fromkeys(capacity, offered)}
        self._node = {"metadata": {"labels": labels}, "status": status}

    def request(self, method, path):
        return self._node


@pytest.mark.parametrize(
    ("labels", "capacity", "offered", "uptime", "pool"),
    [
        ({"kind": "gpu"}, {"nvidia.com/gpu": "8"}, "8", 60, "gpu"),
        ({}, {"amd.com/gpu": "8"}, "8", 60, "rest"),
        ({"kind": "gpu"}, {}, "0", 60, None),
        ({"kind": "gpu"}, {"nvidia.com/gpu": "8"}, "0", 60, None),
        ({"kind": "gpu"}, {}, "0", DRIVER_SECONDS + 1, "gpu"),
        ({}, {"cpu": "8"}, "8", DRIVER_SECONDS + 1, None),
    ],
)
def test_it_waits_for_a_pool_with_gpus_and_for_the_driver(labels, capacity, offered, uptime, pool):
    design = adopted(health={"xids": {"63": "fence"}})
    design["pools"] |= {"rest": gpus(1, "mi300x-8x"), "cpu": {"server": "cpu-80", "count": 1}}
    text = json.dumps(agent_pools(plan_of(fleet(design)).clusters["a"]))
    state = own_state(OneNode(labels, capacity, offered), "n", json.loads(text), uptime)
    assert (state and (state.name, state.pool, state.health.xids)) == (
        pool and ("n", pool, {"63": "fence"})
    )


def test_a_driver_container_that_is_starting_is_no_fault_of_the_gpus(tmp_path):
    def touch(path):
        (tmp_path / path[1:]).parent.mkdir(parents=True)
        (tmp_path / path[1:]).touch()

    touch(f"{probe.DRIVER_CONTAINER}/usr/bin/nvidia-smi")
    command = probe.from_operator(["nvidia-smi"], str(tmp_path))
    with pytest.raises(UnreadableError, match="still installing") as caught:
        nvidia_smi.read_report(Facts(probe.gather({"commands": {"nvidia-smi": command}})))
    assert not isinstance(caught.value, DriverError)
    touch(probe.DRIVER_READY)
    assert probe.from_operator(["nvidia-smi"], str(tmp_path))[:2] == [
        "chroot",
        "/run/nvidia/driver",
    ]
