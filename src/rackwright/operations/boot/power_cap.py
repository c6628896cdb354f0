"""A power cap that slows a server down, and never switches it off.

Redfish's older chassis limit comes with a `LimitException`: what the BMC does when it cannot keep
to the limit. DGX and Dell servers ship with `HardPowerOff` there.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from http import HTTPStatus

from rackwright.core.errors import StepFailedError
from rackwright.core.waiting import wait_until
from rackwright.operations.boot.bmc_connection import (
    Connection,
    Document,
    RefusedError,
    link,
    links,
)
from rackwright.spec.catalog.entries import Server

READ_BACK_SECONDS = 1.0
_HARMLESS = ("LogEventOnly", "NoAction")
_CURE = "Set the action on the BMC ('ipmitool dcmi power set_limit action sel_logging')"
_DGX_PLACEHOLDER = 500
"""The chassis limit that a DGX ships with. It is below the idle draw, so it is not in force."""
_DOMAIN = "rackwright"
_DOMAIN_SHARES = {"COMP_CPU": 15, "COMP_MEMORY": 10, "COMP_GPU": 75}
"""In per cent, as in the node policies of NVIDIA's Domain Power Service."""
_DELL_SWITCH, _DELL_WATTS = "ServerPwr.1.PowerCapSetting", "ServerPwr.1.PowerCapValue"


class SwitchedOffError(StepFailedError):
    """The limits can be set only while the server is on."""


@dataclass(frozen=True)
class _Limit:
    """One limit that a BMC keeps."""

    watts: int
    read: Callable[[], float | None]
    """The limit in force, or None."""
    write: Callable[[int], None]
    lowest: float | None = None


