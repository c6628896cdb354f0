"""SONiC's config_db, with BGP in the tables of its FRR management framework."""

import json
from collections import defaultdict

from rackwright.plan.network.ports import Port
from rackwright.plan.network.switch_state import (
    BGP_HOLD,
    BGP_KEEPALIVE,
    PEER_VLAN,
    Interface,
    SwitchState,
)
from rackwright.render.nos.sonic.lossless import add_lossless
from rackwright.render.nos.sonic.merge import Tables as Tables
from rackwright.render.nos.sonic.settings import laid_over

_PEER_LINK = "PortChannel999"
_PERMIT_ALL = "RACKWRIGHT_PERMIT_ALL"


def config(switch: SwitchState) -> str:
    """Return the JSON of the switch's config_db, with the spec's settings."""
    return dump(laid_over(switch, tables(switch)))


def dump(document: object) -> str:
    """Return JSON with sorted keys, so that two documents can be compared line by line."""
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


def tables(switch: SwitchState) -> Tables:
    """Return the tables of config_db that the plan gives a switch."""
    db: Tables = defaultdict(dict)
    db["DEVICE_METADATA"]["localhost"] = {
        "hostname": switch.name,
        "bgp_asn": str(switch.asn),
        "docker_routing_config_mode": "unified",
        "frr_mgmt_framework_config": "true",
    }
    db["LOOPBACK_INTERFACE"] = {"Loopback0": {}, f"Loopback0|{switch.loopback}/32": {}}
    if switch.management:
        gateway = {"gwaddr": switch.management_gateway} if switch.management_gateway else {}
        db["MGMT_INTERFACE"][f"eth0|{switch.management}"] = gateway
        db["MGMT_PORT"]["eth0"] = {"admin_status": "up"}
    for interface in switch.interfaces:
        _interface(db, switch, interface)
    for port, speed in switch.spare_ports:
        _port(db, switch, port, speed)
    _vlans(db, switch)
    _routing(db, switch)
    _vrfs(db, switch)
    if switch.qos:
        add_lossless(db, switch, switch.qos)
    return dict(db)


def _port(db: Tables, switch: SwitchState, port: Port, speed: int) -> None:
    db["PORT"][port.name] = {
        "admin_status": "down",
        "index": str(port.number),
        "lanes": ",".join(map(str, port.lanes)),
        "mtu": str(switch.mtu),
        "speed": str(speed * 1000),
        # The transceiver daemon picks a link's lanes of the module by this.
        "subport": str(port.part + 1 if port.split > 1 else 0),
    } | ({"alias": port.alias} if port.alias else {})
    for mode in switch.model.sonic.breakout_modes if switch.model.sonic else ():
        if mode.startswith(f"{port.split}x"):
            db["BREAKOUT_CFG"][port.parent] = {"brkout_mode": mode}


def _interface(db: Tables, switch: SwitchState, interface: Interface) -> None:
    name, mtu = interface.name, str(switch.mtu)
    _port(db, switch, interface.port, interface.speed)
    db["PORT"][name] |= {"admin_status": "up", "description": interface.description}
    db["PORT"][name] |= {"fec": interface.fec} if interface.fec else {}
    if interface.bond or interface.role == "peer":
        channel = f"PortChannel{interface.bond}" if interface.bond else _PEER_LINK
        # With fallback, a node that boots from the network gets through before it has a bond.
        db["PORTCHANNEL"][channel] = {"admin_status": "up", "mtu": mtu, "fallback": "true"}
        db["PORTCHANNEL_MEMBER"][f"{channel}|{name}"] = {}
        if interface.bond:
            db["MCLAG_INTERFACE"][f"1|{channel}"] = {"if_type": "PortChannel"}
        name = channel
    if interface.vlan:
        db["VLAN_MEMBER"][f"Vlan{interface.vlan}|{name}"] = {"tagging_mode": "untagged"}
    elif interface.address:
        db["INTERFACE"][name] = {"vrf_name": f"Vrf{interface.vrf}"} if interface.vrf else {}
        db["INTERFACE"][f"{name}|{interface.address}"] = {}
    elif interface.role == "fabric":
        db["INTERFACE"][name] = {"ipv6_use_link_local_only": "enable"}


