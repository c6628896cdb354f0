"""MetalLB, which answers for the plan's VIPs."""

from rackwright.spec.components import Chart, Component

COMPONENT = Component(
    name="metallb",
    namespace="metallb-system",
    applies=lambda cluster: not cluster.spec.adopt,
    chart=Chart("https://metallb.github.io/metallb", "metallb", "0.16.1"),
    position=110,
)