class PowerCap:
    def __init__(
        self,
        redfish: Connection,
        system: Document,
        baseboards: list[str],
        server: Server,
        notes: list[str],
    ) -> None:
        self._redfish, self._system, self._baseboards = redfish, system, baseboards
        self._server, self._notes = server, notes
        self._manager = next(iter(links(system, "Links", "ManagedBy")), None)
        self._maker = str(system.get("Manufacturer")).lower()
        self._chosen_action: dict[str, str] = {}
        """Sent again with the limit, once the BMC has shown that it takes the property."""

    def set(self, watts: int, *, dry_run: bool) -> bool:
        """Set the cap, and return whether the BMC had to be changed."""
        if self._maker.startswith("nvidia") and self._baseboards:
            return self._set_on_dgx(watts, dry_run=dry_run)
        chassis = self._dell_limit(watts) or self._chassis_limit(watts)
        if not chassis:
            return self._apply(self._gpu_limits(watts), dry_run=dry_run)
        # The action goes with the older limit, even where the cap is set in the newer one.
        in_force = chassis.read if self._dell_path else self._power_watts
        armed = self._switches_off()
        if armed and not dry_run and not self._disarm():
            raise self._refusal(self._withdraw(watts, in_force), in_force())
        changed = self._apply([chassis], dry_run=dry_run)
        # Some BMCs go back to their default action whenever the limit is written.
        if changed and not dry_run and self._switches_off() and not self._disarm():
            raise self._refusal(self._withdraw(watts, in_force), in_force())
        return armed or changed

    def _set_on_dgx(self, watts: int, *, dry_run: bool) -> bool:
        """Cap a DGX, and return whether its BMC had to be changed.

        NVIDIA does not cap through the chassis limit, but one may have been written there.
        """
        armed = self._switches_off() and self._power_watts() not in (None, 0, _DGX_PLACEHOLDER)
        if (
            armed
            and not dry_run
            and not (self._disarm() or self._withdraw(watts, self._power_watts))
        ):
            raise self._refusal(False, self._power_watts())
        domain = self._node_manager_domain(watts)
        changed = self._apply([domain] if domain else self._gpu_limits(watts), dry_run=dry_run)
        if not dry_run:  # the chassis limit would hold the server back once the cap is raised
            changed |= self._withdraw(watts, self._power_watts)
        return armed or changed

    def _apply(self, limits: list[_Limit], *, dry_run: bool) -> bool:
        for limit in limits:
            self._require_at_least(limit.watts, limit.lowest)
        due = [limit for limit in limits if not _holds(limit)]
        for limit in () if dry_run else due:
            limit.write(limit.watts)
            if not _soon(partial(_holds, limit)):
                kept = limit.read()
                raise self._redfish.failure(
                    f"accepted a limit of {limit.watts} W, and shows "
                    f"{f'{kept:g} W' if kept else 'none'} in force. "
                    "Check that its licence and firmware include power capping."
                )
        return bool(due)

    @cached_property
    def _chassis(self) -> list[Document]:
        return [self._redfish.get(path) for path in links(self._system, "Links", "Chassis")]

    @cached_property
    def _power_path(self) -> str | None:
        paths = (link(chassis, "Power") for chassis in self._chassis)
        return next((path for path in paths if _power_limit(self._redfish.find(path))), None)

    def _power_limit(self) -> Document:
        return _power_limit(self._redfish.get(self._power_path)) if self._power_path else {}

    def _power_watts(self) -> float | None:
        return self._power_limit().get("LimitInWatts")

    def _write_power_limit(self, **change: object) -> None:
        assert self._power_path
        self._redfish.patch(self._power_path, {"PowerControl": [{"PowerLimit": change}]})

    def _switches_off(self) -> bool:
        """Return whether the BMC may switch the server off at the chassis limit.

        A null or a maker's own action counts. A BMC without the property has no action.
        """
        return self._power_limit().get("LimitException", "NoAction") not in _HARMLESS

    def _disarm(self) -> bool:
        """Make the limit's action harmless, and return whether the BMC shows it so."""
        before = self._power_limit()
        allowed = before.get("LimitException@Redfish.AllowableValues", _HARMLESS)
        for action in (action for action in _HARMLESS if action in allowed):
            try:
                self._write_power_limit(LimitException=action)
            except RefusedError as error:
                if error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    raise
                continue
            if _soon(lambda: self._power_limit().get("LimitException") in _HARMLESS):
                self._chosen_action = {"LimitException": action}
                self._notes.append(f"LimitException is now {action}")
                return True
        return False

    def _withdraw(self, watts: int, in_force: Callable[[], float | None]) -> bool:
        """Remove the chassis limit if the spec set it, and return whether it was removed."""
        if in_force() != watts:
            return False
        with suppress(RefusedError):
            if self._dell_path:
                self._redfish.patch(self._dell_path, {"Attributes": {_DELL_SWITCH: "Disabled"}})
            else:
                self._write_power_limit(LimitInWatts=None)
            return _soon(lambda: not in_force())
        return False

    def _refusal(self, withdrawn: bool, left: float | None) -> StepFailedError:
        action = self._power_limit().get("LimitException")
        state = f"It still holds a limit of {left:g} W." if left else "No cap was set."
        if withdrawn:
            state = "The limit that it held was removed."
        cure = _CURE if left else f"{_CURE}, or remove 'power_cap'"
        return self._redfish.failure(
            f"may switch the server off at its power limit (LimitException is {action}), "
            f"and does not let that be changed. {state} {cure}."
        )

    def _chassis_limit(self, watts: int) -> _Limit | None:
        for chassis in self._chassis:
            path = link(chassis, "EnvironmentMetrics")
            if path and (control := self._redfish.find(path).get("PowerLimitWatts")):
                set_point = min(watts, control.get("AllowableMax") or watts)
                return self._set_point(path, set_point, control.get("AllowableMin"))
        if not self._power_path:
            return None

        def write(watts: int) -> None:
            self._write_power_limit(LimitInWatts=watts, **self._chosen_action)

        return _Limit(watts, self._power_watts, write)

    def _require_at_least(self, watts: int, lowest: float | None) -> None:
        if lowest and watts < lowest:
            raise self._redfish.failure(
                f"cannot hold the server to {watts} W. Raise 'power_cap' to {lowest:g}W or more."
            )

    def _set_point(self, path: str, watts: float, lowest: float | None = None) -> _Limit:
        """Return the limit in an EnvironmentMetrics resource, which only throttles."""

        def read() -> float | None:
            control = self._redfish.get(path)["PowerLimitWatts"]
            return None if control.get("ControlMode") == "Disabled" else control.get("SetPoint")

        def write(watts: int) -> None:
            idle = self._redfish.get(path)["PowerLimitWatts"].get("ControlMode") == "Disabled"
            change = {"SetPoint": watts} | ({"ControlMode": "Automatic"} if idle else {})
            self._redfish.patch(path, {"PowerLimitWatts": change})

        return _Limit(int(watts), read, write, lowest)

    @cached_property
    def _dell_path(self) -> str | None:
        if not (self._maker.startswith("dell") and self._manager):
            return None
        path = f"{self._manager}/Oem/Dell/DellAttributes/{self._system.get('Id')}"
        return path if _DELL_SWITCH in self._redfish.find(path).get("Attributes", ()) else None

    def _dell_limit(self, watts: int) -> _Limit | None:
        """Return the cap in an iDRAC's attributes, or None on another BMC.

        An iDRAC shows a chassis limit even while its cap is disabled.
        """
        if not (path := self._dell_path):
            return None

        def read() -> float | None:
            attributes = self._redfish.get(path)["Attributes"]
            return attributes[_DELL_WATTS] if attributes[_DELL_SWITCH] == "Enabled" else None

        def write(watts: int) -> None:
            self._redfish.patch(path, {"Attributes": {_DELL_SWITCH: "Enabled", _DELL_WATTS: watts}})

        attributes = self._redfish.get(path)["Attributes"]
        return _Limit(watts, read, write, attributes.get("ServerPwr.1.PowerCapMinThres"))

    def _node_manager_domain(self, watts: int) -> _Limit | None:
        """Return the limit of Rackwright's own Node Manager domain, if the BMC has domains.

        The built-in domains, and the site's, are left alone.
        """
        collection = f"{self._manager}/NodeManager/Domains"
        if not self._manager or not (domains := self._redfish.members(collection)):
            return None
        if not any("NvidiaNmDomain" in str(d.get("@odata.type")) for d in domains.values()):
            version = self._redfish.find(self._manager).get("FirmwareVersion", "unknown")
            raise self._redfish.failure(
                f"has no power capping domains in its firmware ({version}). "
                "Update it to 24 or later, or remove 'power_cap'."
            )
        floors = [(domain.get("Capabilities") or {}).get("Min") for domain in domains.values()]

        def ours() -> dict[str, Document]:
            """Return our domains. There are several if a POST whose answer was lost was resent."""
            members = self._redfish.members(collection).items()
            return {path: domain for path, domain in members if domain.get("Name") == _DOMAIN}

        def read() -> float | None:
            limits = [self._domain_watts(path, domain) for path, domain in ours().items()]
            return next((other for other in limits if other != watts), watts if limits else None)

        def write(watts: int) -> None:
            domain, existing = _domain(watts, min(filter(None, [watts, *floors]))), ours()
            for path, current in existing.items():
                self._redfish.patch(path, domain | {"@odata.id": path, "Id": current.get("Id")})
            if not existing:  # the BMC numbers a new domain itself
                self._redfish.post(collection, domain | {"@odata.id": f"{collection}/0", "Id": "0"})

        return _Limit(watts, read, write)

    def _domain_watts(self, path: str, domain: Document) -> float | None:
        """Return the sum of a domain's policies' limits, or None if they are not all in force.

        The domain's own maximum only bounds those limits.
        """
        if (domain.get("Status") or {}).get("State") != "Enabled":
            return None
        policies = list(self._redfish.members(f"{path}/Policies").values()) or [
            self._redfish.find(f"{path}/Policies/{index}") for index in range(len(_DOMAIN_SHARES))
        ]
        limits = {policy.get("ComponentId"): policy.get("Limit") or 0 for policy in policies}
        if not all(limits.get(component) for component in _DOMAIN_SHARES):
            return None
        return float(sum(limits.values()))

    def _gpu_limits(self, watts: int) -> list[_Limit]:
        """Share among the GPUs what is left of `watts` when all else draws its most."""
        controls = {}
        for baseboard in self._baseboards:
            processors = self._redfish.members(link(self._redfish.find(baseboard), "Processors"))
            for gpu in (p for p in processors.values() if p.get("ProcessorType") == "GPU"):
                path = link(gpu, "EnvironmentMetrics")
                control = self._redfish.find(path).get("PowerLimitWatts") or {}
                if path and control.get("AllowableMax"):
                    controls[path] = control
        if not controls or len(controls) != self._server.gpus:
            raise self._no_gpu_limits(len(controls))
        rated = min(c.get("DefaultSetPoint") or c["AllowableMax"] for c in controls.values())
        rest = self._server.power - rated * len(controls)
        if rest <= 0:
            raise self._redfish.failure(
                f"has GPUs that alone draw more than the server's {self._server.power} W. "
                "Correct the pool's 'server', or that entry's 'power'."
            )
        lowest = max(control.get("AllowableMin") or 1 for control in controls.values())
        self._require_at_least(watts, rest + lowest * len(controls))
        share = int(min(rated, (watts - rest) // len(controls)))
        self._notes.append(f"{share} W for each GPU")
        return [self._set_point(path, share) for path in controls]

    def _no_gpu_limits(self, count: int) -> StepFailedError:
        if self._baseboards and self._system.get("PowerState") == "Off":
            return SwitchedOffError(
                f"the BMC at {self._redfish.address} shows no GPU's power limit while the server "
                "is off. Switch it on, and set the cap again."
            )
        if count:
            return self._redfish.failure(
                f"has power limits for {count} GPUs, and the server should have "
                f"{self._server.gpus}. Check the GPUs, and the pool's 'server'."
            )
        return self._redfish.failure(
            "offers no power limit. Check that its licence and firmware include power capping, "
            "or remove 'power_cap'."
        )


def _power_limit(power: Document) -> Document:
    return (power.get("PowerControl") or [{}])[0].get("PowerLimit") or {}


def _domain(watts: int, lowest: float) -> Document:
    limits = {component: watts * share // 100 for component, share in _DOMAIN_SHARES.items()}
    limits["COMP_GPU"] += watts - sum(limits.values())
    policies = [
        {
            "@odata.context": "/redfish/v1/$Metadata#NvidiaNmPolicy.NvidiaNmPolicy",
            "@odata.type": "#NvidiaNmPolicy.v1_2_0.NvidiaNmPolicy",
            "Id": str(index),
            "Name": str(index),
            "ComponentId": component,
            "Limit": limits[component],
            "PercentageOfDomainBudget": share,
        }
        for index, (component, share) in enumerate(_DOMAIN_SHARES.items())
    ]
    return {
        "@odata.context": "/redfish/v1/$Metadata#NvidiaNmDomain.NvidiaNmDomain",
        "@odata.type": "#NvidiaNmDomain.v1_4_0.NvidiaNmDomain",
        "Name": _DOMAIN,
        "Capabilities": {"Max": watts, "Min": lowest},
        "Status": {"State": "Enabled"},
        "Policies": {"Members": policies, "Members@odata.count": len(policies)},
    }


def _holds(limit: _Limit) -> bool:
    return limit.read() == limit.watts


def _soon(holds: Callable[[], bool]) -> bool:
    """Return whether a limit holds, now or soon: a BMC may answer before it has made the change."""
    # One read of a slow BMC may outlast the wait, so the first is not counted.
    return holds() or wait_until(holds, timeout=4 * READ_BACK_SECONDS, interval=READ_BACK_SECONDS)
