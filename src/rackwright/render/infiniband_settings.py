"""The commands for an InfiniBand switch's settings. An operator enters them."""

import shlex
from collections.abc import Iterator

from rackwright.plan.network.switch_settings import Settings

_PORTS = (("tcp", 22), ("udp", 161))


def mlnx_os(settings: Settings) -> Iterator[str]:
    """Yield the MLNX-OS commands for a switch's services, logins, filter and `extra` lines."""
    yield from _mlnx_os_services(settings)
    yield from _mlnx_os_logins(settings)
    yield from _mlnx_os_filter(settings)
    yield from settings.filled_extra()


def _mlnx_os_services(settings: Settings) -> Iterator[str]:
    yield from (f"ntp server {host}" for host in settings.ntp)
    yield from ["ntp enable"] if settings.ntp else ()
    yield from (f"ip name-server {address}" for address in settings.dns)
    for server in settings.syslog:
        yield f"logging {server.host}"
        yield f"logging {server.host} port {server.port}"
        yield f"logging {server.host} protocol {server.protocol}"
    if snmp := settings.snmp:
        texts = {"contact": snmp.contact, "location": snmp.location}
        yield from (f'snmp-server {key} "{text}"' for key, text in texts.items() if text)
        for name, user in snmp.users.items():
            variables = user.auth_password_env, user.privacy_password_env
            auth, privacy = map(settings.secret, variables)
            yield f"snmp-server user {name} v3 auth sha {auth} priv aes-128 {privacy}"
            yield f"snmp-server user {name} v3 enable"


def _mlnx_os_logins(settings: Settings) -> Iterator[str]:
    if login := settings.login:
        options = f"auth-port {login.port} key {settings.secret(login.key_env)}"
        yield from (f"{login.protocol}-server host {host} {options}" for host in login.servers)
        method = "tacacs+" if login.protocol == "tacacs" else "radius"
        yield f"aaa authentication login default {method} local"
    for user in settings.users:
        yield f"username {user.name} capability {'admin' if user.is_admin else 'monitor'}"
        if given := settings.hash_of(user):
            yield f"username {user.name} password 7 {given}"
        yield from (f'ssh client user {user.name} authorized-key sshv2 "{k}"' for k in user.keys)
    yield from (f"no username {name}" for name in settings.absent_users)
    if settings.banner:
        text = settings.banner.replace('"', '\\"').replace("\n", "\\n")
        yield f'banner login "{text}"'


def _mlnx_os_filter(settings: Settings) -> Iterator[str]:
    for protocol, port in _PORTS if settings.acl else ():
        rule = "ip filter chain input rule append tail target {} dup-delete"
        rule += f" protocol {protocol} dest-port {port}"
        for prefix in settings.acl:
            yield f"{rule.format('accept')} source-addr {prefix.replace('/', ' /')}"
        yield rule.format("drop")
    yield from ["ip filter enable"] if settings.acl else ()


def nvos(settings: Settings) -> Iterator[str]:
    """Yield the NVOS commands for a switch's services, logins, filter and `extra` lines."""
    yield from (f"nv unset system aaa user {name}" for name in settings.absent_users)
    yield from (f"nv set {line}" for line in _nvos_settings(settings))
    yield from settings.filled_extra()


def _nvos_settings(settings: Settings) -> Iterator[str]:
    """Yield the arguments of each `nv set`.

    NVOS's commands for SNMPv3 are not known, so there are none here, and `check` says so.
    """
    yield from (f"system ntp server {host}" for host in settings.ntp)
    yield from (f"system dns server {address}" for address in settings.dns)
    for server in settings.syslog:
        yield f"system syslog server {server.host} port {server.port}"
        yield f"system syslog server {server.host} protocol {server.protocol}"
    if login := settings.login:
        for priority, host in enumerate(login.servers, 1):
            values = {
                "priority": priority,
                "port": login.port,
                "secret": settings.secret(login.key_env),
            }
            for key, value in values.items():
                yield f"system aaa {login.protocol} server {host} {key} {shlex.quote(str(value))}"
        yield f"system aaa authentication order {login.protocol},local"
    for user in settings.users:
        account = f"system aaa user {user.name}"
        yield f"{account} role {'admin' if user.is_admin else 'monitor'}"
        if given := settings.hash_of(user):
            yield f"{account} hashed-password {shlex.quote(given)}"
        for number, key in enumerate(user.keys, 1):
            for field, word in zip(("type", "key"), key.split(), strict=False):
                yield f"{account} ssh authorized-key rackwright-{number} {field} {word}"
    if settings.banner:
        yield f"system message pre-login {shlex.quote(settings.banner)}"
    if settings.acl:
        yield "acl rackwright type ipv4"
        rules = [(service, source) for service in _PORTS for source in (*settings.acl, None)]
        for number, ((protocol, port), source) in enumerate(rules, 1):
            rule = f"acl rackwright rule {10 * number}"
            yield f"{rule} match ip protocol {protocol}"
            yield f"{rule} match ip {protocol} dest-port {port}"
            yield from [f"{rule} match ip source-ip {source}"] if source else ()
            yield f"{rule} action {'permit' if source else 'deny'}"
        yield "interface eth0 acl rackwright inbound control-plane"
