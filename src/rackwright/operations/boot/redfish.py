"""A server's power and boot device, through its BMC."""

import os
import re
from functools import cached_property
from typing import Literal

from sushy import BootSource, BootSourceOverrideEnabled, BootSourceOverrideMode, ResetType
from sushy.resources.base import Field
from sushy.resources.system.system import System

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.operations.boot.bmc_connection import Connection, Document, link, links
from rackwright.operations.boot.power_cap import PowerCap
from rackwright.plan import ClusterPlan, Node
from rackwright.project import Project

_SETTINGS = ("@Redfish.Settings", "SettingsObject")
_NEED_BOOT_MODE = ("nvidia", "supermicro")
"""Makers whose override has to name UEFI each time. Elsewhere the mode is the firmware's own
setting, and writing it could leave an installed system unable to boot."""


def require_password(cluster: ClusterPlan) -> str:
    """Return the BMCs' password from the environment, or raise `BadInputError`."""
    if (bmc := cluster.spec.access.bmc) is None:
        raise BadInputError.of(cluster.name, "has no BMC login", "add 'access.bmc' to the spec")
    if not (password := os.environ.get(bmc.password_env)):
        raise BadInputError.of(bmc.password_env, "is not set", "put the BMCs' password in it")
    return password


class _System(System):  # type: ignore[misc]
    identity = Field("Id")
    """sushy requires a system's Id, though it uses the Id only in its log."""


