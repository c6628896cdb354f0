"""Zenith's checks."""

from rackwright.agent.check import check
from rackwright.agent.facts import Needs
from rackwright.agent.vendor import NodeVendor

VENDOR = NodeVendor(resource="zenith.example/z", pci_vendor="fffe", hardware_faults="zenith")
NEEDS = Needs({"zenith-smi": ["zenith-smi", "--list"]})


def _needs(state):
    return NEEDS if state.gpus and state.gpus.vendor == "zenith" else None


@check("zenith-inventory", _needs, "zenith_driver", adopted=True, fences=True)
def inventory(state, facts):
    """The number of Zenith accelerators."""
    yield "accelerators", state.gpus.count, len(facts.from_driver("zenith-smi").splitlines())
