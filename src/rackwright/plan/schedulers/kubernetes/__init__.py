"""Kubernetes: built with kubeadm on a control-plane pool, or adopted through a kubeconfig."""

from collections.abc import Iterator
from dataclasses import replace

from rackwright.agent.state.node import NodeState
from rackwright.core.errors import SpecError
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.nodes.base_system import sysctls
from rackwright.plan.nodes.kubernetes import kubernetes_state
from rackwright.plan.nodes.state import container_runtime
from rackwright.plan.scheduler_client import Access, Client
from rackwright.plan.schedulers import Role, Scheduler
from rackwright.spec.fleet import Cluster


class KubernetesScheduler(Scheduler):
    title = "Kubernetes"
    roles = (
        Role("containerd", lambda state: state.runtime),
        Role("kubeadm", lambda state: state.kubernetes, disruptive=True),
    )
    drain_tasks = "kubernetes"

    def validate(self, spec: Cluster) -> Iterator[SpecError]:
        if not (spec.adopt or spec.has_control_plane):
            fix = "add a pool with 'role: control-plane', or 'adopt' a running cluster"
            yield SpecError("Kubernetes needs a control plane", fix, ("scheduler",))

    def configure(self, cluster: ClusterPlan, node: Node, state: NodeState) -> NodeState:
        if not (kubernetes := kubernetes_state(cluster, node)):
            return state
        assert state.sources
        vendors = state.sources.vendors | {"kubernetes": kubernetes.version}
        return replace(
            state,
            kubernetes=kubernetes,
            runtime=container_runtime(cluster, node, state),
            sysctls=sysctls(cluster, rails=bool(state.rails), gpus=bool(state.gpus), pods=True),
            sources=replace(state.sources, vendors=vendors),
        )

    def can_screen(self, cluster: ClusterPlan) -> bool:
        screen = cluster.spec.health and cluster.spec.health.screen
        return bool(screen and screen.image and cluster.has_api)

    def connect(self, cluster: ClusterPlan, access: Access) -> Client:
        # Every plan loads this module, and need not pay for the controller's.
        from rackwright.plan.schedulers.kubernetes.client import KubernetesClient

        return KubernetesClient(cluster, access)


SCHEDULER = KubernetesScheduler()
