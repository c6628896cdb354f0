"""Each software version comes from the spec, else from the lock, else from this Rackwright.

A version has one name, such as `kubernetes` or `chart/kueue`, in the lock and on the command line.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple, cast

from pydantic import ValidationError

from rackwright.core.errors import SpecError, raise_all
from rackwright.document.schema import S
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform import components
from rackwright.plan.storage.clients import storage_clients
from rackwright.plan.vendors import nvidia, vendors
from rackwright.spec import Cluster, Fleet
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Accelerator

NVIDIA_DRIVER, KUBERNETES = nvidia.LOCKED_DRIVER, "kubernetes"


class Setting(NamedTuple):
    """A key of a cluster's spec whose default is a version."""

    key: tuple[str, ...]
    recorded: Callable[[Cluster, Catalog], object]
    """Whether the lock holds it. This is wider than `used`, so that an edit which needs no new
    allocation, such as a first tenant, finds its versions already locked."""
    used: Callable[[ClusterPlan], object] = lambda _: True


class Offer(NamedTuple):
    """What the spec and this Rackwright say, before the lock is asked."""

    version: str
    stated: bool


@dataclass(frozen=True)
class Version:
    """A version that a cluster uses, and where it comes from."""

    name: str
    version: str
    source: Literal["spec", "lock", "default"]
    default: str | None
    """This Rackwright's default. None if the spec states the version."""


def _accelerators(spec: Cluster, catalog: Catalog, vendor: str) -> dict[str, Accelerator]:
    models = {name: catalog.servers[pool.server].accelerator for name, pool in spec.pools.items()}
    by_pool = {name: catalog.accelerators[model] for name, model in models.items() if model}
    return {name: model for name, model in by_pool.items() if model.vendor == vendor}


def _built(spec: Cluster, _: Catalog) -> bool:
    return spec.managed and not spec.adopt


def _built_with(vendor: str) -> Callable[[Cluster, Catalog], object]:
    return lambda spec, catalog: _built(spec, catalog) and _accelerators(spec, catalog, vendor)


def _mounts_juicefs(cluster: ClusterPlan) -> bool:
    clients = (storage_clients(cluster, pool) for pool in cluster.spec.pools)
    return not cluster.spec.software.juicefs.url and any(c and c.client for c in clients)


SETTINGS = {
    **{
        name: Setting(("software", *key), _built_with(vendor.name))
        for vendor in vendors().values()
        for name, key in vendor.locked_versions.items()
    },
    "doca": Setting(
        ("software", "rdma", "doca"),
        _built,
        lambda c: c.spec.software.rdma.stack == "doca" and c.spec.fabrics.rdma(),
    ),
    "juicefs": Setting(("software", "juicefs", "version"), _built, _mounts_juicefs),
    KUBERNETES: Setting(
        ("software", "kubernetes", "version"), lambda s, _: s.has_kubernetes and not s.adopt
    ),
    "image/nvidia-device-plugin": Setting(
        ("platform", "device_plugin", "image"),
        lambda s, _: s.has_kubernetes and not s.adopt,
        lambda c: c.spec.platform.device_plugin.enabled and components.pools_of(c, "nvidia"),
    ),
    "image/probe": Setting(("adopt", "probe_image"), lambda s, _: s.adopt),
}


def offers(spec: Cluster, catalog: Catalog) -> dict[str, Offer]:
    """Return every version that a cluster's lock has to hold. `spec` is as it was written."""
    by_name = {}
    for name, setting in SETTINGS.items():
        if setting.recorded(spec, catalog):
            *path, field = setting.key
            section: Any = reduce(getattr, path, spec)
            by_name[name] = Offer(getattr(section, field), field in section.model_fields_set)
    if spec.has_kubernetes:
        listed: dict[Any, Any] = spec.platform.components
        for name, part in components.COMPONENTS.items():
            if part.chart:
                stated = listed[name].version if name in listed else None
                by_name[f"chart/{name}"] = Offer(stated or part.chart.version, bool(stated))
        tools: dict[Any, str] = spec.platform.images.tools
        for name, image in components.default_images().items():
            by_name[f"image/{name}"] = Offer(tools.get(name, image), name in tools)
    return by_name


