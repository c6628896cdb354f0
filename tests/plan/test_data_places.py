"""The lock holds the place of the platform's data, and leaving it is a move."""

import json
from dataclasses import replace

import pytest

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.plan.platform.data_places import DATA, places_in_use, pod_placement
from rackwright.project import Project
from rackwright.runners.deployed_places import require_deployed_places

from stack_support import declare_fleet
from support import CONTROL, as_released, cluster, fleet, gpus, plan_of, refusal

PLATFORM = ("saved-images", "metrics", "logs", "silences", "dashboards")
CPUS = {"server": "cpu-80", "count": 2}
ADOPT = {"kubeconfig": "./kubeconfig"}


def site(platform=None, states=None, tenants=("v",), **pools):
    nodes = [{"name": name, "state": state} for name, state in (states or {}).items()]
    control = CONTROL | {"count": 3, "grow_to": 4, "nodes": nodes}
    return cluster(
        {"ctl": control, "gpu": gpus(2), **pools},
        None,
        tenants={name: {} for name in tenants},
        platform=platform or {},
    )


def nodes_of(plan, name="a"):
    return {data: place.nodes for data, place in places_in_use(plan.clusters[name]).items()}


def moved(plan):
    return {move.device for move in plan.moves if move.kind == "data"}


def test_without_a_class_each_kind_gets_a_node_of_the_services_pool():
    assert nodes_of(plan_of(fleet(site()))) == {
        "saved-images": ("a-ctl-001",),
        "metrics": ("a-ctl-002",),
        "logs": ("a-ctl-003",),
        "silences": ("a-ctl-001",),
        "dashboards": ("a-ctl-002",),
    }
    chosen = nodes_of(plan_of(fleet(site(states={"a-ctl-001": "maintenance"}))))
    assert {node for (node,) in chosen.values()} == {"a-ctl-002", "a-ctl-003"}


@pytest.mark.parametrize(
    "edited",
    [
        site(cpu=CPUS),
        site({"pool": "ctl"}),
        site(states={"a-ctl-001": "maintenance"}),
        site({"monitoring": {"size": "1TB"}}),
        site({"components": {"loki": {"namespace": "logs"}}}),
    ],
)
def test_a_harmless_edit_leaves_the_data_where_it_is(edited):
    before = plan_of(fleet(site()))
    after = plan_of(fleet(edited), before)
    assert nodes_of(after) == nodes_of(before)
    assert not after.moves


BLOCK = {"storage_class": "block"}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (site(), site(BLOCK), PLATFORM),
        (site(BLOCK), site(), PLATFORM),
        (site(BLOCK), site({"storage_class": "other"}), PLATFORM),
        (site(BLOCK), site(BLOCK | {"components": {"loki": {"namespace": "x"}}}), ["logs"]),
        (site(), site({"pool": "gpu"}), PLATFORM),
        (site(), site(states={"a-ctl-002": "retired"}), ["metrics", "dashboards"]),
        (site(cpu=CPUS), site(), PLATFORM),
        (site(cpu=CPUS), site(cpu=CPUS | {"count": 1}), ["metrics", "silences"]),
    ],
)
def test_a_move_needs_the_flag(spec, before, after, expected):
    project = Project(spec(fleet(before)))
    project.lock()
    text = project.lock_path.read_text()
    spec(fleet(after))
    assert moved(project.plan()) == set(expected)
    with pytest.raises(StepFailedError, match="the new place starts empty"):
        project.lock()
    with pytest.raises(BadInputError, match="behind the spec"):
        project.locked_plan()
    assert project.lock_path.read_text() == text
    project.lock(allow_moves=True)
    assert not project.locked_plan().changes


def test_a_first_tenant_finds_its_place_locked_and_an_unused_place_follows_the_spec():
    before = plan_of(fleet(site(tenants=())))
    assert plan_of(fleet(site()), before).is_locked
    retired = plan_of(fleet(site(states={"a-ctl-001": "retired"}, tenants=())), before)
    assert moved(retired) == {"silences"}
    assert retired.lock.clusters["a"].data["saved-images"].nodes != ("a-ctl-001",)


def test_a_component_that_returns_finds_its_data():
    first = plan_of(fleet(site()))
    off = {"components": {"loki": "off", "monitoring": "off", "registry": "off"}}
    without = plan_of(fleet(site(off | BLOCK, cpu=CPUS)), first)
    assert not without.moves
    assert nodes_of(plan_of(fleet(site(cpu=CPUS)), without)) == nodes_of(first)
    assert moved(plan_of(fleet(site(BLOCK, cpu=CPUS)), without)) == set(PLATFORM)


