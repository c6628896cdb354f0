"""JobSet, which runs a training job's ranks as one unit."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="jobset",
    namespace="jobset-system",
    chart=Chart("oci://registry.k8s.io/jobset/charts", "jobset", "0.12.0"),
    signature=Signature(r"jobset(-controller(-manager)?)?", "jobsets.jobset.x-k8s.io"),
    position=90,
)
