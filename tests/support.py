"""Specs and plans for tests."""

import hashlib
import json
import os
from pathlib import Path

import pytest
import yaml

from rackwright.core.errors import BadInputError
from rackwright.plan import make_plan
from rackwright.project import Project
from rackwright.project.lockfile import dumps, loads
from rackwright.spec import parse_spec

INFINIBAND = {"type": "infiniband", "switch": "qm9700"}
ROCE = {"type": "roce", "switch": "sn5600"}
CONTROL = {"server": "cpu-80", "count": 1, "role": "control-plane"}


def skip_unless_ci(reason):
    """Under .ci/run a missing tool is a failure, so that a skip cannot hide there."""
    (pytest.fail if os.environ.get("RACKWRIGHT_NO_SKIP") else pytest.skip)(reason)


# Resolved now, because tests change the working directory.
_REFERENCE = (
    os.environ.get("RACKWRIGHT_REFERENCE") and Path(os.environ["RACKWRIGHT_REFERENCE"]).resolve()
)


def reference(path):
    if not _REFERENCE:
        pytest.skip("RACKWRIGHT_REFERENCE does not name the folder of captured output")
    return _REFERENCE / "captures" / path


def upstream(path):
    """Charts' values and CRDs, at the pinned versions."""
    return reference("").parent / "upstream" / path


_CHARTS = os.environ.get("RACKWRIGHT_CHARTS") and Path(os.environ["RACKWRIGHT_CHARTS"]).resolve()


def pinned_charts():
    """The makers' charts, as NAME-VERSION.tgz. Like the reference, they are never in a checkout."""
    if not _CHARTS:
        pytest.skip("RACKWRIGHT_CHARTS does not name a folder of the pinned charts")
    return _CHARTS


def gpus(count, server="dgx-h100", **more):
    return {"server": server, "count": count, **more}


def cluster(pools, compute=INFINIBAND, **sections):
    """`pools` is a node count, or the pools by name."""
    pools = {"gpu": gpus(pools)} if isinstance(pools, int) else pools
    fabrics = ({"compute": compute} if compute else {}) | sections.pop("fabrics", {})
    return {"pools": pools, "fabrics": fabrics, **sections}


def fleet(*clusters, **top):
    """The text of a spec whose clusters are called a, b, ..."""
    document = {
        "version": 1,
        "name": "acme",
        "clusters": dict(zip("abcdef", clusters, strict=False)),
    }
    if any("adopt" in one or "control-plane" in str(one.get("pools")) for one in clusters):
        document["recovery"] = {"recipients": "recovery.pub"}
    return yaml.safe_dump(document | top, sort_keys=False)


def plan_of(text, after=None):
    """`after` is the plan that was locked before. Its lock goes through its file format."""
    return make_plan(parse_spec(text), after and loads(dumps(after.lock), Path("fleet.lock")))


def planned(*args, **sections):
    return plan_of(fleet(cluster(*args, **sections))).clusters["a"]


def as_released(path):
    """Lock a spec in format 1, as Rackwright 0.1 did, and return its project."""
    project = Project(path)
    body = project.plan().lock.model_dump(mode="json")
    clusters = {}
    for name, part in body["clusters"].items():
        own = {key: part[key] for key in ("pools", "networks", "existing", "racks", "blocks")}
        checksum = hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()[:16]
        clusters[name] = own | {"checksum": checksum}
    project.lock_path.write_text(json.dumps({"version": 1, "clusters": clusters}))
    return project


def refusal(text, after=None):
    with pytest.raises(BadInputError) as caught:
        plan_of(text, after)
    return str(caught.value)


def count_switches(plan, tier, fabric="compute"):
    return sum(switch.fabric == fabric and switch.tier == tier for switch in plan.switches)


def count_cables(plan, upper_tier, fabric="compute"):
    tiers = {switch.name: switch.tier for switch in plan.switches}
    return sum(c.fabric == fabric and tiers[c.b.device] == upper_tier for c in plan.cables)
