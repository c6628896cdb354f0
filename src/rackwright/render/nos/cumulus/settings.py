"""A Cumulus Linux switch's time, names, logs, monitoring and logins, in each release's words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from rackwright.plan.network.switch_settings import Account, Login, Settings
from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos.cumulus.dialect import Dialect, Tree
from rackwright.render.nos.trees import at, combined, nested
from rackwright.spec.switches import Snmp

_ACLS = {"rackwright": "ipv4", "rackwright-v6": "ipv6"}
_KEY_PREFIX = "rackwright-"


def port_vrf(switch: SwitchState) -> str:
    """Return the management port's VRF. Cumulus Linux has only one name for a management VRF."""
    return "default" if switch.settings.vrf == "default" else "mgmt"


def as_found(switch: SwitchState, applied: Tree) -> SwitchState:
    """Return the switch with eth0 in the VRF that it is in now, unless the spec names one."""
    eth0 = at(applied, "interface eth0")
    if switch.settings.vrf or not (switch.management and eth0):
        return switch
    vrf = eth0.get("vrf") or at(eth0, "ip vrf") or "mgmt"
    return replace(switch, settings=replace(switch.settings, vrf=vrf))


def tree(switch: SwitchState) -> Tree:
    """Return the spec's switch settings and `extra` as NVUE's tree."""
    parts = [nested(path, value) for path, value, _ in _Speller(switch).parts()]
    return reduce(combined, [*parts, *switch.settings.filled_extra()], {})


def unset(switch: SwitchState, applied: Tree) -> Tree:
    """Return the lists that the spec gives anew, and what it gave earlier under our own names."""
    paths = [stale for _, _, replaced in _Speller(switch).parts() for stale in replaced]
    if not applied:  # a new switch, which has the factory's servers
        return reduce(combined, [nested(path, None) for path in paths], {})
    paths += [f"{under} {name}" for name in _ACLS for under in ("acl", "system control-plane acl")]
    paths += [f"system aaa user {name}" for name in switch.settings.absent_users]
    for user in (user for user in switch.settings.users if user.keys):
        keys = f"system aaa user {user.name} ssh authorized-key"
        paths += [f"{keys} {n}" for n in at(applied, keys) or () if n.startswith(_KEY_PREFIX)]
    return reduce(combined, [nested(p, None) for p in paths if at(applied, p) is not None], {})


def account(user: Account, password_hash: str | None, prefix: str = _KEY_PREFIX) -> Tree:
    """Return a user's role, password hash and keys as NVUE's tree. `prefix` starts a key's name."""
    entry: Tree = {"role": "system-admin" if user.is_admin else "nvue-monitor"}
    if password_hash:
        entry["hashed-password"] = password_hash
    if user.keys:
        keys = {
            f"{prefix}{number}": dict(zip(("type", "key"), key.split(), strict=False))
            for number, key in enumerate(user.keys, 1)
        }
        entry["ssh"] = {"authorized-key": keys}
    return entry


Part = tuple[str, Any, list[str]]
"""A path, its value, and the paths that are cleared first."""


