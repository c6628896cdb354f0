"""Each distribution's objects and pods, judged by a real API server with the makers' CRDs."""

import copy

import pytest
from adopted_sites import RDMA, job_of, pod_of, profile_of, whole
from simulated_openshift import definitions, makers_crds

import control_plane
from lab_support import eventually
from stack_support import declare_fleet
from support import fleet

# As GKE sets its API server up, by the section of Kubernetes' manual on limiting priority classes.
LIMITED = """
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    crds = definitions(makers=True) | makers_crds("kueue", "jobset", "kube-prometheus-stack")
    (folder := tmp_path_factory.mktemp("api")).joinpath("admission.yaml").write_text(LIMITED)
    limited = "kube-apiserver --admission-control-config-file=admission.yaml "
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            control_plane, "START", control_plane.START.replace("kube-apiserver ", limited)
        )
        with control_plane.control_plane(folder) as running:
            assert running.apply(list(crds.values())) == ""
            running.await_crds()
            yield running


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    return {n: declare_fleet(tmp_path_factory.mktemp(n), fleet(whole(n)))["a"] for n in RDMA}


def as_pod(template, namespace):
    about = template["metadata"] | {"name": "trial", "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": about, "spec": template["spec"]}


def make_namespaces(server, stack):
    assert server.apply(list(stack.of_kind("Namespace").values()), "--force-conflicts") == ""


@pytest.mark.parametrize("name", RDMA)
def test_the_objects_and_each_tenants_ranks_are_accepted(server, stacks, name):
    make_namespaces(server, stack := stacks[name])
    objects = stack.objects()
    for tenant in ("team", "admins"):
        job = job_of(profile_of(stack, tenant), launcher="mpi")
        objects += [job, as_pod(pod_of(job), tenant)]
    assert server.apply(objects, "--dry-run=server") == ""


def test_the_server_would_have_refused_a_wrong_field_or_the_capability(server, stacks):
    make_namespaces(server, stack := stacks["openshift"])
    policy = copy.deepcopy(stack["ClusterPolicy", "gpu-cluster-policy"])
    policy["spec"]["dcgmExporter"]["config"]["create"] = True
    assert "create" in server.apply([policy], "--dry-run=server")
    pinning = as_pod(pod_of(job_of(profile_of(stack, "admins"))), "team")
    assert "IPC_LOCK" in server.apply([pinning], "--dry-run=server")


def test_gke_admits_critical_pods_once_it_has_our_quotas(server, stacks):
    make_namespaces(server, stack := stacks["gke"])
    agent = stack["DaemonSet", "rackwright-system/health-agent"]["spec"]["template"]
    pods = [as_pod(agent, name) for name in ("rackwright-system", "gpu-operator")]
    assert server.apply(pods, "--dry-run=server").count("insufficient quota") == 2

    quotas = [q for q in stack.of_kind("ResourceQuota").values() if "scopeSelector" in q["spec"]]
    assert server.apply(quotas) == ""
    counted = [q | {"status": {"hard": q["spec"]["hard"], "used": {"pods": "0"}}} for q in quotas]
    assert server.apply(counted, "--subresource=status") == ""  # the controller manager's part
    assert eventually(lambda: not server.apply(pods, "--dry-run=server"))
    assert "insufficient quota" in server.apply([as_pod(agent, "admins")], "--dry-run=server")
