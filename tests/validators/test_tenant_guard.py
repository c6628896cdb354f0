"""The tenants' admission policies, judged by a real API server. It has no node, so no pod starts."""

import json
from contextlib import contextmanager

import pytest

from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads import manifests
from rackwright.spec.workloads import DataProcessing, DevMachine, Inference, Training

from control_plane import control_plane
from lab_support import eventually
from stack_support import declare_example, declare_fleet, everything
from support import cluster, fleet, gpus, upstream

GPU, SHARE, NPU = "nvidia.com/gpu", "nvidia.com/gpu.shared", "huawei.com/Ascend910"
KINDS = ("Namespace", "LimitRange", "ClusterRole", "RoleBinding", "ValidatingAdmissionPolicy")
JOB_CONTROLLER = "system:serviceaccount:kube-system:job-controller"


class Member:
    def __init__(self, server, name, tenant="vision", group="researchers"):
        self.server, self.options = server, [f"--as={name}", f"--as-group={group}", f"-n{tenant}"]

    def run(self, *words, stdin=""):
        """What the server had against it."""
        done = self.server.kubectl(*self.options, *words, stdin=stdin)
        return done.stderr if done.returncode else ""

    def tries(self, *objects, keep=False):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.run("create", "-f-", f"--dry-run={'none' if keep else 'server'}", stdin=listed)

    def patches(self, target, patch):
        return self.run("patch", target, f"--patch={json.dumps(patch)}", "--dry-run=server")


def container(limits=None, name="c", **more):
    return {"name": name, "image": "a:1", "resources": {"limits": limits or {}}} | more


def pod(*containers, name="p", annotations=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations or {}},
        "spec": {"containers": list(containers or [container()])} | spec,
    }


def owners(of):
    """The pod as the template of each kind that a tenant can write."""
    labels = {"app": "x"}
    about = {"labels": labels, "annotations": of["metadata"]["annotations"]}
    template = {"metadata": about, "spec": of["spec"]}
    job = {"template": template | {"spec": of["spec"] | {"restartPolicy": "Never"}}}
    selected = {"selector": {"matchLabels": labels}, "template": template}
    apps = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
    harmless = {"template": {"spec": {"containers": [container()], "restartPolicy": "Never"}}}
    jobs = [{"name": name, "template": {"spec": s}} for name, s in (("a", harmless), ("b", job))]
    specs = {("apps/v1", kind): selected for kind in apps} | {
        ("v1", "ReplicationController"): {"template": template},
        ("batch/v1", "Job"): job,
        ("batch/v1", "CronJob"): {"schedule": "@daily", "jobTemplate": {"spec": job}},
        ("jobset.x-k8s.io/v1alpha2", "JobSet"): {"replicatedJobs": jobs},
    }
    name = {"name": of["metadata"]["name"]}
    return {
        kind: {"apiVersion": api, "kind": kind, "metadata": name, "spec": spec}
        for (api, kind), spec in specs.items()
    }


