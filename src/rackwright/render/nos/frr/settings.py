"""A Linux switch's time, names, logs, monitoring and login servers, as Debian's files.

They are all in one manifest, which the rollback puts back like any other file.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rackwright.plan.network.switch_settings import Login, Settings
from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.jinja import fill
from rackwright.render.nos import Shell, text_diff
from rackwright.render.nos.frr.owned import SETTINGS
from rackwright.render.nos.frr.root import AS_ROOT
from rackwright.spec.switches import Snmp

ACL = "/etc/rackwright/acl.nft"
NOT_SHOWN = "+differs, and is not shown because it may hold secrets"
_RADIUS = "/etc/rackwright/radius.conf"
_INCLUDE = "@include rackwright"
_PAM_SERVICES = ("/etc/pam.d/sshd", "/etc/pam.d/login")
_HEADING = "# Written by Rackwright. Change the spec, not this file."


class File(NamedTuple):
    path: str
    text: str
    is_secret: bool = False
    package: str = ""
    """What has to be installed to read it."""


def _file(path: str, lines: list[str], package: str = "", *, is_secret: bool = False) -> File:
    return File(path, "\n".join([_HEADING, *lines, ""]), is_secret, package)


def files(settings: Settings) -> Iterator[File]:
    """Yield a file for each setting that the spec gives, with the package that reads it."""
    if settings.ntp:
        servers = [f"server {host} iburst" for host in settings.ntp]
        usual = ["driftfile /var/lib/chrony/chrony.drift", "makestep 1 3", "rtcsync"]
        yield _file("/etc/chrony/chrony.conf", servers + usual, "chrony")
    if settings.dns:
        yield _file("/etc/resolv.conf", [f"nameserver {address}" for address in settings.dns])
    if settings.syslog:
        actions = [
            f'*.info action(type="omfwd" target="{s.host}" port="{s.port}" protocol="{s.protocol}" '
            'queue.type="linkedList")'
            for s in settings.syslog
        ]
        yield _file("/etc/rsyslog.d/rackwright.conf", actions, "rsyslog")
    if settings.snmp:
        lines = list(_snmp(settings, settings.snmp))
        yield _file("/etc/snmp/snmpd.conf", lines, "snmpd", is_secret=True)
    if settings.login:
        yield from _login(settings.login, settings.secret(settings.login.key_env))
    if settings.banner:
        yield from (File(path, f"{settings.banner}\n") for path in ("/etc/issue", "/etc/issue.net"))
        yield _file("/etc/ssh/sshd_config.d/rackwright-banner.conf", ["Banner /etc/issue.net"])
    if settings.acl:
        yield File(ACL, fill("switches/frr-acl.nft.j2", sources=settings.acl), package="nftables")
        unit = fill("switches/frr-acl.service.j2", path=ACL)
        yield File("/etc/systemd/system/rackwright-acl.service", unit)


def _snmp(settings: Settings, snmp: Snmp) -> Iterator[str]:
    yield "agentaddress udp:161"
    yield from [f"sysLocation {snmp.location}"] if snmp.location else ()
    yield from [f"sysContact {snmp.contact}"] if snmp.contact else ()
    for name, user in snmp.users.items():
        auth, privacy = map(settings.secret, (user.auth_password_env, user.privacy_password_env))
        yield from (f'createUser {name} SHA "{auth}" AES "{privacy}"', f"rouser {name} priv")


def _login(login: Login, key: str) -> Iterator[File]:
    """Yield PAM's files. The servers check the password, and the account must be a local one."""
    servers = [f"{server}:{login.port}" for server in login.servers]
    if login.protocol == "radius":
        yield _file(_RADIUS, [f"{server} {key} 5" for server in servers], is_secret=True)
        module, package = f"pam_radius_auth.so conf={_RADIUS}", "libpam-radius-auth"
    else:
        options = " ".join(f"server={server}" for server in servers)
        module, package = f"pam_tacplus.so {options} secret={key} login=pap", "libpam-tacplus"
    yield _file("/etc/pam.d/rackwright", [f"auth sufficient {module}"], package, is_secret=True)


def manifest(settings: Settings) -> str:
    """Return the calls of the `loader`'s functions, which are none if the spec gives no setting."""
    managed = list(files(settings))
    lines = [f"need {file.package}" for file in managed if file.package]
    lines += [f"want {f.path} {600 if f.is_secret else 644} <<'END'\n{f.text}END" for f in managed]
    lines += [f"prepend {path} '{_INCLUDE}'" for path in _PAM_SERVICES if settings.login]
    return "".join(f"{line}\n" for line in lines)


def loader() -> str:
    """Return a script that makes the switch follow its manifest, whichever that is."""
    return fill("switches/frr-settings.sh.j2", manifest=SETTINGS, acl=ACL)


def diff(switch: SwitchState, shell: Shell) -> str:
    """Return how the switch's settings differ from the spec's, without showing any secret file."""

    def read(path: str) -> str:
        return shell(f"{AS_ROOT}cat {path} 2>/dev/null || true")

    settings, parts = switch.settings, []
    for file in (*files(settings), File(SETTINGS, manifest(settings), is_secret=True)):
        if (current := read(file.path)) != file.text:
            hidden = f"--- {file.path}\n{NOT_SHOWN}"
            parts.append(hidden if file.is_secret else text_diff(file.path, current, file.text))
    for path in _PAM_SERVICES if settings.login else ():
        if _INCLUDE not in read(path).splitlines():
            parts.append(f"--- {path}\n+{_INCLUDE}")
    if settings.acl and "inet rackwright" not in shell(f"{AS_ROOT}nft list tables 2>&1 || true"):
        parts.append("--- nftables\n+table inet rackwright")
    return "\n".join(parts)
