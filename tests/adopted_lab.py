"""A lab that plays a site: a bare Kubernetes with device plugins of its own, and its adopter."""

import json
import shutil
from pathlib import Path

import yaml

from rackwright.lab.images.recipes import SIMULATED
from rackwright.plan.nodes.state import pool_states
from rackwright.project import Project

from lab_support import eventually, lab_overlay, lab_spec

NODES, CONTROL = [f"lab-gpu-00{n}" for n in (1, 2, 3)], "lab-control-001"
RESOURCE, POOL = "rdma/site_roce", "site.example.com/pool"
_SOCKETS = "/var/lib/kubelet/device-plugins"


def site_spec():
    """It names the charts only so that the lab serves them. Its own stack is never made."""
    spec, lab = lab_spec()
    del lab["tenants"], lab["storage"], lab["pools"]["gpu"]["cache"]
    lab["pools"]["gpu"]["count"] = len(NODES)
    lab["platform"]["charts"] = lab_overlay("health")["clusters"]["lab"]["platform"]["charts"]
    return yaml.safe_dump(spec, sort_keys=False)


def _daemon_set(name, container, paths, volumes=()):
    """`paths` has the host's paths, by where the container has them."""
    named = {f"host-{n}": pair for n, pair in enumerate(paths.items())}
    mounts = [{"name": key, "mountPath": inside} for key, (inside, _) in named.items()]
    mounts += [{"name": own["name"], "mountPath": f"/{own['name']}"} for own in volumes]
    pod = {
        "nodeSelector": {POOL: "gpu"},
        "tolerations": [{"operator": "Exists"}],
        "containers": [{"name": "plugin", "volumeMounts": mounts} | container],
        "volumes": [
            *({"name": key, "hostPath": {"path": path}} for key, (_, path) in named.items()),
            *volumes,
        ],
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def site_objects():
    """Under names of the site's own, so that only what the nodes offer gives the plugins away."""
    programs = (
        SIMULATED / "device_plugin.py",
        Path(__file__).with_name("simulated_rdma_plugin.py"),
    )
    gpus = {
        "image": lab_spec()[1]["platform"]["device_plugin"]["image"],
        "env": [{"name": "DEVICE_LIST_STRATEGY", "value": "volume-mounts"}],
    }
    rdma = {
        "image": "lab.invalid/python:3",
        "command": ["python3", "-B", f"/program/{programs[1].name}", RESOURCE, "/devices"],
    }
    every_gpu = {"/var/run/nvidia-container-devices/all": "/dev/null"}
    return [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "site-rdma", "namespace": "kube-system"},
            "data": {path.name: path.read_text() for path in programs},
        },
        _daemon_set("site-gpus", gpus, {_SOCKETS: _SOCKETS} | every_gpu),
        _daemon_set(
            "site-rdma",
            rdma,
            {_SOCKETS: _SOCKETS, "/devices": "/sys/class/infiniband"},
            [{"name": "program", "configMap": {"name": "site-rdma"}}],
        ),
    ]


def make_site(lab):
    """Nothing that is left in the cluster's API says that Rackwright built it."""
    lab.up("--mitogen", "--skip=cabling,pulumi,backup,verify")
    for node in lab.kubectl("get", "nodes")["items"]:
        name, labels = node["metadata"]["name"], node["metadata"]["labels"]
        ours = [f"{key}-" for key in labels if "rackwright" in key]
        lab.inside("kubectl", "label", "node", name, f"{POOL}={name.split('-')[1]}", *ours)
    path = lab.root / "site.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": site_objects()}))
    lab.inside("kubectl", "create", f"--filename={path}")

    def offered():
        nodes = lab.kubectl("get", "nodes", f"-l{POOL}=gpu")["items"]
        own = (node["status"]["allocatable"] for node in nodes)
        return [(found.get("nvidia.com/gpu"), found.get(RESOURCE)) for found in own]

    assert eventually(lambda: offered() == [("2", "63")] * len(NODES), 180), lab.inside(
        "kubectl", "-nkube-system", "describe", "pods", "-lapp"
    ).stdout[-6000:]


def rdma_devices(lab):
    """What the site would tell its customer."""
    rails = pool_states(Project(lab.spec).locked_plan().clusters["lab"])["gpu"].rails
    return [rail.device for rail in rails]


class Adopter:
    """A project of its own, which has the cluster's kubeconfig and no other way to its nodes."""

    def __init__(self, lab, folder):
        self.lab, self.spec = lab, folder / "fleet.yaml"
        shutil.copy(lab.kubeconfig("lab"), folder / "kubeconfig")
        spec = yaml.safe_load((Path(__file__).parent / "lab_specs/adopted.yaml").read_text())
        spec["catalog"] = {"servers": lab_spec()[0]["catalog"]["servers"]}
        cloud, platform = spec["clusters"]["cloud"], lab_overlay("health")["clusters"]["lab"]
        cloud["pools"]["gpu"]["rdma"]["devices"] = rdma_devices(lab)
        kueue = platform["platform"]["components"]["kueue"]  # as the lab's chart has it
        cloud["platform"]["components"]["kueue"] |= kueue if isinstance(kueue, dict) else {}
        self.spec.write_text(yaml.safe_dump(spec, sort_keys=False))
        self.run("recovery", "key", self.spec)

    def run(self, *words, expect=0):
        """Without the state and the kubeconfig that `lab exec` provides."""
        names = ("PULUMI_BACKEND_URL", "PULUMI_CONFIG_PASSPHRASE_FILE", "KUBECONFIG")
        unset = [f"--unset={name}" for name in names]
        return self.lab.inside("env", *unset, "rackwright", *words, expect=expect)

    def json(self, command, *options, expect=0):
        return json.loads(self.run(command, self.spec, "--json", *options, expect=expect).stdout)

    def up(self):
        return {stage["stage"]: stage for stage in self.json("up", "--yes")["stages"]}

    def standing(self):
        done = self.lab.inside("sh", "-c", 'rackwright status "$0" --json; true', self.spec)
        return {node["name"]: node for node in json.loads(done.stdout)["nodes"]}

    def await_fenced(self, *names, seconds=180):
        """Until these nodes are fenced, and the others healthy."""
        wanted = {name: "fenced" if name in names else "healthy" for name in NODES}

        def reached():
            return wanted.items() <= {n: s["state"] for n, s in self.standing().items()}.items()

        logs = "-lapp.kubernetes.io/name in (health, health-agent)", "--tail=20", "--prefix"
        assert eventually(reached, seconds), (
            self.standing(),
            self.lab.inside(
                "sh", "-c", 'kubectl -nrackwright-system logs "$@" 2>&1; true', "-", *logs
            ).stdout,
        )
        return self.standing()
