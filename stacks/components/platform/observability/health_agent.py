"""The node agent as a DaemonSet, for a cluster whose nodes are not ours to install it on."""

import json

import pulumi

from rackwright.agent.health.agent import FOLDER
from rackwright.agent.health.pod_agent import ROOT, STATE, TLS
from rackwright.agent.health.reporting import METRICS_PORT
from rackwright.core.labels import FAULT, WARNING
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.state import adopted_state, as_data
from rackwright.plan.platform.adoption import pool_selectors
from rackwright.plan.platform.components import namespace_of, pools_affinity, watched_pools
from rackwright.render import agent_bundle

from ...certificates import authority, tls_secret
from ...objects import (
    Declarer,
    Manifest,
    app,
    from_field,
    host_path,
    manifest,
    mount,
    rule,
    with_metadata,
)
from ..admission import named, requests, validations
from .monitors import NODE_LABEL, monitor

_NAME, _SERVICE = "health-agent", "rackwright-agents"
_ADMISSION = "admissionregistration.k8s.io/v1"


def declare(declarer: Declarer) -> None:
    """Declare the DaemonSet. A stock Python runs the agent from a ConfigMap."""
    if not declarer.installs(_NAME):
        return
    plan, namespace = declarer.plan, declarer.namespace(_NAME)
    files = agent_bundle.sources(agent_bundle.POD_AGENT) | {
        "pools.json": json.dumps(agent_pools(plan))
    }
    data = {path.replace("/", "."): text for path, text in files.items()}
    issuer, host = authority(declarer), f"{_SERVICE}.{namespace}.svc"
    issued = issuer.issue(_NAME, [host], cluster=plan.name)
    tls = {"server.pem": issued.key + issued.chain, "ca.crt": issuer.trust}
    rights = [rule("", "nodes", "get"), rule("", "nodes/status", "patch")]
    needed = (
        _keep_to_own_node(declarer, namespace),
        declarer.account(_NAME, namespace, rights),
        declarer.add(manifest("v1", "ConfigMap", _NAME, namespace, data=data)),
        declarer.secret(_NAME, namespace, tls),
    )
    container = {
        "name": "agent",
        "image": declarer.tool("python"),
        "command": ["python3", "-BSm", agent_bundle.POD_AGENT, "pools.json"],
        "workingDir": "/program",
        "env": [from_field("NODE", "spec.nodeName"), from_field("POD_IP", "status.podIP")],
        "ports": [{"name": "agent", "containerPort": METRICS_PORT}],
        "resources": {"requests": {"cpu": "10m", "memory": "64M"}},
        # To read the kernel's log, and to open the GPUs without being given one.
        "securityContext": {"privileged": True, "runAsUser": 0},
        "volumeMounts": [
            mount("program", "/program"),
            mount("tls", TLS),
            mount("state", STATE),
            # An operator mounts its driver after this pod has started.
            mount("host", ROOT, readOnly=True, mountPropagation="HostToContainer"),
        ],
    }
    items = [{"key": key, "path": path} for key, path in zip(data, files, strict=True)]
    pod: Manifest = {
        "serviceAccountName": _NAME,
        "priorityClassName": "system-node-critical",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"operator": "Exists"}],  # a fenced node needs its agent in order to return
        "terminationGracePeriodSeconds": 5,
        "containers": [container],
        "volumes": [
            {"name": "program", "configMap": {"name": _NAME, "items": items}},
            {"name": "tls", "secret": {"secretName": _NAME}},
            host_path("state", str(FOLDER), "DirectoryOrCreate"),
            host_path("host", "/"),
        ],
    }
    if affinity := pools_affinity(plan, watched_pools(plan)):
        pod["affinity"] = affinity
    reads = [data, issued.chain, issuer.trust]
    declarer.pods(_NAME, "DaemonSet", _NAME, pod, *needed, reads=reads)
    if declarer.has("monitoring"):
        _scrape(declarer, namespace, host)


def agent_pools(plan: ClusterPlan) -> Manifest:
    """Return what tells each pool's nodes, and the desired state of those that are watched."""
    watched = watched_pools(plan)
    return {
        name: pool | {"state": as_data(adopted_state(plan, name, "")) if name in watched else None}
        for name, pool in pool_selectors(plan).items()
    }


def _keep_to_own_node(declarer: Declarer, namespace: str) -> pulumi.Resource:
    """Declare the policy that lets an agent report only on its own node, which RBAC cannot.

    Without it, whoever took over one node could have all the others fenced.
    """
    bound_to = "request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])"
    ours = json.dumps([FAULT, WARNING])
    variables = named(new="dyn(object)", old="dyn(oldObject)")
    kept = []
    for one, other in (("variables.new", "variables.old"), ("variables.old", "variables.new")):
        kept += [
            f"{one}.{part}.all(key, key == '{free}' || "
            f"key in {other}.{part} && {one}.{part}[key] == {other}.{part}[key])"
            for part, free in (("metadata", "managedFields"), ("status", "conditions"))
        ]
        kept.append(
            f"{one}.status.?conditions.orValue([]).all(c, c.type in {ours} || "
            f"c in {other}.status.?conditions.orValue([]))"
        )
    tests = {
        "an agent reports only on the node that it runs on": f"object.metadata.name in {bound_to}",
        f"an agent changes only the conditions {FAULT} and {WARNING}": " && ".join(kept),
    }
    account, name = f"system:serviceaccount:{namespace}:{_NAME}", f"rackwright-{_NAME}"
    spec = {
        "matchConstraints": {"resourceRules": [requests("", "nodes/status", ["UPDATE"])]},
        "matchConditions": named(agent=f"request.userInfo.username == '{account}'"),
        "variables": variables,
        "validations": validations(tests),
    }
    policy = declarer.add(manifest(_ADMISSION, "ValidatingAdmissionPolicy", name, spec=spec))
    binding = {"policyName": name, "validationActions": ["Deny"]}
    wanted = manifest(_ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding)
    return declarer.add(wanted, policy)


def _scrape(declarer: Declarer, namespace: str, host: str) -> None:
    ports = [{"name": "agent", "port": METRICS_PORT}]
    spec = {"clusterIP": "None", "selector": app(_NAME), "ports": ports}
    service = manifest("v1", "Service", _SERVICE, namespace, spec=spec)
    declarer.add(with_metadata(service, labels=app(_SERVICE)))
    home = namespace_of(declarer.plan, "monitoring")
    login = tls_secret(declarer, _SERVICE, home, common_name="prometheus")
    tls = {
        "serverName": host,
        "ca": {"secret": {"name": _SERVICE, "key": "ca.crt"}},
        "cert": {"secret": {"name": _SERVICE, "key": "tls.crt"}},
        "keySecret": {"name": _SERVICE, "key": "tls.key"},
    }
    scrape = {
        "namespaceSelector": {"matchNames": [namespace]},
        "selector": {"matchLabels": app(_SERVICE)},
        "endpoints": [
            {"port": "agent", "scheme": "https", "tlsConfig": tls, "relabelings": [NODE_LABEL]}
        ],
    }
    wanted = monitor("ServiceMonitor", _SERVICE, home, scrape)
    declarer.add(wanted, login.resource, declarer.releases.get("monitoring"))
