"""Takes each key out of a spec in turn, and finds those whose absence changes nothing."""

import asyncio
import copy
import json
import os
from fnmatch import fnmatchcase
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pulumi
import yaml

from rackwright.core.errors import BadInputError
from rackwright.design_rules import load_rules, review
from rackwright.plan import make_plan
from rackwright.plan.nodes.state import node_state
from rackwright.project import Project
from rackwright.render import folder as rendering
from rackwright.render.inputs import Inputs
from rackwright.render.plan_json import plan_document
from rackwright.spec import parse_spec
from rackwright.stacks import program

from stack_support import KUBECONFIG
from stores import SECRETS

SAMPLE = yaml.safe_load(Path(__file__).with_name("every_key.yaml").read_text())
RULES = load_rules()


def without(tree, *keys):
    tree = copy.deepcopy(tree)
    for key in keys:
        *path, last = (part.replace("/", ".") for part in key.split("."))
        node = tree
        for part in path:
            node = node[int(part)] if isinstance(node, list) else node.get(part, {})
        node.pop(last, None)
    return tree


def leaves(tree, at=""):
    if isinstance(tree, list) and isinstance(tree[0], dict):
        yield from leaves(tree[0], f"{at}0.")
    elif isinstance(tree, dict) and tree:
        for key, value in tree.items():
            yield from leaves(value, f"{at}{key.replace('.', '/')}.")
    else:
        yield at[:-1]


def _variant(*removed, **changed):
    tree = without(SAMPLE, *(key if key[0] == "/" else f"clusters.a.{key}" for key in removed))
    tree["clusters"]["a"] |= changed
    return without(tree, *(key[1:] for key in removed if key[0] == "/"))


_VOLUMES = [f"tenants.t.volumes.{name}" for name in ("data", "disk")]
_IN_KUBERNETES = [
    "/central",
    "central",
    "pools.control",
    "storage.ceph",
    "storage.gpfs.api",
    "storage.nfs.retention",
    "storage.nfs.delete_expired",
    "workload.datasets.text",
    "racks.r.holds",
    *_VOLUMES,
]
_EXISTING = {"existing": {"prefix": "192.168.8.0/22"}}
CONTEXTS = {
    "built": SAMPLE,
    "bare metal": _variant(*_IN_KUBERNETES),
    "adopted": _variant(
        "/central",
        "central",
        "workload.datasets.text",
        _VOLUMES[0],
        "storage.local",
        "storage.disks",
        adopt={"kubeconfig": "cloud"},
    ),
    "not managed": _variant(
        *_IN_KUBERNETES,
        "boot",
        "health",
        "tenants.t.notify",
        "pools.gpu.power_cap",
        "pools.gpu.fabrics",
        "pools.gpu.nodes.0.bmc",
        "zero_touch.macs",
        "switches.by_name",
        "racks",
        managed=False,
        fabrics={"management": _EXISTING, "oob": "off"},
    ),
    "components off": _variant(
        "/central.queue", platform=SAMPLE["clusters"]["a"]["platform"] | {"default": "off"}
    ),
    "no GPUs": _variant(
        "/phases",
        "pools.gpu",
        "pools.shared",
        "pools.amd",
        "pools.npu",
        "racks.r.holds",
        "storage.local",
        "workload.datasets.text",
        "tenants.t.dev",
        "boot",
        "fabrics.compute",
        "fabrics.storage",
        "fabrics.oob",
    ),
}