def _vlans(db: Tables, switch: SwitchState) -> None:
    # MCLAG gives both switches the same address on a VLAN, so the gateway is their own.
    addresses = {
        v.id: f"{v.gateway}/{v.address.partition('/')[2]}" if v.gateway else v.address
        for v in switch.vlans
    }
    if pair := switch.pair:
        addresses[PEER_VLAN] = pair.address
        db["FEATURE"]["iccpd"] = {"state": "enabled"}
        db["MCLAG_UNIQUE_IP"][f"Vlan{PEER_VLAN}"] = {"unique_ip": "enable"}
        db["MCLAG_DOMAIN"]["1"] = {
            "source_ip": pair.address.partition("/")[0],
            "peer_ip": pair.peer_address,
            "peer_link": _PEER_LINK,
        }
    for number, address in addresses.items():
        db["VLAN"][f"Vlan{number}"] = {"vlanid": str(number)}
        if switch.dhcp_server and number != PEER_VLAN:
            db["VLAN"][f"Vlan{number}"]["dhcp_servers"] = [switch.dhcp_server]
            db["FEATURE"]["dhcp_relay"] = {"state": "enabled"}
        db["VLAN_INTERFACE"] |= {f"Vlan{number}": {}, f"Vlan{number}|{address}": {}}
        if switch.pair:
            db["VLAN_MEMBER"][f"Vlan{number}|{_PEER_LINK}"] = {"tagging_mode": "tagged"}


def _routing(db: Tables, switch: SwitchState) -> None:
    db["BGP_GLOBALS"]["default"] = {
        "local_asn": str(switch.asn),
        "router_id": switch.loopback,
        "load_balance_mp_relax": "true",
        "keepalive": str(BGP_KEEPALIVE),
        "holdtime": str(BGP_HOLD),
    }
    # FRR exchanges no routes with an eBGP neighbour that has no policy.
    db["ROUTE_MAP_SET"][_PERMIT_ALL] = {}
    db["ROUTE_MAP"][f"{_PERMIT_ALL}|10"] = {"route_operation": "permit"}
    active = {"admin_status": "up", "route_map_in": [_PERMIT_ALL], "route_map_out": [_PERMIT_ALL]}
    db["BGP_GLOBALS_AF"]["default|ipv4_unicast"] = {"max_ebgp_paths": str(switch.paths)}
    db["BGP_GLOBALS_AF_NETWORK"] = {f"default|ipv4_unicast|{p}": {} for p in switch.announced}
    peers = {link.far_ip or link.name: None for link in switch.with_role("fabric")}
    asns: dict[str, int | None] = dict(peers)
    asns |= {str(link.far_ip): link.far_asn for link in switch.with_role("border")}
    asns |= {switch.pair.peer_address: None} if switch.pair else {}
    for peer, asn in asns.items():
        far = {"asn": str(asn)} if asn else {"peer_type": "external"}
        db["BGP_NEIGHBOR"][f"default|{peer}"] = far | {"admin_status": "up"}
        for family in ["ipv4_unicast", *(["l2vpn_evpn"] if switch.evpn else [])]:
            db["BGP_NEIGHBOR_AF"][f"default|{peer}|{family}"] = active
    for prefix in switch.summaries:
        db["STATIC_ROUTE"][f"default|{prefix}"] = {"blackhole": "true"}
    for route in switch.routes:
        vrf = f"Vrf{route.vrf}" if route.vrf else "default"
        db["STATIC_ROUTE"][f"{vrf}|{route.prefix}"] = {"nexthop": route.via}


def _vrfs(db: Tables, switch: SwitchState) -> None:
    for vrf in switch.vrfs:
        name, vlan = f"Vrf{vrf.name}", f"Vlan{vrf.vlan}"  # SONiC insists on the prefix
        db["VRF"][name] = {"vni": str(vrf.vni)} if switch.evpn else {}
        if not switch.evpn:
            continue
        db["VXLAN_TUNNEL"]["vtep"] = {"src_ip": switch.loopback}
        db["VXLAN_EVPN_NVO"]["nvo"] = {"source_vtep": "vtep"}
        db["VXLAN_TUNNEL_MAP"][f"vtep|map_{vrf.vni}_{vlan}"] = {"vlan": vlan, "vni": str(vrf.vni)}
        db["VLAN"][vlan] = {"vlanid": str(vrf.vlan)}
        db["VLAN_INTERFACE"][vlan] = {"vrf_name": name}
        db["BGP_GLOBALS"][name] = {"local_asn": str(switch.asn), "router_id": switch.loopback}
        db["BGP_GLOBALS_AF"]["default|l2vpn_evpn"] = {"advertise-all-vni": "true"}
        db["ROUTE_REDISTRIBUTE"] |= {f"{name}|{s}|bgp|ipv4": {} for s in ("connected", "static")}
