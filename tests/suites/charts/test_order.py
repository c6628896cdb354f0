"""Helm refuses a release with a custom resource whose definition is not there yet."""

import os
from unittest import mock

import pytest
from chart_fleets import OWN
from makers_charts import rendered
from pulumi_kubernetes.helm import v3 as helm

from stack_support import SECRETS, declare_fleet, run_program


def group_of(found):
    return found["apiVersion"].rpartition("/")[0]


@pytest.mark.parametrize("fleet", ["every-chart", "own-discovery"])
def test_a_release_waits_for_the_one_that_defines_its_kinds(fleet, tmp_path, monkeypatch):
    waits, declare = {}, helm.Release.__init__

    def record(self, name, /, *, opts, **inputs):
        self.component = name
        earlier = {own.component for own in opts.depends_on if isinstance(own, helm.Release)}
        waits[name] = earlier.union(*(waits[own] for own in earlier))
        declare(self, name, opts=opts, **inputs)

    monkeypatch.setattr(helm.Release, "__init__", record)
    (tmp_path / "ca.pem").write_text("AUTHORITY")
    (tmp_path / "key.pem").write_text("-----BEGIN ENCRYPTED PRIVATE KEY-----\nhidden-key\n")
    with mock.patch.dict(os.environ, SECRETS):
        for name in declare_fleet(tmp_path, OWN[fleet]()):
            waits.clear()
            stack = run_program(tmp_path / "fleet.yaml", name)
            objects = {own: rendered(stack, own, "--include-crds") for own in waits}
            definers = {
                (found["spec"]["group"], found["spec"]["names"]["kind"]): own
                for own, listed in objects.items()
                for found in listed
                if found["kind"] == "CustomResourceDefinition"
            }
            needs = {
                own: {definers.get((group_of(found), found["kind"]), own) for found in listed}
                for own, listed in objects.items()
            }
            early = {own: needs[own] - {own} - waits[own] for own in objects}
            assert {own: missing for own, missing in early.items() if missing} == {}, name
