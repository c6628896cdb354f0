"""Our values against each chart's own, at the pinned version."""

import csv
import json
import re
from functools import cache

import jsonschema
import pytest
import yaml

from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import COMPONENTS

from support import upstream

FOLDERS = {name: part.chart.name for name, part in COMPONENTS.items() if part.chart} | {
    "amd-gpu-operator": "amd-gpu-operator"
}
UNCHECKED = {"autoscaler"}
"""The reference has no copy of its values."""
PLACE = ("nodeSelector", "tolerations")
SUBCHARTS = {
    "dragonfly": {
        *(
            f"{part}.{key}"
            for part in ("mysql.primary", "redis.master")
            for key in (*PLACE, "persistence")
        ),
        *(f"mysql.primary.extra{key}" for key in ("Flags", "Volumes", "VolumeMounts")),
        *(f"mysql.primary.custom{key}Probe" for key in ("Startup", "Readiness", "Liveness")),
        # The chart's comment has the client's older name for it.
        *(f"{peer}.config.gc.policy.diskThreshold" for peer in ("client", "seedClient")),
        "redis.architecture",
        "redis.master.args",
    },
    **{
        operator: {f"node-feature-discovery.{p}.{key}" for p in ("master", "gc") for key in PLACE}
        for operator in ("gpu-operator", "network-operator")
    },
    "amd-gpu-operator": {
        *("node-feature-discovery.master", "node-feature-discovery.gc"),
        *("kmm.controller", "kmm.webhookServer"),
    },
    # Its template reads this one, and its values do not list it.
    "ceph-csi": {
        f"drivers.{kind}.controllerPlugin.affinity" for kind in ("rbd", "cephfs", "nfs", "nvmeof")
    },
    "rook": {f"ceph-csi-operator.controllerManager.{key}" for key in PLACE},
    "monitoring": {f"kube-state-metrics.{key}" for key in PLACE},
}
"""Keys that go to a subchart, of whose values the reference has no copy. The suite `charts` finds
them in what is rendered."""
CHARTS = [name for name, part in COMPONENTS.items() if part.chart and name not in UNCHECKED]


@cache
def defaults(component):
    text = upstream(f"{FOLDERS.get(component, component)}/values.yaml").read_text()
    values = yaml.load(text, yaml.CSafeLoader)
    if component == "monitoring":
        values["grafana"] = merged(defaults("grafana")[0], values["grafana"])
        text += defaults("grafana")[1]
    return values, text


def unknown_keys(ours, theirs, text, path=""):
    """An empty default takes any keys. An option may also be there only as a comment."""
    for key, value in ours.items():
        if key not in theirs:
            if not (
                path.endswith(("nodeSelector.", "limits_config."))
                or re.search(rf"^\s*#[# ]*{key}:", text, re.M)
            ):
                yield path + key
        elif isinstance(value, dict) and isinstance(theirs[key], dict):
            yield from (
                unknown_keys(value, theirs[key], text, f"{path}{key}.") if theirs[key] else ()
            )
        elif theirs[key] is not None and type(value) is not type(theirs[key]):
            yield f"{path}{key} is no {type(theirs[key]).__name__}"


@pytest.mark.parametrize("component", CHARTS)
def test_every_value_is_one_that_the_chart_has(stacks, component):
    releases = [
        s["Release", component] for s in stacks.values() if ("Release", component) in s.resources
    ]
    assert releases
    theirs, text = defaults(component)
    schema = upstream(f"{FOLDERS.get(component, component)}/values.schema.json")
    for values in {
        json.dumps(release["values"]): release["values"] for release in releases
    }.values():
        assert set(unknown_keys(values, theirs, text)) <= SUBCHARTS.get(component, set())
        if schema.exists():
            jsonschema.validate(merged(theirs, values), json.loads(schema.read_text()))


def test_a_misspelt_or_mistyped_value_would_be_found():
    wrong = {"client": {"enabled": True}, "manager": {"replicas": "1"}}
    assert list(unknown_keys(wrong, defaults("dragonfly")[0], "")) == [
        *("client.enabled", "manager.replicas is no int")
    ]


@pytest.mark.parametrize("component", CHARTS)
def test_the_pin_is_the_version_that_was_checked(component):
    with upstream("SOURCES.tsv").open() as file:
        tags = {row["file"]: row["tag_or_commit"] for row in csv.DictReader(file, delimiter="\t")}
    tag = tags[f"{FOLDERS.get(component, component)}/values.yaml"].split()[0]
    assert tag.endswith(COMPONENTS[component].chart.version.removeprefix("v"))


def test_none_of_dragonflys_published_passwords_is_left(stacks):
    theirs, _ = defaults("dragonfly")
    values = merged(theirs, stacks["a"]["Release", "dragonfly"]["values"])

    def passwords(v):
        mysql = v["mysql"]["auth"]
        jwt = v["manager"]["config"]["auth"]["jwt"]["key"]
        return {mysql["rootPassword"], mysql["password"], v["redis"]["auth"]["password"], jwt}

    assert len(passwords(values) - passwords(theirs)) == 4


def test_every_dragonfly_peer_fetches_over_quic(stacks):
    theirs, _ = defaults("dragonfly")
    values = merged(theirs, stacks["a"]["Release", "dragonfly"]["values"])
    peers = [part for part in values.values() if isinstance(part, dict) and "config" in part]
    used = [p["config"]["download"]["protocol"] for p in peers if "download" in p["config"]]
    assert used == ["quic", "quic"]


def published_passwords(values, theirs, path=""):
    """The chart's defaults that are left, in parts that are not switched off."""
    if values.get("enabled", values.get("enable", True)) is False:
        return
    for key, value in values.items():
        if isinstance(value, dict) and isinstance(theirs.get(key), dict):
            yield from published_passwords(value, theirs[key], f"{path}{key}.")
        elif re.search(r"(?i)(password|passwd|secret_?key|jwt\.key|token)$", path + key):
            yield from [path + key] * (isinstance(value, str) and value == theirs.get(key) != "")


@pytest.mark.parametrize("component", CHARTS)
def test_no_chart_runs_with_a_password_of_its_makers(stacks, component):
    theirs, _ = defaults(component)
    for stack in (s for s in stacks.values() if ("Release", component) in s.resources):
        values = merged(theirs, stack["Release", component]["values"])
        # Dragonfly reads this one only with `externalMysql.host`, which `check` refuses.
        assert set(published_passwords(values, theirs)) <= {"externalMysql.password"}


def test_a_password_that_is_left_would_be_found():
    theirs, _ = defaults("dragonfly")
    assert {"redis.auth.password", "manager.config.auth.jwt.key"} <= set(
        published_passwords(theirs, theirs)
    )
