"""What the tests of real mounts share: the fleet, its commands, and a tenant's use of a volume."""

import shutil
from pathlib import Path

import linux_filer

from rackwright.plan.nodes.state import node_state
from rackwright.project import Project

from stack_support import declare_fleet

SPEC = Path(__file__).parent / "suites/mounts/fleet.yaml"
NAMESPACE = "1b4e28ba-2fa1-11d2-883f-0016d3cca427"
AS_USER = "setpriv --reuid=1234 --regid=1234 --clear-groups"


class Design:
    """The suite's fleet: what its stack declares, and the labels that its nodes get."""

    def __init__(self, folder):
        self.folder, self.stack = folder, declare_fleet(folder, SPEC.read_text())["a"]
        cluster = Project(folder).lock().clusters["a"]
        self.labels = {n.name: node_state(cluster, n).kubernetes.labels for n in cluster.nodes}


class Site:
    def __init__(self, design, guests):
        self.folder, self.stack = design.folder, design.stack
        self.node, self.filer = guests["node"], guests["filer"]

    def serve(self):
        self.filer.wait()
        linux_filer.start_nfs(self.filer, "/srv/files", "/srv/appliance", "/srv/other")
        linux_filer.make_target(self.filer, NAMESPACE)
        linux_filer.open_ports(self.filer, *linux_filer.PORTS)
        self.node.wait()

    def edit(self, old=None, new=None):
        """With no arguments, put the spec back."""
        shutil.copy(SPEC, path := self.folder / "fleet.yaml")
        if old:
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
        Project(self.folder).lock(allow_moves=True)

    def bringup(self, *options, expect=0):
        own = ("--mitogen", "--limit=node", "--roles=storage_clients")
        return self.node.rackwright("bringup", *own, *options, expect=expect)

    def faults(self):
        """Those of the stores. The node has had no other role, so `verify` always finds others."""
        found = self.node.rackwright("verify", "--limit=node", "--skip-switches", expect=1)[
            "faults"
        ]
        return {
            (f["check"], f["subject"], f["found"])
            for f in found
            if f["check"].startswith("storage-")
        }


def write(guest, path, size="1M"):
    """Write random bytes as a user who is not root, and return their digest."""
    return guest.shell(
        f"head -c {size} /dev/urandom >/run/sample\n"
        f"{AS_USER} dd of={path} bs=1M conv=fsync status=none </run/sample; md5sum </run/sample"
    )


def read(guest, path):
    return guest.shell(f"md5sum <{path}")
