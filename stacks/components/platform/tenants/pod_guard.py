"""Keeps a tenant's pods to the GPUs that they are allocated, and to those GPUs' share of a node.

A pod is judged where the tenant writes it: alone, or as the template of a Job, Deployment and so
on. The tenant so hears of a refusal at once, and admitted work can always replace its pods.
"""

import json

import pulumi

from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.devices import gpu_offer
from rackwright.plan.nodes.gpu_access import NO_DEVICES, Override, device_variables, overrides
from rackwright.plan.nodes.pod_limits import HELPERS, Limits, default_limits, worker_limits
from rackwright.plan.platform.components import LABEL, namespace_of, pool_selector
from rackwright.plan.platform.queues import FLAVOR, flavor_name, fleet_workers
from rackwright.render.workloads.quantities import canonical

from ...objects import Declarer, Manifest, manifest
from ..admission import named, requests, tenant_policy, validations

_WRITES = ("CREATE", "UPDATE")
_WORKLOADS = [
    requests("", "pods pods/ephemeralcontainers pods/resize replicationcontrollers", _WRITES),
    requests("apps", "deployments replicasets statefulsets daemonsets", _WRITES),
    requests("batch", "jobs cronjobs", _WRITES),
    requests("jobset.x-k8s.io", "jobsets", _WRITES),
]
_RESOURCES = {"memory": "memory", "scratch": "ephemeral-storage"}
_DEVICE_ANNOTATIONS = (
    "([^/]+[.])?cdi[.]k8s[.]io/|(cdi-)?devices[.]nri[.]io|io[.]kubernetes[.]cri-o[.]Devices"
)
"""CRI-O, and containerd's NRI plugins, add the devices that these name."""
_NO_DEVICES = json.dumps(NO_DEVICES)
_ASK = "ask for GPUs under resources.limits"


def declare_pod_guard(declarer: Declarer) -> list[pulumi.Resource]:
    """Declare the policies and default limits on tenants' pods, and return them to wait for."""
    plan, default = declarer.plan, default_limits(declarer.plan)
    needed = overrides(plan)
    variables = named(templates=_templates("object"), containers=_ALL_CONTAINERS)
    tests = validations(_device_tests(needed))
    resources: list[pulumi.Resource] = []
    if default:
        variables += named(pools=_pools(plan), pods=_PODS, placed=_PLACED)
        for key in _RESOURCES:
            variables += named(**{key: _excess(key, default)})
            tests.append(_within_share(key))
        guarded = [name for name, tenant in plan.spec.tenants.items() if not tenant.privileged]
        resources += [declarer.add(_limit_range(tenant, default)) for tenant in guarded]
    conditions = named(tenant=_not_a_controller(declarer), changed=_changed())
    spec = {"matchConditions": conditions, "variables": variables, "validations": tests}
    resources.append(tenant_policy(declarer, "rackwright-tenant-shares", _WORKLOADS, spec))
    if needed:
        resources.append(_guard_sources(declarer, needed))
    return resources


def _limit_range(tenant: str, default: Limits) -> Manifest:
    limits = {
        "type": "Container",
        "default": {name: canonical(getattr(default, key)) for key, name in _RESOURCES.items()},
        "defaultRequest": {"memory": "16M", "ephemeral-storage": "0"},
    }
    return manifest("v1", "LimitRange", "tenant", tenant, spec={"limits": [limits]})


def _templates(of: str) -> str:
    return (
        f"request.kind.kind == 'Pod' ? [{of}] : "
        f"request.kind.kind == 'CronJob' ? [{of}.spec.jobTemplate.spec.template] : "
        f"request.kind.kind == 'JobSet' ? "
        f"{of}.spec.?replicatedJobs.orValue([]).map(j, j.template.spec.template) : "
        f"[{of}.spec.template]"
    )


def _device_annotations(template: str) -> str:
    return (
        f"{template}.?metadata.?annotations.orValue({{}})"
        f".filter(k, k.matches('^({_DEVICE_ANNOTATIONS})'))"
    )


