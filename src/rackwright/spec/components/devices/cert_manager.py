"""cert-manager, which issues the certificates of the AMD operator's webhooks."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="cert-manager",
    namespace="cert-manager",
    applies=lambda cluster: cluster.installs("amd-gpu-operator"),
    chart=Chart("oci://quay.io/jetstack/charts", "cert-manager", "v1.21.1"),
    signature=Signature(r"cert-manager(-controller)?", "certificates.cert-manager.io"),
    position=30,
)
