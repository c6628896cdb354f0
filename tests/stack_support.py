"""Runs the Pulumi program under mocks, and keeps what it declares."""

import asyncio
import base64
import json
import os
import shutil
from unittest import mock

import pulumi
from pulumi.runtime import stack
from pulumi.runtime.mocks import MockMonitor

from rackwright.core import assets
from rackwright.project import Project
from rackwright.stacks.program import main

KUBECONFIG = {
    "current-context": "cloud-a100",
    "contexts": [{"name": "cloud-a100", "context": {"cluster": "c", "user": "u"}}],
    "clusters": [{"name": "c", "cluster": {"server": "https://api.invalid"}}],
    "users": [{"name": "u", "user": {"client-key-data": "SECRET"}}],
}
SECRETS = {
    f"RACKWRIGHT_{name}": f"hidden-{name.lower()}"
    for name in (
        *("STORE_ACCESS_KEY", "STORE_SECRET_KEY", "STORE_PASSWORD", "STORE_PASSPHRASE"),
        *("OFFSITE_ACCESS_KEY", "OFFSITE_SECRET_KEY", "MIRROR_TOKEN"),
    )
}
_SECRET = "4dabf18193072939515e22adb298388d"


def _key(urn):
    _, _, types, name = urn.split("::", 3)
    return types.rpartition(":")[2], name


class Monitor(MockMonitor):
    def RegisterResource(self, request):  # noqa: N802
        response = super().RegisterResource(request)
        self.mocks.waits[_key(response.urn)] = set(map(_key, request.dependencies))
        return response


class Recorder(pulumi.runtime.Mocks):
    def __init__(self):
        self.resources, self.outputs = {}, {}
        self.waits = {}
        """By resource, the kinds and names of those that it depends on."""

    def new_resource(self, args):
        key = args.typ.rpartition(":")[2], args.name
        assert key not in self.resources, f"{key} is declared twice"
        self.resources[key], made = args.inputs, {}
        if args.typ == "pulumi:pulumi:StackReference":
            made = {
                "outputs": {"fleet_queue_kubeconfig": f"of {args.name}"},
                "secretOutputNames": [],
            }
        elif args.inputs.get("type") == "kubernetes.io/service-account-token":
            made = {"data": {"token": base64.b64encode(b"TOKEN").decode()}}
        return args.name, args.inputs | made

    def call(self, args):
        return {}

    def __getitem__(self, key):
        return revealed(self.resources[key])

    def of_kind(self, kind):
        return {name: self[found, name] for found, name in self.resources if found == kind}

    def objects(self):
        """As they would reach the API server."""
        whole = [found for (kind, _), found in self.resources.items() if not kind.endswith("Patch")]
        return [revealed(inputs) for inputs in whole if "apiVersion" in inputs]


def revealed(value, hidden=None):
    """Secrets opened, or replaced by `hidden`, and whole numbers whole again."""
    if isinstance(value, dict) and _SECRET in value:
        return hidden or revealed(value["value"])
    if isinstance(value, dict):
        return {key: revealed(item, hidden) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [revealed(item, hidden) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def run_program(spec, name, *, preview=False):
    recorder = Recorder()

    async def program():
        pulumi.runtime.settings.reset_options()
        pulumi.runtime.set_mocks(recorder, "rackwright", name, preview, monitor=Monitor(recorder))
        pulumi.runtime.set_config("rackwright:fleet", spec.name)
        try:
            main()
            await stack.wait_for_rpcs()
        except pulumi.RunError:
            # Every output that waited for the failed one has the error too, and nobody asks it.
            asyncio.get_running_loop().set_exception_handler(lambda *_: None)
            raise

    root = {"RACKWRIGHT_PULUMI_ROOT": str(spec.parent), "HOME": str(spec.parent)}
    with (
        mock.patch.dict(os.environ, root),
        # There is no cluster to survey, so the program goes by the lock.
        mock.patch("rackwright.stacks.program._with_site", lambda _, cluster: cluster),
        mock.patch("pulumi.export", recorder.outputs.__setitem__),
    ):
        asyncio.run(program())
    return recorder


def declare_fleet(folder, text):
    """Every stack of a spec, as if its clusters were up."""
    (folder / "fleet.yaml").write_text(text)
    project = Project(folder)
    plan = project.lock(allow_moves=True)
    with mock.patch.dict(os.environ, {"HOME": str(folder)}):
        for cluster in plan.clusters.values():
            project.kubeconfig_of(cluster).parent.mkdir(parents=True, exist_ok=True)
            project.kubeconfig_of(cluster).write_text(json.dumps(KUBECONFIG))
    names = [*plan.clusters, *(["central"] if plan.spec.fleet.central else [])]
    return {name: run_program(project.spec_path, name) for name in names}


def declare_example(folder):
    example = assets.locate("inventories", "multi-cluster")
    shutil.copy(example / "fleet.lock", folder)
    with mock.patch.dict(os.environ, SECRETS):
        return declare_fleet(folder, (example / "fleet.yaml").read_text())


def everything(nodes=8):
    """A cluster with what the example lacks: AMD, a StorageClass, TLS and each standing workload."""
    image = {"image": "example.com/work:1", "accelerator": "h100-sxm"}
    tenant = {
        "groups": "researchers",
        "viewers": "auditors",
        "quota": {"gpus": 40, "guaranteed": {"h100-sxm": 16}, "lend": False},
        "volumes": {"home": {"storage": "fast", "size": "1TB"}},
        "dev": {"box": image | {"user": "ann", "keys": "ssh-ed25519 AAAA"}},
        "inference": {
            "chat": image | {"model": "m", "max_replicas": 4},
            "other": image | {"model": "m", "engine": "tgi", "gpus": 2},
        },
    }
    return {
        "pools": {
            "control": {"server": "cpu-80", "count": 3, "role": "control-plane"},
            "gpu": {"server": "dgx-h100", "count": nodes, "cache": {}},
            "shared": {"server": "dgx-h100", "count": 1, "gpu_shares": 4},
            "amd": {"server": "mi300x-8x", "count": 2, "taints": "team=amd:NoSchedule"},
            "cpu": {"server": "cpu-80", "count": 2},
        },
        "fabrics": {"compute": {"type": "roce", "switch": "sn5600"}},
        "storage": {
            "scratch": {"type": "local-nvme", "pool": "gpu", "quotas": False},
            "fast": {"type": "weka", "storage_class": "weka", "quotas": True},
        },
        "health": {"screen": {"image": "example.com/nccl-tests:1"}},
        "tenants": {"vision": tenant, "speech": {}},
        "platform": {
            "storage_class": "block",
            "gateway": {"tls_secret": "gateway-tls"},
            "images": {"preheat": ["example.com/work:1"]},
        },
    }
