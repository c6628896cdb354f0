import json
import threading
from concurrent.futures import wait
from dataclasses import replace

import pytest

from rackwright.agent.fencing import controller, receivers
from rackwright.agent.fencing.bmc import Bmc
from rackwright.agent.fencing.cluster_state import Node
from rackwright.agent.fencing.leader import DURATION, Leader
from rackwright.agent.fencing.settings import Receiver, Settings
from rackwright.agent.screening.nccl_log import Result
from rackwright.core import labels
from rackwright.core.decoding import decode
from rackwright.core.errors import StepFailedError
from rackwright.plan.schedulers.kubernetes.client import state_of

import fencing_model
from fake_cluster import JOBSETS, NODES, PODS, WORKLOADS, FakeCluster

SPARE = {"key": labels.SPARE, "effect": "NoSchedule"}
ADMITTED = [{"type": kind, "status": "True"} for kind in ("QuotaReserved", "Admitted")]


class World(FakeCluster):
    """Forty GPU nodes, of which the last two are spares. The limit of 5% is two."""

    def __init__(self, chat, monkeypatch):
        super().__init__()
        self.chat, self.faults, self.speeds, self.tested, self.silent = chat, {}, {}, [], set()
        self.skews, self.own_skew, self.slow_uplinks = {}, 0, False
        self.names = [f"n{number:02}" for number in range(40)]
        for number, name in enumerate(self.names):
            own = {labels.POOL: "gpu", labels.STATE: "spare" if number > 37 else "active"}
            own[labels.LEAF_GROUP] = f"group-{number % 2}"
            self.store(
                f"{NODES}/{name}",
                {"metadata": {"labels": own}, "spec": {"taints": [SPARE] * (number > 37)}},
            )
            self.report(name, "Ready", "True")
        pool = {
            "selector": {labels.POOL: "gpu"},
            "gpus": True,
            "template": {"a": 1},
            "expected": 400,
            "rails": [],
        }
        self.settings = {
            "cluster": "a",
            "namespace": "system",
            "pools": {"gpu": pool},
            "fence": True,
        }
        self.settings |= {"limit": "5%", "silent_after": 60, "tolerance": 0.1, "timeout": 9}
        world = self

        class InPods:
            sweep = staticmethod(lambda *_: None)

            def __init__(self, *_):
                pass

            def __call__(self, groups, rail):
                world.tested += groups
                return [Result(world.speed(group)) for group in groups]

        monkeypatch.setattr(controller, "Informer", self.informer)
        monkeypatch.setattr(controller, "InPods", InPods)
        monkeypatch.setattr(controller.time, "monotonic", lambda: self.now)
        self.restart()
        self.wait(1)

    def speed(self, group):
        crosses = self.slow_uplinks and len({int(name[1:]) % 2 for name in group}) > 1
        return min(150 if crosses else self.speeds.get(name, 400) for name in group)

    def restart(self):
        audiences = {
            "webhook": "operators",
            "tickets": "tickets",
            "team": "tenant/team",
            "other": "tenant/other",
        }
        known = {
            name: Receiver(audience, "webhook", self.chat.url(name), "the key")
            for name, audience in audiences.items()
        }
        self.controller = controller.Controller(self, decode(Settings, self.settings), known, "one")

    def configure(self, **changes):
        self.settings |= changes
        self.restart()
        self.wait(1)

    def use_template(self, template):
        self.configure(pools={"gpu": self.settings["pools"]["gpu"] | {"template": template}})

    def wait(self, seconds, step=1):
        for _ in range(seconds // step):
            self.now += step
            for name in set(self.names) - self.silent:
                fault, skew = self.faults.get(name), self.skews.get(name, 0)
                self.report(name, labels.FAULT, str(bool(fault)), skew, message=fault or "")
            self.controller.tick(self.now + self.own_skew)
            sending = [outcome for _, outcome in self.controller._outbox._sending.values()]
            wait(
                [*sending, *(own.outcome for own in self.controller._screenings._running.values())]
            )

    def node(self, name):
        return Node(self.objects[f"{NODES}/{name}"])

    def standing(self, name):
        return state_of(self.node(name), self.now)[:2]

    def fenced(self):
        return [name for name in self.names if self.node(name).fence]

    def pod(self, name, node, **spec):
        about = {"labels": {labels.NAME: "train", labels.KIND: "training"} | spec.pop("labels", {})}
        about |= {"ownerReferences": [{"kind": spec.pop("owner", "Job"), "uid": "job"}]}
        about |= {"annotations": {"kueue.x-k8s.io/workload": "gang"}}
        main = {"resources": {"limits": {"nvidia.com/gpu": "8"}}}
        spec = {"nodeName": node, "containers": [main]} | spec
        self.store(
            f"{PODS}/{name}", {"metadata": about, "spec": spec, "status": {"phase": "Running"}}
        )

    def job(self, *nodes):
        own = {labels.NAME: "train", labels.KIND: "training"}
        status = {"replicatedJobsStatus": [{"ready": 1}]}
        self.store(f"{JOBSETS}/train", {"metadata": {"labels": own}, "spec": {}, "status": status})
        owner = {"ownerReferences": [{"kind": "JobSet", "uid": f"{JOBSETS}/train"}]}
        self.store(
            f"{WORKLOADS}/gang", {"metadata": owner, "spec": {}, "status": {"conditions": ADMITTED}}
        )
        for node in nodes:
            self.pod(f"rank-{node}", node)

    def end_pods(self):
        self.objects = {
            path: item for path, item in self.objects.items() if not path.startswith(PODS)
        }

    def cut_off(self, *names):
        for name in names:
            self.silent.add(name)
            self.report(name, "Ready", "Unknown")

    def reconnect(self, name):
        self.silent.remove(name)
        self.report(name, "Ready", "True")

    def fence_and_cure(self, name):
        self.faults[name] = "xid"
        self.wait(8, 2)
        assert name in self.fenced()
        del self.faults[name]

    def note(self, name, key, value):
        self.change(f"{NODES}/{name}", {"metadata": {"annotations": {key: value}}})


@pytest.fixture
def world(chat, monkeypatch):
    return World(chat, monkeypatch)


def test_a_fault_fences_calls_a_spare_up_moves_the_job_and_tells_those_concerned(world, chat):
    world.job("n00", "n01")
    world.pod("exporter", "n01", owner="DaemonSet")
    world.wait(1)
    world.faults["n01"] = "xid: Xid 79"
    world.wait(12)
    assert world.standing("n01") == ("fenced", "xid: Xid 79")
    assert (world.node("n01").cordoned, world.node("n01").tainted(labels.FENCED)) == (True, True)
    assert [world.standing(n) for n in ("n38", "n39")] == [
        ("spare", ""),
        ("healthy", "stands in for n01"),
    ]
    assert [path for method, path in world.writes if method == "POST"] == [
        f"{PODS}/rank-n01/eviction"
    ]
    bundle = world.objects["/api/v1/namespaces/system/configmaps/bundle-n01"]["data"]
    assert "Xid 79" in bundle["node.json"]

    world.restart()
    world.end_pods()
    world.wait(5)
    assert chat.events() == chat.events("tickets") == [("fenced", "n01")]
    assert chat.events("team") == [("running", "team/train"), ("fenced", "n01")]
    assert chat.events("other") == []

    del world.faults["n01"]
    world.wait(8)
    assert any("n01" in group for group in world.tested)
    assert [world.standing(n) for n in ("n01", "n39")] == [("healthy", ""), ("spare", "")]
    assert chat.events("tickets") == [("fenced", "n01"), ("returned", "n01")]


REPLACING = {"unhealthyNodes": [{"name": "n01"}]}


@pytest.mark.parametrize("then", [{"conditions": []}, REPLACING])
def test_a_gang_that_kueue_does_not_move_is_switched_off_and_on(world, then):
    world.job("n00", "n01")
    world.pod("restarted", None, nodeSelector={labels.HOSTNAME: "n01"})
    world.faults["n01"] = "xid"
    world.wait(15)
    assert world.objects[f"{WORKLOADS}/gang"]["spec"] == {}
    world.wait(15)
    assert world.objects[f"{WORKLOADS}/gang"]["spec"] == {"active": False}
    world.restart()
    world.change(f"{WORKLOADS}/gang", {"status": then})
    world.wait(40)
    assert world.objects[f"{WORKLOADS}/gang"]["spec"] == {"active": True}


def test_a_node_that_fails_its_screening_stays_out_until_it_is_repaired(world):
    world.faults["n01"], world.speeds["n01"] = "xid", 300
    world.wait(7)
    world.faults.clear()
    world.wait(5)
    assert "needs repair: screening: slow: 300 GB/s" in world.standing("n01")[1]
    world.speeds.clear()
    world.wait(600, 60)
    assert world.fenced() == ["n01"]
    world.note("n01", labels.REPAIRED, "1")
    world.wait(3)
    assert world.fenced() == []


def test_without_an_image_a_node_waits_for_an_operators_screening(world):
    world.use_template(None)
    world.faults["n01"] = "xid"
    world.wait(7)
    world.faults.clear()
    world.note("n01", labels.SCREENED, "of an earlier fence")
    world.wait(600, 60)
    assert world.standing("n01") == ("fenced", "xid (it waits for screening)")
    world.note("n01", labels.SCREENED, world.node("n01").fence.id)
    world.wait(1)
    assert world.fenced() == []


def test_the_third_fault_in_a_day_needs_a_repair(world):
    for expected in ([], [], ["n01"]):
        world.faults["n01"] = "link-flaps"
        world.wait(7)
        world.faults.clear()
        world.wait(4)
        assert world.fenced() == expected


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_someone_elses_cordon_is_never_lifted(world, when):
    def cordon():
        for value in (None, True):
            world.change(f"{NODES}/n01", {"spec": {"unschedulable": value}})

    if when == "before":
        cordon()
    world.faults["n01"] = "xid"
    world.wait(7)
    assert world.fenced() == ["n01"]
    if when == "meanwhile":
        cordon()
    world.faults.clear()
    world.wait(4)
    assert world.standing("n01") == ("healthy", "cordoned")


def test_a_fault_on_every_node_trips_the_limit_and_fences_none(world, chat):
    for wave in (world.names[:1], world.names[1:2], world.names):  # agents do not report in step
        world.faults |= dict.fromkeys(wave, "rail-mtu")
        world.wait(2)
    world.wait(30)
    assert (world.fenced(), world.writes) == ([], [])
    assert chat.events() == [("limit", ""), *(("faulty", name) for name in world.names)]
    assert (len(chat.messages), chat.events("tickets")) == (1, [])

    world.faults = {"n05": "xid"}
    world.wait(10)
    assert world.fenced() == ["n05"]
    assert chat.events().count(("limit", "")) == 2


def test_nodes_that_are_fenced_count_towards_the_limit(world):
    for name in ("n01", "n02", "n03"):
        world.faults[name] = "xid"
        world.wait(7)
    assert (world.fenced(), world.standing("n03")) == (["n01", "n02"], ("faulty", "xid"))


def test_a_stale_fault_and_an_attended_node_are_left_alone(world):
    world.report("n01", labels.FAULT, "True", message="long ago")
    world.silent.add("n01")
    world.now += 300
    world.note("n02", labels.CORDONED_FOR, "A new driver")
    world.change(f"{NODES}/n03", {"metadata": {"labels": {labels.STATE: "maintenance"}}})
    world.faults |= dict.fromkeys(("n02", "n03"), "gpu-inventory")
    world.wait(20)
    assert world.writes == []


def test_with_fencing_off_a_fault_is_only_told(world, chat):
    world.configure(fence=False)
    world.faults["n01"] = "xid"
    world.wait(10)
    assert (world.writes, chat.events()) == ([], [("faulty", "n01")])


def test_a_silent_node_is_fenced_and_with_no_bmc_its_ranks_wait(world, chat):
    world.job("n00", "n01")
    world.pod("service", "n01", owner="ReplicaSet", labels={labels.KIND: "inference"})
    world.cut_off("n01")
    world.wait(60, 5)
    assert world.fenced() == []
    world.wait(8)
    assert world.standing("n01") == ("fenced", "it has gone silent")
    world.restart()
    world.wait(900, 30)
    touched = {path for _, path in world.writes if not path.startswith(NODES)}
    assert touched == {f"{PODS}/service/eviction"}
    assert chat.events() == [("fenced", "n01"), ("waiting", "n01")]
    assert chat.events("team")[1:] == [("fenced", "n01"), ("waiting", "team/train")]
    assert "rackwright stopped SPEC n01" in str(chat.messages)

    world.report("n01", "Ready", "True")
    world.wait(1)
    assert ("POST", f"{PODS}/rank-n01/eviction") in world.writes
    world.end_pods()
    world.wait(20)
    assert world.fenced() == ["n01"]  # what its agent said before is not enough
    world.silent.clear()
    world.wait(4)
    assert world.fenced() == []


def test_a_silent_node_that_is_not_fenced_is_said_to_hold_its_job_up(world, chat):
    world.configure(fence=False)
    world.job("n00", "n01")
    world.cut_off("n01")
    world.wait(70, 5)
    assert (world.writes, chat.events()) == ([], [("faulty", "n01"), ("waiting", "n01")])


@pytest.mark.parametrize("second", range(0, 12, 2))
def test_outages_and_restarts_lose_nothing_and_repeat_nothing(world, chat, second):
    world.pod("rank", "n01")
    chat.refusals = [(503, {})] * 5
    world.faults["n01"] = "xid"
    world.wait(second)
    world.down = True
    world.wait(60, 10)
    world.down = False
    world.wait(2)
    world.restart()
    world.wait(8)
    world.end_pods()
    world.faults.clear()
    world.wait(120, 3)
    for audience in ("webhook", "tickets"):
        assert chat.events(audience) == [("fenced", "n01"), ("returned", "n01")]
    assert [path.rpartition("/")[2] for _, path in world.writes] == [
        "n01",
        "n39",
        "eviction",
        "n01",
        "n39",
    ]


def test_a_receiver_that_hangs_holds_no_fence_up(world, monkeypatch):
    free = threading.Event()
    monkeypatch.setattr("rackwright.agent.fencing.outbox.deliver", lambda *_: free.wait())
    monkeypatch.setattr(f"{__name__}.wait", lambda _: None)
    for name in ("n01", "n02"):
        world.faults[name] = "xid"
        world.wait(7)
    free.set()
    assert world.fenced() == ["n01", "n02"]


def test_a_warning_that_comes_and_goes_is_told_once_an_hour(world, chat):
    for pause in (60, 60, 3700, 60):
        world.report("n01", labels.WARNING, "True", reason="Fan", message="fan: FAN3")
        world.wait(1)
        world.report("n01", labels.WARNING, "False")
        world.wait(2 * pause, pause)
    assert (chat.events(), world.fenced()) == ([("warning", "n01")] * 2, [])


def test_a_team_hears_of_each_state_of_its_job_once(world, chat):
    world.job("n00", "n01")
    waiting = [{"type": "QuotaReserved", "status": "False", "message": "no quota"}]
    for workload, status in (
        (waiting, {"replicatedJobsStatus": None}),
        (ADMITTED, {}),
        (ADMITTED, {"replicatedJobsStatus": [{"ready": 1}]}),
        (ADMITTED, {"replicatedJobsStatus": None, "restarts": 1}),
        (ADMITTED, {"replicatedJobsStatus": [{"ready": 1}]}),
        (ADMITTED, {"conditions": [{"type": "Completed", "status": "True"}]}),
    ):
        world.change(f"{WORKLOADS}/gang", {"status": {"conditions": workload}})
        world.change(f"{JOBSETS}/train", {"status": status})
        world.wait(5)
    assert [topic for topic, _ in chat.events("team")] == ["queued", "running", "retried", "done"]
    assert chat.events() == []


def test_the_nodes_of_a_failed_job_are_screened(world):
    world.job("n00", "n01")
    world.speeds["n00"] = 200
    world.wait(2)
    world.end_pods()
    world.change(
        f"{JOBSETS}/train", {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}
    )
    world.wait(12)
    assert world.fenced() == ["n00"]


@pytest.mark.parametrize("slow", [False, True])
def test_a_job_that_asks_starts_only_on_screened_nodes(world, slow):
    world.job()
    world.speeds["n01"] = 200 if slow else 400
    for node in ("n00", "n01"):
        world.wait(3)
        assert world.tested == []
        gate = {
            "schedulingGates": [{"name": labels.SCREEN_GATE}],
            "labels": {labels.SCREEN_GATE: "2"},
        }
        world.pod(f"rank-{node}", None, nodeSelector={labels.HOSTNAME: node}, **gate)
    world.wait(35)
    assert bool(world.objects[f"{PODS}/rank-n00"]["spec"]["schedulingGates"]) == slow
    assert world.fenced() == ["n01"] * slow
    assert world.objects[f"{WORKLOADS}/gang"]["spec"] == ({"active": False} if slow else {})


@pytest.mark.parametrize("skew", [-86400, -180, 180, 86400])
def test_a_nodes_clock_changes_nothing(world, chat, skew):
    world.skews = dict.fromkeys(("n01", "n38", "n39"), skew)
    world.fence_and_cure("n01")
    world.wait(1)
    assert world.standing("n39") == ("healthy", "stands in for n01")
    world.skews["n01"] = -skew
    world.wait(12, 3)
    assert chat.events() == [("fenced", "n01"), ("returned", "n01")]
    assert world.standing("n01") == ("healthy", "")


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_step_of_the_controllers_clock_neither_hastens_nor_stops_a_fence(world, skew):
    world.cut_off("n01")
    world.wait(10, 5)
    world.own_skew = skew
    world.wait(50, 10)
    assert world.fenced() == []
    world.wait(15, 5)
    assert world.fenced() == ["n01"]


def test_a_stale_fault_with_a_time_in_the_future_is_told_once_and_not_acted_on(world, chat):
    world.silent.add("n01")
    world.report("n01", labels.FAULT, "True", 3600, message="long ago")
    for _ in range(2):
        world.restart()
        world.wait(40, 10)
    assert (world.writes, chat.events()) == ([], [("faulty", "n01")])


def test_after_a_restart_faults_that_are_not_yet_repeated_count_towards_the_limit(world):
    world.faults = dict.fromkeys(world.names[:5], "xid")
    world.wait(1)
    world.restart()
    world.silent = set(world.names[1:5])
    world.wait(10, 2)
    assert world.fenced() == []


@pytest.mark.parametrize("limit", ["2", "10"])
@pytest.mark.parametrize("restart", [False, True])
def test_the_last_nodes_of_an_outage_have_five_minutes_to_follow_the_others(world, limit, restart):
    world.configure(limit=limit)
    world.cut_off(*world.names[:5])
    world.wait(40, 20)
    for name in world.names[:4]:
        world.reconnect(name)
        world.wait(40, 20)
    if restart:
        world.restart()
    world.wait(240, 30)
    assert world.fenced() == []
    world.wait(120, 30)
    assert world.fenced() == ["n04"]


def test_an_outage_that_kubernetes_notices_slowly_fences_none(world):
    for name in world.names[:5]:
        world.cut_off(name)
        world.wait(10, 5)
    world.wait(90, 5)
    assert world.fenced() == []


def test_a_flapping_node_does_not_excuse_a_dead_one_for_ever(world):
    world.configure(limit="10")
    world.cut_off("n00", "n01", "n02")
    for _ in range(10):
        world.wait(20, 20)
        world.reconnect("n00")
        world.wait(20, 20)
        world.cut_off("n00")
    assert world.fenced() == ["n01", "n02"]


def test_idle_spares_are_fenced_outside_the_limit(world):
    world.faults = dict.fromkeys(("n01", "n38", "n39"), "xid")
    world.wait(8, 2)
    world.faults["n02"] = "xid"
    world.wait(8, 2)
    assert world.fenced() == ["n01", "n02", "n38", "n39"]


def test_a_spare_that_has_failed_screening_is_not_called_up(world):
    world.faults["n01"] = "xid"
    world.wait(4, 2)
    world.note("n39", labels.FAILED_SCREENING, '{"why": "slow", "at": 1}')
    world.wait(6, 2)
    assert world.standing("n38") == ("healthy", "stands in for n01")


def test_a_slow_uplink_is_told_and_keeps_no_node_out(world, chat):
    world.slow_uplinks = True
    world.job("n00", "n02", "n04", "n06", "n01")
    world.wait(2)
    world.end_pods()
    failed = {"conditions": [{"type": "Failed", "status": "True"}]}
    world.change(f"{JOBSETS}/train", {"status": failed})
    world.wait(16, 2)
    assert (world.fenced(), chat.events()) == ([], [("warning", "team/train")])
    world.fence_and_cure("n03")
    world.wait(6, 2)
    assert world.fenced() == []


@pytest.mark.parametrize("idle", [0, 1, 2])
def test_a_slow_node_does_not_return_however_few_are_idle(world, idle):
    world.fence_and_cure("n01")
    world.speeds["n01"] = 320
    world.job(*set(world.names) - {"n01", *("n03", "n05")[:idle]})
    world.wait(120, 10)
    assert any("n01" in group for group in world.tested)
    assert world.fenced() == ["n01"]


def test_a_screening_says_nothing_of_a_node_that_has_failed_again_since(world):
    world.fence_and_cure("n01")
    world.wait(1)
    assert any("n01" in group for group in world.tested)
    world.faults["n01"], world.speeds["n01"] = "throttling", 200
    world.wait(2)
    world.faults.clear()
    world.wait(60, 10)
    assert "needs repair: screening: slow" in world.standing("n01")[1]


def test_a_fault_does_not_hide_a_failed_screening(world):
    world.note("n01", labels.FAILED_SCREENING, '{"why": "slow", "at": 1}')
    world.fence_and_cure("n01")
    world.wait(20, 5)
    assert world.standing("n01") == ("fenced", "xid (needs repair: it failed screening)")


def test_a_rebooted_node_is_screened_once_its_device_plugin_is_ready(world, chat):
    def offer(name, gpus):
        allocatable = {"nvidia.com/gpu": gpus, "rdma/rails": "1k"}
        world.change(f"{NODES}/{name}", {"status": {"allocatable": allocatable}})

    asked = {"resources": {"limits": {"nvidia.com/gpu": "8", "rdma/rails": "1"}}}
    world.use_template({"spec": {"containers": [asked]}})
    for name in world.names:
        offer(name, "0" if name in ("n01", "n03") else "8")
    world.fence_and_cure("n01")
    world.wait(270, 30)
    assert (world.tested, chat.events()) == ([], [("fenced", "n01")])
    world.wait(90, 30)
    assert chat.events()[1:] == [("warning", "n01")]
    offer("n01", "8")
    world.wait(4, 2)
    assert world.fenced() == []
    assert not any("n03" in group for group in world.tested)


def test_a_pod_that_a_returning_node_refuses_is_told_only_the_second_time(world, chat, monkeypatch):
    def refuse(_):
        raise StepFailedError("A pod could not run on n01")

    world.fence_and_cure("n01")
    monkeypatch.setattr(world, "speed", refuse)
    world.wait(20, 5)
    assert world.tested
    assert chat.events() == [("fenced", "n01")]
    world.wait(40, 10)
    assert chat.events() == [("fenced", "n01"), ("warning", "n01")]


def test_an_unreadable_check_fences_nothing_returns_nothing_and_makes_a_spare_the_last_choice(
    world,
):
    def make_unreadable(name):
        world.silent.add(name)
        world.report(name, labels.FAULT, "Unknown", reason="Unreadable")

    make_unreadable("n39")
    for name in ("n01", "n03"):
        world.fence_and_cure(name)
        make_unreadable(name)
    world.wait(60, 20)
    assert (world.fenced(), world.tested) == (["n01", "n03"], [])
    assert [world.node(n).annotations[labels.STANDS_IN] for n in ("n38", "n39")] == ["n01", "n03"]


def test_a_node_that_the_release_fenced_returns(world):
    record = '{"id": "0a1b2c3d", "kind": "fault", "since": 1799999000, "reason": "xid: Xid 79", '
    record += '"repair": null, "work": ["team/train"]}'
    about = {"annotations": {labels.FENCED: record, labels.FENCED_AT: '{"times": [1799999000]}'}}
    spec = {"unschedulable": True, "taints": [{"key": labels.FENCED, "effect": "NoSchedule"}]}
    world.change(f"{NODES}/n01", {"metadata": about, "spec": spec}, "rackwright-health")
    world.change(f"{NODES}/n39", {"spec": {"taints": []}})
    world.note("n39", labels.STANDS_IN, "n01")
    world.restart()
    world.wait(1)
    assert (world.fenced(), world.writes) == (["n01"], [])
    world.wait(5)
    assert [world.standing(n) for n in ("n01", "n39")] == [("healthy", ""), ("spare", "")]


@pytest.mark.parametrize("seed", range(8))
def test_random_faults_restarts_and_delays_break_no_promise(seed):
    """benchmarks/fencing.py runs many more seeds."""
    judge = fencing_model.run(seed)
    assert judge.broken == {}, "\n".join(judge.lines)


@pytest.mark.parametrize(
    ("target", "mistake", "promise"),
    [
        ("is_off", lambda *_: True, "a job never has two writers"),
        ("_agreements", lambda *_: {"UUID": True}, "only a silent, fenced node is powered off"),
    ],
)
def test_the_model_finds_a_controller_that_trusts_too_much(monkeypatch, target, mistake, promise):
    monkeypatch.setattr(Bmc, target, mistake)
    assert any(promise in fencing_model.run(seed).broken for seed in range(40))


def test_one_of_two_controllers_leads_and_the_other_takes_over():
    api = FakeCluster()
    one, two = (Leader(api, "system", "health", name) for name in ("one", "two"))
    assert {(one.leads(second), two.leads(second + 500)) for second in range(60)} == {(True, False)}
    assert [two.leads(560 + second) for second in (1, DURATION + 2)] == [False, True]
    assert not one.leads(99)


def test_feishus_signature_is_that_of_its_guide():
    assert (
        receivers.feishu_signature(1599360473, "demo")
        == "l1N0gAcBjdwBvGm1xMjOF0XSyaLRpR7tuO5dHfhAYc8="
    )


@pytest.mark.parametrize("kind", ["feishu", "slack"])
def test_a_chat_gets_text_that_can_mention_nobody(chat, kind):
    event = {"cluster": "a", "text": '<at user_id="all"></at> <!channel> 节点'}
    receivers.deliver(Receiver("operators", kind, chat.url(kind), "the key"), [event], 5)
    said = json.dumps(chat.messages[0]["body"], ensure_ascii=False)
    assert ("<" in said, "节点" in said, "[a]" in said) == (False, True, True)


@pytest.mark.parametrize(
    ("kind", "change", "refusal", "said"),
    [
        ("feishu", {"secret": "wrong"}, None, "Feishu's code 19021"),
        ("webhook", {"secret": "wrong"}, None, "HTTP 401"),
        ("webhook", {}, (302, {}), "HTTP 302"),
        ("feishu", {}, (200, []), "TypeError"),
        ("slack", {"url": "TOKEN"}, None, "ValueError"),
    ],
)
def test_a_refusal_is_no_delivery_and_does_not_show_the_url(chat, kind, change, refusal, said):
    chat.refusals = [refusal] * bool(refusal)
    receiver = replace(Receiver("operators", kind, chat.url(kind), "the key"), **change)
    with pytest.raises(receivers.UndeliveredError, match=f"^{said}$"):
        receivers.deliver(receiver, [{"cluster": "a", "text": "x"}], 5)
