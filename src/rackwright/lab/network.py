"""The lab's links, which the supervisor keeps as the layout has them.

A node's port is a veth that exists while the node has power. Its far end lies loose in the
supervisor's namespace until a cable takes it into a switch, or onto an InfiniBand subnet's bridge.
A switch's port that has no link is a veth without a carrier.
"""

import hashlib
import itertools
import json
from collections.abc import Mapping
from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.lab.layout import Cable, Layout, Machine, Plug
from rackwright.plan.network.switch_state import SWITCH_MTU
from rackwright.runners.tools.cache import run


def _short(*parts: object) -> str:
    return hashlib.sha256("/".join(map(str, parts)).encode()).hexdigest()[:10]


def _mac(*parts: object) -> str:
    return ":".join(["02", *(_short(*parts)[n : n + 2] for n in range(0, 10, 2))])


def _far_end(machine: str, port: str | None) -> str:
    return f"p{_short(machine, port)}"


def _ip(*words: object) -> None:
    run(["ip", *words])


def _bridge(name: str) -> tuple[str, bool]:
    """Return a bridge's interface, and whether this call has created it."""
    bridge = f"br{_short(name)}"
    if new := not Path(f"/proc/sys/net/ipv4/conf/{bridge}").exists():
        _ip("link", "add", bridge, "up", "address", _mac(bridge, ""), "type", "bridge")
    return bridge, new


def _switch_ends(cable: Cable) -> tuple[Plug, ...]:
    """Return the ends of a cable that are in an Ethernet switch."""
    return () if cable.subnet else (cable.b,) if cable.a.pci else (cable.a, cable.b)


