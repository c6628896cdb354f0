"""Connects a cluster's scheduler to the cluster."""

from collections.abc import Callable
from functools import partial

from rackwright.agent.kube import Api
from rackwright.plan import ClusterPlan, Node
from rackwright.plan.scheduler_client import Access, Client
from rackwright.plan.schedulers import scheduler_of
from rackwright.project import Project
from rackwright.render.workloads.screening import screening_pod
from rackwright.runners.ssh import root_shell


def scheduler_client(project: Project, cluster: ClusterPlan, api: Callable[[], Api]) -> Client:
    """Return the client of the cluster's scheduler, which calls `api` if it needs Kubernetes."""

    def shell(node: Node, command: str, stdin: str) -> str:
        return root_shell(project, cluster, node.ip)(command, stdin)

    access = Access(shell, api, partial(screening_pod, cluster))
    return scheduler_of(cluster).connect(cluster, access)
