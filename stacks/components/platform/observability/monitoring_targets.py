"""What Prometheus scrapes, and which of the chart's alerts apply, as values of their chart."""

import re

from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import settings

from ...objects import Manifest

_LOCAL_ONLY = ("kubeProxy", "kubeEtcd", "kubeScheduler", "kubeControllerManager")
"""Their metrics listen on loopback, or are the cloud's."""
_DNS_METRICS = re.compile(r"^\s*prometheus\s+(0\.0\.0\.0|\[::\])?:9153\b", re.MULTILINE)
"""Without an address, the plugin listens on loopback."""
_OVERCOMMITTED = ("CPU", "Memory", "CPUQuota", "MemoryQuota")


def target_values(plan: ClusterPlan) -> Manifest:
    """Return the chart's values that choose what is scraped and which alerts are on."""
    return {name: {"enabled": False} for name in _LOCAL_ONLY} | {
        "coreDns": {"enabled": _dns_has_metrics(plan)},
        # An Endpoints object lists only the first 1,000 pods of a Service, such as an exporter's.
        "prometheus": {"prometheusSpec": {"serviceDiscoveryRole": "EndpointSlice"}},
        "prometheusOperator": {"kubeletEndpointSliceEnabled": True},
        "defaultRules": _rules(plan),
    }


def _dns_has_metrics(plan: ClusterPlan) -> bool:
    """Return whether the cluster's DNS can be scraped as CoreDNS.

    An adopted cluster's DNS may be another program under the same labels, as on GKE.
    """
    corefile = plan.spec.software.kubernetes.corefile
    return not plan.spec.adopt and (not corefile or bool(_DNS_METRICS.search(corefile)))


def _rules(plan: ClusterPlan) -> Manifest:
    """Return the values that switch off the chart's alerts that do not suit a batch cluster.

    Full nodes are no fault there. Nor is a job that waits, fails or takes days.
    """
    rules: Manifest = {"disabled": {f"Kube{kind}Overcommit": True for kind in _OVERCOMMITTED}}
    theirs = settings(plan, "monitoring").values.get("defaultRules") or {}
    # Our operator would turn the site's own list of namespaces into its opposite.
    if plan.spec.tenants and not {"appNamespacesOperator", "appNamespacesTarget"} & set(theirs):
        tenants = "|".join(sorted(plan.spec.tenants))
        rules |= {"appNamespacesOperator": "!~", "appNamespacesTarget": tenants}
    return rules
