"""How the fencing controller reaches the BMC of a node that has gone silent."""

from hashlib import sha256

from rackwright.core import labels
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.spec.access import Bmc


def bmc_login(cluster: ClusterPlan) -> Bmc | None:
    """Return the login that the controller gets, if it is to power nodes off."""
    health = cluster.spec.health
    wanted = health and health.fence and health.power_off and cluster.control_nodes
    return cluster.spec.access.bmc if wanted else None


def bmc_labels(cluster: ClusterPlan, node: Node) -> dict[str, str]:
    """Return the labels that identify a worker's BMC, if the controller may power it off."""
    wanted = node.role == "worker" and node.bmc and bmc_login(cluster)
    return identifying_labels(node) if wanted else {}


def identifying_labels(node: Node) -> dict[str, str]:
    """Return the labels by which the controller finds and recognises a node's BMC.

    A serial number may have characters that a label cannot, and so its digest is given.
    """
    values = {
        labels.BMC: node.bmc and node.bmc.partition("/")[0],
        labels.BMC_FINGERPRINT: node.bmc_fingerprint,
        labels.SERIAL: node.serial and sha256(node.serial.strip().lower().encode()).hexdigest(),
    }
    return {key: value[: labels.LONGEST_VALUE] for key, value in values.items() if value}
