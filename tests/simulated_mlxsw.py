"""SIMULATED: the tools through which a Linux switch's ASIC is set up, and the mlxsw driver behind them.

The ports are veths in a namespace of their own, and `ip` and `sysctl` are real. The real `tc` reads
each request, though the kernel may lack the queue. The requests are then replayed against the rules
of Linux's drivers/net/ethernet/mellanox/mlxsw (spectrum_buffers.c, spectrum_dcb.c, spectrum_qdisc.c).
"""

import os
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field

SHARED_BUFFER = 60_817_392
INGRESS_POOLS, EGRESS_POOLS = range(4), range(4, 8)

_TOOL = """#!/bin/sh
echo "${0##*/} $*" >>"$STATE/requests"
case "${0##*/} $*" in
"ethtool -i "*) printf 'driver: %s\\nbus-info: 0000:06:00.0\\n' "$DRIVER" ;;
"ethtool swp"*) printf '\\tSpeed: Unknown!\\n' ;;
"dcb -N app show "*) echo "dscp-prio $OLD_DSCPS" ;;
"devlink sb show pci/0000:06:00.0") printf '%s:\\n  sb 0 size %s ing_pools 5 eg_pools 6 ing_tcs 8 eg_tcs 16\\n' "$3" "$BUFFER" ;;
"devlink port split "*)
    ip link delete "$3"
    for part in $(seq 0 $(($5 - 1))); do ip link add "$3s$part" type veth peer name "x$3s$part"; done ;;
"devlink port unsplit "*)
    for part in 0 1 2 3; do ip link delete "${3%s0}s$part" 2>/dev/null; done
    ip link add "${3%s0}" type veth peer name "x${3%s0}" ;;
"tc "*)
    said=$("$TC" "$@" 2>&1) || case $said in
        *"qdisc kind is unknown"* | *"Failed to find specified qdisc"*) ;;
        *) echo "$said" >&2; exit 1 ;;
    esac ;;
esac
"""
_RUN = """
for port in $PORTS; do ip link add "$port" type veth peer name "x$port"; done
sh "$STATE/script"; status=$?
cat /proc/sys/net/ipv4/ip_forward_update_priority >"$STATE/update_priority"
ip -oneline link >"$STATE/links"
exit $status
"""


def _pairs(words):
    return dict(word.split(":") for word in words if ":" in word)


@dataclass
class Port:
    dscps: dict = field(default_factory=dict)
    bands: list = field(default_factory=list)
    """Each priority's band. Band n is traffic class 7 - n."""
    marking: set = field(default_factory=set)
    buffers: dict = field(default_factory=dict)
    sizes: dict = field(default_factory=dict)
    paused: set = field(default_factory=set)
    quotas: dict = field(default_factory=dict)
    bound: dict = field(default_factory=dict)
    negotiates: bool = True


