"""`up` goes on without a dead node, and says so. The devices here are in memory."""

import json
from collections import defaultdict
from types import SimpleNamespace

import pytest

from rackwright import api
from rackwright.agent.faults import Fault
from rackwright.agent.parsers.discovered import Discovery, Link, Seen
from rackwright.agent.screening.diagnosis import Screening
from rackwright.conformance import verify
from rackwright.core.errors import StepFailedError
from rackwright.operations.boot import power
from rackwright.operations.bringup.precheck import Precheck, PrecheckResult
from rackwright.operations.screening import Screener
from rackwright.operations.storage import warm
from rackwright.operations.up import context, lost_nodes
from rackwright.operations.up.stages import SKIPPABLE, cabling
from rackwright.runners import ssh
from rackwright.runners.ansible import PlaybookResult, Playbooks

from support import CONTROL, ROCE, cluster, fleet, gpus

ONE, TWO, THREE = (f"a-gpu-00{number}" for number in (1, 2, 3))
DOWN = "unreachable: No route to host"


@pytest.fixture
def world(spec, monkeypatch):
    """`dead` take no login, and `failing` fail a role. `touched` has who took part, by stage."""
    spec(
        fleet(
            cluster(
                {"gpu": gpus(4, power_cap="9kW")}, ROCE, access={"bmc": {}}, health={"screen": {}}
            )
        )
    )
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", "unused")
    world = SimpleNamespace(dead=set(), failing=set(), in_service=set(), touched={})

    def shell(_project, cluster, address):
        def run(*_):
            if address in {node.ip for node in cluster.nodes if node.name in world.dead}:
                raise StepFailedError("No route to host")
            return ""

        return run

    def survey(_, node, *__, **___):
        if node.name in world.dead:
            return PrecheckResult(node, DOWN)
        return PrecheckResult(node, None, ("nccl",), ("nccl",), node.name in world.in_service)

    def play(_, __, hosts, ___):
        world.touched.setdefault("bringup", []).extend(hosts)
        played = PlaybookResult()
        played.failed |= dict.fromkeys(world.failing & {*hosts}, "Install the driver: failed")
        return played

    monkeypatch.setattr(ssh, "subprocess", None)  # any real login fails the test
    monkeypatch.setattr(lost_nodes, "root_shell", shell)
    monkeypatch.setattr(Screener, "_use", lambda *_: None)
    monkeypatch.setattr(Precheck, "survey", survey)
    monkeypatch.setattr(Precheck, "record", lambda *_: None)
    monkeypatch.setattr(Playbooks, "run", play)
    return world


@pytest.fixture
def up(rackwright):
    def run(*stages, expect=1):
        others = ",".join(other for other in SKIPPABLE if other not in stages)
        said = rackwright("up", "fleet.yaml", "--yes", "--json", f"--skip={others}", expect=expect)
        found = (stage for stage in json.loads(said.out)["stages"] if stage["stage"] in stages)
        return {stage["stage"]: (stage["status"], *stage["lost"]) for stage in found}

    return run


@pytest.fixture
def screening(world, monkeypatch):
    found = Screening()

    def screen(_, __, nodes):
        if world.dead & {*nodes}:
            raise StepFailedError("A pod could not run")
        world.touched["screen"] = nodes
        return found

    monkeypatch.setattr(Screener, "screen", screen)
    return found


def test_later_stages_run_without_a_dead_node_and_the_status_is_1(up, world, screening, rackwright):
    assert up("bringup", "screen", expect=0) == {"bringup": ("done",), "screen": ("done",)}
    world.dead = {TWO}
    assert up("bringup", "screen") == {"bringup": ("partial", TWO), "screen": ("done",)}
    assert world.touched["screen"] == [ONE, THREE, "a-gpu-004"]
    said = rackwright(
        "up", "fleet.yaml", "--yes", "--skip=switches,boot,cabling,verify", expect=1
    ).out
    assert f"It went on without {TWO}." in said


def test_many_dead_nodes_stop_it(up, world, screening):
    world.dead = {ONE, TWO}
    assert up("bringup", "screen") == {"bringup": ("failed",)}


@pytest.mark.parametrize(("controls", "status"), [(1, "failed"), (2, "failed"), (3, "partial")])
def test_a_dead_control_node_is_spared_only_while_etcd_has_a_quorum(
    up, world, spec, controls, status
):
    design = cluster({"control": CONTROL | {"count": controls}, "gpu": gpus(4)})
    spec(fleet(design))
    world.dead = {"a-control-001"}
    assert up("bringup")["bringup"][0] == status


@pytest.mark.parametrize(
    ("in_service", "outcome"), [(set(), ("partial", TWO)), ({TWO}, ("failed",))]
)
def test_a_failed_role_stops_it_only_on_a_node_that_is_at_work(up, world, in_service, outcome):
    world.failing, world.in_service = {TWO}, in_service
    assert up("bringup") == {"bringup": outcome}


