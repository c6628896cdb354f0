"""SIMULATED OpenShift on a plain API server: its kinds, and the part of OLM that an update awaits.

The kinds take any field. With `makers`, they are the makers' own CRDs, from the reference.
"""

import json
import threading
import time
from contextlib import contextmanager

import pytest
import yaml

from support import upstream

_ANY_FIELD = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_KINDS = {
    "securitycontextconstraints.security.openshift.io": ("SecurityContextConstraints", "v1", False),
    "subscriptions.operators.coreos.com": ("Subscription", "v1alpha1", True),
    "operatorgroups.operators.coreos.com": ("OperatorGroup", "v1", True),
    "nodefeaturediscoveries.nfd.openshift.io": ("NodeFeatureDiscovery", "v1", True),
    "clusterpolicies.nvidia.com": ("ClusterPolicy", "v1", False),
    "nicclusterpolicies.mellanox.com": ("NicClusterPolicy", "v1alpha1", False),
}
PACKAGES = {
    "nfd": "nodefeaturediscoveries.nfd.openshift.io",
    "gpu-operator-certified": "clusterpolicies.nvidia.com",
    "nvidia-network-operator": "nicclusterpolicies.mellanox.com",
}


def stand_in(name, kind, version, is_namespaced):
    plural, _, group = name.partition(".")
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    spec = {
        "group": group,
        "scope": "Namespaced" if is_namespaced else "Cluster",
        "names": {"plural": plural, "kind": kind},
        "versions": [served | {"schema": {"openAPIV3Schema": _ANY_FIELD}}],
    }
    about = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return about | {"metadata": {"name": name}, "spec": spec}


def makers_crds(*folders):
    """By name."""
    paths = [path for folder in folders for path in upstream(folder).glob("crds/*")]
    if absent := [folder for folder in folders if not (upstream(folder) / "crds").is_dir()]:
        pytest.skip(f"RACKWRIGHT_REFERENCE has no CRDs of {', '.join(absent)}")
    crds = [yaml.load(path.read_text(), yaml.CSafeLoader) for path in paths]
    return {crd["metadata"]["name"]: crd for crd in crds}


def definitions(*, makers=False):
    """By name."""
    if makers:
        return makers_crds("openshift", "gpu-operator", "network-operator")
    return {name: stand_in(name, *about) for name, about in _KINDS.items()}


@contextmanager
def openshift(server, *, makers=False, delay=0):
    """An operator's CRD appears `delay` seconds after its Subscription, which then says so."""
    crds, ended, seen = definitions(makers=makers), threading.Event(), {}
    assert server.apply([crd for name, crd in crds.items() if name not in PACKAGES.values()]) == ""
    server.await_crds()

    def install(subscription):
        about, spec = subscription["metadata"], subscription["spec"]
        server.apply([crds[PACKAGES[spec["name"]]]], "--force-conflicts")
        server.await_crds()
        status = {"state": "AtLatestKnown", "lastUpdated": about["creationTimestamp"]}
        status["installedCSV"] = spec.get("startingCSV", f"{spec['name']}.v4")
        server.kubectl(
            *("patch", "subscription", about["name"], f"--namespace={about['namespace']}"),
            *("--subresource=status", "--type=merge", f"--patch={json.dumps({'status': status})}"),
        )

    def follow():
        while not ended.wait(2):
            listed = server.kubectl("get", "subscriptions", "--all-namespaces", "--output=json")
            for own in json.loads(listed.stdout or "{}").get("items", ()):
                since = seen.setdefault(own["metadata"]["uid"], time.monotonic())
                if "status" not in own and time.monotonic() >= since + delay:
                    install(own)

    (thread := threading.Thread(target=follow)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