def test_replicas_keep_their_own_nodes_when_one_is_replaced(monkeypatch):
    monkeypatch.setitem(DATA, "logs", replace(DATA["logs"], replicas=lambda _: 3))
    before = plan_of(fleet(site(cpu=CPUS)))
    first, second, third = nodes_of(before)["logs"]
    assert ({first, second}, third) == ({"a-cpu-001", "a-cpu-002"}, "a-ctl-001")
    assert pod_placement(before.clusters["a"], "logs")["tolerations"]
    after = plan_of(fleet(site(cpu=CPUS, states={third: "retired"})), before)
    assert nodes_of(after)["logs"] == (first, second, "a-ctl-002")
    assert "filled from those that stay" in after.moves[0].instruction


def test_another_host_for_the_central_store_is_a_move():
    store = {"objects": {"url": "https://s3.example.com/fleet"}}
    plan = None
    for host in "aba":
        text = fleet(site(), site(), central={"cluster": host, "store": store})
        plan, before = plan_of(text, plan), plan
        assert bool(moved(plan)) == bool(before)
        assert not plan_of(text, plan).changes


def test_a_pool_without_nodes_cannot_hold_the_data():
    empty = site({"pool": "cpu"}, cpu=CPUS | {"count": 0, "grow_to": 2})
    assert "no node for the platform's data" in refusal(fleet(empty))


def test_a_lock_of_the_release_has_the_data_where_the_release_put_it(spec):
    central = {"cluster": "a", "store": {"objects": {"url": "https://s3.example.com/fleet"}}}
    project = as_released(spec(fleet(site(), central=central)))
    assert not project.locked_plan().changes
    spec(fleet(site(cpu=CPUS), central=central))  # in 0.1, this moved them all
    plan = project.lock()
    places = plan.lock.clusters["a"].data
    assert places["central-metadata"].nodes == places["saved-images"].nodes == ("a-ctl-001",)
    assert places["metrics"].medium == places["logs"].medium == "pod"
    assert pod_placement(plan.clusters["a"], "logs")["nodeSelector"] == {
        "rackwright.io/pool": "ctl"
    }


@pytest.mark.parametrize("platform", [BLOCK, {"pool": "gpu"}])
def test_an_edit_that_would_empty_the_releases_pods_is_a_move(spec, platform):
    project = as_released(spec(fleet(site())))
    project.lock()
    spec(fleet(site(platform)))
    assert moved(project.plan()) == set(PLATFORM)


def test_the_releases_metrics_and_logs_get_a_volume_when_asked(rackwright, spec):
    path = as_released(spec(fleet(site()))).spec_path

    def found():
        findings = json.loads(rackwright("check", path, "--json").out)["findings"]
        return [f["message"] for f in findings if f["rule"] == "platform-data-temporary"]

    rackwright("lock", path, "--upgrade", "--allow-moves")
    assert "metrics, logs" in found()[0]
    assert "is lost" in rackwright("lock", path, "--upgrade", "data/*", expect=1).err
    rackwright("lock", path, "--upgrade", "data/*", "--allow-moves")
    assert not found()
    assert "/var/lib/rackwright/volumes/logs on a-ctl-" in rackwright("plan", path).out


def volumes(stack):
    """Return each chart's volume, and the claims by name."""
    prometheus = stack["Release", "monitoring"]["values"]["prometheus"]["prometheusSpec"]
    loki = stack["Release", "loki"]["values"]["singleBinary"]
    claims = {c["metadata"]["name"]: c for c in stack.of_kind("PersistentVolumeClaim").values()}
    return prometheus, loki, claims


def test_the_charts_mount_local_volumes_on_the_locked_nodes(tmp_path):
    declare_fleet(tmp_path, fleet(site()))
    stack = declare_fleet(tmp_path, fleet(site(cpu=CPUS)))["a"]
    prometheus, loki, claims = volumes(stack)
    template = prometheus["storageSpec"]["volumeClaimTemplate"]["metadata"]["name"]
    mounted = {
        "metrics": (prometheus, f"{template}-prometheus-kube-prometheus-stack-prometheus-0"),
        "logs": (
            loki,
            loki["persistence"]["dataVolumeParameters"]["persistentVolumeClaim"]["claimName"],
        ),
    }
    for (data, (pod, claim)), node in zip(mounted.items(), ("a-ctl-002", "a-ctl-003"), strict=True):
        volume = stack["PersistentVolume", claims[claim]["spec"]["volumeName"]]["spec"]
        assert volume["claimRef"]["name"] == claim
        assert volume["local"]["path"] == f"/var/lib/rackwright/volumes/{data}"
        assert node in json.dumps(volume["nodeAffinity"])
        folder = stack["DaemonSet", f"rackwright-system/{data}-folder"]["spec"]["template"]["spec"]
        assert pod["nodeSelector"] == folder["nodeSelector"] == {"kubernetes.io/hostname": node}
        assert pod["tolerations"][0]["key"] == "node-role.kubernetes.io/control-plane"