def test_a_node_whose_bmc_is_dead_is_not_brought_up(up, world, monkeypatch):
    def cap(_project, _plan, nodes, _action, *, dry_run=False):
        return [
            power.PowerResult(n.name, error="timed out" if n.name == ONE else None) for n in nodes
        ]

    monkeypatch.setattr(power, "power", cap)
    assert up("boot", "bringup") == {"boot": ("partial", ONE), "bringup": ("done",)}
    assert ONE not in world.touched["bringup"]


@pytest.mark.parametrize(("dead", "outcome"), [({TWO}, ("partial", TWO)), (set(), ("failed",))])
def test_silent_cables_are_a_fault_only_on_a_node_that_answers(
    up, world, monkeypatch, dead, outcome
):
    def gather(_project, plan):
        links = defaultdict(list)
        for cable in (cable for cable in plan.cables if cable.a.device != TWO):
            links[cable.b.device].append(Link(Seen(*cable.b[:2]), Seen(*cable.a[:2])))
        return [Discovery(name, tuple(own), False, name) for name, own in links.items()]

    monkeypatch.setattr(cabling, "gather", gather)
    monkeypatch.setattr(context, "SETTLE_SECONDS", 0)
    world.dead = dead
    assert up("cabling") == {"cabling": outcome}


def test_screening_starts_again_without_a_node_that_dies_under_it(up, world, screening):
    world.dead = {ONE}
    assert up("screen") == {"screen": ("partial", ONE)}
    assert ONE not in world.touched["screen"]


@pytest.mark.parametrize(
    ("fabric", "outcome"), [([], ("partial", ONE)), (["slow everywhere"], ("failed",))]
)
def test_one_slow_node_is_left_behind_but_a_slow_fabric_stops_it(up, screening, fabric, outcome):
    screening.bad, screening.fabric = {ONE: "slow"}, fabric
    assert up("screen") == {"screen": outcome}


@pytest.mark.parametrize(("dead", "outcome"), [({ONE}, ("partial", ONE)), (set(), ("failed",))])
def test_warming_fails_unless_the_node_that_failed_is_dead(up, world, monkeypatch, dead, outcome):
    def fill(site):
        if ONE in [node.name for node in site.nodes(["gpu"])]:
            raise StepFailedError("Warming failed")
        return []

    monkeypatch.setattr(warm, "pending", lambda _: ["text"])
    monkeypatch.setattr(warm, "warm", fill)
    world.dead = dead
    assert up("warm") == {"warm": outcome}


def test_verify_waits_for_a_slow_plugin_beside_a_dead_node(up, world, monkeypatch):
    dead = (
        Fault(ONE, "gpu-driver", "probe", "an answer", DOWN, unknown=True),
        Fault("a-management-leaf-001", "switch-links", f"swp1 to {ONE}", "25G", "no link"),
    )
    late = Fault(TWO, "kubernetes-devices", "allocatable nvidia.com/gpu", "8", "0")
    wrong = Fault(TWO, "rail-mtu", "MTU", "9000", "1500")
    answers = [(*dead, late), dead, (*dead, wrong)]
    monkeypatch.setattr(verify, "verify", lambda *_, **__: verify.Verdict(4, 9, answers.pop(0), ()))
    assert up("verify") == {"verify": ("partial", ONE)}
    assert up("verify") == {"verify": ("failed",)}


def test_a_verify_that_fails_has_its_faults_in_the_figures(rackwright, world, monkeypatch):
    verdict = verify.Verdict(4, 9, (Fault(TWO, "rail-mtu", "MTU", "9000", "1500"),), ())
    monkeypatch.setattr(verify, "verify", lambda *_, **__: verdict)
    others = ",".join(stage for stage in SKIPPABLE if stage != "verify")
    shown = rackwright("up", "fleet.yaml", "--json", f"--skip={others}", expect=1)
    figures = json.loads(shown.out)["stages"][-1]["figures"]
    assert [(fault["node"], fault["found"]) for fault in figures["faults"]] == [(TWO, "1500")]
    assert figures == json.loads(rackwright("verify", "fleet.yaml", "--json", expect=1).out)
    operation = api.verify("fleet.yaml")
    assert (list(operation), operation.result) == ([api.events.ChecksStarted(("a",))], verdict)


def test_the_api_screens_the_selected_nodes(rackwright, world, screening):
    rackwright("lock", "fleet.yaml")
    screening.bad = {ONE: "slow"}
    assert api.screen(".", dry_run=True).run().passed
    assert "screen" not in world.touched
    operation = api.screen(".", limit=f"{ONE},{TWO}")
    assert list(operation) == [api.events.PoolChosen("a", "gpu", (ONE, TWO), dry_run=False)]
    assert (operation.result.overall.bad, operation.result.passed) == ({ONE: "slow"}, False)
    with pytest.raises(api.BadInputError, match="tolerance"):
        api.screen(".", tolerance=5)