class _Speller:
    def __init__(self, switch: SwitchState) -> None:
        self.settings: Settings = switch.settings
        self.dialect = Dialect.of(switch)
        self.minor = self.dialect.version[1]
        self.vrf = port_vrf(switch) if switch.management or self.settings.vrf else "default"

    def parts(self) -> Iterator[Part]:
        """Yield a part for each setting that the spec gives, as this release spells it."""
        settings = self.settings
        if settings.ntp:
            yield self._ntp()
        if settings.dns:
            yield self._dns()
        if settings.syslog:
            yield self._syslog()
        if settings.snmp:
            yield self._snmp(settings.snmp)
        if settings.login:
            yield from self._login(settings.login)
        for user in settings.users:
            if user.name != "root":  # NVUE does not manage it
                yield f"system aaa user {user.name}", account(user, settings.hash_of(user)), []
        if settings.banner:
            yield "system message pre-login", settings.banner, []
        if settings.acl:
            yield from self._acls()

    def _ntp(self) -> Part:
        servers = {"server": {s: {"iburst": self.dialect.enabled} for s in self.settings.ntp}}
        if self.dialect.new:
            common = {"vrf": self.vrf, "state": "enabled"}
            return "system ntp", servers | common, ["system ntp server"]
        return "service ntp", {self.vrf: servers}, ["service ntp"]

    def _dns(self) -> Part:
        if self.dialect.new:
            ranked = enumerate(self.settings.dns, 1)
            servers = {server: {"vrf": self.vrf, "priority": n} for n, server in ranked}
            return "system dns server", servers, ["system dns server"]
        stale = ["system dns server", "service dns default server", "service dns mgmt server"]
        return f"service dns {self.vrf} server", {s: {} for s in self.settings.dns}, stale

    def _syslog(self) -> Part:
        servers = {s.host: {"port": s.port, "protocol": s.protocol} for s in self.settings.syslog}
        if self.minor < 13:
            return f"service syslog {self.vrf} server", servers, ["service syslog"]
        in_vrf = {host: server | {"vrf": self.vrf} for host, server in servers.items()}
        return "system syslog server", in_vrf, ["system syslog server"]

    def _snmp(self, snmp: Snmp) -> Part:
        path, secret = (
            f"{'system' if self.minor > 10 else 'service'} snmp-server",
            self.settings.secret,
        )
        section: Tree = {"state": "enabled"} if self.minor > 10 else {"enable": "on"}
        section["listening-address"] = {"all": {} if self.vrf == "default" else {"vrf": self.vrf}}
        section["username"] = {
            name: {
                "auth-sha": {
                    secret(user.auth_password_env): {
                        "encrypt-aes": {secret(user.privacy_password_env): {}}
                    }
                }
            }
            for name, user in snmp.users.items()
        }
        texts = {"system-location": snmp.location, "system-contact": snmp.contact}
        section |= {key: text for key, text in texts.items() if text}
        return path, section, [f"{path} username {name}" for name in snmp.users]

    def _login(self, login: Login) -> Iterator[Part]:
        common = {"port": login.port, "secret": self.settings.secret(login.key_env)}
        ranked = list(enumerate(login.servers, 1))
        section: Tree = {"vrf": self.vrf} | ({"enable": "on"} if self.minor < 12 else {})
        if self.minor < 12 and login.protocol == "tacacs":
            section["server"] = {str(n): {"host": server} | common for n, server in ranked}
        else:
            section["server"] = {server: {"priority": n} | common for n, server in ranked}
        path = f"system aaa {login.protocol}"
        yield path, section, [f"{path} server"]
        if self.dialect.new:
            yield "system aaa authentication order", [login.protocol, "local"], []
        else:
            path = "system aaa authentication-order"
            yield path, {"5": {login.protocol: {}}, "10": {"local": {}}}, [path]

    def _acls(self) -> Iterator[Part]:
        """Yield our ACLs. They precede the factory's whitelist, which decides on other ports."""
        for name, family in _ACLS.items():
            sources = ("127.0.0.0/8", *self.settings.acl) if family == "ipv4" else ("::1/128",)
            rules = [
                {
                    "match": {
                        "ip": {"protocol": protocol, protocol: {"dest-port": {port: {}}}} | source
                    },
                    "action": {"permit" if source else "deny": {}},
                }
                for protocol, port in (("tcp", "22"), ("udp", "161"))
                for source in [*({"source-ip": prefix} for prefix in sources), {}]
            ]
            numbered = {str(10 * number): rule for number, rule in enumerate(rules, 1)}
            yield f"acl {name}", {"type": family, "rule": numbered}, []
            yield f"system control-plane acl {name}", {"inbound": {}}, []
