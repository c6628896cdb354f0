"""What the makers' charts render from our values, for every stack of every fleet."""

import os
import tarfile
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import pytest
import yaml
from chart_fleets import EXAMPLES, OWN, stacks_of, write_fleet

from rackwright.operations.sources import charts, images
from rackwright.operations.sources.declared import Release, declared
from rackwright.plan import ClusterPlan
from rackwright.plan.platform import components
from rackwright.policies.pack.rendered import violations

from stack_support import SECRETS
from support import pinned_charts

PINNED = {name: part.chart for name, part in components.COMPONENTS.items() if part.chart}
ON_EVERY_NODE = {"operator": "Exists", "effect": "NoSchedule"}
AMD_HOOKS = (
    *("pre-upgrade-check", "upgrade-crd"),
    *("delete-leftover-deviceconfigs", "delete-custom-resource-definitions"),
)
"""Their chart takes tolerations for them, and no selector."""


@dataclass
class Rendered:
    where: str
    cluster: ClusterPlan
    release: Release
    secrets: list
    objects: list

    def of_kind(self, *kinds):
        return [found for found in self.objects if found["kind"] in kinds]

    def pods(self, *kinds):
        for found in self.of_kind(*kinds):
            yield f"{self.where} {found['metadata']['name']}", found["spec"]["template"]["spec"]


@pytest.fixture(scope="module")
def rendered(helm, tmp_path_factory):
    found, known = [], {}
    for fleet in (*EXAMPLES, *OWN):
        project = write_fleet(tmp_path_factory.mktemp(fleet), fleet)
        plan = project.plan()
        for name in stacks_of(plan):
            with mock.patch.dict(os.environ, SECRETS):
                stack, cluster = declared(project, name), plan.home_of(name)
            for release in stack.releases:
                version, chart = cluster.spec.software.kubernetes.version, Path(release.chart)
                if (same := (version, repr(release), repr(release.values))) not in known:
                    known[same] = charts.render(helm, release, chart, version, stack.secrets)
                objects = known[same]
                where = f"{fleet}/{name}/{release.component}"
                found.append(Rendered(where, cluster, release, stack.secrets, objects))
    return found


def of(rendered, component):
    found = [one for one in rendered if one.release.component == component]
    assert found
    return found


@pytest.mark.parametrize("component", PINNED)
def test_the_folder_has_the_pinned_version(component):
    chart = PINNED[component]
    with tarfile.open(pinned_charts() / f"{chart.name}-{chart.version}.tgz") as archive:
        about = yaml.safe_load(archive.extractfile(f"{chart.name}/Chart.yaml"))
    assert (about["name"], about["version"]) == (chart.name, chart.version)


@pytest.mark.parametrize("component", PINNED)
def test_what_it_renders_keeps_to_the_policies(rendered, component):
    for one in of(rendered, component):
        assert one.objects
        assert list(violations(one.objects, one.secrets)) == [], one.where


@pytest.mark.parametrize(
    ("component", "values", "said"),
    [
        ("vast-csi", {"storageClassDefaults": {}}, "data-is-protected: StorageClass vast"),
        ("dragonfly", {"client": {}}, "is docker.io/busybox:latest"),
        ("amd-gpu-operator", {"deviceConfig": {}}, "no-floating-images: DeviceConfig"),
        ("monitoring", {"grafana": {"persistence": {"enabled": True}}}, "PersistentVolumeClaim"),
    ],
)
def test_a_makers_default_that_breaks_a_policy_is_found(rendered, helm, component, values, said):
    """No value names the fault, so only the rendered objects show it."""
    one = of(rendered, component)[0]
    release = replace(one.release, values=one.release.values | values)
    objects = charts.render(helm, release, Path(release.chart), "1.34.3", one.secrets)
    assert said in "\n".join(violations(objects, one.secrets))


def replaced_images(ours, defaults):
    """Yield each whole image name in our values, with the chart's default for that key."""
    for key, value in ours.items():
        default = defaults.get(key)
        if isinstance(value, dict) and isinstance(default, dict):
            yield from replaced_images(value, default)
        elif key.lower().endswith("image") and value and default and isinstance(value, str):
            yield value, default


def test_an_image_that_we_pin_for_a_chart_has_the_name_that_its_maker_released(rendered):
    """AMD's source tree and its released chart name some images differently."""

    def name(image):
        return image.removeprefix("docker.io/").rpartition(":")[0]

    defaults, pairs = {}, set()
    for one in rendered:
        if (path := one.release.chart) not in defaults:
            with tarfile.open(path) as archive:
                values = archive.extractfile(f"{PINNED[one.release.component].name}/values.yaml")
                defaults[path] = yaml.safe_load(values)
        pairs.update(replaced_images(one.release.values, defaults[path]))
    assert any("gpu-operator-utils" in ours for ours, _ in pairs)
    assert [pair for pair in pairs if name(pair[0]) != name(pair[1])] == []


