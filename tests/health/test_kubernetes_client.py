"""What `status`, `repaired` and `screen` read and write on Kubernetes."""

import pytest

from rackwright.agent.fencing.cluster_state import Node
from rackwright.agent.fencing.fence_record import FenceRecord
from rackwright.agent.screening.diagnosis import Screening
from rackwright.core import labels
from rackwright.plan.scheduler_client import Access
from rackwright.plan.schedulers import scheduler_of

from fake_cluster import NODES, PODS, FakeCluster
from support import CONTROL, gpus, planned

FENCED, SILENT, BUSY, IDLE = NAMES = [f"a-gpu-00{number}" for number in range(1, 5)]


@pytest.fixture
def api():
    api = FakeCluster()
    for name in NAMES:
        api.store(f"{NODES}/{name}", {"spec": {}})
        api.report(name, "Ready", "Unknown" if name == SILENT else "True")
    record = FenceRecord("0a", "fault", 9, "xid").annotation()
    api.change(f"{NODES}/{FENCED}", {"metadata": {"annotations": {labels.FENCED: record}}})
    spec = {"nodeName": BUSY, "containers": [{"resources": {"limits": {"nvidia.com/gpu": "8"}}}]}
    api.store(f"{PODS}/rank", {"spec": spec, "status": {"phase": "Running"}})
    return api


@pytest.fixture
def client(api):
    plan = planned({"gpu": gpus(4), "control": CONTROL}, health={})
    return scheduler_of(plan).connect(plan, Access(None, lambda: api, None))


def node(api, name):
    return Node(api.objects[f"{NODES}/{name}"])


def test_each_planned_node_has_a_status_even_if_the_api_is_down(api, client):
    def statuses():
        return [(s.state, s.reason) for s in client.statuses(client.cluster.nodes, lambda _: True)]

    assert statuses() == [
        ("fenced", "xid (it waits for screening)"),
        ("faulty", "it has gone silent"),
        ("healthy", ""),
        ("healthy", ""),
        ("unknown", "not in the cluster"),
    ]
    api.down = True
    assert statuses() == [("unknown", "connection refused")] * 5


def test_a_silent_or_busy_node_is_not_screened(client):
    assert client.unavailable_nodes() == {SILENT: "it has gone silent", BUSY: "it runs rank"}


def test_a_screening_drains_the_bad_and_vouches_for_the_good(api, client):
    client.record_screening([FENCED, IDLE], Screening(bad={IDLE: "slow"}, good=[FENCED]))
    assert node(api, FENCED).is_vouched_for
    assert node(api, IDLE).failed_screening().reason == "screening: slow"
    client.record_screening([FENCED, IDLE], Screening(bad={FENCED: "slow"}, good=[IDLE]))
    assert (node(api, FENCED).is_vouched_for, node(api, IDLE).failed_screening()) == (False, None)


@pytest.mark.parametrize("unscreened", [False, True])
def test_a_repair_waives_screening_only_when_asked_to(api, client, unscreened):
    client.resume(FENCED, unscreened=unscreened, dry_run=True)
    assert api.writes == []
    client.resume(FENCED, unscreened=unscreened, dry_run=False)
    assert node(api, FENCED).repair_token
    assert node(api, FENCED).is_vouched_for == unscreened
