"""A switch system is one module and catalogue data, as docs/contributing/switch-system.md says."""

import sys

from rackwright.render import nos

from support import ROCE, cluster, fleet

MODULE = """
from rackwright.render.nos import System


class MadeUp(System):
    suffix, administrator = ".txt", "admin"
    version = sessions = hold_time = links = diff = stage = pending = None  # these need a switch

    def config(self, switch):
        return "".join(f"port {port.name}\\n" for port in switch.interfaces)

    def zero_touch(self, switch, url, key):
        return {f"{switch.name}.ztp": self.config(switch)}


SYSTEM = MadeUp()
"""
PORTS = {"single_lane": "p{port}", "whole": "p{port}", "split": "p{port}/{part}", "management": "m"}


def test_a_system_from_outside_the_package_is_rendered(rackwright, spec, tmp_path, monkeypatch):
    (tmp_path / "madeup.py").write_text(MODULE)
    monkeypatch.setattr(nos, "__path__", [*nos.__path__, str(tmp_path)])
    catalog = {"switch_systems": {"madeup": PORTS}, "switches": {"sn5600": {"systems": "madeup"}}}
    spec(fleet(cluster(2, ROCE | {"nos": "madeup"}), catalog=catalog))
    try:
        rackwright("check", "fleet.yaml")
        rackwright("render", "fleet.yaml", "--out=build")
    finally:
        sys.modules.pop(f"{nos.__name__}.madeup", None)
    assert "port p1/0\n" in (tmp_path / "build/a/switches/a-compute-leaf-001.txt").read_text()
