"""Cumulus Linux's configuration, in the form of /etc/nvue.d/startup.yaml."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rackwright.plan.network.switch_state import PEER_VLAN, Interface, SwitchState
from rackwright.render.nos.cumulus import lossless, settings
from rackwright.render.nos.cumulus.dialect import DEFAULT_VERSION, Dialect
from rackwright.render.nos.cumulus.dialect import Tree as Tree
from rackwright.render.nos.trees import combined

_BRIDGE = "br_default"
_PEER_LINK = f"peerlink.{PEER_VLAN}"
_PLAIN = re.compile(r"(?!(?:on|off|yes|no|true|false|null)$)[a-zA-Z][\w./-]*|[\d.]+/\d+")


def config(switch: SwitchState) -> str:
    """Return the switch's startup.yaml, with a comment that names its release."""
    release = switch.nos_version or f"{DEFAULT_VERSION}, since the spec gives no nos_version"
    return f"# For Cumulus Linux {release}.\n{document(set=tree(switch))}"


def tree(switch: SwitchState) -> Tree:
    """Return everything that the plan and the spec's settings set, as NVUE's tree."""
    whole: Tree = combined(_Settings(switch).tree(), settings.tree(switch))
    return whole


class _Settings:
    def __init__(self, switch: SwitchState) -> None:
        self.switch = switch
        self.dialect = Dialect.of(switch)
        self.new, self.ip, self.on = self.dialect.new, self.dialect.ip, self.dialect.on
        self.adaptive = {link.name for link in switch.adaptive_links}

    def tree(self) -> Tree:
        """Return the fabric's part of the tree: interfaces, routing, VLANs and QoS."""
        switch = self.switch
        bgp = self.on | {"autonomous-system": switch.asn, "router-id": switch.loopback}
        tree: Tree = {
            "system": {"hostname": switch.name},
            "interface": dict(self._interfaces()),
            "router": {"bgp": bgp},
            "vrf": {"default": {"router": self._default_router()}} | dict(self._vrfs()),
        }
        if switch.vlans:
            tree["bridge"] = {"domain": {_BRIDGE: {"vlan": {str(v.id): {} for v in switch.vlans}}}}
        if pair := switch.pair:
            backup: Tree = {str(pair.peer_loopback): {}}
            if pair.peer_management:
                backup = {pair.peer_management: {"vrf": settings.port_vrf(switch)}}
            tree["router"]["vrr"] = self.on
            tree["mlag"] = self.on | {
                "mac-address": pair.mac,
                "peer-ip": "linklocal",
                "priority": 1000 if pair.primary else 2000,
                "backup": backup,
            }
        if switch.dhcp_server:
            tree["service"] = {"dhcp-relay": {"default": self._relay(switch.dhcp_server)}}
        if switch.qos:
            tree["qos"] = lossless.settings(switch, switch.qos, self.dialect)
        if self.adaptive:
            tree["router"]["adaptive-routing"] = self.on
        if switch.evpn:
            tree["evpn"] = self.on
        if switch.evpn and switch.vrfs:
            source = {"source": {"address": switch.loopback}}
            tree["nve"] = {"vxlan": self.on | source | lossless.tunnel_settings()}
        return tree

    def _relay(self, server: str) -> Tree:
        """Return the DHCP relay's settings. It must also listen where the answers come back."""
        below = [f"vlan{vlan.id}" for vlan in self.switch.vlans]
        above = [interface.name for interface in self.switch.with_role("fabric")]
        above += [_PEER_LINK] if self.switch.pair else []
        if self.dialect.version < (5, 14):
            return {"interface": {name: {} for name in below + above}, "server": {server: {}}}
        group: Tree = {"server": {server: {}}, "upstream-interface": {name: {} for name in above}}
        return {
            "server-group": {"boot": group},
            "downstream-interface": {name: {"server-group-name": "boot"} for name in below},
        }

    def _address(self, address: str, vrf: str | None = None, **more: Any) -> Tree:
        interface: Tree = {self.ip: {"address": {address: {}}, **more}}
        if vrf:
            (interface if self.new else interface["ip"])["vrf"] = vrf
        return interface

    def _interfaces(self) -> Iterator[tuple[str, Tree]]:
        switch = self.switch
        yield "lo", {"type": "loopback"} | self._address(f"{switch.loopback}/32")
        if switch.management:
            gateway: Tree = (
                {"gateway": {switch.management_gateway: {}}} if switch.management_gateway else {}
            )
            vrf = settings.port_vrf(switch)
            yield "eth0", {"type": "eth"} | self._address(switch.management, vrf, **gateway)
        for parent, split in switch.splits.items():
            yield parent, {"type": "swp", "link": {"breakout": {f"{split}x": {}}}}
        for interface in switch.interfaces:
            yield from self._port(interface)
        for vlan in switch.vlans:
            more: Tree = {}
            if vlan.gateway:
                shared = f"{vlan.gateway}/{vlan.address.partition('/')[2]}"
                more["vrr"] = self.on | {"address": {shared: {}}}
            yield (
                f"vlan{vlan.id}",
                {"type": "svi", "vlan": vlan.id} | self._address(vlan.address, **more),
            )
        if peers := switch.with_role("peer"):
            yield "peerlink", {"type": "peerlink", "bond": {"member": {p.name: {} for p in peers}}}
            yield _PEER_LINK, {"type": "sub", "base-interface": "peerlink", "vlan": PEER_VLAN}

    def _port(self, interface: Interface) -> Iterator[tuple[str, Tree]]:
        link = {
            "mtu": self.switch.mtu,
            "speed": f"{interface.speed}G",
            # Before 5.14 a speed alone turns it off, and a 1000BASE-T link then stays down.
            "auto-negotiate": self.dialect.enabled,
        }
        port: Tree = {"type": "swp", "description": interface.description, "link": link}
        bridged = {"bridge": {"domain": {_BRIDGE: {"access": interface.vlan}}}}
        if interface.address:
            port |= self._address(interface.address, interface.vrf)
        elif interface.vlan and not interface.bond:
            port |= bridged
        if self.switch.qos:
            port["qos"] = lossless.port_settings()
        if interface.name in self.adaptive:
            port["router"] = {"adaptive-routing": self.on}
        yield interface.name, port
        if interface.bond:
            bond = {
                "member": {interface.name: {}},
                "mlag": self.on | {"id": interface.bond},
                # A node that boots from the network has no bond yet.
                "lacp-bypass": self.dialect.enabled,
            }
            yield f"bond{interface.bond}", {"type": "bond", "bond": bond} | bridged

    def _static(self, vrf: str | None) -> Tree:
        routes = {
            r.prefix: {r.via: {"type": "ipv4-address"}} for r in self.switch.routes if r.vrf == vrf
        }
        if vrf is None:
            routes |= {p: {"blackhole": {"type": "blackhole"}} for p in self.switch.summaries}
        static = {p: {"address-family": "ipv4-unicast", "via": via} for p, via in routes.items()}
        return {"static": static} if static else {}

    def _default_router(self) -> Tree:
        switch = self.switch
        neighbours: Tree = {}
        for link in switch.with_role("fabric"):
            kind = "numbered" if link.address else "unnumbered"
            neighbours[link.far_ip or link.name] = {"peer-group": "FABRIC", "type": kind}
        for link in switch.with_role("border"):
            neighbours[str(link.far_ip)] = {
                "remote-as": link.far_asn or "external",
                "type": "numbered",
            }
        if switch.pair:
            neighbours[_PEER_LINK] = {"remote-as": "external", "type": "unnumbered"}
        evpn = {"l2vpn-evpn": self.on} if switch.evpn else {}
        unicast = {
            "network": {p: {} for p in switch.announced},
            "multipaths": {"ebgp": switch.paths},
        }
        bgp = self.on | {
            "path-selection": {"multipath": {"aspath-ignore": self.dialect.enabled}},
            "peer-group": {
                "FABRIC": {"remote-as": "external"} | ({"address-family": evpn} if evpn else {})
            },
            "neighbor": neighbours,
            "address-family": {"ipv4-unicast": self.on | unicast} | evpn,
        }
        return {"bgp": bgp} | self._static(None)

    def _vrfs(self) -> Iterator[tuple[str, Tree]]:
        for vrf in self.switch.vrfs:
            section: Tree = {"router": self._static(vrf.name)}
            if self.switch.evpn:
                export = {
                    "redistribute": {"connected": self.on, "static": self.on},
                    "route-export": {"to-evpn": self.on},
                }
                section["router"]["bgp"] = self.on | {
                    "address-family": {"ipv4-unicast": self.on | export}
                }
                section["evpn"] = self.on | {"vni": {str(vrf.vni): {}}}
            yield vrf.name, section


def document(**operations: Tree) -> str:
    """Return NVUE's YAML for these operations, which are `set` and `unset`."""
    lines = ["# Written by Rackwright. Change the spec, not this file."]
    for operation, tree in operations.items():
        lines.append(f"- {operation}:")
        _spell(tree, "    ", lines)
    return "\n".join([*lines, ""])


def _spell(tree: Tree, indent: str, lines: list[str]) -> None:
    """Append nested mappings to `lines` as YAML. PyYAML would be most of a render's time."""
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            lines.append(f"{indent}{_scalar(key)}:")
            _spell(value, indent + "  ", lines)
        else:
            lines.append(f"{indent}{_scalar(key)}: {_scalar(value)}")


def _scalar(value: object) -> str:
    return _text(value) if isinstance(value, str) else "{}" if value == {} else json.dumps(value)


@lru_cache(maxsize=4096)
def _text(value: str) -> str:
    return value if _PLAIN.fullmatch(value) else json.dumps(value)
