"""A Fluent Bit on each node, which sends the containers' output to Loki."""

from rackwright.plan.platform.components import namespace_of
from rackwright.render.jinja import fill

from ...objects import Declarer, from_field, host_path, manifest, mount


def declare(declarer: Declarer) -> None:
    """Declare Fluent Bit's DaemonSet and its configuration, unless the site runs the shipper."""
    if not declarer.installs("log-shipper"):
        return
    name, namespace = "log-shipper", declarer.namespace("log-shipper")
    loki = f"loki.{namespace_of(declarer.plan, 'loki')}.svc"
    data = {"fluent-bit.yaml": fill("monitoring/fluent-bit.yaml.j2", loki=loki)}
    container = {
        "name": "fluent-bit",
        "image": declarer.tool("fluent-bit"),
        "args": ["--config=/etc/rackwright/fluent-bit.yaml"],
        "env": [from_field("NODE", "spec.nodeName")],
        "resources": {"requests": {"cpu": "20m", "memory": "64M"}, "limits": {"memory": "500M"}},
        "volumeMounts": [
            mount("config", "/etc/rackwright"),
            mount("logs", "/var/log/pods", readOnly=True),
            mount("state", "/state"),
        ],
    }
    volumes = [
        {"name": "config", "configMap": {"name": name}},
        host_path("logs", "/var/log/pods"),
        host_path("state", "/var/lib/rackwright/log-shipper", "DirectoryOrCreate"),
    ]
    config = declarer.add(manifest("v1", "ConfigMap", name, namespace, data=data))
    declarer.pods(
        name, "DaemonSet", name, {"containers": [container], "volumes": volumes}, config, reads=data
    )
