"""The fleets that the makers' charts are judged with: each example, and each kind of pool."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import yaml

from rackwright.core import assets
from rackwright.operations.up.stages import SKIPPABLE
from rackwright.plan.platform.components import COMPONENTS
from rackwright.project import Project
from rackwright.runners.tools.cache import cache_root

from stack_support import SECRETS, everything
from stores import BUCKET, POOLS, adopted, community, enterprise
from support import CONTROL, INFINIBAND, ROCE, cluster, fleet, gpus, pinned_charts, plan_of

EXAMPLES = sorted(path.name for path in assets.locate("inventories").iterdir() if path.is_dir())
TAINTED = {"server": "cpu-80", "count": 3, "taints": "services:NoSchedule"}


def every_server():
    """A pool of each server in the catalogue. Every pool is tainted, the services' too."""
    servers = plan_of(fleet(cluster(1))).spec.fleet.catalog.servers
    pools = {
        f"p{index}": {"server": name, "count": 1, "taints": f"pool=p{index}:NoSchedule"}
        for index, name in enumerate(servers)
    }
    pools |= {"control": CONTROL, "services": TAINTED}
    sections = {"tenants": {"vision": {}}, "platform": {"pool": "services"}}
    waived = {"checks": {"waive": {"driver-gpu": "No one driver suits every GPU, and none runs."}}}
    return fleet(cluster(pools, None, **sections, **waived))


def own_discovery():
    """Without NVIDIA's GPU operator, AMD's or the network operator brings node discovery."""
    amd = cluster({"control": CONTROL, "amd": gpus(2, "mi300x-8x")}, INFINIBAND)
    without = {"components": {"gpu-operator": "off"}}
    return fleet(amd, cluster({"control": CONTROL, "gpu": gpus(2)}, INFINIBAND, platform=without))


def adopted_pools():
    """Each vendor's operator with its driver, and the stores' drivers, on another's cluster."""
    pools = {
        "nvidia": gpus(2, gpu_shares=2),
        "amd": gpus(2, "mi300x-8x"),
        "npu": gpus(2, "ascend-910b-8x"),
        "osd": {"server": "storage-nvme", "count": 3, "role": "storage"},
        "services": TAINTED,
    }
    design = adopted() | {
        "pools": {name: pool | {"selector": {"kind": name}} for name, pool in pools.items()},
        "storage": {name: POOLS[name] for name in ("lustre", "weka", "vast")},
        "tenants": {"vision": {"volumes": {"runs": {"storage": "vast", "size": "1TB"}}}},
    }
    design["storage"]["ceph"] = {key: POOLS["fast"][key] for key in ("type", "pool", "disks")}
    design["platform"] = design["platform"] | {"pool": "services", "storage_class": "theirs"}
    return fleet({key: own for key, own in design.items() if key not in ("central", "workload")})


def every_chart():
    """One small cluster that has a use for them all."""
    pools = {
        "control": CONTROL,
        "nvidia": gpus(1, cache={}, taints="team=a:NoSchedule"),
        "amd": gpus(1, "mi300x-8x"),
        "osd": {"server": "storage-nvme", "count": 3, "role": "storage", "per_rack": 1},
    }
    storage = {name: POOLS[name] for name in ("lustre", "weka", "vast")}
    storage["ceph"] = {key: POOLS["fast"][key] for key in ("type", "pool", "disks")}
    parts = ["lustre-csi", "gateway", *(name for name, part in COMPONENTS.items() if part.chart)]
    design = cluster(
        *(pools, ROCE),
        storage=storage,
        central={"lines": "100G", "cache_group": "nvidia"},
        tenants={"vision": {"volumes": {"runs": {"storage": "vast", "size": "1TB"}}}},
        platform={"default": "off", "components": dict.fromkeys(parts, "on")},
    )
    store = {"objects": BUCKET, "edition": "enterprise", "name": "acme-data"}
    return fleet(design, central={"cluster": "a", "store": store})


OWN = {
    "every-chart": every_chart,
    "everything": lambda: fleet(everything()),
    "every-server": every_server,
    "own-discovery": own_discovery,
    "adopted-pools": adopted_pools,
    "community": community,
    "enterprise": enterprise,
}


def write_fleet(folder, name):
    """With every chart from the folder, and the kubeconfigs of adopted clusters beside the spec."""
    folder.mkdir(exist_ok=True)
    if name in OWN:
        spec = yaml.safe_load(OWN[name]())
    else:
        shutil.copy(assets.locate("inventories", name, "fleet.lock"), folder)
        spec = yaml.safe_load(assets.locate("inventories", name, "fleet.yaml").read_text())
    for own, design in spec["clusters"].items():
        chosen = {"charts": str(pinned_charts())} | ({"default": "on"} if name == "lab" else {})
        design["platform"] = design.get("platform", {}) | chosen
        if "adopt" in design:
            design["adopt"] = {"kubeconfig": f"{own}.conf"}
    (folder / "fleet.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    (folder / "ca.pem").write_text("AUTHORITY")
    (folder / "key.pem").write_text("-----BEGIN ENCRYPTED PRIVATE KEY-----\nhidden-key\n")
    return Project(folder)


def stacks_of(plan):
    names = [name for name, found in plan.clusters.items() if found.has_api]
    return names + ["central"] * bool(plan.spec.fleet.central)


def up(project, *options, expect=0, env=None):
    """`rackwright up` without the stages that need machines. Returns the stages, and its stderr."""
    skipped = ",".join(stage for stage in SKIPPABLE if stage != "pulumi")
    command = [sys.executable, "-m", "rackwright", "up", "--yes", "--json", f"--skip={skipped}"]
    own = {"PULUMI_HOME": str(project.folder / "pulumi-home"), "HOME": str(project.folder)}
    own["RACKWRIGHT_CACHE"] = str(cache_root())
    done = subprocess.run(
        [*command, project.spec_path, *options],
        env=os.environ | SECRETS | own | (env or {}),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == expect, done.stderr[-5000:]
    return {stage["stage"]: stage for stage in json.loads(done.stdout)["stages"]}, done.stderr


def connect(project, name, idle):
    """As it is after bring-up: locked, with a kubeconfig and nodes. Returns the cluster's plan."""
    plan = project.lock().clusters[name]
    kubeconfig = project.kubeconfig_of(plan)
    kubeconfig.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(idle.kubeconfig, kubeconfig)
    idle.add_nodes(plan)
    return plan


@contextmanager
def editing(project):
    spec = yaml.safe_load(project.spec_path.read_text())
    yield spec
    project.spec_path.write_text(yaml.safe_dump(spec, sort_keys=False))