def test_each_move_gets_claims_of_its_own_and_the_way_back_finds_the_old_ones(tmp_path):
    def names(platform):
        prometheus, loki, claims = volumes(declare_fleet(tmp_path, fleet(site(platform)))["a"])
        template = prometheus["storageSpec"]["volumeClaimTemplate"].get("metadata")
        return {*claims, f"metrics {template}", f"logs {loki['persistence']}"}

    first, other, local = names(BLOCK), names({"storage_class": "other"}), names({})
    assert "saved-images" in first
    assert not (first & other or first & local or other & local)
    assert names(BLOCK) == first


def test_an_adopted_cluster_without_a_class_uses_its_default_class(tmp_path):
    adopted = {"adopt": ADOPT, "pools": {"gpu": gpus(2)}}
    prometheus, loki, claims = volumes(declare_fleet(tmp_path, fleet(adopted))["a"])
    assert "storageClassName" not in prometheus["storageSpec"]["volumeClaimTemplate"]["spec"]
    claim = loki["persistence"]["dataVolumeParameters"]["persistentVolumeClaim"]["claimName"]
    assert "storageClassName" not in claims[claim]["spec"]


def monitoring(values):
    return site({"components": {"monitoring": {"values": values}}})


def test_each_replica_of_prometheus_and_alertmanager_finds_a_claim_on_a_node_of_its_own(tmp_path):
    parts = {"prometheus": ("storageSpec", 2), "alertmanager": ("storage", 3)}
    values = {kind: {f"{kind}Spec": {"replicas": count}} for kind, (_, count) in parts.items()}
    stack = declare_fleet(tmp_path, fleet(monitoring(values)))["a"]
    claims, chart = volumes(stack)[2], stack["Release", "monitoring"]["values"]
    for kind, (key, count) in parts.items():
        template = chart[kind][f"{kind}Spec"][key]["volumeClaimTemplate"]["metadata"]["name"]
        names = [f"{template}-{kind}-kube-prometheus-stack-{kind}-{n}" for n in range(count)]
        bound = [stack["PersistentVolume", claims[n]["spec"]["volumeName"]] for n in names]
        assert len({json.dumps(volume["spec"]["nodeAffinity"]) for volume in bound}) == count
    assert chart["grafana"]["persistence"]["existingClaim"] in claims


def test_a_volume_in_the_sites_values_is_left_to_the_site(tmp_path):
    own = {"volumeClaimTemplate": {"spec": {"storageClassName": "own"}}}
    values = {"prometheus": {"prometheusSpec": {"storageSpec": own}}}
    values["grafana"] = {"persistence": {"enabled": True}}
    stack = declare_fleet(tmp_path, fleet(monitoring(values)))["a"]
    prometheus, _, claims = volumes(stack)
    assert prometheus["storageSpec"] == own
    assert prometheus["nodeSelector"] == {"rackwright.io/pool": "ctl"}
    assert {name.partition("-")[0] for name in claims} == {"logs", "silences"}


@pytest.mark.parametrize("platform", [{}, BLOCK])
def test_a_cluster_of_the_release_gets_no_new_volume(spec, tmp_path, platform):
    as_released(spec(fleet(site(platform))))
    stack = declare_fleet(tmp_path, fleet(site(platform)))["a"]
    prometheus, loki, claims = volumes(stack)
    size = {"storage": "100G"}
    claim = {"storageClassName": "block", "accessModes": ["ReadWriteOnce"]}
    template = {"volumeClaimTemplate": {"spec": claim | {"resources": {"requests": size}}}}
    temporary = {"emptyDir": {"sizeLimit": "100G"}}
    assert prometheus["storageSpec"] == (template if platform else temporary)
    assert loki["persistence"] == (
        {"storageClass": "block", "size": "100G"}
        if platform
        else {"enabled": False, "dataVolumeParameters": temporary}
    )
    assert list(claims) == (["saved-images"] if platform else [])
    assert not stack.of_kind("PersistentVolume")


@pytest.mark.parametrize("edited", [site(BLOCK), site(states={"a-ctl-001": "retired"})])
def test_up_notices_an_edit_made_before_the_releases_lock_was_rewritten(spec, tmp_path, edited):
    project = as_released(spec(fleet(site())))
    released = project.lock_path.read_text()
    name = "rackwright-images/registry"
    inputs = declare_fleet(tmp_path, fleet(site()))["a"]["Deployment", name]
    kind = "kubernetes:apps/v1:Deployment"
    deployed = {"resources": [{"urn": f"urn:{kind}::{name}", "type": kind, "inputs": inputs}]}

    def update():
        require_deployed_places(deployed, lambda: project.plan().clusters["a"])

    update()
    spec(fleet(edited))
    project.lock(allow_moves=True)
    update()

    project.lock_path.write_text(released)
    project.lock()
    with pytest.raises(StepFailedError, match="saved-images on a-ctl-001 to "):
        update()
