"""Every metric has an exporter. `make test-validators` asks those that can run."""

import json

from exporters import DOCUMENTED, NEWER_DCGM_FIELDS, PREFIXES, dcgm_fields, rules, used
from support import upstream


def test_every_metric_belongs_to_an_exporter():
    assert all(used(exporter) for exporter in PREFIXES)
    assert used() - {name for exporter in PREFIXES for name in used(exporter)} == DOCUMENTED
    assert used("records") <= {rule.get("record") for rule in rules()}


def test_the_dcgm_exporter_is_told_to_read_every_field_that_is_used(stacks):
    told = stacks["hub"]["Release", "gpu-operator"]["values"]["dcgmExporter"]["config"]["data"]
    assert [name for name in used("dcgm") if f"\n{name}," not in told] == []
    assert all(line.count(",") == 2 for line in told.splitlines() if not line.startswith("#"))


def test_the_dcgm_exporter_knows_those_fields():
    known = upstream("dcgm-exporter/values.yaml").read_text()
    assert [name for name in dcgm_fields() - NEWER_DCGM_FIELDS if name not in known] == []


def test_kueue_is_told_to_emit_its_quotas(stacks):
    values = stacks["hub"]["Release", "kueue"]["values"]
    config = json.loads(values["managerConfig"]["controllerManagerConfigYaml"])
    assert values["enablePrometheus"] and config["metrics"]["enableClusterQueueResources"]
