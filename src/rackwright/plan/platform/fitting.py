"""Fits a workload to a cluster's profile: its pool, GPUs and volumes, or why it cannot run."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rackwright.core.errors import MultipleError, SpecError, raise_all, spelled, suggest
from rackwright.plan.nodes.devices import SHARED_GPU
from rackwright.plan.nodes.gpu_access import names_devices
from rackwright.plan.nodes.pod_limits import Limits, share
from rackwright.plan.platform.components import LABEL
from rackwright.plan.platform.profile import PoolProfile, Profile
from rackwright.spec.workloads import DevMachine, Inference, Training, Workload

_OPEN = "list the folders that all members share in its 'common'"


@dataclass(frozen=True)
class Fit:
    profile: Profile
    pool: PoolProfile
    gpus: int
    volumes: tuple[str, ...]
    fleet: bool
    limits: Limits | None = None
    """Of each pod's main container."""
    folders: dict[str, str] = field(default_factory=dict)
    """For each volume with personal folders, the one that the workload may have."""

    @property
    def fits_any_pool(self) -> bool:
        limits, most = (
            self.limits,
            [p.limits.without_gpu for p in self.profile.pools.values() if p.limits],
        )
        return not limits or all(
            limits.memory <= m.memory and limits.scratch <= m.scratch for m in most
        )


def fit(workload: Workload, profile: Profile) -> Fit:
    """Return the pool, GPUs and volumes that a workload gets, or raise `MultipleError`."""
    fleet = isinstance(workload, Training) and workload.queue == "fleet"
    if fleet and not profile.fleet:
        fix = "submit it to the cluster that hosts 'central.queue'"
        raise MultipleError([SpecError(f"{profile.cluster} has no fleet queue", fix, ("queue",))])
    try:
        pool = _choose(workload, profile.fleet if fleet else profile.pools)
    except SpecError as mistake:
        raise MultipleError([mistake]) from None
    usual = pool.gpus if isinstance(workload, Training) else min(1, pool.gpus)
    gpus = usual if workload.gpus is None else workload.gpus
    folders = _personal_folders(workload, pool, profile.login)
    closed = pool.personal.keys() - folders.keys() - pool.common.keys()
    shared = tuple(name for name, many in pool.volumes.items() if many and name not in closed)
    volumes = shared if workload.volumes is None else workload.volumes
    limits = share(pool.limits, gpus, workload.cpus, workload.memory) if pool.limits else None
    fitted = Fit(profile, pool, gpus, volumes, fleet, limits, folders)
    raise_all(list(_errors(workload, fitted)))
    return fitted


def _is_mpi(workload: Workload) -> bool:
    return isinstance(workload, Training) and workload.launcher == "mpi"


def _personal_folders(workload: Workload, pool: PoolProfile, login: str | None) -> dict[str, str]:
    if _is_mpi(workload):
        return {}
    return {
        volume: user
        for volume, logins in pool.personal.items()
        for user, owner in logins.items()
        if (user == workload.user if isinstance(workload, DevMachine) else owner == login)
    }


def _folder_errors(workload: Workload, fitted: Fit) -> Iterator[SpecError]:
    wanted = {name: "volumes" for name in fitted.volumes if name not in fitted.pool.common}
    who = fitted.profile.login or "this job"
    if isinstance(workload, DevMachine):
        home, who = home_volume(workload, fitted.pool), workload.user
        wanted |= {home: "user"} if home else {}
    for name, key in wanted.items():
        if name not in fitted.pool.personal or name in fitted.folders:
            continue
        if _is_mpi(workload):
            message = f"'{name}' has personal folders, and every member can log in to an MPI job"
            yield SpecError(message, f"use another volume, or {_OPEN}", (key,))
        else:
            message = f"'{name}' has personal folders, and none for {who}"
            fix = "add one to its 'users' in the fleet's spec"
            yield SpecError(message, f"{fix}, or {_OPEN}" if key == "volumes" else fix, (key,))


def _choose(workload: Workload, pools: dict[str, PoolProfile]) -> PoolProfile:
    if workload.pool:
        if workload.pool not in pools:
            fix = suggest(workload.pool, pools)
            raise SpecError(f"there is no worker pool '{workload.pool}'", fix, ("pool",))
        pools = {workload.pool: pools[workload.pool]}
    models = dict.fromkeys(pool.accelerator for pool in pools.values() if pool.accelerator)
    accelerator = workload.accelerator and spelled(workload.accelerator, models)
    if accelerator and accelerator not in models:
        fix = suggest(workload.accelerator, models)
        raise SpecError(f"no node has '{workload.accelerator}'", fix, ("accelerator",))
    if not pools:
        raise SpecError("the cluster has no worker", "add a pool")
    wants_share = isinstance(workload, DevMachine) and workload.gpus in (None, 1)

    def misfit(pool: PoolProfile) -> tuple[bool, ...]:
        return (
            accelerator not in (None, pool.accelerator),
            bool(pool.gpus) == (workload.gpus == 0),
            (pool.resource == SHARED_GPU) != wants_share,
            pool.reserved,
            pool.gpus < (workload.gpus or 0),
            pool.nodes < (workload.nodes if isinstance(workload, Training) else 1),
        )

    least = min(map(misfit, pools.values()))
    best = [pool for pool in pools.values() if misfit(pool) == least]
    if workload.gpus != 0 and len(choice := {str(pool.accelerator) for pool in best}) > 1:
        fix = f"add 'accelerator:' with one of: {', '.join(sorted(choice))}"
        raise SpecError("there are several kinds of GPU here", fix)
    return best[0]


