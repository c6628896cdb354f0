"""Edits to the lab's FRR switches and to their spec, and what a push leaves of them."""

from contextlib import contextmanager

import yaml


def configure(lab, switch, *lines):
    lab.on(switch, "vtysh -c configure " + " ".join(f"-c '{line}'" for line in lines))


def snapshot(lab, switch):
    """What a rollback has to put back."""
    files = "cat /etc/frr/frr.conf /usr/local/sbin/rackwright-ports"
    addresses = "ip -4 -brief address; ip route show default"
    return lab.on(switch, f"vtysh -c 'show running-config'; {files}; {addresses}")


def kept(lab, switch):
    """A push keeps the configuration before it changes anything."""
    return lab.on(switch, "ls /var/lib/rackwright/switch/kept 2>/dev/null || true").split()


@contextmanager
def spec_that_cuts_management(lab, switches):
    """It has these switches discard what they send to the machine that pushes."""
    text = lab.spec.read_text()
    spec = yaml.safe_load(text)
    cluster = spec["clusters"]["lab"]
    route = f"ip route {cluster['fabrics']['oob']['existing']['gateway']}/32 blackhole"
    cluster["switches"] = {"by_name": {name: {"extra": {"frr": route}} for name in switches}}
    lab.spec.write_text(yaml.safe_dump(spec, sort_keys=False))
    try:
        yield
    finally:
        lab.spec.write_text(text)
