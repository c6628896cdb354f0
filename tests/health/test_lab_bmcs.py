"""The lab's simulated BMCs, on loopback, under the two clients that the lab's tests use."""

import json

import pytest
import yaml

from rackwright.agent.fencing.bmc import Bmc, BmcError
from rackwright.agent.fencing.settings import BmcLogin
from rackwright.core import labels
from rackwright.lab import bmcs
from rackwright.lab.layout import BMC_AUTHORITY, Layout, lay_out
from rackwright.plan.nodes.kubernetes import kubernetes_state
from rackwright.project import Project

from bmcs import free_port
from health_lab import ONE, TWO, fencing_spec


def test_the_controller_powers_a_lab_machine_off_and_the_command_powers_it_on(
    rackwright, spec, tmp_path, monkeypatch
):
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", "right")
    design, port = yaml.safe_load(fencing_spec()), free_port()
    design["clusters"]["lab"]["access"]["bmc"]["port"] = port
    design["clusters"]["lab"]["fabrics"]["oob"]["existing"] = {
        "prefix": "127.0.0.0/24",
        "gateway": "127.0.0.254",
    }
    project = Project(spec(yaml.safe_dump(design, sort_keys=False)))
    plan = project.lock()
    layout, cluster = lay_out(project, plan), plan.clusters["lab"]
    layout.write(tmp_path)
    bmcs.install(tmp_path, layout)
    own = kubernetes_state(cluster, next(n for n in cluster.nodes if n.name == ONE)).labels

    def bmc(machine, password="right"):
        login = BmcLogin("admin", password, port, (tmp_path / BMC_AUTHORITY).read_text())
        return Bmc(login, own, layout.machines[machine].hardware.dmi["product_uuid"])

    def off():
        return [name for name, m in Layout.read(tmp_path).machines.items() if not m.powered]

    with bmcs.serve(tmp_path, lambda: Layout.read(tmp_path), (own[labels.BMC], port)) as server:
        try:
            for wrong, said in ((bmc(TWO), "another machine's UUID"), (bmc(ONE, "x"), "the login")):
                with pytest.raises(BmcError, match=said):
                    wrong.is_off(lambda: True)
            assert (bmc(ONE).is_off(lambda: True), bmc(ONE).is_off(), off()) == (False, True, [ONE])
            said = rackwright("power", project.spec_path, "on", f"--limit={ONE}", "--json")
            assert (json.loads(said.out)["nodes"][0]["power"], off()) == ("off", [])
        finally:
            server.shutdown()