def test_no_secret_is_on_a_command_line(rendered):
    lines = [
        (name, str([container.get("command"), container.get("args")]), one.secrets)
        for one in rendered
        for name, pod in one.pods("Deployment", "StatefulSet", "DaemonSet", "Job")
        for container in (*pod["containers"], *(pod.get("initContainers") or ()))
    ]
    dragonfly = of(rendered, "dragonfly")[0]
    assert dragonfly.release.values["redis"]["auth"]["password"] in dragonfly.secrets
    assert dragonfly.release.values["redis"]["architecture"] not in dragonfly.secrets
    assert [name for name, line, secrets in lines if any(own in line for own in secrets)] == []


def tolerates(pod, wanted):
    theirs = pod.get("tolerations") or []
    return any(own in theirs for own in (wanted, ON_EVERY_NODE, {"operator": "Exists"}))


def test_services_and_hooks_run_on_the_services_pool(rendered):
    astray = []
    for one in rendered:
        place = components.service_placement(one.cluster)
        pool = components.service_pool(one.cluster)
        nodes = {node.name for node in one.cluster.nodes if node.pool == pool}
        for name, pod in one.pods("Deployment", "StatefulSet", "Job"):
            selector = pod.get("nodeSelector") or {}
            selected = place.get("nodeSelector", {}).items() <= selector.items()
            selected |= selector.get("kubernetes.io/hostname") in nodes  # where its data is
            selected |= name.split()[1] in AMD_HOOKS
            if not (selected and all(tolerates(pod, own) for own in place.get("tolerations", ()))):
                astray.append(name)
    assert astray == []


def test_a_nodes_agents_run_on_tainted_pools_too(rendered):
    agents = [found for one in rendered for found in one.pods("DaemonSet")]
    barred = {name.split()[1] for name, pod in agents if not tolerates(pod, ON_EVERY_NODE)}
    assert barred == {"metallb-speaker"}  # it announces from the services' pool


def test_no_chart_deletes_its_claims(rendered):
    """Some of Loki's StatefulSets would, by default."""
    specs = [found["spec"] for one in rendered for found in one.of_kind("StatefulSet")]
    assert any(spec.get("volumeClaimTemplates") for spec in specs)
    for spec in specs:
        assert "Delete" not in (spec.get("persistentVolumeClaimRetentionPolicy") or {}).values()


def test_dragonflys_peers_keep_to_a_tenth_of_a_system_disk_or_to_their_volume(rendered):
    for one in of(rendered, "dragonfly"):
        spec, limits = one.cluster.spec, {}
        for found in one.of_kind("ConfigMap"):
            if text := found["data"].get("dfdaemon.yaml"):
                limit = yaml.safe_load(text)["gc"]["policy"]["diskThreshold"]
                limits[found["metadata"]["name"]] = int(limit.removesuffix("MiB")) << 20
        tenth = min(one.cluster.server(pool).system_disk for pool in spec.pools) / 10
        seeds = spec.platform.images.cache_size if spec.platform.storage_class else tenth
        assert 0.9 * tenth < limits["dragonfly-client"] <= tenth
        assert 0.9 * seeds < limits["dragonfly-seed-client"] <= seeds


def test_juicefs_mount_pods_have_requests_and_no_limits(rendered):
    for one in of(rendered, "juicefs-csi"):
        (config,) = (c["data"]["config.yaml"] for c in one.of_kind("ConfigMap"))
        first, *others = yaml.safe_load(config)["mountPodPatch"]
        assert list(first["resources"]) == ["requests"]
        assert not any("resources" in patch for patch in others)


def test_vasts_chart_makes_the_class_of_each_pool(rendered):
    for one in of(rendered, "vast-csi"):
        (made,) = one.of_kind("StorageClass")
        wanted = {"root_export": "/k8s/claims", "vip_pool_name": "main", "view_policy": "default"}
        for step in ("provisioner", "controller-publish", "controller-expand", "node-publish"):
            wanted[f"csi.storage.k8s.io/{step}-secret-name"] = "vast"
            wanted[f"csi.storage.k8s.io/{step}-secret-namespace"] = "vast-csi"
        assert (made["metadata"]["name"], made["reclaimPolicy"]) == ("vast", "Retain")
        assert wanted.items() <= made["parameters"].items()


def test_the_images_that_operators_are_told_to_run_are_looked_for_too(rendered):
    def named(where):
        (one,) = (one for one in rendered if one.where == where)
        return {use.image for use in images.of_chart(one.cluster, one.objects, "")}

    built, adopted = (named(f"multi-cluster/{n}/gpu-operator") for n in ("hub", "cloud-h100"))
    assert "nvcr.io/nvidia/k8s/dcgm-exporter:4.6.0-4.8.3-distroless" in built
    assert "nvcr.io/nvidia/k8s/container-toolkit:v1.20.0" in adopted - built
    assert not any("/driver:" in image for image in adopted)  # its tag depends on the node
    assert not any("vgpu" in image or "kubevirt" in image for image in built)
    monitoring = " ".join(named("multi-cluster/hub/monitoring"))
    assert "/prometheus/prometheus:" in monitoring
    assert "/prometheus-config-reloader:" in monitoring
    assert "/kubectl:" in monitoring
    assert "/kubectl:" not in " ".join(named("multi-cluster/cloud-h100/monitoring"))
    assert "/cephcsi/cephcsi:" in " ".join(named("multi-cluster/hub/rook"))