class Network:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._plugged: set[Cable] = set()
        self._modes: dict[str, Mapping[str, str]] = {}
        """For each machine that has power, its ports' modes by PCI address."""
        self._ports: dict[str, list[str]] = {}
        self._idle: set[Plug] = set()
        """The switch ports that have no link."""
        self._indexes = itertools.count(100_000)
        """No two far ends share an ifindex, or lldpd would miss that one has replaced the other."""

    def namespace(self, machine: str) -> Path:
        """Return the file at which a machine's network namespace is mounted."""
        return self._folder / "machines" / machine / "netns"

    def _ip_in(self, machine: str, *words: object) -> None:
        run(["nsenter", f"--net={self.namespace(machine)}", "ip", *words])

    def make_site(self, layout: Layout) -> None:
        """Set up the site's side of the network: its gateways, routes and BMC addresses."""
        for gateway in layout.gateways:
            bridge, new = _bridge(gateway.partition("/")[0])
            if new:
                _ip("address", "add", gateway, "dev", bridge)
        for prefix, via in layout.routes.items():
            _ip("route", "replace", prefix, "via", via)
        for machine in (machine for machine in layout.machines.values() if machine.bmc):
            _ip("address", "replace", f"{machine.bmc}/32", "dev", "lo")

    def add(self, name: str, machine: Machine, modes: Mapping[str, str]) -> None:
        """Give a machine a new network namespace, so that only saved settings survive a reboot."""
        self.namespace(name).touch()
        run(["unshare", f"--net={self.namespace(name)}", "true"])
        self._modes[name] = modes
        ports = {at: "pci" + at.replace(":", "").replace(".", "") for at in modes}
        self._ports[name] = list(ports or [machine.port])
        for port in self._ports[name]:
            unbound = ports.get(port, port)
            near = ("name", unbound, "address", _mac(name, port), "netns", self.namespace(name))
            far = (_far_end(name, port), "index", next(self._indexes))
            _ip("link", "add", *far, "type", "veth", "peer", *near)
        managed = machine.hardware.ports_for("management")[0].address if machine.hardware else None
        site = _bridge(machine.gateway)[0]
        _ip("link", "set", _far_end(name, managed or machine.port), "master", site, "up")

    def remove(self, name: str) -> None:
        """Unplug a machine's cables, and delete its ports and its network namespace."""
        for cable in [c for c in self._plugged if name in (c.a.device, c.b.device)]:
            self._unplug(cable)
        del self._modes[name]
        self._idle = {end for end in self._idle if end.device != name}
        for port in self._ports.pop(name):
            _ip("link", "delete", _far_end(name, port))
        run(["umount", self.namespace(name)])

    def cable(self, layout: Layout) -> None:
        """Plug and pull cables until the links are the layout's, between machines with power."""

        def has_link(cable: Cable) -> bool:
            ends = [end for end in (cable.a, cable.b) if end.device in layout.machines]
            mode = "infiniband" if cable.subnet else "ethernet"
            return all(
                end.device in self._modes
                and self._modes[end.device].get(str(end.pci), mode) == mode
                for end in ends
            )

        wanted = set(filter(has_link, layout.cables))
        pulled = self._plugged - wanted
        for cable in pulled:
            self._unplug(cable)
        for cable in wanted - self._plugged:
            self._plug(cable)
        # Only now, since FRR can lose a port's address to a link that exists for a moment.
        ends = {end for cable in (*pulled, *layout.cables) for end in _switch_ends(cable)}
        linked = {end for cable in wanted for end in _switch_ends(cable)}
        for end in ends - linked - self._idle:
            self._keep_port(end)
        self._publish([cable for cable in layout.cables if cable in wanted])

    def _plug(self, cable: Cable) -> None:
        a, b = cable.a, cable.b
        up = ("mtu", SWITCH_MTU, "up")
        for end in self._idle & {a, b}:
            self._ip_in(end.device, "link", "delete", end.port)
            self._idle.remove(end)
        if cable.subnet and a.pci:
            _ip("link", "set", _far_end(a.device, a.pci), "master", _bridge(cable.subnet)[0], *up)
        elif a.pci:
            _ip("link", "set", "dev", _far_end(a.device, a.pci), *self._as_port(b))
        elif not cable.subnet:
            _ip("link", "add", *self._as_port(a), "type", "veth", "peer", *self._as_port(b))
        # A switch's port is still there, configured, when a cable comes back. A veth is new.
        for end in _switch_ends(cable):
            self._ip_in(end.device, "link", "set", end.port, *up)
        self._plugged.add(cable)

    def _as_port(self, end: Plug) -> tuple[object, ...]:
        return "name", end.port, "address", _mac(*end[:2]), "netns", self.namespace(end.device)

    def _unplug(self, cable: Cable) -> None:
        a, b = cable.a, cable.b
        loose = _far_end(a.device, a.pci)
        if cable.subnet and a.pci:
            _ip("link", "set", loose, "nomaster", "down")
        elif a.pci:  # the supervisor is process 1
            self._ip_in(b.device, "link", "set", "dev", b.port, "name", loose, "netns", 1)
        elif not cable.subnet:
            self._ip_in(a.device, "link", "delete", a.port)
        self._plugged.remove(cable)

    def _keep_port(self, end: Plug) -> None:
        """Give a switch a port without a carrier, since real ports exist without a link too."""
        if end.device in self._modes:
            pair = ("type", "veth", "peer", "name", f"idle-{end.port}")
            self._ip_in(end.device, "link", "add", end.port, "mtu", SWITCH_MTU, "up", *pair)
            self._idle.add(end)

    def _publish(self, cables: list[Cable]) -> None:
        """Tell the simulated NICs which ports have a link, and ibsim what is plugged in where."""
        for name in (name for name, modes in self._modes.items() if modes):
            speeds = {cable.a.pci: cable.speed for cable in cables if cable.a.device == name}
            write_atomic(self._folder / "machines" / name / "board/links.json", json.dumps(speeds))

        def end(plug: Plug) -> tuple[str, str, str]:
            return plug.device, plug.pci or plug.port, "switch" if plug.port.isdigit() else "host"

        fabric = [{"a": end(c.a), "b": end(c.b), "speed": c.speed} for c in cables if c.subnet]
        write_atomic(self._folder / "fabric/cables.json", json.dumps(fabric))
