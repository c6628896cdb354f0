"""What the idle node agent costs, with all that it starts, on a GPU node of a running lab.

Usage: agent.py [NODE] [SECONDS]. The lab's spec needs `health`.
"""

import json
import sys
import time

from rackwright.lab.control import Lab

LOOK = """
pid=$(systemctl show --value --property=MainPID rackwright-health)
cut -d' ' -f14-17 /proc/$pid/stat; getconf CLK_TCK; awk '/VmHWM/ {print $2}' /proc/$pid/status
"""


def look(node):
    """Seconds of CPU, the agent's own and its children's, and its peak memory."""
    user, system, child_user, child_system, rate, peak = map(int, Lab().shell(node, LOOK).split())
    return (user + system) / rate, (child_user + child_system) / rate, peak * 1024


def main(node="lab-gpu-001", seconds="600"):
    before = look(node)
    time.sleep(int(seconds))
    after = look(node)
    own, tools = (100 * (after[n] - before[n]) / int(seconds) for n in (0, 1))
    shares = {"agent": own, "its tools": tools, "together": own + tools}
    found = {f"% of a core, {name}": round(share, 2) for name, share in shares.items()}
    print(json.dumps(found | {"peak MB": round(after[2] / 1e6, 1)}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
