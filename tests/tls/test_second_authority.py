"""An operator who has neither the state folder nor `fleet-ca.crt` changes nothing."""

import json
import shutil
from unittest import mock

import pulumi
import pytest

from rackwright.core.errors import StepFailedError
from rackwright.operations.bringup.precheck import Precheck
from rackwright.project import Project

from stack_support import Recorder, declare_fleet
from support import CONTROL, cluster, fleet, gpus

SPEC = fleet(cluster({"control": CONTROL, "gpu": gpus(1)}, tenants={"vision": {}}))


def project_in(folder):
    folder.mkdir()
    (folder / "fleet.yaml").write_text(SPEC)
    return Project(folder), Project(folder).lock().clusters["a"]


def survey(project, plan, bundle):
    """Of a SIMULATED node, which has this trust bundle and no other obstacle."""
    applied = {"status": 0, "out": "base a b b", "err": ""}
    facts = {
        "hostname": "n",
        "commands": {"applied": applied, "cleanup": applied | {"out": ""}},
        "files": {"/etc/containerd/fleet-ca.crt": bundle},
    }
    with (
        mock.patch(
            "rackwright.operations.bringup.precheck.root_shell",
            lambda *_: lambda *_: json.dumps(facts),
        ),
        mock.patch("rackwright.operations.bringup.precheck.checks_for", lambda _: []),
        mock.patch("rackwright.operations.bringup.preflight.obstacles", lambda *_, **__: []),
    ):
        return Precheck(project, plan).survey(plan.nodes[0], ["containerd"])


def test_bring_up_stops_at_a_node_that_trusts_another_authority(tmp_path):
    (owner, plan), (stranger, _) = project_in(tmp_path / "owner"), project_in(tmp_path / "second")
    bundle = owner.authority(plan.fleet).trust
    for found in (bundle, bundle[:99], None):
        assert "containerd" in survey(owner, plan, found).pending
    with pytest.raises(StepFailedError, match="another authority"):
        survey(stranger, plan, bundle)
    assert not (stranger.folder / "fleet-ca.crt").exists()


def test_a_stack_stops_at_a_cluster_that_has_another_authority(tmp_path):
    """As the engine does, the mocks keep the record's first value."""
    (tmp_path / "owner").mkdir()
    record = declare_fleet(tmp_path / "owner", SPEC)["a"][
        "ConfigMap", "rackwright-system/authority"
    ]
    declared, usual = [], Recorder.new_resource

    def keeping(self, args):
        declared.append(args.typ.rpartition(":")[2])
        name, outputs = usual(self, args)
        return name, outputs | (
            {"data": record["data"]} if name == "rackwright-system/authority" else {}
        )

    with mock.patch.object(Recorder, "new_resource", keeping):
        declare_fleet(tmp_path / "owner", SPEC)
        assert "Secret" in declared
        declared.clear()
        shutil.rmtree(tmp_path / "owner/.rackwright")
        (tmp_path / "owner/fleet-ca.crt").unlink()
        with pytest.raises(pulumi.RunError, match="another authority"):
            declare_fleet(tmp_path / "owner", SPEC)
    assert "Secret" not in declared
