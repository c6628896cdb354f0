"""The Xids for which NVIDIA's device plugin withdraws a GPU.

Left to itself, it does so for all but six codes, and until it is restarted. A program's own error
would then cost a node a GPU, and nothing would repair a node that the health agent finds sound.
"""

from rackwright.agent.health.kernel_log import ALWAYS_FENCE, NO_ALERT
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.health import has_agents

from ...objects import Manifest

_CODES = range(1, 200)
"""NVIDIA's catalogue ends at 172. The plugin's word for all codes allows no exception."""
_CONTAINED = (63, 92, 94)
"""Memory errors after which NVIDIA's catalogue leaves the GPU in service."""


def xid_variables(plan: ClusterPlan) -> list[Manifest]:
    """Return the plugin's variables that list the Xids that do, and do not, withdraw a GPU."""
    health = plan.spec.health
    if health and health.fence and has_agents(plan):
        withdraws = {code: code in ALWAYS_FENCE for code in _CODES}
    else:  # nothing else keeps work off a GPU whose error is of an unknown kind
        withdraws = dict.fromkeys((*NO_ALERT, *_CONTAINED), False)
    if health:
        withdraws |= {int(code): level == "fence" for code, level in health.xids.items()}
        if level := health.findings.get("xid"):
            withdraws = dict.fromkeys((*_CODES, *withdraws), level == "fence")
    lists = {
        name: ",".join(str(code) for code in sorted(withdraws) if withdraws[code] == wanted)
        for name, wanted in (("DP_DISABLE_HEALTHCHECKS", False), ("DP_ENABLE_HEALTHCHECKS", True))
    }
    return [{"name": name, "value": codes} for name, codes in lists.items() if codes]
