"""The programs that kube-prometheus-stack runs, and images of them under the chart's names."""

from pathlib import Path

from rackwright.lab.go_programs import go_program, pinned_module
from rackwright.lab.images.charts import controller
from rackwright.lab.images.containers import Registry
from rackwright.lab.images.recipes import KUBERNETES, cache_name, kubernetes_programs
from rackwright.plan.platform.components import COMPONENTS
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.go_compiler import compiler

from system_support import debian_image

PROMETHEUS, ALERTMANAGER = "v2.53.3", "v0.28.1"
"""Debian 13's. The Prometheus of Debian 12 cannot discover targets in Kubernetes."""
_OPERATOR = "github.com/prometheus-operator/prometheus-operator/cmd"
_FROM_GO = {
    "operator": f"{_OPERATOR}/operator",
    "prometheus-config-reloader": f"{_OPERATOR}/prometheus-config-reloader",
    "kube-state-metrics": "k8s.io/kube-state-metrics/v2",
}
_CERTGEN = Path(__file__).with_name("simulated_certgen.sh")


def go_programs():
    module = pinned_module("monitoring")

    def build(folder):
        with compiler(folder, print) as go:
            for name, package in _FROM_GO.items():
                go.build(module, package, folder / name)

    return cached(cache_name("monitoring-programs", module.folder / "go.sum"), build)


def debian_root():
    return debian_image("trixie", "prometheus,prometheus-alertmanager,busybox-static,openssl")


def _busybox(folder, program):
    """As the official image, with a link for each applet."""
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/busybox").write_bytes(program.read_bytes())
    (folder / "bin/busybox").chmod(0o755)
    for applet in set(run([program, "--list"]).split()) - {"busybox"}:
        (folder / "bin" / applet).symlink_to("busybox")
    (folder / "tmp").mkdir()
    (folder / "tmp").chmod(0o1777)
    return folder


def registry():
    """A folder for the lab's mirror. The tags are those that the pinned charts ask for."""
    built, root, kubectl = go_programs(), debian_root(), kubernetes_programs(print) / "kubectl"
    alone = {
        "prometheus-operator/prometheus-operator:v0.93.1": built / "operator",
        "prometheus-operator/prometheus-config-reloader:v0.93.1": (
            built / "prometheus-config-reloader"
        ),
        "kube-state-metrics/kube-state-metrics:v2.20.0": built / "kube-state-metrics",
        "prometheus/node-exporter:v1.12.1-distroless": (
            go_program("node_exporter", print) / "node_exporter"
        ),
    }
    managers = {name: controller(name, print) / name for name in ("kueue", "jobset")}

    def build(folder):
        images = Registry(folder)
        for name, program in alone.items():
            path = f"bin/{program.name}"
            images.add(name, [images.layer({path: program})], [f"/{path}"], user="65534")
        for name, program in managers.items():
            tag = f"{name}/{name}:v{COMPONENTS[name].chart.version}"
            images.add(tag, [images.layer({"manager": program})], user="65532")
        shell = _busybox(folder / "busybox", root / "usr/bin/busybox")
        images.add("busybox:1.37", [images.layer({".": shell})])
        base = images.layer({".": root})
        images.add(f"prometheus/prometheus:{PROMETHEUS}", [base], ["prometheus"])
        images.add(f"prometheus/alertmanager:{ALERTMANAGER}", [base], ["prometheus-alertmanager"])
        client = [base, images.layer({"usr/bin/kubectl": kubectl, "certgen": _CERTGEN})]
        images.add(f"kubectl:v{KUBERNETES}", client)
        images.add("simulated-webhook-certgen:1", client, ["bash", "/certgen"])

    inputs = map(str, (root, kubectl, *alone.values(), *managers.values()))
    return cached(cache_name("monitoring", Path(__file__), _CERTGEN, *inputs), build)


if __name__ == "__main__":
    registry()
