"""An EOS switch's management port, time, names, logs, monitoring and logins."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Interface, ip_address

from rackwright.plan.network.switch_settings import Account, Login
from rackwright.plan.network.switch_state import SwitchState
from rackwright.spec.switches import Snmp

NAME = "RACKWRIGHT"
"""The name of our access lists and of our SNMP group."""
_NEW_VRF = "MGMT"
_TYPE_7 = b"dsfd;kfoA,.iyewrkldJKDHSUBsgvca69834ncxv9873254k;fg87"
"""The published key of the reversible form in which EOS stores a shared secret."""


def without_banners(running: str) -> str:
    """Return a configuration without its banners, whose lines may look like commands."""
    return re.sub(r"(?ms)^banner \w+\n.*?^EOF\n", "", running.replace("\r\n", "\n"))


def type_7(secret: str) -> str:
    """Return a secret in EOS's type 7 encoding.

    The salt is fixed. EOS would choose a new one each time, and then see a difference.
    """
    hidden = bytes(c ^ _TYPE_7[n % len(_TYPE_7)] for n, c in enumerate(secret.encode()))
    return "00" + hidden.hex().upper()


class Management:
    """The commands for one switch, given its `running` configuration if it has one."""

    def __init__(self, switch: SwitchState, running: str | None = None) -> None:
        self.switch, self.settings = switch, switch.settings
        self.running = without_banners(running or "")
        self.port = self._section(f"interface {switch.management_port}")
        match = re.search(r"^ +vrf (?:forwarding )?(\S+)$", self.port, re.MULTILINE)
        self.current_vrf = None if running is None else match[1] if match else "default"
        usual = (self.current_vrf or _NEW_VRF) if switch.management else "default"
        self.vrf = self.settings.vrf or usual
        self.in_vrf = "" if self.vrf == "default" else f" vrf {self.vrf}"

    def _section(self, heading: str) -> str:
        match = re.search(rf"^{heading}\n((?: .*\n)*)", self.running, re.MULTILINE)
        return match[1] if match else ""

    def _running_lines(self, pattern: str) -> list[str]:
        return [match[0] for match in re.finditer(f"^{pattern}", self.running, re.MULTILINE)]

    def serves(self, route: str) -> bool:
        """Return whether a static route leaves by the management port, and so is the site's."""
        addresses = re.findall(r"ip address ([\d.]+/\d+)", self.port)
        addresses += [self.switch.management] if self.switch.management else []
        hops = re.findall(r" (\d+(?:\.\d+){3})(?= |$)", route)
        return " Management" in route or any(
            ip_address(hop) in IPv4Interface(address).network
            for hop in hops
            for address in addresses
        )

    def resets(self) -> Iterator[str]:
        """Yield the commands that remove our ACLs, and the lists that the spec gives anew."""
        settings, vrf = self.settings, r"(?: vrf \S+)?"
        stale = [
            rf"ip(?:v6)? access-list standard {NAME}$",
            rf"snmp-server \S+ access-list {NAME}\b.*",
        ]
        stale += [rf"ntp server{vrf} \S+"] if settings.ntp else []
        stale += [rf"ip name-server{vrf} \S+"] if settings.dns else []
        stale += [rf"logging{vrf} host .*"] if settings.syslog else []
        if login := settings.login:
            stale.append(rf"{login.protocol}-server host \S+(?: (?:vrf|\S*port) \S+| single-\S+)*")
        names = "|".join(map(re.escape, settings.absent_users))
        stale += [rf"username (?:{names})(?= )"] if names else []
        bound = re.findall(
            rf"^ +(\S+ access-group {NAME} .*)", self._section("management ssh"), re.M
        )
        if bound:
            yield from ("management ssh", *(f"   no {line}" for line in bound), "   exit")
        lines = [line for pattern in stale for line in self._running_lines(pattern)]
        yield from (f"no {line}" for line in dict.fromkeys(lines))

    def lines(self) -> Iterator[str]:
        """Yield the configuration of the management port, and of each setting in the spec."""
        settings = self.settings
        if self.in_vrf and self.vrf != self.current_vrf:
            yield from ("!", f"vrf instance {self.vrf}")
        if self.switch.management:
            yield from self._port()
        yield from (f"ntp server{self.in_vrf} {host} iburst" for host in settings.ntp)
        yield from (f"ip name-server vrf {self.vrf} {address}" for address in settings.dns)
        for server in settings.syslog:
            port = "" if server.port == 514 else f" {server.port}"
            tcp = " protocol tcp" if server.protocol == "tcp" else ""
            yield f"logging{self.in_vrf} host {server.host}{port}{tcp}"
        if settings.snmp:
            yield from self._snmp(settings.snmp)
        if settings.login:
            yield from self._login(settings.login)
        for user in settings.users:
            yield from self._user(user)
        if settings.banner:
            yield from ("!", "banner login", settings.banner, "EOF")
        if settings.acl:
            yield from self._acls()

    def _port(self) -> Iterator[str]:
        """Yield the management port's commands, or none if it already has its address and VRF."""
        switch, stays = self.switch, self.vrf == self.current_vrf
        if stays and re.search(rf"ip address {re.escape(str(switch.management))}\b", self.port):
            return
        yield from ("!", f"interface {switch.management_port}")
        if not stays and (self.in_vrf or self.current_vrf):
            yield f"   vrf {self.vrf}" if self.in_vrf else "   no vrf"
        yield f"   ip address {switch.management}"
        route = f"ip route{self.in_vrf} 0.0.0.0/0 "
        if switch.management_gateway and not self._running_lines(route):
            yield f"{route}{switch.management_gateway}"

    def _snmp(self, snmp: Snmp) -> Iterator[str]:
        yield from [f"snmp-server contact {snmp.contact}"] if snmp.contact else ()
        yield from [f"snmp-server location {snmp.location}"] if snmp.location else ()
        yield f"snmp-server group {NAME} v3 priv"
        for name, user in snmp.users.items():
            auth, privacy = map(
                self.settings.secret, (user.auth_password_env, user.privacy_password_env)
            )
            yield f"snmp-server user {name} {NAME} v3 auth sha {auth} priv aes {privacy}"
        yield from [f"snmp-server{self.in_vrf}"] if self.in_vrf else ()

    def _login(self, login: Login) -> Iterator[str]:
        secret = self.settings.secret(login.key_env)
        key = f"7 {type_7(secret)}" if self.settings.secrets else f"0 {secret}"
        is_tacacs = login.protocol == "tacacs"
        option, usual, group = (
            ("port", 49, "tacacs+") if is_tacacs else ("auth-port", 1812, "radius")
        )
        port = "" if login.port == usual else f" {option} {login.port}"
        for server in login.servers:
            yield f"{login.protocol}-server host {server}{self.in_vrf}{port} key {key}"
        yield f"aaa authentication login default group {group} local"
        # Local first, or the servers would have to know the account whose key we log in with.
        yield f"aaa authorization exec default local group {group}"

    def _user(self, user: Account) -> Iterator[str]:
        if user.name == "root":  # it is not among EOS's usernames
            return
        rights = "15 role network-admin" if user.is_admin else "1 role network-operator"
        pattern = rf"^username {re.escape(user.name)} (?!ssh-?key).*?\b(secret .*|nopassword)$"
        match = re.search(pattern, self.running, re.MULTILINE)
        given = self.settings.hash_of(user)
        password = f"secret sha512 {given}" if given else match[1] if match else "secret *"
        yield f"username {user.name} privilege {rights} {password}"
        for place, key in zip(("ssh-key", "ssh-key secondary"), user.keys, strict=False):
            yield f"username {user.name} {place} {key}"
        if len(user.keys) == 1 and self._running_lines(
            f"username {re.escape(user.name)} ssh-key secondary"
        ):
            yield f"no username {user.name} ssh-key secondary"

    def _acls(self) -> Iterator[str]:
        yield from ("!", f"ip access-list standard {NAME}")
        for number, prefix in enumerate(self.settings.acl, 1):
            source = f"host {prefix[:-3]}" if prefix.endswith("/32") else prefix
            yield f"   {10 * number} permit {'any' if prefix.endswith('/0') else source}"
        yield from ("!", f"ipv6 access-list standard {NAME}", "   10 deny any")
        vrfs = list(dict.fromkeys(("", self.in_vrf)))
        yield "!"
        yield from (
            f"snmp-server {ip} access-list {NAME}{v}" for ip in ("ipv4", "ipv6") for v in vrfs
        )
        yield from ("!", "management ssh")
        yield from (f"   {ip} access-group {NAME}{v} in" for ip in ("ip", "ipv6") for v in vrfs)
