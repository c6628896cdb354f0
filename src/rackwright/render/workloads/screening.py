"""The pod that runs nccl-tests on a node: a rank of an MPI job, outside any tenant."""

from rackwright.agent.screening.pods import HOSTS
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.health import screening_command
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.platform.fitting import Fit
from rackwright.plan.platform.profile import profiles
from rackwright.render.workloads.pods import SCRIPTS, Manifest, Pod, command_of
from rackwright.spec.workloads import Training


def screening_pod(cluster: ClusterPlan, pool: str) -> Manifest:
    """Return the template of the pod that screens one node of a pool, with all of its GPUs."""
    health, profile = cluster.spec.health, profiles(cluster, [SYSTEM_NAMESPACE])[SYSTEM_NAMESPACE]
    assert health and health.screen and health.screen.image
    pool_profile = profile.pools[pool]
    # A request reserves; the test takes whatever the idle node has.
    test = Training(image=health.screen.image, command=screening_command(cluster, pool), cpus=0.01)
    pod = Pod(
        "screen", "screening", test, Fit(profile, pool_profile, pool_profile.gpus, (), fleet=False)
    )
    pod.main["command"] = [f"{SCRIPTS}/mpi", HOSTS, *command_of(test)]
    pod.env["PET_NPROC_PER_NODE"] = str(pool_profile.gpus)
    pod.join_fabric()
    pod.serve_ssh()
    del pod.spec["affinity"]  # it may be for a node in maintenance
    pod.spec |= {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1}
    pod.spec |= {"automountServiceAccountToken": False, "tolerations": [{"operator": "Exists"}]}
    return pod.template()
