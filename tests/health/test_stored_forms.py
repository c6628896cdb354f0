"""The typed objects of the agent and the controller, against the JSON that they are stored as."""

import json
from dataclasses import asdict

import pytest

from rackwright.agent.fencing.fence_record import FenceRecord
from rackwright.agent.fencing.settings import Settings
from rackwright.agent.health.finding_store import FindingStore
from rackwright.agent.state.node import NodeState
from rackwright.core import assets
from rackwright.core.decoding import decode
from rackwright.plan.nodes.state import adopted_state, as_data, pool_states
from rackwright.project import Project
from rackwright.stacks.components.platform.health import settings

from key_effects import SAMPLE
from support import plan_of

XID = {"level": "fence", "kind": "xid", "subject": "79 0000:19:00", "text": "Xid 79"}
LINK = {"level": "warn", "kind": "rail-link", "subject": "mlx5_0", "text": "down"}
RELEASED_STORE = {
    "boot": "first",
    "repair": None,
    "position": 7,
    "worked": ["storage-mount", "storage-answers"],
    "trends": {"link-flaps mlx5_0": [[90.0, 1]]},
    "events": {
        "xid 79 0000:19:00": {"finding": XID, "since": 80.0, "told": 81.0},
        "xid 48 0000:19:00": {"finding": XID | {"subject": "48 0000:19:00"}, "since": 70.0, "over": True},
    },
    "states": {
        "5 rail-link mlx5_0": {"source": "5", "since": 60.0, "finding": LINK, "confirmed": True}
    },
}  # fmt: skip
"""In the form in which Rackwright 0.1 saved it."""


@pytest.fixture(scope="module")
def clusters():
    example = Project(assets.locate("inventories", "multi-cluster", "fleet.yaml")).plan()
    return [*example.clusters.values(), *plan_of(json.dumps(SAMPLE)).clusters.values()]


def through_json(data):
    return json.loads(json.dumps(data))


def test_the_agent_gets_the_very_state_that_verify_checks_against(clusters):
    states = [state for cluster in clusters for state in pool_states(cluster).values()]
    states += [adopted_state(c, p, "n") for c in clusters if c.spec.adopt for p in c.spec.pools]
    assert any(state.storage and state.rails and state.kubernetes for state in states)
    for state in states:
        assert decode(NodeState, through_json(as_data(state))) == state


def test_the_controller_reads_every_setting_that_the_stack_writes(clusters):
    def is_within(part, whole):
        if isinstance(part, dict):
            return all(key in whole and is_within(part[key], whole[key]) for key in part)
        return part == whole

    written = [through_json(settings(c)) for c in clusters if c.spec.health and c.has_api]
    assert any("alertmanager" in data and "tolerance" in data for data in written)
    for data in written:
        assert is_within(data, through_json(asdict(decode(Settings, data))))


def test_the_findings_that_the_release_saved_are_read_and_saved_alike(tmp_path):
    path = tmp_path / "diary.json"
    path.write_text(json.dumps(RELEASED_STORE))
    store = FindingStore(path, "first", {}, 100)
    assert [finding.kind for finding in store.findings(100)] == ["xid", "xid", "rail-link"]
    path.unlink()
    store.save()
    assert json.loads(path.read_text()) == RELEASED_STORE


@pytest.mark.parametrize("more", ["", ', "needs_repair": "slow", "failed_screening": true'])
def test_a_fence_record_is_written_as_it_was_read(more):
    text = '{"id": "0a", "kind": "fault", "since": 9, "reason": "xid", "repair": null, '
    text += f'"work": ["team/train"]{more}}}'
    assert FenceRecord.parse(json.loads(text)).annotation() == text


def test_a_union_that_json_cannot_tell_apart_is_refused():
    with pytest.raises(TypeError, match="does not say which"):
        decode(Settings | FenceRecord, {})
