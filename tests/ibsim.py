"""Real OpenSM and diagnostic tools on a fabric that ibsim simulates, in namespaces of their own."""

import subprocess
from collections import defaultdict

from rackwright.lab.images.recipes import bootstrap, cache_name
from rackwright.runners.tools.cache import cached

PACKAGES = "ibsim-utils,libumad2sim0,opensm,infiniband-diags"
# ibsim's fastest lane is HDR, so the simulated fabric is 64 ports of 200G.
CATALOG = {"switches": {"hdr64": {"like": "qm8700", "ports": 64}}}

_INSIDE = """
set -e
mkdir -p /tmp/osm && cd /mnt && mkfifo /tmp/console && exec 7<>/tmp/console
export OSM_CACHE_DIR=/tmp/osm OSM_TMP_DIR=/tmp/osm
stdbuf -oL ibsim -s -N 4096 topology <&7 >ibsim.log 2>&1 &
for _ in $(seq 300); do grep -q 'simulator ready' ibsim.log && break; sleep 0.1; done
ibsim-run opensm --once -F /etc/opensm/opensm.conf -e -f /mnt/opensm.log >/dev/null
ibsim-run ibnetdiscover >ibnetdiscover.txt
ibsim-run ibnetdiscover --ports >ports.txt
ibsim-run iblinkinfo >iblinkinfo.txt
ibsim-run iblinkinfo -l >iblinkinfo-lines.txt
"""
_OUTSIDE = """
set -e
mount --bind "$2" "$1/mnt" && mount --bind "$3" "$1/etc/opensm"
mount -t tmpfs tmpfs "$1/tmp" && mount -t proc proc "$1/proc"
exec chroot "$1" bash -c "$4"
"""
FORMS = ("ibnetdiscover.txt", "ports.txt", "iblinkinfo.txt", "iblinkinfo-lines.txt")


def root():
    def build(folder):
        bootstrap(folder / "root", "essential", PACKAGES, lambda _: None)
        (folder / "root/etc/opensm").mkdir(exist_ok=True)

    return cached(cache_name("ibsim", PACKAGES), build) / "root"


def links_of(plan):
    """As a list that a test can miswire: [near end, far end, width and speed]."""
    return [[cable.a[:2], cable.b[:2], "4xHDR"] for cable in plan.networks["compute"].cables]


def topology(plan, links):
    switches = {switch.name for switch in plan.switches}

    def node_and_port(end):
        return end if end[0] in switches else (f"{end[0]} {end[1]}", "1")

    records = defaultdict(list)
    for a, b, rate in links:
        for near, far in ((a, b), (b, a)):
            (node, port), (far_node, far_port) = node_and_port(near), node_and_port(far)
            records[node].append(f'[{port}]\t"{far_node}"[{far_port}]\t# lid 0 {rate}')
    return "".join(
        "\n".join(
            [f'Switch\t64 "{node}"' if node in switches else f'Hca\t1 "{node}"', *lines, "\n"]
        )
        for node, lines in records.items()
    )


def simulate(folder, plan, links, opensm_files, more=""):
    """Leaves OpenSM's log and each of `FORMS` in `folder`."""
    folder.mkdir()
    (folder / "topology").write_text(topology(plan, links))
    namespaces = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
    command = [*namespaces, "sh", "-c", _OUTSIDE, "-", root(), folder, opensm_files, _INSIDE + more]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return (folder / "opensm.log").read_text()
