"""How Kubernetes learns of a node's devices, whichever vendor's they are."""

from ...objects import EVERYWHERE

PLUGIN_SOCKETS = "/var/lib/kubelet/device-plugins"
DISCOVERY_VALUES = {"worker": {"tolerations": EVERYWHERE}}
"""For the Node Feature Discovery that an operator's chart brings."""