def _declared(project, plan):
    """The stacks' resources. Recording them here is many times quicker than Pulumi's mocks."""
    recorded = []

    def register(resource, kind, name, custom, remote, dependency, properties, *_):
        recorded.append(
            (kind, name, properties if isinstance(properties, dict) else vars(properties))
        )
        known = {
            "urn": name,
            "id": name,
            "data": {"token": "AAAA", "seed": "A" * 43 + "="},
            "metadata": SimpleNamespace(name=name),
        }
        vars(resource).update({k: pulumi.Output.from_input(v) for k, v in known.items()})

    async def resolved(value):
        if isinstance(value, pulumi.Output):
            return await resolved(await value.future())
        if isinstance(value, dict):
            return {key: await resolved(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [await resolved(item) for item in value]
        return (
            await resolved(vars(value))
            if hasattr(value, "__dict__") and not isinstance(value, str)
            else value
        )

    async def declare():
        pulumi.runtime.settings.reset_options()
        pulumi.runtime.settings.configure(pulumi.runtime.settings.Settings("rackwright", "a"))
        cluster = plan.clusters["a"]
        provider = program._provider(project, "a", cluster)
        program.declare(cluster, provider, project)
        if plan.spec.fleet.central:
            program.Central("central", cluster, {}, pulumi.ResourceOptions(), folder=project.folder)
        return await resolved(recorded)

    with (
        mock.patch.dict(os.environ, SECRETS | {"OTHER": "other"}),
        mock.patch("pulumi.resource.register_resource", register),
        mock.patch("pulumi.resource.register_resource_outputs", lambda *_: None),
        mock.patch("secrets.token_bytes", bytes),
    ):
        return asyncio.run(declare())


def _findings(project, plan):
    with mock.patch("rackwright.design_rules.load_rules", lambda _: RULES):
        found = review(project, plan, "a")
    return [f for f in (*found.findings, *found.waived) if f.rule != "key-unused"]


def _files(project, plan):
    cluster = plan.clusters["a"]
    parts = () if cluster.spec.adopt else rendering.PARTS
    inputs = Inputs(cluster)
    return [
        file
        for part in parts
        for file in rendering.PARTS[part](inputs)
        if not file[0].endswith(".xlsx")
    ]


OUTPUTS = (
    lambda _, plan: [node_state(plan.clusters["a"], node) for node in plan.clusters["a"].nodes],
    lambda _, plan: json.dumps(plan_document(plan, [plan.clusters["a"]]), default=list),
    _findings,
    _declared,
    _files,
)


EXCUSED = {
    "for people to read": "*description *.tier *.carried_by currency phases.*",
    "for commands that reach machines": "*.access.* *.boot.kernel *.boot.initrd *.power_cap "
    "*.warm_limit *.text.warm *.text.pools *.health.screen.* *.platform.verify.*",
    "a limit that the sample keeps within": "addressing.* *.racks.r.power *.racks.r.cooling* "
    "*.max_weight *.holds *.osd.per_rack *.floor.* *.checks.* *.nfs.pool *.read_ahead *.readers_per_gpu",
    "the sample gives the default": "*.storage.breakout *.storage.planes *.management.switch "
    "*.compute.topology *.management.nos *.nvidia.source *.nvidia.gpudirect *.device_plugin.enabled "
    "*.platform.default *.loki.state",
    "another key of the sample goes before it": "*.software.mirror *.image_mirrors.* "
    "*.switches.tacacs.*",
    "true of what the site runs": "*.jobset.namespace *.vast.address *.theirs.shared *.nos_version",
    "the rule health-unsent reports it": "*.health.notify.*",
}
"""Patterns of the keys whose absence need not show in `OUTPUTS`, by the reason."""


class Trial:
    def __init__(self, folder, tree):
        self.tree, self.project = tree, Project(folder)
        (folder / "ca.pem").write_text("AUTHORITY")
        (folder / "key.pem").write_text("-----BEGIN ENCRYPTED PRIVATE KEY-----\n")
        for path in (folder / "cloud", self.project.kubeconfig("a")):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(KUBECONFIG))
        self.plan = make_plan(parse_spec(json.dumps(tree)))
        self.before = [output(self.project, self.plan) for output in OUTPUTS]

    def changes(self, *keys):
        """Whether the spec is refused, or any output differs, without these keys."""
        try:
            plan = make_plan(parse_spec(json.dumps(without(self.tree, *keys))))
            return any(
                output(self.project, plan) != was
                for output, was in zip(OUTPUTS, self.before, strict=True)
            )
        except BadInputError:
            return True

    @property
    def named(self):
        """The keys that `check` says have no effect."""
        messages = RULES["key-unused"].test(self.plan.clusters["a"], 0)
        names = [name for message in messages for name in message.rpartition(": ")[2].split(", ")]
        return [
            n
            if n.startswith(("central.store", "addressing"))
            else f"clusters.a.{n.replace('*', '0')}"
            for n in names
        ]

    @property
    def expected_to_matter(self):
        named = tuple(f"{key}." for key in self.named)
        excused = " ".join(EXCUSED.values()).split()
        return [
            key
            for key in leaves(self.tree)
            if not f"{key}.".startswith((*named, "clusters.b."))
            and not any(fnmatchcase(key, pattern) for pattern in excused)
        ]
