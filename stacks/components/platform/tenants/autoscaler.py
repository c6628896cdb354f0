"""The Prometheus adapter, which gives Kubernetes' own autoscaler each replica's load."""

from rackwright.plan.platform.components import namespace_of, service_placement
from rackwright.render.workloads.inference import LOAD_METRIC

from ...objects import Declarer
from ..observability.monitors import LOAD_RECORD, PROMETHEUS


def declare(declarer: Declarer) -> None:
    """Declare the adapter's release, with one custom metric: the requests of each replica."""
    resources = {"overrides": {name: {"resource": name} for name in ("namespace", "pod")}}
    load = {
        "seriesQuery": LOAD_RECORD,
        "resources": resources,
        "name": {"matches": ".*", "as": LOAD_METRIC},
        "metricsQuery": "sum(avg_over_time(<<.Series>>{<<.LabelMatchers>>}[2m])) by (<<.GroupBy>>)",
    }
    url = f"http://{PROMETHEUS}.{namespace_of(declarer.plan, 'monitoring')}.svc"
    values = {"prometheus": {"url": url}, "rules": {"default": False, "custom": [load]}}
    declarer.release("autoscaler", values | service_placement(declarer.plan))
