"""The metrics that our rules and dashboards use, by the exporter that has to emit them."""

import re

from rackwright.render.jinja import fill
from rackwright.render.monitoring import dashboards, rule_groups

PREFIXES = {
    "dcgm": "DCGM_",
    "node": "node_",
    "kueue": "kueue_",
    "kubelet": "kubelet_",
    "state": "kube_",
    "reports": "rackwright_",
    "records": "rackwright:",
}
DOCUMENTED = {
    # vLLM's vllm/v1/metrics/loggers.py, and TGI's backends/v3/src
    "vllm:num_requests_running",
    "vllm:num_requests_waiting",
    "tgi_batch_current_size",
    "tgi_queue_size",
}
"""Those whose exporters cannot be run here."""
NEWER_DCGM_FIELDS = {
    "DCGM_FI_DEV_NVLINK_ERROR_DL_CRC",
    "DCGM_FI_DEV_NVLINK_ERROR_DL_RECOVERY",
    "DCGM_FI_DEV_NVLINK_COUNT_RX_ERRORS",
    "DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS",
}
"""The exporter's chart does not list these. They are in go-dcgm's pkg/dcgm/const_fields.go."""


def rules():
    return [rule for group in rule_groups() for rule in group["rules"]]


def panel_queries():
    panels = [panel for board in dashboards().values() for panel in board["panels"]]
    return [panel["targets"][0]["expr"].replace("$__range", "1d") for panel in panels]


def metrics_in(query):
    named = [n for found in re.findall(r'__name__=~"(.*?)"', query) for n in found.split("|")]
    bare = re.sub(r'"[^"]*"|\{.*?\}|\[.*?\]|\b(by|on) \(.*?\)|\boffset \w+|\w+(?= ?\()', " ", query)
    words = set(re.findall(r"[A-Za-z_][\w:]*", bare))
    return {*named, *words - {"and", "or", "unless", "group_left", "sum", "avg", "max", "count"}}


def used(exporter=None):
    names = {
        n for query in (*(r["expr"] for r in rules()), *panel_queries()) for n in metrics_in(query)
    }
    return {name for name in names if name.startswith(PREFIXES[exporter])} if exporter else names


def dcgm_fields():
    return set(re.findall(r"^(DCGM_\w+),", fill("monitoring/dcgm.csv"), re.MULTILINE))


def emitted(page):
    return set(re.findall(r"^([A-Za-z_][\w:]*)[{ ]", page, re.MULTILINE))
