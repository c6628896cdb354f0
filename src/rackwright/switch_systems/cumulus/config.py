"""Cumulus Linux's configuration, in the form of /etc/nvue.d/startup.yaml."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rackwright.plan.switch_state import PEER_VLAN, Interface, SwitchState
from rackwright.spec.networks import Qos

Tree = dict[str, Any]

_BRIDGE = "br_default"
_PEER_LINK = f"peerlink.{PEER_VLAN}"
_PLAIN = re.compile(r"(?!(?:on|off|yes|no|true|false|null)$)[a-zA-Z][\w./-]*|[\d.]+/\d+")


def config(switch: SwitchState) -> str:
    return document(set=tree(switch))


def tree(switch: SwitchState) -> Tree:
    return _Settings(switch).tree()


class _Settings:
    def __init__(self, switch: SwitchState) -> None:
        self.switch = switch
        self.version = tuple(map(int, (switch.nos_version or "5.14").split(".")[:2]))
        # 5.15 split `ip` into `ipv4` and `ipv6`, and turned `enable on` into `state enabled`.
        self.new = self.version >= (5, 15)
        self.ip = "ipv4" if self.new else "ip"
        self.on: Tree = {"state": "enabled"} if self.new else {"enable": "on"}
        self.enabled = "enabled" if self.new else "enable"

    def tree(self) -> Tree:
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
                backup = {pair.peer_management: {"vrf": "mgmt"}}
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
            tree["qos"] = self._qos(switch.qos)
        if switch.evpn:
            tree["evpn"] = self.on
        if switch.evpn and switch.vrfs:
            tree["nve"] = {"vxlan": self.on | {"source": {"address": switch.loopback}}}
        return tree

    def _relay(self, server: str) -> Tree:
        """It has to listen on the links that the answers come back over, too."""
        below = [f"vlan{vlan.id}" for vlan in self.switch.vlans]
        above = [interface.name for interface in self.switch.with_role("fabric")]
        above += [_PEER_LINK] if self.switch.pair else []
        if self.version < (5, 14):
            return {"interface": {name: {} for name in below + above}, "server": {server: {}}}
        group: Tree = {"server": {server: {}}, "upstream-interface": {name: {} for name in above}}
        return {
            "server-group": {"boot": group},
            "downstream-interface": {name: {"server-group-name": "boot"} for name in below},
        }

    def _address(self, address: str, vrf: str | None = None, **more: Any) -> Tree:
        settings: Tree = {self.ip: {"address": {address: {}}, **more}}
        if vrf:
            (settings if self.new else settings["ip"])["vrf"] = vrf
        return settings

    def _interfaces(self) -> Iterator[tuple[str, Tree]]:
        switch = self.switch
        yield "lo", {"type": "loopback"} | self._address(f"{switch.loopback}/32")
        if switch.management:
            gateway: Tree = (
                {"gateway": {switch.management_gateway: {}}} if switch.management_gateway else {}
            )
            yield "eth0", {"type": "eth"} | self._address(switch.management, "mgmt", **gateway)
        else:  # as it leaves the factory
            dhcp = {"ipv4": {"dhcp-client": self.on}, "vrf": "mgmt"}
            yield "eth0", {"type": "eth"} | (dhcp if self.new else self._address("dhcp", "mgmt"))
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
        link = {"mtu": self.switch.mtu, "speed": f"{interface.speed}G"}
        port: Tree = {"type": "swp", "description": interface.description, "link": link}
        bridged = {"bridge": {"domain": {_BRIDGE: {"access": interface.vlan}}}}
        if interface.address:
            port |= self._address(interface.address, interface.vrf)
        elif interface.vlan and not interface.bond:
            port |= bridged
        if self.switch.qos:
            port["qos"] = {"pfc-watchdog": {"state": self.enabled}}
        yield interface.name, port
        if interface.bond:
            bond = {
                "member": {interface.name: {}},
                "mlag": self.on | {"id": interface.bond},
                # A node that boots from the network has no bond yet.
                "lacp-bypass": "enabled" if self.new else "on",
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
            "path-selection": {"multipath": {"aspath-ignore": "enabled" if self.new else "on"}},
            "peer-group": {
                "FABRIC": {"remote-as": "external"} | ({"address-family": evpn} if evpn else {})
            },
            "neighbor": neighbours,
            "address-family": {"ipv4-unicast": self.on | unicast} | evpn,
        }
        return {"bgp": bgp} | self._static(None)

    def _vrfs(self) -> Iterator[tuple[str, Tree]]:
        for vrf in self.switch.vrfs:
            settings: Tree = {"router": self._static(vrf.name)}
            if self.switch.evpn:
                export = {
                    "redistribute": {"connected": self.on, "static": self.on},
                    "route-export": {"to-evpn": self.on},
                }
                settings["router"]["bgp"] = self.on | {
                    "address-family": {"ipv4-unicast": self.on | export}
                }
                settings["evpn"] = self.on | {"vni": {str(vrf.vni): {}}}
            yield vrf.name, settings

    def _qos(self, qos: Qos) -> Tree:
        """The lossless profile, with the spec's values set over its own."""
        priority = str(qos.priority)
        dscps = {qos.dscp: qos.priority, qos.cnp_dscp: qos.cnp_priority}
        ecn = {
            "ecn": self.enabled,
            "min-threshold": qos.ecn_min_kb * 1000,
            "max-threshold": qos.ecn_max_kb * 1000,
            "probability": qos.ecn_probability,
        }
        # The profile serves traffic class 3 as lossless and 6 as strict, whatever the priorities.
        classes = {"3": 0, "6": 0} | {priority: 3, str(qos.cnp_priority): 6}
        tree: Tree = {
            "roce": self.on | {"mode": "lossless"},
            "mapping": {
                "default-global": {
                    "trust": "both",
                    "dscp": {str(dscp): {"switch-priority": p} for dscp, p in dscps.items()},
                }
            },
            "egress-queue-mapping": {
                "default-global": {
                    "switch-priority": {p: {"traffic-class": c} for p, c in classes.items()}
                }
            },
            "pfc": {"default-global": {"switch-priority": {priority: {}}}},
            "congestion-control": {"default-global": {"traffic-class": {"3": ecn}}},
            "pfc-watchdog": {"polling-interval": 100, "robustness": qos.watchdog_ms // 100},
        }
        if qos.priority != 3:
            lossy: Tree = {str(p): {} for p in range(8) if p != qos.priority}
            tree["traffic-pool"] = {
                "default-lossy": {"switch-priority": lossy},
                "roce-lossless": {"switch-priority": {priority: {}}},
            }
        return tree


def document(**operations: Tree) -> str:
    lines = ["# Written by Rackwright. Change the spec, not this file."]
    for operation, tree in operations.items():
        lines.append(f"- {operation}:")
        _spell(tree, "    ", lines)
    return "\n".join([*lines, ""])


def _spell(tree: Tree, indent: str, lines: list[str]) -> None:
    """YAML for nested mappings. PyYAML would take most of the time of a large render."""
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