def _not_a_controller(declarer: Declarer) -> str:
    """Return the condition that exempts controllers, whose templates have been judged."""
    parts = [namespace_of(declarer.plan, n) for n in ("jobset", "kueue") if declarer.has(n)]
    namespaces = "|".join(dict.fromkeys(["kube-system", *parts]))
    pattern = f"^system:(kube-controller-manager$|serviceaccount:({namespaces}):)"
    return f"!request.userInfo.username.matches('{pattern}')"


def _changed() -> str:
    """Return the condition under which an update is judged.

    Work that is older than a limit can still be scaled, labelled, restarted and deleted.
    """
    fields = ("containers", "initContainers", "ephemeralContainers", "resources")
    of_pod = ", ".join(f"dyn(t.spec.?{field}.orValue(null))" for field in fields)
    judged = (
        f"[request.kind.kind == 'Pod' ? dyn([{of_pod}]) : dyn(t.spec), "
        f"dyn(size({_device_annotations('t')}))]"
    )
    new, old = (f"({_templates(of)}).map(t, {judged})" for of in ("object", "oldObject"))
    return f"oldObject == null || {new} != {old}"


_ALL_CONTAINERS = (
    "variables.templates.map(t, t.spec.containers + t.spec.?initContainers.orValue([]) + "
    "t.spec.?ephemeralContainers.orValue([]))"
)


def _each_container(test: str) -> str:
    return f"variables.containers.all(group, group.all(c, {test}))"


def _amount(quantity: str) -> str:
    return f"quantity(string(dyn({quantity}))).asApproximateFloat()"


def _device_tests(needed: list[Override]) -> dict[str, str]:
    env = "c.?env.orValue([])"
    tests = {
        f"a variable such as NVIDIA_VISIBLE_DEVICES may only be void: {_ASK}": _each_container(
            f"{env}.all(e, !e.name.matches('^({device_variables()})$') || "
            f"!has(e.valueFrom) && e.?value.orValue('') in {_NO_DEVICES})"
        ),
        f"an annotation may not name devices: {_ASK}": (
            f"variables.templates.all(t, size({_device_annotations('t')}) == 0)"
        ),
        f"AMD's own runtime is not for tenants: {_ASK}": (
            "variables.templates.all(t, !t.spec.?runtimeClassName.orValue('').startsWith('amd'))"
        ),
    }
    for override in needed:
        name, test = override.variable, f"{env}.exists(e, e.name == '{override.variable}')"
        if override.unless:
            test += (
                f" || c.?resources.?limits.orValue({{}}).exists(r, r.matches('^{override.unless}$')"
                f" && {_amount('c.resources.limits[r]')} > 0.0)"
            )
        which = "a container that asks for no GPU" if override.unless else "each container"
        message = f"{which} must set {name} to void, or its image could take the node's devices"
        tests[message] = _each_container(test)
        tests[f"a prefix in envFrom may not lead to {name}"] = _each_container(
            "c.?envFrom.orValue([]).all(s, s.?prefix.orValue('') == '' || "
            f"!'{name}'.startsWith(s.prefix))"
        )
    return tests


def _guard_sources(declarer: Declarer, needed: list[Override]) -> pulumi.Resource:
    """Declare the policy against device variables in what `envFrom` can read.

    Such a key would override what the device plugin has set.
    """
    tests = {
        f"no key may be named {name}: {_ASK}": f"!('{name}' in object.?data.orValue({{}}))"
        for name in (override.variable for override in needed)
    }
    matched = [requests("", "secrets configmaps", _WRITES)]
    spec = {"validations": validations(tests)}
    return tenant_policy(declarer, "rackwright-tenant-variables", matched, spec)


def _record(**fields: str) -> str:
    """Return a CEL map of these fields, each as `dyn`, since CEL's maps hold only one type."""
    return "{" + ", ".join(f"'{name}': dyn({value})" for name, value in fields.items()) + "}"


