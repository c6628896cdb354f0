"""Hand edits on the lab's FRR switches, which a push then takes away."""

from contextlib import contextmanager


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
def management_address_in_frr(lab, switch):
    """The site has put the management address in FRR's configuration, where the plan has none."""
    address = lab.on(switch, "ip -4 -brief address show eth0").split()[2]
    configure(lab, switch, "interface eth0", f"ip address {address}")
    try:
        yield
    finally:
        # In one command, since the switch is out of reach in between.
        steps = [
            f"vtysh -c configure -c 'interface eth0' -c 'no ip address {address}'",
            "sleep 1",
            f"ip address replace {address} dev eth0",
        ]
        lab.on(switch, "; ".join(steps))
