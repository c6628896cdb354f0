"""Every monitor of ours and of the charts leads to a pod that Prometheus may reach."""

import pytest
from makers_charts import rendered

from stack_support import declare_fleet, everything
from support import fleet

PROMETHEUS = {"app.kubernetes.io/name": "prometheus"}
OPERATED = {"Prometheus", "Alertmanager"}
NO_POD_OF_OURS = {f"kube-prometheus-stack-{name}" for name in ("apiserver", "kubelet", "coredns")}


def matches(selector, labels):
    tests = {
        "In": lambda key, values: labels.get(key) in values,
        "NotIn": lambda key, values: labels.get(key) not in values,
        "Exists": lambda key, _: key in labels,
        "DoesNotExist": lambda key, _: key not in labels,
    }
    return (selector.get("matchLabels") or {}).items() <= labels.items() and all(
        tests[term["operator"]](term["key"], term.get("values"))
        for term in selector.get("matchExpressions") or ()
    )


class Cluster:
    def __init__(self, objects, namespace):
        self.objects, self.monitoring = objects, namespace

    def of(self, *kinds, namespace=None):
        own = [found for found in self.objects if found["kind"] in kinds]
        return [found for found in own if namespace in (None, found["metadata"]["namespace"])]

    def pods(self, namespace, selector):
        """The labels of each kind of pod, and its ports by name."""
        for owner in self.of("Deployment", "StatefulSet", "DaemonSet", namespace=namespace):
            template = owner["spec"]["template"]
            ports = [p for own in template["spec"]["containers"] for p in own.get("ports") or ()]
            if matches(selector, labels := template["metadata"]["labels"]):
                yield labels, {port.get("name"): port["containerPort"] for port in ports}
        for owner in self.of(*OPERATED, namespace=namespace):
            kind, name = owner["kind"].lower(), owner["metadata"]["name"]
            labels = {"app.kubernetes.io/name": kind, kind: name}
            if matches(selector, labels := labels | {"operator.prometheus.io/name": name}):
                yield labels, {"reloader-web": 8080}

    def targets(self, monitor):
        """Each one's namespace, labels, port, and ports by name."""
        spec = monitor["spec"]
        if monitor["kind"] == "PodMonitor":
            for tenant in self.of("NetworkPolicy"):
                if tenant["metadata"]["name"] == "tenant":
                    yield tenant["metadata"]["namespace"], spec["selector"]["matchLabels"], 8000, {}
            return
        named = spec.get("namespaceSelector", {}).get("matchNames")
        (namespace,) = named or [monitor["metadata"]["namespace"]]
        scraped = {endpoint["port"] for endpoint in spec["endpoints"]}
        for service in self.of("Service", namespace=namespace):
            if matches(spec["selector"], service["metadata"].get("labels") or {}):
                pods = list(self.pods(namespace, {"matchLabels": service["spec"]["selector"]}))
                for port in (p for p in service["spec"]["ports"] if p.get("name") in scraped):
                    target = port.get("targetPort", port["port"])
                    for labels, ports in pods:
                        yield namespace, labels, ports.get(target, target), ports

    def admits(self, namespace, labels, port, ports, source, source_labels):
        def is_from(peer):
            where = (
                matches(peer["namespaceSelector"], source)
                if "namespaceSelector" in peer
                else source["kubernetes.io/metadata.name"] == namespace
            )
            return (
                where
                and "ipBlock" not in peer
                and matches(peer.get("podSelector", {}), source_labels)
            )

        def allows(rule):
            listed = [ports.get(own["port"], own["port"]) for own in rule.get("ports") or ()]
            peers = rule.get("from")
            return (not listed or port in listed) and (not peers or any(map(is_from, peers)))

        policies = [policy["spec"] for policy in self.of("NetworkPolicy", namespace=namespace)]
        own = [policy for policy in policies if matches(policy["podSelector"], labels)]
        return not own or any(allows(rule) for policy in own for rule in policy.get("ingress", ()))


@pytest.fixture(scope="module", params=["monitoring", "observability"])
def cluster(request, tmp_path_factory):
    spec = everything()
    spec["platform"]["components"] = {"monitoring": {"namespace": request.param}}
    stack = declare_fleet(tmp_path_factory.mktemp("stack"), fleet(spec))["a"]
    charted = [found for name in stack.of_kind("Release") for found in rendered(stack, name)]
    ours = [found for found in stack.objects() if "namespace" in found["metadata"]]
    return Cluster(ours + charted, request.param)


def test_every_monitor_finds_pods_whose_network_policies_let_prometheus_in(cluster):
    monitors = cluster.of("ServiceMonitor", "PodMonitor")
    targets = {
        name: list(cluster.targets(monitor))
        for monitor in monitors
        if (name := monitor["metadata"]["name"]) not in NO_POD_OF_OURS
    }
    assert {"dragonfly-manager", "rackwright-agents", "rackwright-training"} <= set(targets)
    assert [name for name, own in targets.items() if not own] == []
    source = {"kubernetes.io/metadata.name": cluster.monitoring}
    assert [
        (name, target[2])
        for name, own in targets.items()
        for target in own
        if not isinstance(target[2], int) or not cluster.admits(*target, source, PROMETHEUS)
    ] == []


def test_dragonflys_manager_is_open_to_prometheus_for_its_metrics_alone(cluster):
    (monitor,) = (
        m for m in cluster.of("ServiceMonitor") if m["metadata"]["name"] == "dragonfly-manager"
    )
    ((namespace, labels, port, ports),) = cluster.targets(monitor)
    ours, tenant = ({"kubernetes.io/metadata.name": n} for n in (cluster.monitoring, "vision"))
    assert not cluster.admits(namespace, labels, port, ports, tenant, PROMETHEUS)
    assert not cluster.admits(namespace, labels, 8080, ports, ours, PROMETHEUS)  # its console