def _errors(workload: Workload, fitted: Fit) -> Iterator[SpecError]:
    pool = fitted.pool
    if fitted.gpus > pool.gpus:
        yield SpecError(f"a pod can have {pool.gpus} here", "ask for fewer", ("gpus",))
    if pool.limits and (workload.memory or 0) > (most := pool.limits.most(fitted.gpus).memory):
        fix = "ask for less, or for more GPUs" if fitted.gpus < pool.gpus else "ask for less"
        message = f"this pod's share of a node is {most / 10**9:g}GB"
        yield SpecError(message, fix, ("memory",))
    for name, value in workload.env.items():
        if names_devices(name, value):
            fix = "remove it, and say how many in 'gpus'"
            yield SpecError("a job cannot choose its devices", fix, ("env", name))
    for name in fitted.volumes:
        if name not in pool.volumes:
            yield _no_volume(name, pool, "volumes")
    if isinstance(workload, DevMachine) and workload.home and workload.home not in pool.volumes:
        yield _no_volume(workload.home, pool, "home")
    yield from _folder_errors(workload, fitted)
    if isinstance(workload, Training):
        yield from _training_errors(workload, fitted)
    for component, key in _needed_components(workload):
        if component not in fitted.profile.components:
            message = f"this needs {component}, which is off in {fitted.profile.cluster}"
            yield SpecError(message, "switch it on under 'platform.components'", (key,))


def _training_errors(training: Training, fitted: Fit) -> Iterator[SpecError]:
    pool = fitted.pool
    if training.nodes > pool.nodes:
        yield SpecError(f"the pool has {pool.nodes} nodes", "ask for fewer", ("nodes",))
    if training.within and f"{LABEL}{training.within}" not in pool.levels:
        yield SpecError(f"these nodes have no {training.within}", "remove it", ("within",))
    if training.screen and not pool.screened:
        fix = "ask for 'health.screen.image' in the cluster's spec, and use its own queue"
        yield SpecError("these nodes cannot be screened in pods", fix, ("screen",))
    elif training.screen and fitted.gpus != pool.gpus:
        yield SpecError("screening takes whole nodes", "remove 'gpus'", ("screen",))


def _needed_components(workload: Workload) -> Iterator[tuple[str, str]]:
    """Yield each component that the workload needs, with the key that needs it."""
    if isinstance(workload, Training):
        yield "jobset", "kind"
        if workload.within:
            yield "kueue", "within"
        if workload.screen:
            yield "kueue", "screen"
        if workload.time_limit:
            yield "kueue", "time_limit"
    if isinstance(workload, Inference) and workload.max_replicas:
        yield "autoscaler", "max_replicas"


def home_volume(dev: DevMachine, pool: PoolProfile) -> str | None:
    """Return the volume for a dev machine's home: the one it names, or `home` if there is one."""
    return dev.home or ("home" if "home" in pool.volumes else None)


def home_errors(workload: Workload, profile: Profile) -> Iterator[SpecError]:
    """Yield why a dev machine's home would not outlast its pod. The workload has to fit."""
    if not isinstance(workload, DevMachine):
        return
    pool = fit(workload, profile).pool
    scattered = pool.per_node if pool.nodes > 1 else []
    lasting = [name for name in pool.volumes if name not in (*scattered, *profile.read_only)]
    if (volume := home_volume(workload, pool)) in lasting:
        return
    if volume is None:
        cause = "there is no volume 'home'"
    elif volume in scattered:
        cause = f"the volume '{volume}' is another folder on each node"
    else:
        cause = f"the volume '{volume}' can only be read"
    fix = f"give the tenant {profile.tenant} a volume 'home' on a store that every node mounts"
    if lasting:
        fix = f"set 'home:' to one of: {', '.join(lasting)}"
    message = f"/home/{workload.user} would not outlast a restart, since {cause}"
    yield SpecError(message, fix, ("home",) if workload.home else ())


def unused_keys(workload: Workload, profile: Profile) -> Iterator[tuple[str, str]]:
    """Yield each key that the workload states and that would change nothing, with the reason."""
    stated = workload.model_fields_set
    if "priority" in stated and "kueue" not in profile.components:
        yield "priority", f"kueue is off in {profile.cluster}"
    if (
        isinstance(workload, Inference)
        and "requests_per_replica" in stated
        and not workload.max_replicas
    ):
        yield "requests_per_replica", "the service has no 'max_replicas' to grow towards"


def _no_volume(name: str, pool: PoolProfile, key: str) -> SpecError:
    return SpecError(f"these nodes have no volume '{name}'", suggest(name, pool.volumes), (key,))
