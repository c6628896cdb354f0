"""SONiC's tables for lossless RoCE: classes, pauses, marking and buffers."""

from math import ceil

from rackwright.plan.network.switch_state import Interface, SwitchState
from rackwright.render.nos.sonic.merge import Tables
from rackwright.spec.networks import Qos

_MAP = "ROCE"
_STOCK_KEY = "AZURE"
"""The one key of the tables that the buffer manager reads its settings from."""
_LISTED_METRES = (5, 40, 300)
"""The lengths for which a platform's pg_profile_lookup.ini gives the headroom."""
_PROFILES = {
    "ingress_lossless_profile": ("ingress_lossless_pool", 0, 7),
    "ingress_lossy_profile": ("ingress_lossy_pool", 0, 3),
    "egress_lossless_profile": ("egress_lossless_pool", 0, 7),
    "egress_lossy_profile": ("egress_lossy_pool", 9216, 7),
    "q_lossy_profile": ("egress_lossy_pool", 0, 3),
}
"""The pool, the reserved bytes and the share of the pool, as SONiC has them for Spectrum."""


def add_lossless(db: Tables, switch: SwitchState, qos: Qos) -> None:
    """Add the tables for lossless RoCE to `db`, with buffers if the catalogue has their size."""
    _classes(db, switch, qos)
    packet_buffer = switch.model.sonic and switch.model.sonic.packet_buffer
    if packet_buffer:
        _dynamic_buffers(db, switch, qos, packet_buffer)
    db["CABLE_LENGTH"][_STOCK_KEY] = {
        link.name: f"{_metres(link, is_exact=bool(packet_buffer))}m" for link in switch.interfaces
    }


def _metres(link: Interface, *, is_exact: bool) -> int:
    metres = max(ceil(link.metres or _LISTED_METRES[-1]), _LISTED_METRES[0])
    return metres if is_exact else next((m for m in _LISTED_METRES if m >= metres), metres)


def _classes(db: Tables, switch: SwitchState, qos: Qos) -> None:
    """Add the maps, queues, marking and watchdog of each port.

    The stock map sends DSCP 26 to a lossy class, so every map is our own.
    """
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
    if (switch.model.asic or "").startswith("spectrum"):
        db["PFC_PRIORITY_TO_PRIORITY_GROUP_MAP"][_MAP] = {data: data}
        maps["pfc_to_pg_map"] = _MAP
    wait = str(qos.watchdog_ms)
    db["PORT_QOS_MAP"]["global"] = {"dscp_to_tc_map": _MAP}
    db["PFC_WD"]["GLOBAL"] = {"POLL_INTERVAL": "100"}
    for name in (interface.name for interface in switch.interfaces):
        db["PORT_QOS_MAP"][name] = maps | {"pfc_enable": data, "pfcwd_sw_enable": data}
        db["QUEUE"][f"{name}|0"] = {"scheduler": "share"}
        db["QUEUE"][f"{name}|{data}"] = {"scheduler": "share", "wred_profile": _MAP}
        db["QUEUE"][f"{name}|{notices}"] = {"scheduler": "strict"}
        db["PFC_WD"][name] = {"action": "drop", "detection_time": wait, "restoration_time": wait}


def _dynamic_buffers(db: Tables, switch: SwitchState, qos: Qos, packet_buffer: int) -> None:
    """Add the buffer tables of the dynamic model.

    The switch works out each port's headroom from its cable, and gives the pools the rest.
    """
    db["DEVICE_METADATA"]["localhost"]["buffer_model"] = "dynamic"
    db["DEFAULT_LOSSLESS_BUFFER_PARAMETER"][_STOCK_KEY] = {"default_dynamic_th": "0"}
    db["LOSSLESS_TRAFFIC_PATTERN"][_STOCK_KEY] = {"mtu": "1024", "small_packet_percentage": "50"}
    for profile, (pool, size, share) in _PROFILES.items():
        db["BUFFER_POOL"][pool] = {"type": pool.partition("_")[0], "mode": "dynamic"}
        db["BUFFER_PROFILE"][profile] = {"pool": pool, "size": str(size), "dynamic_th": str(share)}
    db["BUFFER_POOL"]["egress_lossless_pool"]["size"] = str(packet_buffer)
    queues = {str(qos.priority): "egress_lossless_profile"}
    for first, last in ((0, qos.priority - 1), (qos.priority + 1, 7)):
        if first <= last:
            queues[f"{first}-{last}" if first < last else str(first)] = "q_lossy_profile"
    for name in (interface.name for interface in switch.interfaces):
        db["BUFFER_PG"][f"{name}|0"] = {"profile": "ingress_lossy_profile"}
        db["BUFFER_PG"][f"{name}|{qos.priority}"] = {"profile": "NULL"}  # to be worked out
        db["BUFFER_QUEUE"] |= {f"{name}|{q}": {"profile": profile} for q, profile in queues.items()}
        for side in ("ingress", "egress"):
            profiles = {"profile_list": f"{side}_lossless_profile,{side}_lossy_profile"}
            db[f"BUFFER_PORT_{side.upper()}_PROFILE_LIST"][name] = profiles
