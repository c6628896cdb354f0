"""The key `scheduler`, and a made-up scheduler that is added from outside the package."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rackwright.core import assets
from rackwright.core.errors import StepFailedError
from rackwright.plan.nodes.state import node_state
from rackwright.plan.scheduler_client import Access
from rackwright.plan.schedulers import scheduler_of
from rackwright.render.roles import roles_for

from support import CONTROL, cluster, fleet, gpus, planned, refusal

WITH_CONTROL = {"gpu": gpus(2), "control": CONTROL}
ROTA = """
from dataclasses import replace

from rackwright.core.errors import SpecError
from rackwright.plan.scheduler_client import NodeStatus
from rackwright.plan.schedulers import Role, Scheduler
from rackwright.plan.schedulers.none import SshClient


class RotaClient(SshClient):
    def statuses(self, planned, takes):
        return [NodeStatus(n.cluster, n.name, n.pool, "healthy", "on the rota") for n in planned]


class Rota(Scheduler):
    title = "Rota"
    roles = (Role("rota_worker", lambda state: "rota" in state.sources.vendors),)

    def validate(self, spec):
        if not spec.has_control_plane:
            yield SpecError("Rota needs a head node", "add one", ("scheduler",))

    def configure(self, cluster, node, state):
        vendors = state.sources.vendors | {"rota": "1.0"}
        return replace(state, sources=replace(state.sources, vendors=vendors))

    def files(self, cluster):
        yield "rota.conf", " ".join(n.name for n in cluster.nodes if n.role == "worker")

    def connect(self, cluster, access):
        return RotaClient(cluster, access)


SCHEDULER = Rota()
"""
WITH_OUTSIDER = """
from rackwright.plan import schedulers
schedulers.__path__.append("outside")
from rackwright.cli import main
main()
"""


@pytest.mark.parametrize(("pools", "name"), [(2, "none"), (WITH_CONTROL, "kubernetes")])
def test_the_default_follows_the_pools_and_naming_it_changes_nothing(pools, name):
    implied, named = planned(pools), planned(pools, scheduler=name)
    assert scheduler_of(implied) is scheduler_of(named)
    assert implied.lock == named.lock
    state = node_state(named, named.nodes[0])
    assert state == node_state(implied, implied.nodes[0])
    assert ({"containerd", "kubeadm", "drain"} <= set(roles_for(state))) == (name == "kubernetes")


@pytest.mark.parametrize(
    ("pools", "more", "message"),
    [
        (2, {"scheduler": "kubernets"}, "a.scheduler: there is no scheduler 'kubernets'"),
        (2, {"scheduler": "kubernetes"}, "a.scheduler: Kubernetes needs a control plane"),
        (WITH_CONTROL, {"scheduler": "none"}, "control.role: a cluster with 'scheduler: none'"),
        (2, {"scheduler": "none", "adopt": {"kubeconfig": "k"}}, "an adopted cluster runs Kub"),
    ],
)
def test_a_scheduler_that_does_not_fit_is_refused(pools, more, message):
    assert message in refusal(fleet(cluster(pools, None, **more)))


@pytest.fixture
def run(tmp_path):
    """Return a function that runs a command on fleet.yaml, with the schedulers in `outside/`."""

    def run(*words, expect=0):
        command = [sys.executable, "-c", WITH_OUTSIDER, words[0], "fleet.yaml", *words[1:]]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == expect, done.stderr
        return done.stderr if expect else done.stdout

    (tmp_path / "outside").mkdir()
    return run


def test_the_manuals_example_renders_its_file(tmp_path, run):
    page = assets.locate("docs/contributing/scheduler.md").read_text()
    (tmp_path / "outside/rota.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    (tmp_path / "fleet.yaml").write_text(fleet(cluster(WITH_CONTROL, scheduler="rota")))
    run("lock")
    run("render", "--out", "build")
    names = (tmp_path / "build/a/scheduler/rota.conf").read_text().split()
    assert sorted(names) == ["a-control-001", "a-gpu-001", "a-gpu-002"]


def test_a_scheduler_from_outside_works_through_plan_render_and_status(tmp_path, run):
    (tmp_path / "outside/rota.py").write_text(ROTA)
    (tmp_path / "fleet.yaml").write_text(fleet(cluster(2, scheduler="rota")))
    assert "a.scheduler: Rota needs a head node" in run("plan", expect=2)

    (tmp_path / "fleet.yaml").write_text(fleet(cluster(WITH_CONTROL, scheduler="rota")))
    plan = json.loads(run("plan", "--json"))["clusters"]["a"]
    assert [node["pods"] for node in plan["nodes"]] == [None] * 3
    assert not [use for use in plan["ranges"] if use.startswith("kubernetes")]

    run("lock")
    run("render", "--out=out")
    assert (tmp_path / "out/a/scheduler/rota.conf").read_text() == "a-gpu-001 a-gpu-002"
    hosts = yaml.safe_load((tmp_path / "out/a/inventory.yml").read_text())["all"]["hosts"]
    control = hosts["a-control-001"]
    assert control["rackwright_roles"] == ["base", "management", "rota_worker", "cleanup", "drain"]
    assert control["rackwright_node"]["sources"]["vendors"] == {"rota": "1.0"}
    assert control["rackwright_node"]["kubernetes"] is None

    nodes = json.loads(run("status", "--json"))["nodes"]
    assert {node["reason"] for node in nodes} == {"on the rota"}


def test_the_role_drain_runs_the_schedulers_own_tasks(tmp_path):
    for step in ("drain", "resume"):
        task = {"debug": {"msg": f"rota {step} for {{{{ drain_reason }}}}"}}
        (tmp_path / f"{step}.yml").write_text(yaml.safe_dump([task]))
    tasks = [
        {
            "include_role": {"name": "drain", "tasks_from": step, "apply": {"tags": ["driver"]}},
            "vars": {"rackwright_drain_tasks": folder},
            "tags": ["driver"],
        }
        for folder in (str(tmp_path), "")
        for step in ("main", "release")
    ]
    play = {"hosts": "localhost", "connection": "local", "gather_facts": False, "tasks": tasks}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))
    done = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "--tags=driver", "play.yml"],
        cwd=tmp_path,
        env=os.environ | {"ANSIBLE_ROLES_PATH": str(assets.locate("roles"))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    messages = [line.split('"')[3] for line in done.stdout.splitlines() if '"msg"' in line]
    assert messages == ["rota drain for Maintenance", "rota resume for Maintenance"]


@pytest.mark.parametrize(
    ("fault", "warning", "expected"),
    [
        (("False", ""), "", ("healthy", "", 40)),
        (("False", ""), "fan: 0 RPM", ("healthy", "warning: fan: 0 RPM", 40)),
        (("True", "xid: 79"), "fan: 0 RPM", ("faulty", "xid: 79", 40)),
        (("Unknown", ""), "unreadable", ("unknown", "unreadable", 40)),
        (None, "", ("unknown", "no route", None)),
    ],
)
def test_bare_metal_reads_each_agents_status_file(fault, warning, expected):
    def shell(*_):
        if not fault:
            raise StepFailedError("no route")
        conditions = [
            {"type": "HardwareFault", "status": fault[0], "reason": "", "message": fault[1]},
            {"type": "HardwareWarning", "status": "", "reason": "", "message": warning},
        ]
        return "100\n" + json.dumps({"since": 60.2, "conditions": conditions})

    plan = planned(1, health={})
    client = scheduler_of(plan).connect(plan, Access(shell, None, None))
    (status,) = client.statuses(plan.nodes, lambda _: True)
    assert (status.state, status.reason, status.age) == expected
