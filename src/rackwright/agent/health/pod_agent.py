"""The node agent in a pod. Usage: python3 -m rackwright.agent.health.pod_agent SETTINGS_FILE

It has its service account's credentials, which an admission policy keeps to its own Node.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

from rackwright.agent.health import reporting
from rackwright.agent.health.agent import BOOT_ID, Agent
from rackwright.agent.health.host import Host
from rackwright.agent.kube import Api, ApiError, HttpApi, Item, log
from rackwright.agent.node_pools import offers_gpus, pool_of
from rackwright.agent.state.node import NodeState
from rackwright.core.decoding import decode

ROOT, STATE, TLS = "/host", "/state", "/tls"
DRIVER_SECONDS = 1200
"""From boot. NVIDIA's operator gives its own driver container as long."""
_LOOK_SECONDS = 30


def own_state(api: Api, name: str, pools: Item, uptime: float) -> NodeState | None:
    """Return the node's desired state, or None while it is not to be examined.

    A cloud's node installs its driver after it has joined, and would look broken until then.
    """
    node = api.request("GET", f"/api/v1/nodes/{name}")
    pool = pool_of(node, pools)
    if not (pool and pools[pool]["state"] and (offers_gpus(node) or uptime > DRIVER_SECONDS)):
        return None
    return decode(NodeState, pools[pool]["state"] | {"name": name})


def _await_state(api: Api, name: str, pools: Item) -> NodeState:
    log(f"waiting for {name} to be in a pool with GPUs, and to have its driver")
    while True:
        try:
            if state := own_state(api, name, pools, time.monotonic()):
                log(f"examining {name}, of the pool {state.pool}")
                return state
        except ApiError as error:
            log(f"its Node cannot be read: {error}")
        time.sleep(_LOOK_SECONDS)


def main(path: str) -> None:
    """Serve metrics, wait until the node is to be examined, and then run the agent for ever."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # process 1 has no default
    pools, env = json.loads(Path(path).read_text()), os.environ
    api = HttpApi.in_pod(env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"])
    agent: Agent | None = None
    listening = (
        env["POD_IP"],
        reporting.METRICS_PORT,
        Path(TLS),
        lambda: agent.page if agent else "",
    )
    threading.Thread(target=reporting.serve, args=listening, daemon=True).start()
    state, boot = _await_state(api, env["NODE"], pools), Path(ROOT + BOOT_ID).read_text().strip()
    agent = Agent(state, api, Path(STATE), f"{ROOT}/dev/kmsg", boot, Host(ROOT))
    agent.run()


if __name__ == "__main__":
    main(sys.argv[1])
