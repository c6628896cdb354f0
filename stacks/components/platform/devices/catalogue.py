"""On OpenShift, NVIDIA's operators and Node Feature Discovery come from its catalogue."""

import json

import pulumi

from rackwright.plan.platform.adoption import DISCOVERY, owner_runs, site_of
from rackwright.plan.platform.components import chart_of

from ...objects import Declarer, Manifest, manifest, with_metadata

_OLM = "operators.coreos.com"
_PACKAGES = {
    "gpu-operator": "gpu-operator-certified",
    "network-operator": "nvidia-network-operator",
}
_DISCOVERY_NAMESPACE = "openshift-nfd"
_INSTALLED = {
    # Its CRDs exist by then.
    "pulumi.com/waitFor": "jsonpath={.status.installedCSV}",
    "pulumi.com/timeoutSeconds": "900",
}
_CHART_ONLY = ("nfd", "node-feature-discovery", "platform")


def subscribe(declarer: Declarer, component: str) -> pulumi.Resource:
    """Declare the component's Subscription and return it.

    The channel is that of the locked version, so the operator follows only its patches.
    """
    version = chart_of(declarer.plan, component).version.removeprefix("v")
    package, channel = _PACKAGES[component], "v" + ".".join(version.split(".")[:2])
    spec = {
        "source": "certified-operators",
        "channel": channel,
        "startingCSV": f"{package}.v{version}",
    }
    _discovery(declarer)
    subscription = _subscription(declarer, package, declarer.namespace(component), spec)
    declarer.releases[component], declarer.installed[component] = subscription, channel
    return subscription


def _subscription(
    declarer: Declarer, package: str, namespace: str, spec: Manifest
) -> pulumi.Resource:
    targets = {"targetNamespaces": [namespace]}
    group = declarer.add(manifest(f"{_OLM}/v1", "OperatorGroup", package, namespace, spec=targets))
    spec = spec | {"name": package, "sourceNamespace": "openshift-marketplace"}
    wanted = manifest(f"{_OLM}/v1alpha1", "Subscription", package, namespace, spec=spec)
    return declarer.add(with_metadata(wanted, annotations=_INSTALLED), group)


def _discovery(declarer: Declarer) -> None:
    if owner_runs(declarer.plan, DISCOVERY) or DISCOVERY in declarer.installed:
        return
    declarer.make_namespace(_DISCOVERY_NAMESPACE, keep=False)
    source = {"source": "redhat-operators", "channel": "stable"}
    operator = _subscription(declarer, "nfd", _DISCOVERY_NAMESPACE, source)
    # NVIDIA's operators look for labels that name the vendor alone, of NICs and of GPUs.
    pci = {"deviceClassWhitelist": ["02", "03", "12"], "deviceLabelFields": ["vendor"]}
    spec = {
        "operand": {"servicePort": 12000},
        "workerConfig": {"configData": json.dumps({"sources": {"pci": pci}})},
    }
    api, kind = "nfd.openshift.io/v1", "NodeFeatureDiscovery"
    declarer.add(manifest(api, kind, "nfd-instance", _DISCOVERY_NAMESPACE, spec=spec), operator)
    declarer.installed[DISCOVERY] = source["channel"]


def label_nics(declarer: Declarer) -> None:
    """Declare the rule that labels nodes with NVIDIA's NICs, which the chart would have brought.

    The RDMA plugin runs only on nodes with this label. Red Hat's usual configuration passes over
    InfiniBand adapters, whose PCI class is 0207.
    """
    if site_of(declarer.plan).components.get(DISCOVERY) != _DISCOVERY_NAMESPACE:
        return
    wanted = {"vendor": ["15b3"], "class": ["0200", "0207"]}
    tests = {key: {"op": "In", "value": values} for key, values in wanted.items()}
    nic_rule = {
        "name": "rackwright-nics",
        "labels": {"feature.node.kubernetes.io/pci-15b3.present": "true"},
        "matchFeatures": [{"feature": "pci.device", "matchExpressions": tests}],
    }
    api, spec = "nfd.openshift.io/v1alpha1", {"rules": [nic_rule]}
    declarer.add(
        manifest(api, "NodeFeatureRule", "rackwright-nics", _DISCOVERY_NAMESPACE, spec=spec)
    )


def declare_gpu_operator(declarer: Declarer, chart_values: Manifest) -> None:
    """Declare the operator's Subscription and its ClusterPolicy.

    The chart's values are the policy's fields, but for the ConfigMaps that the chart would make.
    """
    operator, namespace = subscribe(declarer, "gpu-operator"), declarer.namespace("gpu-operator")
    on = {"enabled": True}
    usual: Manifest = dict.fromkeys(("dcgm", "gfd", "nodeStatusExporter", "toolkit"), on)
    usual["operator"] = {"use_ocp_driver_toolkit": True}
    values = declarer.values_of("gpu-operator", usual | chart_values)
    spec, files = {key: value for key, value in values.items() if key not in _CHART_ONLY}, []
    for part in ("dcgmExporter", "devicePlugin"):
        config = dict(spec[part]["config"])
        create, data = config.pop("create"), config.pop("data")
        spec[part] = spec[part] | {"config": config}
        if create:
            data = data if isinstance(data, dict) else {"dcgm-metrics.csv": data}
            wanted = manifest("v1", "ConfigMap", config["name"], namespace, data=data)
            files.append(declarer.add(wanted))
    if "version" in spec["driver"]:  # otherwise the catalogue names the image
        spec["driver"] = {"repository": "nvcr.io/nvidia", "image": "driver"} | spec["driver"]
    policy = manifest("nvidia.com/v1", "ClusterPolicy", "gpu-cluster-policy", spec=spec)
    declarer.add(policy, operator, *files)