class Bmc:
    def __init__(self, project: Project, cluster: ClusterPlan, node: Node) -> None:
        password, login = require_password(cluster), cluster.spec.access.bmc
        assert login
        if node.bmc is None:
            raise StepFailedError("the plan has no out-of-band network")
        self.node, self.address = node, node.bmc.partition("/")[0]
        self.notes: list[str] = []
        """What the operator should know about the changes that were made."""
        self._server = cluster.server(node.pool)
        self._redfish = Connection(
            self.address,
            login.port,
            login.user,
            password,
            ca=str(project.resolve(login.ca)) if login.ca else None,
            fingerprint=node.bmc_fingerprint,
        )

    @cached_property
    def _systems(self) -> list[str]:
        with self._redfish.explained():
            return links(self._redfish.get("/redfish/v1/Systems"), "Members")

    @cached_property
    def _path(self) -> str:
        """The path of the system that boots. A GPU baseboard is often listed as a system too."""
        for path in self._systems:
            system = self._redfish.get(path)
            if "Boot" not in system:
                continue
            serials = [
                str(system[key]).strip().lower()
                for key in ("SerialNumber", "SKU")
                if system.get(key)
            ]
            if self.node.serial and serials and self.node.serial.lower() not in serials:
                raise self._redfish.failure(
                    f"belongs to {system.get('SerialNumber')}, and the spec says {self.node.serial}"
                )
            return path
        raise self._redfish.failure("lists no system that boots")

    def system(self) -> Document:
        """Fetch and return the server's ComputerSystem resource."""
        return self._redfish.get(self._path)

    def power(self) -> str:
        """Return Redfish's power state in lower case, such as `on`, or `unknown`."""
        return str(self.system().get("PowerState") or "unknown").lower()

    def identify_led(self) -> tuple[object, ...]:
        """Return the LED's state in the maker's words, from Redfish's older and newer property."""
        system = self.system()
        state = tuple(system.get(key) for key in ("IndicatorLED", "LocationIndicatorActive"))
        if state == (None, None):
            raise self._redfish.failure("shows no identify LED")
        return state

    def _boot(self, system: Document) -> Document:
        """Return the boot settings, with the pending ones laid over the current ones."""
        pending = self._redfish.find(link(system, *_SETTINGS)).get("Boot") or {}
        return dict(system["Boot"] or {}) | {k: v for k, v in pending.items() if v is not None}

    def boots_from(self) -> str:
        """Return the target of the boot override, such as `Pxe`, or else `its own order`."""
        with self._redfish.explained():
            override = _override(self._boot(self.system()))
        return override[0] if override else "its own order"

    def reset(self, *kinds: str) -> None:
        """Reset the machine by the first of `kinds` that the BMC offers."""
        with self._redfish.explained():
            system = _System(self._redfish.connector, self._path)
            offered = {kind.value for kind in system.get_allowed_reset_system_values()}
            if not (usable := [kind for kind in kinds if kind in offered]):
                raise self._redfish.failure(
                    f"offers no {' or '.join(kinds)}, only {', '.join(sorted(offered))}"
                )
            system.reset_system(ResetType(usable[0]))

    def restart(self) -> None:
        """Switch the machine on if it is off, and otherwise restart it by force."""
        self.reset(*(("On",) if self.power() == "off" else ("ForceRestart", "PowerCycle")))

    def boot_from(self, target: Literal["Pxe", "Hdd"], *, dry_run: bool = False) -> bool:
        """Set the boot device, and return whether that was a change.

        The network is set for the next boot alone, and the disk from now on.
        """
        with self._redfish.explained():
            system = _System(self._redfish.connector, self._path)
            boot = self._boot(system.json)
            span = "Once" if target == "Pxe" else "Continuous"
            if span not in boot.get("BootSourceOverrideEnabled@Redfish.AllowableValues", [span]):
                if target == "Pxe":  # a lasting override would install the node again and again
                    raise self._redfish.failure("cannot boot from the network only once")
                return self._put_disks_first(system, boot, dry_run=dry_run)
            # A one-time override is always sent: the BMC may still show one that was used up.
            if target == "Hdd" and _override(boot) == (target, span):
                return False
            if not dry_run:
                _set_override(system, boot, target, span)
            return True

    def _put_disks_first(self, system: _System, boot: Document, *, dry_run: bool) -> bool:
        """Change the boot order, on a BMC that has no lasting override, such as Lenovo's."""
        options = self._redfish.members(link(boot, "BootOptions")).values()
        disks = {option.get("BootOptionReference") for option in options if _is_disk(option)}
        order = boot.get("BootOrder") or []
        wanted = sorted(order, key=lambda reference: reference not in disks)
        lasting = bool(disks.intersection(order))
        if not lasting:
            self.notes.append("for the next boot only: the BMC lists no disk in its boot order")
        reorder = lasting and order[0] not in disks
        override = _override(boot)
        replace = override[0] != "Hdd" if override else not lasting
        if reorder and not dry_run:
            settings = link(system.json, *_SETTINGS)
            self._redfish.patch(settings or self._path, {"Boot": {"BootOrder": wanted}})
        if replace and not dry_run:
            _set_override(system, boot, "Hdd", "Once")
        return reorder or replace

    def cap(self, watts: int, *, dry_run: bool) -> bool:
        """Cap the machine's power, and return whether the BMC had to be changed."""
        with self._redfish.explained():
            baseboards = [path for path in self._systems if path != self._path]
            cap = PowerCap(self._redfish, self.system(), baseboards, self._server, self.notes)
            return cap.set(watts, dry_run=dry_run)


def _override(boot: Document) -> tuple[str, str] | None:
    """Return the target and the duration of the boot override, or None if none is in force."""
    target, span = boot.get("BootSourceOverrideTarget"), boot.get("BootSourceOverrideEnabled")
    idle = target in (None, "None") or span in (None, "Disabled")
    return None if idle else (str(target), str(span))


def _set_override(system: _System, boot: Document, target: str, span: str) -> None:
    """Set the boot override.

    sushy sends each property to the settings object if that has the property, and else to the
    system.
    """
    named = "BootSourceOverrideMode" in boot and (
        boot["BootSourceOverrideMode"] is None
        or str(system.manufacturer).lower().startswith(_NEED_BOOT_MODE)
    )
    mode = BootSourceOverrideMode.UEFI if named else None
    system.set_system_boot_options(BootSource(target), BootSourceOverrideEnabled(span), mode)


def _is_disk(option: Document) -> bool:
    path = str(option.get("UefiDevicePath"))
    return "USB(" not in path and bool(
        option.get("Alias") == "Hdd"
        or "HD(" in path
        or re.match(r"hard ?disk", str(option.get("DisplayName")), re.IGNORECASE)
    )
