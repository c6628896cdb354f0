"""The chart's values that depend on the spec. `make test-monitoring` runs them."""

import pytest

from stack_support import declare_fleet
from support import CONTROL, cluster, fleet, gpus


@pytest.fixture
def values(tmp_path):
    def declared(**sections):
        spec = cluster({"control": CONTROL, "gpu": gpus(1)}, **sections)
        return declare_fleet(tmp_path, fleet(spec))["a"]["Release", "monitoring"]["values"]

    return declared


@pytest.mark.parametrize(
    ("plugin", "is_scraped"),
    [
        ("prometheus :9153", True),
        ("prometheus 0.0.0.0:9153", True),
        ("prometheus", False),
        ("prometheus localhost:9153", False),
        ("# prometheus :9153", False),
    ],
)
def test_coredns_is_scraped_only_if_its_corefile_serves_metrics(values, plugin, is_scraped):
    software = {"kubernetes": {"corefile": f".:53 {{\n    {plugin}\n}}\n"}}
    assert values(software=software)["coreDns"] == {"enabled": is_scraped}


def test_kubeadms_dns_is_scraped_and_an_adopted_clusters_is_not(stacks):
    assert stacks["hub"]["Release", "monitoring"]["values"]["coreDns"]["enabled"]
    assert not stacks["cloud-h100"]["Release", "monitoring"]["values"]["coreDns"]["enabled"]


def test_a_sites_own_choice_of_namespaces_keeps_its_meaning(values):
    tenants = {"vision": {}, "speech": {}}
    ours = values(tenants=tenants)["defaultRules"]
    assert (ours["appNamespacesOperator"], ours["appNamespacesTarget"]) == ("!~", "speech|vision")
    own = {"monitoring": {"values": {"defaultRules": {"appNamespacesTarget": "kube-system"}}}}
    theirs = values(tenants=tenants, platform={"components": own})["defaultRules"]
    assert "appNamespacesOperator" not in theirs
