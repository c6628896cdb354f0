"""A key changes something, or `check` says that it does not. benchmarks/spec_keys.py tries all."""

import random

import pytest
from pydantic import BaseModel

from rackwright.document.json_schema import sections
from rackwright.spec.fleet import Fleet
from rackwright.spec.workloads import Workload

from key_effects import CONTEXTS, RULES, Trial
from support import CONTROL, cluster, fleet, gpus, plan_of

NOT_IN_THE_SAMPLE = {
    "folder", "recipients", "recovery",
    "ages_to", "cache_group", "columns", "console", "defaults", "discovery",
    "edition", "encoding", "erasure", "file", "group", "host_links",
    "hosts", "inference", "sheet", "subnet_managers", "token_env", "vip",
    "authority", "certificate",
}  # fmt: skip
"""These exclude a key that it has, or need a file. Their own features' tests cover them."""


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return {name: Trial(tmp_path_factory.mktemp("keys"), tree) for name, tree in CONTEXTS.items()}


def stated(value):
    if isinstance(value, BaseModel):
        yield from value.model_fields_set
        value = [getattr(value, key) for key in value.model_fields_set]
    for item in (
        value.values()
        if isinstance(value, dict)
        else value
        if isinstance(value, list | tuple)
        else ()
    ):
        yield from stated(item)


def test_a_new_key_has_to_be_added_to_the_sample(trials):
    models = [
        m
        for m in sections(Fleet).values()
        if "catalog" not in m.__module__ and not issubclass(m, Workload)
    ]
    seen = {key for trial in trials.values() for key in stated(trial.plan.spec.fleet)}
    assert {key for model in models for key in model.model_fields} - seen == NOT_IN_THE_SAMPLE


@pytest.mark.parametrize("context", CONTEXTS)
def test_a_key_that_check_does_not_name_changes_something(trials, context):
    trial = trials[context]
    keys = random.Random(context).sample(trial.expected_to_matter, 4)
    assert [key for key in keys if not trial.changes(key)] == []


def test_the_keys_that_check_names_change_nothing(trials):
    trial = trials["built"]
    assert len(trial.named) > 25
    assert not trial.changes(*trial.named)


@pytest.mark.parametrize(
    ("context", "key"),
    [
        ("bare metal", "tenants.t.quota"),
        ("adopted", "software.users"),
        ("not managed", "software.sysctls"),
        ("components off", "tenants.t.quota.guaranteed"),
        ("no GPUs", "software.nccl"),
    ],
)
def test_it_depends_on_the_kind_of_cluster(trials, context, key):
    assert f"clusters.a.{key}" in set(trials[context].named) - set(trials["built"].named)


def test_a_default_is_named_only_if_no_cluster_uses_it():
    def named(*clusters):
        plan = plan_of(fleet(*clusters, defaults={"software": {"kubernetes": {"etcd_backups": 3}}}))
        return list(RULES["key-unused"].test(plan.clusters["a"], 0))

    assert named(cluster(1), cluster({"gpu": gpus(1), "control": CONTROL})) == []
    (message,) = named(cluster(1), cluster(1))
    assert message.endswith("no Kubernetes: software.kubernetes")