def service(name, node_port=None):
    port = {"port": 80} | ({"nodePort": node_port} if node_port else {})
    spec = {"type": "NodePort", "ports": [port]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def variable(name, value):
    return {"env": [{"name": name, "value": value}]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("api")) as running:
        # The controller that fills the role `edit` does not run here.
        for words in (
            f"create --filename={upstream('jobset')}/crds",
            "create namespace vision",
            "create namespace speech",
            *(
                f"create rolebinding {part} -n{tenant} --clusterrole=system:aggregate-to-{part} --group={group}"
                for part in ("edit", "view")
                for tenant, group in (("vision", "researchers"), ("speech", "linguists"))
            ),
        ):
            assert running.kubectl(*words.split()).returncode == 0
        running.await_crds()
        yield running


@contextmanager
def guarded(server, stack):
    """Yields a member of `vision`, once the server has taken the stack's policies in."""
    objects = [found for found in stack.objects() if found["kind"].startswith(KINDS)]
    ours = [o for o in objects if o["metadata"].get("namespace") in (None, "vision", "speech")]
    ann, thief = (
        Member(server, "ann@example.com"),
        pod(container(**variable("AMD_VISIBLE_DEVICES", "0"))),
    )
    (bound,) = (
        found
        for found in ours
        if (found["metadata"].get("namespace"), found.get("roleRef", {}).get("name"))
        == ("vision", "rackwright-edit")
    )
    ann.options += [f"--as-group={group['name']}" for group in bound["subjects"]]
    assert server.apply(ours, "--force-conflicts") == ""
    assert eventually(lambda: "may only be void" in ann.tries(thief)), ann.tries(thief)
    try:
        yield ann
    finally:
        kinds = "validatingadmissionpolicybindings,validatingadmissionpolicies,limitranges"
        server.kubectl("delete", kinds, "--all", "--all-namespaces")
        assert eventually(lambda: not ann.tries(thief))


def profile_in(stack):
    return Profile.model_validate_json(
        stack["ConfigMap", "vision/rackwright"]["data"]["profile.json"]
    )


def jobs_and_their_pods(profile, places):
    """The largest and the smallest job of each kind, and the pods that would be made of them."""
    for place, pool in places:
        for count in {0, pool.gpus}:
            keys = {
                "image": "a:1",
                "gpus": count,
                "cpus": 500,
                "secrets": "s",
                "volumes": [],
            } | place
            workloads = [Training(**keys, command="x")]
            if "pool" in place:
                workloads += [DataProcessing(**keys, command="x"), Inference(**keys, model="m")]
            for workload in workloads:
                made = manifests("j", workload, profile)[0]
                spec = made["spec"]
                spec = (
                    spec["replicatedJobs"][0]["template"]["spec"]
                    if "replicatedJobs" in spec
                    else spec
                )
                yield made
                yield pod() | {"spec": spec["template"]["spec"]}


def on_each_pool(profile):
    return jobs_and_their_pods(profile, [({"pool": n}, own) for n, own in profile.pools.items()])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    own = everything(2)
    own["pools"]["small"] = gpus(1, "t4-4x")
    own["tenants"]["speech"] = {"groups": "linguists"}
    return declare_fleet(tmp_path_factory.mktemp("built"), fleet(own))["a"]


class TestInAClusterThatWeBuild:
    @pytest.fixture(scope="class")
    @classmethod
    def ann(cls, server, built):
        """With work from before the guard, which has more than its share."""
        greedy = container({GPU: 1, "memory": "1T"}, **variable("NVIDIA_VISIBLE_DEVICES", "all"))
        old = pod(greedy, name="old")
        assert not Member(server, "ann").tries(old, owners(old)["Deployment"], keep=True)
        assert not Member(server, "ann").tries(service("old", 30050), keep=True)
        with guarded(server, built) as member:
            yield member

    def test_a_service_takes_none_of_the_platforms_node_ports(self, ann):
        def moved(port):
            return ann.patches("service/old", {"spec": service("old", port)["spec"]})

        assert eventually(lambda: "are the platform's" in ann.tries(service("new", 30000)))
        assert "are the platform's" in ann.tries(service("new", 30085))
        assert "are the platform's" in moved(30051)
        assert ann.patches("service/old", {"metadata": {"labels": {"a": "b"}}}) == ""
        assert moved(30086) == ""
        assert ann.tries(service("any"), keep=True) == ""  # a dry run is given no real port

    def test_each_of_our_own_jobs_is_admitted(self, ann, built):
        assert ann.tries(*on_each_pool(profile_in(built))) == ""
        standing = [
            o
            for o in built.of_kind("Deployment").values()
            if o["metadata"]["namespace"] == "vision"
        ]
        assert (len(standing), ann.tries(*standing)) == (3, "")

    @pytest.mark.parametrize(
        "name",
        [
            *("NVIDIA_VISIBLE_DEVICES", "AMD_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES"),
            *("NVIDIA_IMEX_CHANNELS", "DOCKER_RESOURCE_GPU"),
        ],
    )
    def test_a_variable_cannot_name_devices(self, server, ann, name):
        speech = Member(server, "bo", "speech", "linguists")
        assert "may only be void" in speech.tries(pod(container(**variable(name, "0"))))
        assert speech.tries(pod(container(**variable(name, "void")))) == ""
        assert ann.tries(pod(container({GPU: 1}))) == ""

    def test_nor_in_any_other_part_of_a_pod(self, server, ann):
        every = variable("NVIDIA_VISIBLE_DEVICES", "all")
        indirect = {
            "name": "NVIDIA_VISIBLE_DEVICES",
            "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}},
        }
        for thief, said in (
            (pod(container({GPU: 1}, **every)), "may only be void"),
            (pod(container(env=[indirect])), "may only be void"),
            (pod(initContainers=[container(name="i", **every)]), "may only be void"),
            *(
                (pod(annotations={key: "nvidia.com/gpu=all"}), "may not name devices")
                for key in (
                    "cdi.k8s.io/a",
                    "nvidia.cdi.k8s.io/container.c",
                    "cdi-devices.nri.io/pod",
                )
            ),
        ):
            assert said in ann.tries(thief)
        assert "AMD's own runtime" in ann.tries(owners(pod(runtimeClassName="amd"))["Job"])
        assert ann.tries(pod(name="running"), keep=True) == ""
        late = {"metadata": {"annotations": {"cdi.k8s.io/a": "nvidia.com/gpu=all"}}}
        assert "may not name devices" in ann.patches("pod/running", late)
        debug = ("debug", "-nvision", "running", "--image=a:1", "--profile=baseline")
        assert (
            "may only be void" in server.kubectl(*debug, "--env=NVIDIA_VISIBLE_DEVICES=all").stderr
        )
        assert server.kubectl(*debug).returncode == 0

    def test_a_template_is_judged_as_it_is_written(self, ann):
        for thief, said in (
            (pod(container(**variable("NVIDIA_VISIBLE_DEVICES", "all"))), "may only be void"),
            (pod(annotations={"cdi.k8s.io/a": "b"}), "may not name devices"),
            (pod(container({GPU: 1, "memory": "1T"})), "the share of this pod"),
        ):
            assert ann.tries(*owners(thief).values()).count(said) == 8
        assert ann.tries(*owners(pod(container({GPU: 1}))).values()) == ""

    def test_a_container_that_states_no_limit_gets_the_smallest_gpus_share(self, ann):
        words = ("run", "p", "--image=a:1", "--dry-run=server", "-ojson")
        (made,) = json.loads(ann.server.kubectl(*ann.options, *words).stdout)["spec"]["containers"]
        assert made["resources"]["limits"] == {"memory": "40G", "ephemeral-storage": "60G"}
        assert ann.tries(pod(*(container(name=name) for name in "abc"))) == ""

    @pytest.mark.parametrize(
        ("devices", "selector", "memory", "scratch"),
        [
            ({GPU: 1}, {"rackwright.io/pool": "gpu"}, 212, 120),
            ({GPU: 8}, {"rackwright.io/accelerator": "h100-sxm"}, 1696, 960),
            ({GPU: 2}, {}, 80, 120),  # it could be placed on the T4s
            ({SHARE: 1}, {}, 53, 30),
            ({"amd.com/gpu": 2}, {}, 424, 120),
            ({GPU: 0}, {"rackwright.io/pool": "gpu"}, 212, 120),
            ({}, {"rackwright.io/pool": "cpu"}, 163, 240),
            ({}, {}, 40, 60),
        ],
    )
    def test_limits_follow_from_the_gpus(self, ann, devices, selector, memory, scratch):
        def tries(**sizes):
            limits = {name.replace("_", "-"): f"{size}G" for name, size in sizes.items()}
            return ann.tries(pod(container(devices | limits), nodeSelector=selector))

        assert tries(memory=memory, ephemeral_storage=scratch) == ""
        assert f"is {memory}000M of memory" in tries(memory=memory + 1)
        assert f"is {scratch}000M of ephemeral-storage" in tries(ephemeral_storage=scratch + 1)

    def test_every_container_of_a_pod_counts(self, ann):
        half, main = {"memory": "30G"}, container({GPU: 1, "memory": "30G"})
        sidecar = container(half, "s", restartPolicy="Always")
        default = [container({"memory": "40G"}, name) for name in "ab"]
        for greedy in (
            pod(main, container(half, "b")),
            pod(main, initContainers=[sidecar]),
            pod(main, initContainers=[container({"memory": "41G"}, "i")]),
            pod(main, resources={"limits": {"memory": "41G"}}),
            pod(*default),
            owners(pod(*default))["Job"],
            owners(pod(container(resources={"requests": {"memory": "41G"}})))["Job"],
        ):
            assert "the share of this pod is 40000M" in ann.tries(greedy)
        assert ann.tries(pod(main, initContainers=[container(half, "i")])) == ""

    def test_a_pod_cannot_be_resized_past_its_share(self, server, ann):
        assert ann.tries(pod(container({"memory": "1G"}), name="growing"), keep=True) == ""
        for memory, refused in (("41G", True), ("2G", False)):
            patch = json.dumps({"spec": {"containers": [container({"memory": memory})]}})
            done = server.kubectl(
                "patch", "-nvision", "pod/growing", "--subresource=resize", "-p", patch
            )
            assert ("the share of" in done.stderr, bool(done.returncode)) == (refused, refused)

    def test_work_from_before_the_guard_goes_on_but_cannot_change(self, server, ann):
        assert ann.patches("pod/old", {"metadata": {"labels": {"a": "b"}}}) == ""
        assert ann.patches("deployment/old", {"spec": {"replicas": 2}}) == ""
        assert ann.run("rollout", "restart", "deployment/old") == ""
        assert "may only be void" in ann.run("set", "image", "deployment/old", "c=b:2")
        again = pod(container({GPU: 1, "memory": "1T"}), name="again")
        assert Member(server, JOB_CONTROLLER, group="system:serviceaccounts").tries(again) == ""
        assert "the share of" in Member(server, "system:serviceaccount:vision:default").tries(again)

    def test_a_dev_machine_is_closed_to_the_tenants_other_members(self, server, ann, built):
        dev = DevMachine(image="a:1", accelerator="h100-sxm", user="ann")
        (machine,) = manifests("box", dev, profile_in(built))
        template = machine["spec"]["template"]
        own = pod() | template | {"metadata": template["metadata"] | {"name": "box-1"}}
        assert ann.tries(machine, own, pod(name="plain"), keep=True) == ""
        bo, anna = Member(server, "bo@example.com"), Member(server, "anna@example.com")
        operator = Member(server, "admin", group="system:masters")

        def enters(member, name, how):
            """A request that is let in finds no node to go to."""
            said = member.run("create", f"--raw=/api/v1/namespaces/vision/pods/{name}/{how}", "-f-")
            assert "someone else's" in said or "does not have a host assigned" in said
            return "host assigned" in said

        assert eventually(lambda: not enters(bo, "box-1", "exec"))
        for how in ("exec", "attach", "portforward"):
            assert [enters(m, "box-1", how) for m in (ann, operator, bo, anna)] == [
                True,
                True,
                False,
                False,
            ]
            assert enters(bo, "plain", how)
        joined = {"metadata": {"annotations": {"rackwright.io/members": "ann\nresearchers"}}}
        for target, patch in (
            ("pod/box-1", joined),
            ("pod/box-1", {"metadata": {"labels": {"rackwright.io/kind": None}}}),
            ("deployment/box", {"spec": {"template": joined}}),
        ):
            assert "someone else's" in bo.patches(target, patch)
            assert ann.patches(target, patch) == ""
        assert ann.run("patch", "pod/box-1", f"--patch={json.dumps(joined)}") == ""
        assert eventually(lambda: enters(bo, "box-1", "exec"))

        scripts = built["ConfigMap", "vision/rackwright"]
        assert operator.tries(scripts, keep=True) == ""
        assert "every member's pods" in bo.patches("configmap/rackwright", {"data": {"dev": "x"}})
        assert bo.run("create", "configmap", "own") == ""


def adopted(folder, pool, **platform):
    tenants = {"vision": {"groups": "researchers"}}
    own = cluster(
        {"gpu": pool}, None, adopt={"kubeconfig": "k"}, tenants=tenants, platform=platform
    )
    return declare_fleet(folder, fleet(own))["a"]


@pytest.mark.parametrize(
    ("pool", "component", "name", "resource"),
    [
        (gpus(2), "gpu-operator", "NVIDIA_VISIBLE_DEVICES", GPU),
        (gpus(2, "ascend-910b-8x"), "ascend-device-plugin", "ASCEND_VISIBLE_DEVICES", NPU),
    ],
)
def test_under_the_sites_runtime_an_images_variable_must_be_overridden(
    server, tmp_path, pool, component, name, resource
):
    stack = adopted(tmp_path, pool, components={component: "site"})
    with guarded(server, stack) as ann:
        assert ann.tries(*on_each_pool(profile_in(stack))) == ""
        owner, void = container({resource: 1}), container(name="v", **variable(name, "void"))
        assert ann.tries(pod(owner, void)) == ""
        for thief in (pod(), pod(container({resource: 0})), pod(owner, container(name="b"))):
            assert f"must set {name} to void" in ann.tries(thief)

        source = {"secretRef": {"name": "s"}}
        assert "a prefix" in ann.tries(pod(owner | {"envFrom": [source | {"prefix": name[:7]}]}))
        assert ann.tries(pod(owner | {"envFrom": [source, source | {"prefix": "MY_"}]})) == ""
        for kind in (["secret", "generic"], ["configmap"]):
            create = ("create", *kind, "s", "--dry-run=server")
            assert eventually(lambda: "no key may" in ann.run(*create, f"--from-literal={name}=0"))  # noqa: B023
            assert ann.run(*create, "--from-literal=A=0") == ""


def test_our_ascend_plugin_sets_no_variable_so_a_pod_with_npus_needs_void_too(server, tmp_path):
    stack = adopted(tmp_path, gpus(2, "ascend-910b-8x"))
    with guarded(server, stack) as ann:
        assert ann.tries(*on_each_pool(profile_in(stack))) == ""
        assert "each container must set" in ann.tries(pod(container({NPU: 1})))


def test_each_cluster_of_the_example_admits_its_own_jobs_and_the_fleets(server, tmp_path):
    stacks = declare_example(tmp_path)
    at_hub, sent = profile_in(stacks["hub"]), 0
    for name, stack in stacks.items():
        if name != "central":
            profile = profile_in(stack)
            models = {pool.accelerator for pool in profile.pools.values()} & at_hub.fleet.keys()
            models = at_hub.fleet if name == "hub" else models
            places = [({"queue": "fleet", "accelerator": m}, at_hub.fleet[m]) for m in models]
            far = (
                list(jobs_and_their_pods(at_hub, places))
                if name in ("hub", "h100-east", "h200-west", "b200-north")
                else []
            )
            sent += len(far)
            with guarded(server, stack) as ann:
                assert ann.tries(*on_each_pool(profile), *far) == "", name
    assert sent
