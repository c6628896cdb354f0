"""One switch's settings, out of those of its cluster, its fabric and its own."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from rackwright.core.errors import Key, SpecError
from rackwright.plan.network.model import Network
from rackwright.spec.fleet import Cluster
from rackwright.spec.switches import Snmp, SwitchSettings, SwitchUser, SyslogServer

FACTORY_ADMINISTRATORS = ("admin", "cumulus", "root")
REFERENCE = re.compile(r"\$\{([A-Z_][A-Z0-9_]*)\}")
_PORTS = {"tacacs": 49, "radius": 1812}

SecretKind = Literal["hash", "snmp", "key"]


class Login(NamedTuple):
    protocol: Literal["tacacs", "radius"]
    servers: tuple[str, ...]
    port: int
    key_env: str


class Account(NamedTuple):
    name: str
    is_admin: bool = True
    password_hash: str | None = None
    password_hash_env: str | None = None
    keys: tuple[str, ...] = ()
    is_needed: bool = False
    """Switches may be managed through it."""
    first_hash: str | None = None
    """The one that zero touch gives it, which anyone on the switch's network can fetch."""

    @property
    def hash_name(self) -> str | None:
        """The name of the account's password hash among the secrets."""
        return f"{self.name}.password_hash" if self.password_hash else self.password_hash_env


@dataclass(frozen=True)
class Settings:
    """Whatever is empty here is the site's."""

    ntp: tuple[str, ...] = ()
    dns: tuple[str, ...] = ()
    syslog: tuple[SyslogServer, ...] = ()
    snmp: Snmp | None = None
    login: Login | None = None
    users: tuple[Account, ...] = ()
    absent_users: tuple[str, ...] = ()
    banner: str = ""
    acl: tuple[str, ...] = ()
    vrf: str | None = None
    extra: tuple[Any, ...] = ()
    """Lines or trees for the switch's system, from the widest scope to the narrowest."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By name. Only a push fills this, so a rendered file has `${NAME}` in their place."""

    def secret(self, variable: str) -> str:
        """Return a variable's secret in a push, and `${NAME}` in a rendered file."""
        return self.secrets.get(variable, f"${{{variable}}}")

    def hash_of(self, user: Account) -> str | None:
        """Return a user's password hash or its placeholder, or else the hash from zero touch."""
        return self.secret(user.hash_name) if user.hash_name else user.first_hash

    def filled(self, text: str) -> str:
        """Return the text with each `${NAME}` replaced by its secret, where that is known."""
        return REFERENCE.sub(lambda match: self.secret(match[1]), text)

    def filled_extra(self) -> list[Any]:
        """Return `extra` with each `${NAME}` replaced by its secret, where that is known."""
        return [_each_text(part, self.filled) for part in self.extra]

    def variables(self) -> Iterator[tuple[str, SecretKind]]:
        """Yield each variable that holds a secret, with its use."""
        yield from ((u.password_hash_env, "hash") for u in self.users if u.password_hash_env)
        for user in self.snmp.users.values() if self.snmp else ():
            yield user.auth_password_env, "snmp"
            yield user.privacy_password_env, "snmp"
        if self.login:
            yield self.login.key_env, "key"
        yield from ((name, "key") for name in REFERENCE.findall(str(self.extra)))

    def without_secrets(self) -> "Settings":
        """Leave out every setting that needs a secret, for a file that anyone may fetch."""
        return replace(
            self,
            snmp=None,
            login=None,
            users=tuple(u._replace(password_hash=None, password_hash_env=None) for u in self.users),
            extra=tuple(part for part in self.extra if not REFERENCE.search(str(part))),
            secrets={},
        )


def _each_text(tree: Any, change: Callable[[str], str]) -> Any:
    if isinstance(tree, dict):
        return {change(key): _each_text(value, change) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_each_text(item, change) for item in tree]
    return change(tree) if isinstance(tree, str) else tree


def system_of(network: Network) -> str:
    """Return the key of `extra` that is meant for the network's switches."""
    if network.lock.type != "infiniband":
        return network.hardware.nos
    return "nvos" if "nvos" in network.hardware.access.systems else "infiniband"


def settings_of(cluster: Cluster, fabric: str, switch: str, nos: str) -> Settings:
    """Return a switch's settings: its own, over its fabric's, over its cluster's."""
    section = cluster.switches
    narrower = [scope for name, scope in section.by_fabric.items() if name == fabric]
    narrower += [section.by_name[switch]] if switch in section.by_name else []
    scopes = [section, *narrower]
    stated = {key: getattr(scope, key) for scope in scopes for key in scope.model_fields_set}
    users = {name: user for scope in scopes for name, user in scope.users.items()}
    return Settings(
        ntp=stated.get("ntp", ()),
        dns=stated.get("dns", ()),
        syslog=stated.get("syslog", ()),
        snmp=stated.get("snmp"),
        login=next(filter(None, map(_login, reversed(scopes))), None),
        users=tuple(_account(cluster, n, user) for n, user in users.items() if not user.absent),
        absent_users=tuple(name for name, user in users.items() if user.absent),
        banner=stated.get("banner", ""),
        acl=stated.get("management_acl", ()),
        vrf=stated.get("management_vrf"),
        extra=tuple(part for scope in scopes if (part := getattr(scope.extra, nos, None))),
    )


def _login(scope: SwitchSettings) -> Login | None:
    protocol: Literal["tacacs", "radius"] = "tacacs" if scope.tacacs else "radius"
    if given := scope.tacacs or scope.radius:
        return Login(protocol, given.servers, given.port or _PORTS[protocol], given.key_env)
    return None


def _needed(cluster: Cluster) -> set[str]:
    """Return the accounts that have to stay administrators."""
    return {*FACTORY_ADMINISTRATORS, cluster.access.switch_user or "root"}


def _account(cluster: Cluster, name: str, user: SwitchUser) -> Account:
    is_needed = name in _needed(cluster)
    is_admin = is_needed or user.role == "admin"
    return Account(name, is_admin, user.password_hash, user.password_hash_env, user.keys, is_needed)


def lock_outs(cluster: Cluster) -> Iterator[SpecError]:
    """Yield each setting that takes away an account with which switches are managed."""
    section = cluster.switches
    scopes: dict[Key, SwitchSettings] = {(): section}
    scopes |= {("by_fabric", name): settings for name, settings in section.by_fabric.items()}
    scopes |= {("by_name", name): settings for name, settings in section.by_name.items()}
    for at, scope in scopes.items():
        for name in sorted(_needed(cluster) & set(scope.users)):
            user = scope.users[name]
            if user.absent or user.role == "read-only":
                key = ("switches", *at, "users", name, "absent" if user.absent else "role")
                yield SpecError(f"switches are managed as '{name}'", "remove this line", key)
