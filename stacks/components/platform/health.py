"""The fencing controller, and what screening in pods needs."""

import json

import pulumi

from rackwright.agent.health.reporting import METRICS_PORT
from rackwright.agent.screening.pods import SERVICE
from rackwright.core.labels import KIND
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes import health
from rackwright.plan.nodes.power_off import bmc_login
from rackwright.plan.platform.components import (
    SYSTEM_NAMESPACE,
    installs,
    namespace_of,
    pool_selector,
)
from rackwright.render import agent_bundle
from rackwright.render.monitoring import rule_groups
from rackwright.render.workloads.pods import CONFIG, SSH_SECRET, scripts
from rackwright.render.workloads.screening import screening_pod

from ..certificates import tls_secret
from ..credentials import Credentials
from ..objects import (
    RBAC,
    UNPRIVILEGED,
    Declarer,
    Manifest,
    app,
    from_environment,
    manifest,
    mount,
    rule,
    with_metadata,
)
from .observability.monitors import NODE_LABEL, monitor

_NAME = health.CONTROLLER
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_EVERYWHERE = [
    rule("", "nodes", "get list watch patch"),
    rule("", "pods", "list watch patch delete"),
    rule("", "pods/status", "patch"),
    rule("", "pods/eviction", "create"),
    rule("", "events", "list"),
    rule("batch", "jobs", "list watch"),
    rule("jobset.x-k8s.io", "jobsets", "list watch"),
    rule("kueue.x-k8s.io", "workloads", "list watch patch"),
]
_AT_HOME = [
    rule("", "configmaps", "get create update"),
    rule("", "pods", "create deletecollection"),
    rule("", "pods/log", "get"),
    rule("coordination.k8s.io", "leases", "get create update"),
]


def declare_health(declarer: Declarer, credentials: Credentials) -> None:
    """Declare the fencing controller, screening and the agents' scraping, if there is `health`."""
    plan = declarer.plan
    if not plan.spec.health:
        return
    if health.screened_in_pods(plan):
        _screening(declarer, credentials)
    if declarer.has("monitoring") and not plan.spec.adopt:
        _scrape_agents(declarer)
    _controller(declarer)


def settings(plan: ClusterPlan) -> Manifest:
    """Return the fencing controller's settings, with each worker pool's selector and screening."""
    spec = plan.spec.health
    assert spec
    pools: dict[str, Manifest] = {
        name: {"selector": pool_selector(plan, name), "gpus": name in health.screened_pools(plan)}
        for name, pool in plan.spec.pools.items()
        if pool.role == "worker"
    }
    for name in health.screened_in_pods(plan):
        pools[name] |= {"template": screening_pod(plan, name)}
        pools[name] |= health.screening_standard(plan, name)
    limits = spec.screen.model_dump(include={"tolerance", "timeout"}) if spec.screen else {}
    rules = spec.model_dump(include={"fence", "limit", "silent_after"})
    if not health.has_agents(plan):
        rules["agents"] = False
    if url := health.alertmanager(plan):
        ours = {r["alert"] for group in rule_groups() for r in group["rules"] if "alert" in r}
        # A site's own Alertmanager has the site's alerts too, and receivers for them.
        names = None if installs(plan, "monitoring") else sorted(ours)
        rules["alertmanager"] = {"url": url, "names": names}
        if health.openshift_alertmanager(plan):
            rules["alertmanager"]["account"] = _ACCOUNT
    return {"cluster": plan.name, "namespace": SYSTEM_NAMESPACE, "pools": pools} | rules | limits


def _receivers(declarer: Declarer) -> Manifest:
    return {
        name: {
            "audience": audience,
            "type": receiver.type,
            "events": receiver.events,
            "url": from_environment(receiver.url_env),
            "secret": receiver.secret_env and from_environment(receiver.secret_env),
            "ca": receiver.ca and declarer.read(receiver.ca),
        }
        for name, (audience, receiver) in health.receivers(declarer.plan).items()
    }


def _bmc_login(declarer: Declarer) -> Manifest | None:
    if not (login := bmc_login(declarer.plan)):
        return None
    return {
        "user": login.user,
        "password": from_environment(login.password_env),
        "port": login.port,
        "ca": login.ca and declarer.read(login.ca),
    }