def _pools(plan: ClusterPlan) -> str:
    """Return a CEL list of the worker pools, each with its labels and its limits.

    The pools of the fleet queue's workers are in it too. A job is sent to one of those only if it
    names that pool's accelerator.
    """

    def sizes(limits: Limits) -> str:
        return json.dumps({key: float(getattr(limits, key)) for key in _RESOURCES})

    records = []
    for cluster in (plan, *fleet_workers(plan)):
        for name, limits in worker_limits(cluster).items():
            model = {f"{LABEL}accelerator": cluster.server(name).accelerator or ""}
            selector = pool_selector(plan, name) if cluster is plan else model
            flavor = {} if cluster.spec.adopt else {FLAVOR: flavor_name(cluster, name)}
            resource, _ = gpu_offer(cluster, name) or ("", 0)
            record = _record(
                selector=json.dumps(selector),
                labels=json.dumps(model | flavor | selector),
                here=json.dumps(cluster is plan),
                resource=json.dumps(resource),
                each=sizes(limits.per_gpu or limits.without_gpu),
                without=sizes(limits.without_gpu),
            )
            records += [record] if resource or cluster is plan else []
    return f"[{', '.join(records)}]"


_RUNNING = (
    "(t.spec.containers + t.spec.?initContainers.orValue([])"
    ".filter(c, c.?restartPolicy.orValue('') == 'Always'))"
)
_OFFERS = _record(
    pool="pool",
    gpus=f"{_RUNNING}.map(c, {_amount('c.?resources.?limits[?pool.resource].orValue(0)')}).sum()",
    named="pool.selector.all(k, t.spec.?nodeSelector[?k].orValue(null) == pool.selector[k])",
    open="pool.labels.all(k, t.spec.?nodeSelector[?k].orValue(pool.labels[k]) == pool.labels[k])",
)
_PODS = (
    "variables.templates.map(t, "
    + _record(
        spec="t.spec",
        running=_RUNNING,
        offers=f"variables.pools.map(pool, {_OFFERS}).filter(o, o.pool.here || o.named)",
    )
    + ")"
)
"""For each pod and pool: its GPUs there, and whether its selector names the pool or allows it."""
_PLACED = (
    "variables.pods.map(p, "
    + _record(
        spec="p.spec",
        running="p.running",
        offers="p.offers.exists(o, o.open && o.gpus > 0.0) ? p.offers.filter(o, o.open && "
        "o.gpus > 0.0) : p.offers.exists(o, o.open) ? p.offers.filter(o, o.open) : p.offers",
    )
    + ")"
)
"""As `_PODS`, with only the pools in which the pod could be placed."""


def _excess(key: str, default: Limits) -> str:
    """Return the CEL for the share, in bytes, of each pod that takes more than its share."""
    resource = _RESOURCES[key]

    def taken(of: str) -> str:
        # The default limit is given to every container, so such a one counts by its request.
        limit, request = (f"{of}.?resources.?{p}[?'{resource}']" for p in ("limits", "requests"))
        is_default = f"{_amount(f'{limit}.orValue(0)')} == {float(getattr(default, key))}"
        return _amount(f"({is_default} ? {request}.or({limit}) : {limit}.or({request})).orValue(0)")

    used = (
        f"([p.running.map(c, {taken('c')}).sum(), {taken('p.spec')}] + "
        f"p.spec.?initContainers.orValue([]).map(c, {taken('c')})).max()"
    )
    part = f"double(o.gpus > 0.0 ? o.gpus * o.pool.each.{key} : o.pool.without.{key})"
    share = (
        f"p.offers.exists(o, o.named) ? p.offers.filter(o, o.named).map(o, {part}).max() : "
        f"p.offers.map(o, {part}).min()"
    )
    return (
        f"variables.placed.map(p, [{used}, {share}])"
        f".filter(pair, pair[0] > pair[1] + {float(HELPERS)}).map(pair, pair[1])"
    )


def _within_share(key: str) -> Manifest:
    advice = (
        f"M of {_RESOURCES[key]}: lower its limits, ask for more GPUs, "
        "or name a larger pool in its nodeSelector"
    )
    return {
        "expression": f"size(variables.{key}) == 0",
        "messageExpression": (
            f"'the share of this pod is ' + string(int(variables.{key}[0]) / 1000000) + '{advice}'"
        ),
    }