def choose(offered: Mapping[str, Offer], locked: Mapping[str, str]) -> dict[str, str]:
    """Return the versions to lock: the spec's, then those already locked, then the defaults.

    Nothing is forgotten, so a pool or a control plane that comes back finds its version.
    """
    taken = {name: o.version for name, o in offered.items() if o.stated or name not in locked}
    return {**locked, **taken}


def unfit_pools(spec: Cluster, catalog: Catalog, driver: str) -> list[str]:
    """Return a phrase for each pool whose GPU this NVIDIA driver does not support."""
    branch = int(driver.partition(".")[0])
    return [
        f"the {model.names[0]} of pool {pool}"
        for pool, model in _accelerators(spec, catalog, "nvidia").items()
        if not (model.first_driver or 0) <= branch <= (model.last_driver or branch)
    ]


def with_versions(fleet: Fleet, chosen: Mapping[str, Mapping[str, str]]) -> Fleet:
    """Return the spec with each cluster's chosen versions in place of the defaults.

    Charts and tools have no default in the spec, and `components` reads them from the lock.
    """
    clusters, mistakes = dict(fleet.clusters), []
    for cluster, spec in fleet.clusters.items():
        for name, offer in offers(spec, fleet.catalog).items():
            if name not in SETTINGS or (version := chosen[cluster][name]) == offer.version:
                continue
            key = SETTINGS[name].key
            if fault := _fault(spec, fleet.catalog, name, version, offer.version):
                message = f"the lock holds {name} {version}, but {fault}"
                fix = f"state a version here, or run: rackwright lock SPEC --upgrade {name}"
                mistakes.append(SpecError(message, fix, ("clusters", cluster, *key)))
            clusters[cluster] = _replaced(clusters[cluster], key, version)
    raise_all(mistakes)
    return fleet.model_copy(update={"clusters": clusters})


def _fault(spec: Cluster, catalog: Catalog, name: str, locked: str, default: str) -> str | None:
    *path, field = SETTINGS[name].key
    section: Any = reduce(getattr, path, spec)
    try:
        type(section).model_validate({field: locked})
    except ValidationError as error:
        if faults := [detail for detail in error.errors() if detail["type"] != "missing"]:
            return faults[0]["msg"].removeprefix("Value error, ")
    # Where the default is unfit too, no upgrade is the cure, and the rule driver-gpu reports it.
    if name == NVIDIA_DRIVER and not unfit_pools(spec, catalog, default):
        return next((f"it does not support {p}" for p in unfit_pools(spec, catalog, locked)), None)
    return None


def _replaced(section: S, key: tuple[str, ...], version: str) -> S:
    """Return the section with `version` at `key`.

    `model_fields_set` stays as it is, because it tells what the spec itself states.
    """
    field, *rest = key
    value = _replaced(getattr(section, field), tuple(rest), version) if rest else version
    values = dict(section) | {field: value}
    return cast(S, type(section).model_construct(set(section.model_fields_set), **values))


def in_use(
    cluster: ClusterPlan, offered: Mapping[str, Offer], locked: Mapping[str, str]
) -> Iterator[Version]:
    """Yield each version that the cluster uses, with where it comes from."""
    charts = [name for name in components.COMPONENTS if components.installs(cluster, name)]
    used = {f"chart/{name}" for name in charts}
    used |= {f"image/{name}" for name in components.used_tools(cluster)}
    for name, offer in offered.items():
        if SETTINGS[name].used(cluster) if name in SETTINGS else name in used:
            version = cluster.lock.versions[name]
            if offer.stated:
                yield Version(name, version, "spec", None)
            else:
                yield Version(name, version, "lock" if name in locked else "default", offer.version)
