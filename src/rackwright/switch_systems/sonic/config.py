"""SONiC's config_db, with BGP in the tables of its FRR management framework.

Buffer pools and headroom depend on the ASIC, so those tables stay the platform's own.
"""

import json
from collections import defaultdict
from typing import Any

from rackwright.plan.switch_state import PEER_VLAN, Interface, SwitchState
from rackwright.spec.networks import Qos

Tables = dict[str, dict[str, dict[str, Any]]]

_PEER_LINK = "PortChannel999"
_MAP = "ROCE"


def config(switch: SwitchState) -> str:
    return dump(tables(switch))


def dump(document: object) -> str:
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


def tables(switch: SwitchState) -> Tables:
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
    for interface in switch.interfaces:
        _port(db, switch, interface)
    _vlans(db, switch)
    _routing(db, switch)
    _vrfs(db, switch)
    if switch.qos:
        _qos(db, switch, switch.qos)
    return dict(db)


def _port(db: Tables, switch: SwitchState, interface: Interface) -> None:
    name, mtu = interface.name, str(switch.mtu)
    db["PORT"][name] = {
        "admin_status": "up",
        "description": interface.description,
        "index": str(interface.port.number),
        "lanes": ",".join(map(str, interface.port.lanes)),
        "mtu": mtu,
        "speed": str(interface.speed * 1000),
    } | ({"fec": "rs"} if interface.speed >= 100 else {})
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
        db["VLAN_INTERFACE"] |= {f"Vlan{number}": {}, f"Vlan{number}|{address}": {}}
        if switch.pair:
            db["VLAN_MEMBER"][f"Vlan{number}|{_PEER_LINK}"] = {"tagging_mode": "tagged"}


def _routing(db: Tables, switch: SwitchState) -> None:
    db["BGP_GLOBALS"]["default"] = {
        "local_asn": str(switch.asn),
        "router_id": switch.loopback,
        "load_balance_mp_relax": "true",
        "ebgp_requires_policy": "false",
    }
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
            db["BGP_NEIGHBOR_AF"][f"default|{peer}|{family}"] = {"admin_status": "up"}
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
        db["BGP_GLOBALS_AF"][f"{name}|l2vpn_evpn"] = {"advertise-ipv4-unicast": "true"}
        db["ROUTE_REDISTRIBUTE"] |= {f"{name}|{s}|bgp|ipv4": {} for s in ("connected", "static")}


def _qos(db: Tables, switch: SwitchState, qos: Qos) -> None:
    """The stock map sends DSCP 26 to a lossy class, so every map is our own."""
    data, notices = str(qos.priority), str(qos.cnp_priority)
    same = {str(n): str(n) for n in range(8)}
    db["DSCP_TO_TC_MAP"][_MAP] = dict.fromkeys(map(str, range(64)), "0")
    db["DSCP_TO_TC_MAP"][_MAP] |= {str(qos.dscp): data, str(qos.cnp_dscp): notices}
    db["TC_TO_QUEUE_MAP"][_MAP] = db["MAP_PFC_PRIORITY_TO_QUEUE"][_MAP] = same
    db["TC_TO_PRIORITY_GROUP_MAP"][_MAP] = dict.fromkeys(same, "0") | {data: data}
    db["SCHEDULER"] = {"share": {"type": "DWRR", "weight": "50"}, "strict": {"type": "STRICT"}}
    db["WRED_PROFILE"][_MAP] = {
        "ecn": "ecn_all",
        "wred_green_enable": "true",
        "green_min_threshold": str(qos.ecn_min_kb * 1000),
        "green_max_threshold": str(qos.ecn_max_kb * 1000),
        "green_drop_probability": str(qos.ecn_probability),
    }
    maps = dict.fromkeys(
        ("dscp_to_tc_map", "tc_to_queue_map", "tc_to_pg_map", "pfc_to_queue_map"), _MAP
    )
    wait = str(qos.watchdog_ms)
    db["PORT_QOS_MAP"]["global"] = {"dscp_to_tc_map": _MAP}
    db["PFC_WD"]["GLOBAL"] = {"POLL_INTERVAL": "100"}
    for name in (interface.name for interface in switch.interfaces):
        db["PORT_QOS_MAP"][name] = maps | {"pfc_enable": data, "pfcwd_sw_enable": data}
        db["QUEUE"][f"{name}|0"] = {"scheduler": "share"}
        db["QUEUE"][f"{name}|{data}"] = {"scheduler": "share", "wred_profile": _MAP}
        db["QUEUE"][f"{name}|{notices}"] = {"scheduler": "strict"}
        db["PFC_WD"][name] = {"action": "drop", "detection_time": wait, "restoration_time": wait}
