"""A SONiC switch's time, names, logs, monitoring and login servers. Its users are Linux's."""

from dataclasses import replace
from functools import reduce
from ipaddress import ip_address, ip_interface
from typing import Any

from rackwright.plan.network.switch_settings import Login, Settings
from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos.sonic.merge import Tables
from rackwright.render.nos.trees import at, combined
from rackwright.spec.switches import Snmp

_ACL = "RACKWRIGHT_MANAGEMENT"
_PEER_ACL = "RACKWRIGHT_MCLAG"
_ICCP_PORT = "8888"
_LISTS = ("NTP_SERVER", "DNS_NAMESERVER", "SYSLOG_SERVER", "TACPLUS_SERVER", "RADIUS_SERVER")
"""Where the spec gives servers, they take the place of the site's."""


def as_found(switch: SwitchState, current: Tables) -> SwitchState:
    """Return the switch with its management VRF on if that is on now, unless the spec names one."""
    is_on = at(current, "MGMT_VRF_CONFIG vrf_global mgmtVrfEnabled") == "true"
    if switch.settings.vrf or not (is_on and switch.management):
        return switch
    return replace(switch, settings=replace(switch.settings, vrf="mgmt"))


def management_routes(current: Tables) -> Tables:
    """Return the static routes that leave by the management port, which are the site's."""
    addresses = [key.partition("|")[2] for key in current.get("MGMT_INTERFACE", ())]
    subnets = [ip_interface(address).network for address in addresses if address]

    def is_theirs(key: str, row: dict[str, Any]) -> bool:
        hops = [ip_address(hop) for hop in row.get("nexthop", "").split(",") if hop]
        is_near = any(hop in subnet for hop in hops for subnet in subnets)
        return is_near or key.startswith("mgmt|") or "eth0" in row.get("ifname", "")

    rows = {key: row for key, row in current.get("STATIC_ROUTE", {}).items() if is_theirs(key, row)}
    return {"STATIC_ROUTE": rows} if rows else {}


def laid_over(switch: SwitchState, db: Tables) -> Tables:
    """Return the tables with the switch's settings. Rows and fields that it does not give stay."""
    ours = _tables(switch)
    kept = {name: rows for name, rows in db.items() if not (name in _LISTS and name in ours)}
    for name in {"ACL_TABLE", "ACL_RULE"} & set(kept):
        theirs = {
            k: r for k, r in kept.pop(name).items() if k.split("|")[0] not in (_ACL, _PEER_ACL)
        }
        kept |= {name: theirs} if theirs else {}
    return reduce(combined, [ours, *switch.settings.filled_extra()], kept)


def _tables(switch: SwitchState) -> Tables:
    settings = switch.settings
    # SONiC has one name for a management VRF.
    vrf = "default" if settings.vrf in (None, "default") else "mgmt"
    db: Tables = {}
    if settings.vrf and (switch.management or vrf == "mgmt"):
        db["MGMT_VRF_CONFIG"] = {"vrf_global": {"mgmtVrfEnabled": str(vrf == "mgmt").lower()}}
    if settings.ntp:
        db["NTP"] = {"global": {"admin_state": "enabled", "vrf": vrf}}
        server = {"association_type": "server", "iburst": "on", "admin_state": "enabled"}
        db["NTP_SERVER"] = {host: server | {"resolve_as": host} for host in settings.ntp}
    if settings.dns:
        db["DNS_NAMESERVER"] = {address: {} for address in settings.dns}
    if settings.syslog:
        db["SYSLOG_SERVER"] = {
            s.host: {"port": str(s.port), "protocol": s.protocol, "vrf": vrf}
            for s in settings.syslog
        }
    if settings.snmp:
        db |= _snmp(settings, settings.snmp)
    if settings.login:
        db |= _login(settings, settings.login, vrf)
    if settings.banner:
        db["BANNER_MESSAGE"] = {"global": {"state": "enabled", "login": settings.banner}}
    if settings.acl:
        db |= _acl(switch)
    return db


def _snmp(settings: Settings, snmp: Snmp) -> Tables:
    users = {
        name: {
            "SNMP_USER_TYPE": "Priv",
            "SNMP_USER_PERMISSION": "RO",
            "SNMP_USER_AUTH_TYPE": "SHA",
            "SNMP_USER_AUTH_PASSWORD": settings.secret(user.auth_password_env),
            "SNMP_USER_ENCRYPTION_TYPE": "AES",
            "SNMP_USER_ENCRYPTION_PASSWORD": settings.secret(user.privacy_password_env),
        }
        for name, user in snmp.users.items()
    }
    texts = {"Location": snmp.location, "Contact": snmp.contact}
    rows = {key.upper(): {key: text} for key, text in texts.items() if text}
    return {"SNMP_USER": users} | ({"SNMP": rows} if rows else {})


def _login(settings: Settings, login: Login, vrf: str) -> Tables:
    table, port, method = {
        "tacacs": ("TACPLUS", "tcp_port", "tacacs+"),
        "radius": ("RADIUS", "auth_port", "radius"),
    }[login.protocol]
    common = {port: str(login.port)} | ({"vrf": vrf} if vrf == "mgmt" else {})
    ranked = enumerate(reversed(login.servers), 1)  # the highest priority is asked first
    return {
        table: {"global": {"passkey": settings.secret(login.key_env)}},
        f"{table}_SERVER": {server: common | {"priority": str(n)} for n, server in ranked},
        "AAA": {"authentication": {"login": f"{method},local"}},
    }


def _acl(switch: SwitchState) -> Tables:
    """Return the control-plane ACLs for SSH and SNMP, and for a pair's MCLAG.

    With any such rule, SONiC drops all else but BGP, DHCP and ICMP, so MCLAG needs its own.
    """

    def table(*services: str) -> dict[str, Any]:
        described = {"policy_desc": "Written by Rackwright", "services": list(services)}
        return {"type": "CTRLPLANE", "stage": "ingress"} | described

    def accept(number: int, source: str) -> dict[str, Any]:
        return {"PRIORITY": str(9999 - number), "PACKET_ACTION": "ACCEPT", "SRC_IP": source}

    tables = {_ACL: table("SNMP", "SSH")}
    rules = {f"{_ACL}|RULE_{n}": accept(n, p) for n, p in enumerate(switch.settings.acl, 1)}
    if switch.pair:
        tables[_PEER_ACL] = table("EXTERNAL_CLIENT")
        peer = accept(1, f"{switch.pair.peer_address}/32")
        rules[f"{_PEER_ACL}|RULE_1"] = peer | {"L4_DST_PORT": _ICCP_PORT}
    return {"ACL_TABLE": tables, "ACL_RULE": rules}
