"""Tenants' quotas, and what the platform needs of the cluster."""

from collections import Counter
from collections.abc import Iterator

from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.devices import SHARED_GPU
from rackwright.plan.platform import components
from rackwright.plan.platform.data_places import DATA, places_in_use, temporary
from rackwright.plan.platform.fitting import home_errors
from rackwright.plan.platform.profile import profiles
from rackwright.plan.platform.queues import allowances, flavors


@rule(
    "quota-oversold",
    "warning",
    reason="Guarantees that add up to more GPUs than there are cannot all be kept.",
    fix="Lower the tenants' 'quota.guaranteed'.",
    threshold="100%",
)
def oversold(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """Tenants are guaranteed more than this part of an accelerator's GPUs."""
    promised: Counter[tuple[str, str]] = Counter()
    for parts in allowances(cluster).values():
        promised.update({key: allowance.guaranteed for key, allowance in parts.items()})
    for flavor in flavors(cluster):
        for resource, total in flavor.capacity.items():
            if resource != SHARED_GPU and (given := promised[flavor.name, resource]) > most * total:
                yield f"{given:,} of {total:,} {flavor.name} GPUs are guaranteed"


@rule(
    "platform-storage",
    "warning",
    reason="A volume on one node's root disk has no copy. In an adopted cluster, the claims wait "
    "for ever if there is no default StorageClass.",
    fix="Set 'platform.storage_class' to a class of the site's, or to NAME-block for a Ceph pool "
    "NAME. Once the places are locked, that is a move. With neither, waive this rule.",
)
def storage(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More of the platform's components than this keep data, and it has no StorageClass."""
    places = {n: p for n, p in places_in_use(cluster).items() if DATA[n].component}
    kept = [n for n, place in places.items() if place.medium != "pod" and not place.storage_class]
    if len({DATA[name].component for name in kept}) > most:
        where = "the default StorageClass" if cluster.spec.adopt else "nodes' root disks"
        yield f"{', '.join(kept)} are kept on {where}"


@rule(
    "platform-data-temporary",
    "warning",
    reason="Rackwright 0.1 kept them in their pod, and they are lost whenever it is replaced. "
    "A lasting volume starts empty, so they are not moved to one unasked.",
    fix="Run: rackwright lock SPEC --upgrade 'data/*' --allow-moves",
)
def temporary_data(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More kinds of the platform's data than this are still in a pod's temporary folder."""
    if len(names := temporary(cluster)) > most:
        yield f"there is no lasting volume for {', '.join(names)}"


@rule(
    "component-held-back",
    "warning",
    reason="A new Rackwright adds no component to a running cluster unasked.",
    fix="Run 'rackwright lock SPEC --upgrade component/NAME', or set 'platform.components.NAME' "
    "to on, off or site.",
)
def held_back(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More components than this are newer than the cluster and have not been asked for."""
    names = components.held_back(cluster)
    for name in names if len(names) > most else ():
        risk = components.COMPONENTS[name].protects
        yield f"{name} is not installed" + (f", so {risk}" if risk else "")


@rule(
    "dev-home",
    "error",
    reason="A dev machine restarts when its node is drained or its settings change.",
    fix="Give the tenant a shared volume called 'home', or name one with the machine's 'home'.",
)
def dev_home(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More of the spec's dev machines than this have no lasting volume for their home."""
    tenants = [name for name, tenant in cluster.spec.tenants.items() if tenant.dev]
    messages = [
        f"{tenant}'s {name}: {mistake.message}"
        for tenant, profile in (profiles(cluster, tenants) if tenants else {}).items()
        for name, dev in cluster.spec.tenants[tenant].dev.items()
        for mistake in home_errors(dev, profile)
    ]
    yield from messages if len(messages) > most else ()


@rule(
    "platform-namespace",
    "error",
    reason="A tenant could read the component's secrets and take its place.",
    fix="Rename the tenant, or give the component another 'namespace'.",
)
def namespace(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More tenants than this have the name of a component's namespace."""
    present = [name for name in components.COMPONENTS if components.has(cluster, name)]
    taken = {components.namespace_of(cluster, name): name for name in present}
    clashes = [tenant for tenant in cluster.spec.tenants if tenant in taken]
    if len(clashes) > most:
        yield from (f"the tenant {name} has the namespace of {taken[name]}" for name in clashes)


@rule(
    "pool-without-selector",
    "warning",
    reason="A job that asks for the pool, or for its accelerator, can be placed on any node.",
    fix="Give the pool a 'selector' with labels that only its nodes have.",
)
def without_selector(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """In an adopted cluster of several pools, more of them than this have no `selector`."""
    pools = cluster.spec.pools
    unknown = [name for name, pool in pools.items() if not pool.selector]
    if cluster.spec.adopt and len(pools) > 1 and len(unknown) > most:
        yield from (f"nothing tells the nodes of pool {name} from the others" for name in unknown)
