"""Recognises the operators and drivers of which a cluster can have only one."""

import re

from rackwright.agent.kube import Item
from rackwright.plan.platform.adoption import DISCOVERY
from rackwright.spec.components import COMPONENTS, Signature

_DISCOVERY = Signature(r"(ose-)?node-feature-discovery.*|nfd-(master|controller-manager)")


def signatures() -> dict[str, Signature]:
    """Return the signature of each component that has one, and Node Feature Discovery's."""
    known = {
        name: component.signature for name, component in COMPONENTS.items() if component.signature
    }
    return known | {DISCOVERY: _DISCOVERY}


def matches(signature: Signature, workload: Item) -> bool:
    """Return whether a Deployment or DaemonSet has this signature.

    Name, images and chart are all tried, since OpenShift's images are known only by digest, and
    a Helm release renames workloads.
    """
    images = (c.get("image", "") for c in workload["spec"]["template"]["spec"]["containers"])
    names = [re.split("[:@]", image.rpartition("/")[2])[0] for image in images]
    chart = workload["metadata"].get("labels", {}).get("helm.sh/chart", "")
    return bool(signature.chart and re.fullmatch(rf"{signature.chart}-v?\d.*", chart)) or any(
        re.fullmatch(signature.names, name) for name in (workload["metadata"]["name"], *names)
    )
