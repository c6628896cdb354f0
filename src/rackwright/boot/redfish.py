"""A server's BMC, through Redfish over verified TLS."""

import json
import os
from functools import cached_property
from typing import Any, Literal

import urllib3

from rackwright.errors import BadInputError, StepFailedError
from rackwright.plan import ClusterPlan, Node
from rackwright.project import Project

Document = dict[str, Any]


def require_password(cluster: ClusterPlan) -> str:
    if (bmc := cluster.spec.access.bmc) is None:
        raise BadInputError.of(cluster.name, "has no BMC login", "add 'access.bmc' to the spec")
    if not (password := os.environ.get(bmc.password_env)):
        raise BadInputError.of(bmc.password_env, "is not set", "put the BMCs' password in it")
    return password


class Bmc:
    def __init__(self, project: Project, cluster: ClusterPlan, node: Node) -> None:
        password, login = require_password(cluster), cluster.spec.access.bmc
        assert login
        if node.bmc is None:
            raise StepFailedError("the plan has no out-of-band network")
        self.node, self.address = node, node.bmc.partition("/")[0]
        trust: dict[str, Any] = {"ca_certs": str(project.resolve(login.ca))} if login.ca else {}
        if node.bmc_fingerprint:  # the pin takes the place of the chain and the name
            trust = {"cert_reqs": "CERT_NONE", "assert_fingerprint": node.bmc_fingerprint}
        self._headers = urllib3.make_headers(basic_auth=f"{login.user}:{password}")
        self._headers |= {"Content-Type": "application/json", "Accept": "application/json"}
        # One pool reaches one host, so no link or redirect can take the password elsewhere.
        self._pool = urllib3.HTTPSConnectionPool(self.address, login.port, timeout=30, **trust)
        self._tags: dict[str, str] = {}

    def _ask(self, method: str, path: str, body: Document | None = None) -> Document:
        tag = {"If-Match": self._tags[path]} if method == "PATCH" and path in self._tags else {}
        try:
            answer = self._pool.request(
                method,
                path,
                body=None if body is None else json.dumps(body),
                headers=self._headers | tag,
                retries=False,
            )
        except urllib3.exceptions.SSLError as error:
            raise StepFailedError(
                f"the BMC at {self.address} is not trusted: {error}. "
                "Give 'access.bmc.ca', or the node's 'bmc_fingerprint'."
            ) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.__cause__ or error
            raise StepFailedError(f"the BMC at {self.address} does not answer: {cause}") from None
        if answer.status >= 300:
            said = "the login was refused" if answer.status == 401 else _complaint(answer.data)
            raise StepFailedError(f"the BMC at {self.address}: {path}: {answer.status}: {said}")
        if etag := answer.headers.get("ETag"):
            self._tags[path] = etag
        try:
            return dict(json.loads(answer.data)) if method == "GET" else {}
        except (ValueError, TypeError):
            raise StepFailedError(f"the BMC at {self.address} does not speak Redfish") from None

    @cached_property
    def _path(self) -> str:
        """A GPU baseboard is often listed as a system too, but has nothing to boot."""
        for member in self._ask("GET", "/redfish/v1/Systems").get("Members", ()):
            system = self._ask("GET", member["@odata.id"])
            if "Boot" not in system:
                continue
            serials = [
                str(system[key]).strip().lower()
                for key in ("SerialNumber", "SKU")
                if system.get(key)
            ]
            if self.node.serial and serials and self.node.serial.lower() not in serials:
                raise StepFailedError(
                    f"the BMC at {self.address} belongs to {system.get('SerialNumber')}, "
                    f"and the spec says {self.node.serial}"
                )
            return str(member["@odata.id"])
        raise StepFailedError(f"the BMC at {self.address} lists no system that boots")

    def system(self) -> Document:
        return self._ask("GET", self._path)

    def power(self) -> str:
        return str(self.system().get("PowerState", "unknown")).lower()

    def boots_from(self) -> str:
        boot = self.system()["Boot"]
        overridden = boot.get("BootSourceOverrideEnabled", "Disabled") != "Disabled"
        return str(boot.get("BootSourceOverrideTarget")) if overridden else "its own order"

    def reset(self, *kinds: str) -> None:
        """The first of `kinds` that the BMC offers."""
        action = self.system().get("Actions", {}).get("#ComputerSystem.Reset", {})
        offered = action.get("ResetType@Redfish.AllowableValues", kinds)
        kind = next((kind for kind in kinds if kind in offered), kinds[0])
        target = action.get("target", f"{self._path}/Actions/ComputerSystem.Reset")
        self._ask("POST", target, {"ResetType": kind})

    def restart(self) -> None:
        self.reset(*(("On",) if self.power() == "off" else ("ForceRestart", "PowerCycle")))

    def boot_from(self, target: Literal["Pxe", "Hdd"]) -> None:
        """The network for the next boot alone; the disk from now on."""
        # Some BMCs take changes only on a settings object of their own.
        path = self.system().get("@Redfish.Settings", {}).get("SettingsObject", {}).get("@odata.id")
        if path:
            self._ask("GET", path)
        span = "Once" if target == "Pxe" else "Continuous"
        boot = {"BootSourceOverrideEnabled": span, "BootSourceOverrideTarget": target}
        self._ask("PATCH", path or self._path, {"Boot": boot})

    def cap(self, watts: int, *, dry_run: bool) -> bool:
        """True if the limit was another."""
        for link in self.system().get("Links", {}).get("Chassis", ()):
            chassis = self._ask("GET", link["@odata.id"])
            for name in ("Power", "EnvironmentMetrics"):  # the old schema, then the new
                path = chassis.get(name, {}).get("@odata.id")
                change, found = _limit(self._ask("GET", path), watts) if path else (None, None)
                if change is None:
                    continue
                if found != watts and not dry_run:
                    self._ask("PATCH", path, change)
                    if (kept := _limit(self._ask("GET", path), watts)[1]) != watts:
                        raise StepFailedError(f"the BMC at {self.address} kept a limit of {kept} W")
                return bool(found != watts)
        raise StepFailedError(f"the BMC at {self.address} offers no power limit")


def _limit(resource: Document, watts: int) -> tuple[Document | None, float | None]:
    """The change that would set the limit, and the limit that is in force."""
    if (limit := resource.get("PowerLimitWatts")) is not None:
        active = limit.get("ControlMode") != "Disabled"
        change = {"SetPoint": watts} | ({} if active else {"ControlMode": "Automatic"})
        return {"PowerLimitWatts": change}, limit.get("SetPoint") if active else None
    controls = resource.get("PowerControl") or [{}]
    if (limit := controls[0].get("PowerLimit")) is not None:
        return {"PowerControl": [{"PowerLimit": {"LimitInWatts": watts}}]}, limit.get(
            "LimitInWatts"
        )
    return None, None


def _complaint(body: bytes) -> str:
    try:
        error = json.loads(body)["error"]
        return str(error.get("@Message.ExtendedInfo", [{}])[0].get("Message") or error["message"])
    except (ValueError, LookupError, TypeError):
        return "no reason given"
