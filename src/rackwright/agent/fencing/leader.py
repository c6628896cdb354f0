"""Leader election, on a Lease."""

import time

from rackwright.agent.kube import Api, ApiError, Item, stamp

DURATION, _RENEW_SECONDS = 15, 2


class Leader:
    """Claims a Lease once it has been unchanged for `DURATION` seconds.

    That time is measured on this controller's own clock, so clocks need not agree.
    """

    def __init__(self, api: Api, namespace: str, name: str, identity: str) -> None:
        self._api, self._name, self._identity = api, name, identity
        self._leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self._seen: tuple[str, float] = "", 0
        self._renewed = float("-inf")

    def leads(self, clock: float) -> bool:
        """Return whether this controller leads, after renewing or claiming the Lease if due."""
        if clock - self._renewed >= _RENEW_SECONDS:
            try:
                self._claim(clock)
            except ApiError:
                return False
        return clock - self._renewed < _RENEW_SECONDS

    def _claim(self, clock: float) -> None:
        lease: Item = self._api.find(f"{self._leases}/{self._name}") or {}
        version = lease.get("metadata", {}).get("resourceVersion", "")
        if version != self._seen[0]:
            self._seen = version, clock
        holder = lease.get("spec", {}).get("holderIdentity")
        if holder in (None, self._identity) or clock - self._seen[1] > DURATION:
            renewed = stamp(time.time()).replace("Z", ".000000Z")
            spec = {"holderIdentity": self._identity, "leaseDurationSeconds": DURATION}
            self._api.put(
                self._leases, self._name, {"spec": spec | {"renewTime": renewed}}, version
            )
            self._renewed = clock
