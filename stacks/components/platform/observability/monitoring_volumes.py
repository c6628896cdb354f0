"""The volumes of Prometheus, Alertmanager and Grafana, as values of their chart."""

from rackwright.plan.platform.data_places import place_of, places_in_use, pod_placement
from rackwright.render.workloads.quantities import canonical

from ...data_volumes import claim_spec, claim_suffix, declare_claims
from ...objects import After, Declarer, Manifest

_RELEASE = "kube-prometheus-stack"
_SMALL = 10**9


class MonitoringVolumes:
    """Declares the local claims, and has each part's values for its volume and its placement."""

    def __init__(self, declarer: Declarer, namespace: str) -> None:
        self._declarer, self._namespace = declarer, namespace
        self._places = places_in_use(declarer.plan)
        self.claims: list[After] = []
        size = declarer.plan.spec.platform.monitoring.size
        self.prometheus = self._operated("metrics", "prometheus", "storageSpec", size)
        if "metrics" in self._places and not self._lasts("metrics"):
            self.prometheus["storageSpec"] = {"emptyDir": {"sizeLimit": canonical(size)}}
        self.alertmanager = self._operated("silences", "alertmanager", "storage", _SMALL)
        self.grafana = self._grafana()

    def _lasts(self, data: str) -> bool:
        return data in self._places and self._places[data].medium != "pod"

    def _placement(self, data: str) -> Manifest:
        return pod_placement(self._declarer.plan, data)

    def _operated(self, data: str, kind: str, key: str, size: int) -> Manifest:
        """Return the values for the volume and the placement of Prometheus or Alertmanager.

        The operator makes a StatefulSet, which finds any local claims already there.
        """
        if not self._lasts(data):
            return self._placement(data)
        template: Manifest = {"spec": claim_spec(self._declarer, data, size)}
        if suffix := claim_suffix(self._declarer, data):
            template["metadata"] = {"name": data + suffix}
        if place_of(self._declarer.plan, data).medium == "local":
            name = f"{data}{suffix}-{kind}-{_RELEASE}-{kind}"
            claims = declare_claims(
                self._declarer, data, self._namespace, size, lambda index, _: f"{name}-{index}"
            )
            self.claims += [claim.resource for claim in claims]
        return self._placement(data) | {key: {"volumeClaimTemplate": template}}

    def _grafana(self) -> Manifest:
        if not self._lasts("dashboards"):
            return self._placement("dashboards")
        (claim,) = declare_claims(self._declarer, "dashboards", self._namespace, _SMALL)
        self.claims.append(claim.resource)
        return claim.placement | {
            "persistence": {"enabled": True, "existingClaim": claim.name},
            "deploymentStrategy": {"type": "Recreate"},  # one SQLite file, so one writer
            "initChownData": {"enabled": False},  # the pod's fsGroup does that
        }
