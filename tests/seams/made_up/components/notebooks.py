"""A made-up component: a hub for notebooks, with a chart and an image of its own."""

from rackwright.spec.components import Chart, Component

COMPONENT = Component(
    name="notebooks",
    namespace="notebook-hub",
    applies=lambda cluster: cluster.spec.tenants,
    chart=Chart("https://charts.example.com", "notebook-hub", "1.2.0"),
    images={"notebook": "registry.example.com/notebook:4.1"},
    after=("kueue",),
)