class Switch:
    """A switch on which a script has run."""

    def __init__(self, folder, script, ports, old_dscps="", driver="mlxsw_spectrum3"):
        (folder / "bin").mkdir(parents=True)
        for tool in ("dcb", "devlink", "ethtool", "tc", "udevadm"):
            (folder / "bin" / tool).write_text(_TOOL)
            (folder / "bin" / tool).chmod(0o755)
        (folder / "script").write_text(script)
        env = {
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "STATE": str(folder),
            "PORTS": " ".join(ports),
            "OLD_DSCPS": old_dscps,
            "TC": shutil.which("tc"),
            "DRIVER": driver,
            "BUFFER": str(SHARED_BUFFER),
        }
        command = ["unshare", "--net", "sh", "-c", _RUN]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        self.status, self.errors = done.returncode, done.stderr
        self.links = (folder / "links").read_text()
        self.routing_resets_priority = (folder / "update_priority").read_text() == "1\n"
        self.pools = {
            0: (SHARED_BUFFER - 256_000, "dynamic"),
            4: (SHARED_BUFFER - 256_000, "dynamic"),
        }
        self.ports = defaultdict(lambda: Port(dscps=_pairs(old_dscps.split())))
        for request in (folder / "requests").read_text().splitlines():
            self._take(request.split())

    def _threshold(self, pool, threshold):
        assert self.pools[int(pool)][1] == "static" or 3 <= int(threshold) <= 16
        return int(threshold)

    def _take(self, words):
        match words:
            case ["dcb", "app", "replace", "dev", port, "dscp-prio", *entries]:
                self.ports[port].dscps |= _pairs(entries)
            case ["dcb", "app", "del", "dev", port, "dscp-prio", entry]:
                kept = self.ports[port].dscps.items() - _pairs([entry]).items()
                self.ports[port].dscps = dict(kept)
            case ["dcb", "pfc", "set", "dev", port, "prio-pfc", "all:off", *entries]:
                self.ports[port].paused = set(_pairs(entries))
            case ["dcb", "buffer", "set", "dev", port, "prio-buffer", *rest]:
                assert self.ports[port].bands, "buffers are set by hand only under a qdisc"
                at = rest.index("buffer-size")
                self.ports[port].buffers, self.ports[port].sizes = (
                    _pairs(rest[:at]),
                    _pairs(rest[at:]),
                )
            case ["tc", "qdisc", "replace", "dev", port, "root", *rest]:
                self.ports[port].bands = [int(band) for band in rest[rest.index("priomap") + 1 :]]
            case ["tc", "qdisc", "replace", "dev", port, "parent", parent, "red", *_, "ecn"]:
                self.ports[port].marking.add(int(parent.partition(":")[2]) - 1)
            case ["devlink", "sb", "pool", "set", _, "pool", pool, "size", size, "thtype", kind]:
                assert int(size) <= SHARED_BUFFER
                self.pools[int(pool)] = int(size), kind
            case ["devlink", "sb", "port", "pool", "set", port, "pool", pool, "th", threshold]:
                self.ports[port].quotas[int(pool)] = self._threshold(pool, threshold)
            case [
                "devlink",
                "sb",
                "tc",
                "bind",
                "set",
                port,
                "tc",
                tc,
                "type",
                way,
                "pool",
                pool,
                "th",
                threshold,
            ]:
                assert int(pool) in (INGRESS_POOLS if way == "ingress" else EGRESS_POOLS)
                self.ports[port].bound[way, int(tc)] = int(pool), self._threshold(pool, threshold)
            case ["ethtool", "-s", port, "speed", _, "autoneg", state]:
                self.ports[port].negotiates = state == "on"

    def losses(self, name, dscp, mtu):
        """List the reasons why a port would drop, or fail to mark, packets of a DSCP."""
        port = self.ports[name]
        priority = port.dscps.get(str(dscp), "0")
        band, buffer = port.bands[int(priority)], port.buffers.get(priority, "0")
        inward, _ = port.bound.get(("ingress", int(buffer)), (0, 0))
        outward, limit = port.bound.get(("egress", 7 - band), (4, 0))
        limit = min(limit, port.quotas.get(outward, 0), self.pools[outward][0])
        leaves_as = max((int(d) for d, p in port.dscps.items() if p == priority), default=0)
        reasons = {
            "routing changes its priority": self.routing_resets_priority,
            "it leaves with another DSCP": leaves_as != dscp,
            "no PFC": priority not in port.paused,
            "no ECN": band not in port.marking,
            "no headroom": buffer == "0" or int(port.sizes.get(buffer, 0)) <= 2 * mtu,
            "no ingress pool": inward == 0 or not port.quotas.get(inward),
            "the ingress pools overlap": sum(self.pools.get(n, (0,))[0] for n in INGRESS_POOLS)
            > SHARED_BUFFER,
            "the egress queue fills first": limit < self.pools[inward][0],
        }
        return [reason for reason, holds in reasons.items() if holds]