def _controller(declarer: Declarer) -> None:
    """Declare the fencing controller.

    A stock Python runs it from a ConfigMap, so that it needs no image of ours.
    """
    plan = declarer.plan
    files = agent_bundle.sources(agent_bundle.CONTROLLER) | {
        "settings.json": json.dumps(settings(plan))
    }
    data = {path.replace("/", "."): text for path, text in files.items()}
    secrets = {
        "receivers.json": json.dumps(_receivers(declarer)),
        "bmc.json": json.dumps(_bmc_login(declarer)),
    }
    role = manifest(f"{RBAC}/v1", "Role", _NAME, SYSTEM_NAMESPACE, rules=_AT_HOME)
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": _NAME},
        "subjects": [{"kind": "ServiceAccount", "name": _NAME, "namespace": SYSTEM_NAMESPACE}],
    }
    secret = declarer.secret(_NAME, SYSTEM_NAMESPACE, secrets)
    needed = (
        declarer.account(_NAME, SYSTEM_NAMESPACE, _EVERYWHERE),
        declarer.add(
            manifest(f"{RBAC}/v1", "RoleBinding", _NAME, SYSTEM_NAMESPACE, **binding),
            declarer.add(role),
        ),
        declarer.add(manifest("v1", "ConfigMap", _NAME, SYSTEM_NAMESPACE, data=data)),
        secret,
    )
    container = {
        "name": "controller",
        "image": declarer.tool("python"),
        "command": [
            "python3",
            "-BSm",
            agent_bundle.CONTROLLER,
            "settings.json",
            *(f"/secret/{name}" for name in secrets),
        ],
        "workingDir": "/program",
        "resources": {"requests": {"cpu": "50m", "memory": "100M"}},
        "securityContext": UNPRIVILEGED | {"runAsUser": 65534, "readOnlyRootFilesystem": True},
        "volumeMounts": [mount("program", "/program"), mount("secret", "/secret")],
    }
    items = [{"key": key, "path": path} for key, path in zip(data, files, strict=True)]
    apart = {"labelSelector": {"matchLabels": app(_NAME)}, "topologyKey": "kubernetes.io/hostname"}
    pod = {
        "serviceAccountName": _NAME,
        "priorityClassName": "system-cluster-critical",
        "containers": [container],
        "volumes": [
            {"name": "program", "configMap": {"name": _NAME, "items": items}},
            {"name": "secret", "secret": {"secretName": _NAME}},
        ],
        "topologySpreadConstraints": [
            apart | {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
        ],
    }
    # The standby takes over when the leader's own node is the one that has died.
    reads = [data, pulumi.Output.secret(secrets)]
    declarer.pods(
        None, "Deployment", _NAME, pod, *needed, reads=reads, namespace=SYSTEM_NAMESPACE, replicas=2
    )


def _screening(declarer: Declarer, credentials: Credentials) -> None:
    names = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {KIND: "screening"}}
    declarer.add(manifest("v1", "Service", SERVICE, SYSTEM_NAMESPACE, spec=names))
    declarer.add(manifest("v1", "ConfigMap", CONFIG, SYSTEM_NAMESPACE, data=scripts()))
    declarer.secret(SSH_SECRET, SYSTEM_NAMESPACE, credentials.ssh_key(None))


def _scrape_agents(declarer: Declarer) -> None:
    """Have Prometheus scrape the node agents.

    The node exporter's pods have their nodes' addresses, on which the agents listen too.
    """
    namespace, name = namespace_of(declarer.plan, "monitoring"), "rackwright-agents"
    spec = {
        "clusterIP": "None",
        "selector": app("prometheus-node-exporter"),
        "ports": [{"name": "agent", "port": METRICS_PORT}],
    }
    declarer.add(
        with_metadata(manifest("v1", "Service", name, namespace, spec=spec), labels=app(name))
    )
    login = tls_secret(declarer, name, namespace, common_name="prometheus")
    tls = {
        "ca": {"secret": {"name": name, "key": "ca.crt"}},
        "cert": {"secret": {"name": name, "key": "tls.crt"}},
        "keySecret": {"name": name, "key": "tls.key"},
    }
    scrape = {
        "selector": {"matchLabels": app(name)},
        "endpoints": [
            {"port": "agent", "scheme": "https", "tlsConfig": tls, "relabelings": [NODE_LABEL]}
        ],
    }
    wanted = monitor("ServiceMonitor", name, namespace, scrape)
    declarer.add(wanted, login.resource, declarer.releases.get("monitoring"))
