"""The pack's rules. `make test-platform` has the engine run them."""

import pytest

from rackwright.policies.pack.rules import HIDDEN, RULES, Resource

from stack_support import revealed


def broken(kind, inputs, protected=False):
    resource = Resource(f"kubernetes:x/v1:{kind}", inputs, protected)
    return {rule.name: found for rule in RULES if (found := list(rule.test(resource)))}


def pod(tenant=True, container=None, **spec):
    labels = {"rackwright.io/workload": "x"} if tenant else {}
    containers = [{"name": "c", "image": "a:1"} | (container or {})]
    return {
        "metadata": {"labels": labels},
        "spec": {"template": {"spec": spec | {"containers": containers}}},
    }


def release(**values):
    return {"chart": "x", "version": "1", "values": values}


KEPT = {"metadata": {"annotations": {"rackwright.io/keep": "true"}}}
PRIVILEGED = {"securityContext": {"privileged": True}}
CASES = {
    "no-floating-images": [
        ("Deployment", pod(container={"image": "a"}), pod(container={"image": "a@sha256:00"})),
        (
            "Deployment",
            pod(container={"image": "host:5000/a"}),
            pod(container={"image": "host:5000/a:1"}),
        ),
        (
            "Deployment",
            pod(container={"image": "a:latest"}),
            pod(container={"image": "a:25.06-py3"}),
        ),
        (
            "Deployment",
            pod(container={"image": "a:cuda12-latest"}),
            pod(container={"image": "a:cuda12"}),
        ),
        ("Release", release(x={"image": {"tag": "main"}}), release(x={"image": {"tag": "v1.2"}})),
        ("Release", release(pluginImage="a:stable"), release(image="a", version="v1")),
        ("Release", {"chart": "oci://h/x"}, {"chart": "/charts/x-1.tgz"}),
    ],
    "no-privileged-tenant-pods": [
        ("Deployment", pod(container=PRIVILEGED), pod(False, PRIVILEGED)),
        ("Deployment", pod(hostNetwork=True), pod(hostNetwork=False)),
        ("Deployment", pod(volumes=[{"hostPath": {"path": "/"}}]), pod(volumes=[{"emptyDir": {}}])),
        (
            "Deployment",
            pod(container={"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}}),
            pod(container={"securityContext": {"capabilities": {"drop": ["ALL"]}}}),
        ),
    ],
    "no-plain-secrets": [
        ("Release", release(adminPassword="hunter2"), release(adminPassword=HIDDEN)),
        ("Release", release(url="redis://:hunter2@db"), release(url="redis://db:6379/1")),
        ("Release", release(passphrase="x"), release(existingSecret="x", passwordKey="x")),
        ("Release", release(PASSWORD="nope"), release(ALLOW_EMPTY_PASSWORD="no")),
        ("Secret", {"stringData": {"a": "b"}}, {"stringData": HIDDEN}),
        (
            "Deployment",
            pod(container={"env": [{"name": "HF_TOKEN", "value": "x"}]}),
            pod(container={"env": [{"name": "MAX_TOKENS", "value": "9"}]}),
        ),
        (
            "ConfigMap",
            {"data": {"a": "-----BEGIN EC PRIVATE KEY"}},
            {"data": {"a": "-----BEGIN CERT"}},
        ),
    ],
    "data-is-protected": [
        ("PersistentVolumeClaim", {}, KEPT),
        ("PersistentVolume", KEPT | {"spec": {"persistentVolumeReclaimPolicy": "Delete"}}, KEPT),
        ("StorageClass", {}, {"reclaimPolicy": "Retain"}),
        ("Namespace", {"metadata": {"labels": {"rackwright.io/tenant": "t"}}}, {}),
    ],
}


@pytest.mark.parametrize(
    ("name", "case"), [(n, case) for n, cases in CASES.items() for case in cases]
)
def test_a_rule_refuses_its_case_and_not_the_near_miss(name, case):
    kind, bad, good = case
    assert list(broken(kind, bad)) == [name]
    assert broken(kind, good) == {}


def test_protect_counts_and_no_message_repeats_a_secret():
    assert broken("PersistentVolumeClaim", {}, protected=True) == {}
    assert "hunter2" not in str(broken("Release", release(password="hunter2")))


def test_our_own_stacks_pass(stacks):
    for stack in stacks.values():
        for (kind, name), inputs in stack.resources.items():
            assert broken(kind, revealed(inputs, HIDDEN)) == {}, (kind, name)
