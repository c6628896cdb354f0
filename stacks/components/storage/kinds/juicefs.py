"""JuiceFS through its CSI driver: on adopted clusters, and for the Enterprise edition."""

import json

import pulumi

from rackwright.agent.storage import script
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import (
    SYSTEM_NAMESPACE,
    pool_selector,
    pool_tolerations,
    service_placement,
)
from rackwright.plan.storage.file_systems import FileSystem, cache_bytes, cache_folders, file_system
from rackwright.plan.storage.paths import BYTES_PER_GIGABIT
from rackwright.plan.storage.warming import cached_pools, enterprise_group, warmings
from rackwright.render.workloads.pods import literal
from rackwright.spec.storage import CENTRAL

from ...juicefs_client import DATABASE_AUTHORITY, database_authority
from ...objects import (
    EVERYWHERE,
    RBAC,
    After,
    Declarer,
    Manifest,
    Object,
    from_environment,
    manifest,
    mount,
    rule,
)

GUARD_PATCH = "juicefs-mount-pod-patch"
"""The ConfigMap from which a site that configures the driver itself takes our patch."""
_API = "juicefs.io/v1"
_FREE = "free-space-ratio=0.2"
"""The driver makes a missing cache folder on the root disk. This keeps that from filling up."""
_UNLIMITED = {"resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}
"""One mount pod serves all of a node's volumes, so the driver's limits of 5 CPUs and 5 GiB would
throttle every job there, or end every mount."""
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def guarded() -> Manifest:
    """Return the patch that keeps every mount pod's control file for the host's root.

    The driver hands a mount to no pod until the mount pod runs, which is after its postStart hook.
    An `umount` in preStop tells the driver not to pass the old mount to a restarted client, which
    would serve it before the hook had run again.
    """
    program = script("tcp_timeout.pl") + script("guard.pl")
    hooks = {
        "postStart": ["perl", "-e", program, "${MOUNT_POINT}"],
        "preStop": ["sh", "-c", 'umount -l "$0"; rmdir "$0"; exit 0', "${MOUNT_POINT}"],
    }
    return {
        "hostPID": True,
        "lifecycle": {name: {"exec": {"command": words}} for name, words in hooks.items()},
    }


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare the CSI driver and each store's Secret, and an Enterprise login and cache."""
    plan = declarer.plan
    in_memory = {"mountOptions": ["cache-dir=memory", "cache-size=256"]}
    patches: list[Manifest] = [guarded() | in_memory | _UNLIMITED]
    patches += [
        {
            "nodeSelector": {"matchLabels": pool_selector(plan, pool)},
            "mountOptions": [
                f"cache-dir={':'.join(cache_folders(plan, pool))}",
                *_sized(plan, pool),
            ],
        }
        for pool in cached_pools(plan)
        if pool != enterprise_group(plan, CENTRAL)
    ]
    trust, authorities = _database_authorities(declarer, names)
    values = {
        "dashboard": {"enabled": False},  # it has no login
        "defaultMountImage": {
            "ce": declarer.tool("juicefs"),
            "ee": declarer.tool("juicefs-enterprise"),
        },
        "globalConfig": {"enableNodeSelector": True, "mountPodPatch": patches},
        "controller": service_placement(plan) | trust,
        "node": {"tolerations": EVERYWHERE, "fsShareMount": True} | trust,
    }
    declarer.release("juicefs-csi", values, *authorities)
    patch = {"patch.json": json.dumps(guarded())}
    declarer.add(manifest("v1", "ConfigMap", GUARD_PATCH, SYSTEM_NAMESPACE, data=patch))
    for name in names:
        store = file_system(plan, name)
        credentials = _credentials(declarer, store)
        settings = _settings(declarer, store, credentials)
        ready = declarer.secret(_secret(name), SYSTEM_NAMESPACE, settings)
        if store.settings.is_enterprise:
            ready = _log_in(declarer, name, credentials, settings, ready)
            declarer.prerequisites.append(ready)
        if pool := enterprise_group(plan, name):
            _cache_group(declarer, name, pool, ready)


def _database_authorities(declarer: Declarer, names: list[str]) -> tuple[Manifest, list[After]]:
    """Declare each database's authority. Return the values that mount them, and the Secrets.

    The driver's own pods ask the database too, with the variables of a mount.
    """
    secrets: dict[str, After] = {}
    for name in names:
        if trusted := database_authority(declarer, file_system(declarer.plan, name)):
            secret = _database_secret(name)
            secrets[secret] = declarer.secret(secret, declarer.namespace("juicefs-csi"), trusted)
    values = {
        "extraVolumes": [{"name": name, "secret": {"secretName": name}} for name in secrets],
        "extraVolumeMounts": [mount(name, f"/{name}") for name in secrets],
    }
    return values if secrets else {}, list(secrets.values())


def _database_secret(storage: str) -> str:
    return f"{storage}-csi-database"


def _sized(plan: ClusterPlan, pool: str) -> list[str]:
    return [_FREE, *([f"cache-size={size >> 20}"] if (size := cache_bytes(plan, pool)) else [])]


def _secret(storage: str) -> str:
    return f"{storage}-csi"


def _credentials(declarer: Declarer, store: FileSystem) -> dict[str, str]:
    """Return the variables with which a client of this cluster reaches the file system."""
    settings, access = store.settings, declarer.plan.spec.central
    env = {
        variable: from_environment(theirs) for variable, theirs in store.secret_variables.items()
    }
    if not settings.is_enterprise:
        return env
    env |= {"NAME": store.name} | ({"BASE_URL": settings.console} if settings.console else {})
    if mirror := access and store.storage == CENTRAL and access.mirror:
        env |= {"NAME": mirror.name, "META_PASSWORD": from_environment(mirror.token_env)}
        if near := mirror.objects:
            env |= {
                "BUCKET2": near.url,
                "ACCESS_KEY2": from_environment(near.access_key_env),
                "SECRET_KEY2": from_environment(near.secret_key_env),
            }
    return env


def _log_in(
    declarer: Declarer,
    storage: str,
    credentials: dict[str, str],
    settings: dict[str, str],
    secret: After,
) -> Object:
    """Add the client's whole configuration to the driver's secret, as `initconfig`."""
    name, namespace, target = f"{storage}-login", SYSTEM_NAMESPACE, _secret(storage)
    rules = [rule("", "secrets", "patch") | {"resourceNames": [target]}]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    }
    needed = [
        declarer.add(manifest("v1", "ServiceAccount", name, namespace)),
        declarer.add(manifest(f"{RBAC}/v1", "Role", name, namespace, rules=rules)),
        declarer.add(manifest(f"{RBAC}/v1", "RoleBinding", name, namespace, **binding)),
        declarer.secret(name, namespace, credentials),
    ]
    url = f"https://kubernetes.default.svc/api/v1/namespaces/{namespace}/secrets/{target}"
    container = {
        "name": "login",
        "image": declarer.tool("juicefs-enterprise"),
        "command": ["python3", "-c", literal(script("log_in.py")), url, _ACCOUNT],
        "envFrom": [{"secretRef": {"name": name}}],
        "resources": {"requests": {"cpu": "50m", "memory": "200M"}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    account = {"serviceAccountName": name, "automountServiceAccountToken": True}
    # A secret whose settings change is made anew, without the configuration.
    reads = pulumi.Output.secret([credentials, settings])
    pod = {"containers": [container], **account}
    return declarer.job(name, namespace, pod, secret, *needed, reads=reads)


def _settings(declarer: Declarer, store: FileSystem, credentials: dict[str, str]) -> dict[str, str]:
    """Return the driver's secret."""
    settings, env = store.settings, dict(credentials)
    if settings.is_enterprise:
        # The driver and the operator would put a token on `juicefs auth`'s command line. The
        # operator requires the key, so it is empty.
        login = {"name": env["NAME"], "token": ""}
        env = {key: env[key] for key in ("BASE_URL", "JFS_RSA_PASSPHRASE") if key in env}
        if settings.encryption:
            login["encrypt_rsa_key"] = declarer.read(settings.encryption.key)
    else:  # with no bucket named, the driver does not format
        login = {"name": store.name, "metaurl": store.metadata}
    configs = {}
    if store.database_authority:
        secret = _database_secret(store.storage)
        configs[secret], env["PGSSLROOTCERT"] = f"/{secret}", f"/{secret}/{DATABASE_AUTHORITY}"
    if store.objects.ca:
        trusted = f"{store.storage}-csi-authority"
        declarer.secret(
            trusted, declarer.namespace("juicefs-csi"), {"ca.pem": declarer.read(store.objects.ca)}
        )
        configs[trusted], env["SSL_CERT_DIR"] = "/authorities", "/authorities:/etc/ssl/certs"
    login |= {"configs": json.dumps(configs)} if configs else {}
    return login | {"envs": json.dumps(env | store.variables)}


def source(plan: ClusterPlan, storage: str, folder: str, volume: str, read_only: bool) -> Manifest:
    """Return the CSI source and the mount options of a volume for one folder of a store."""
    store = file_system(plan, storage)
    options = ["backup-meta=0", f"max-readahead={store.read_ahead}B"]
    if store.settings.is_enterprise:
        options = [f"max-readahead={max(store.read_ahead >> 20, 1)}"]
    options.append("enable-xattr")
    if enterprise_group(plan, storage):
        options += [f"cache-group={plan.name}", "no-sharing"]
    driver = {
        "driver": "csi.juicefs.com",
        "fsType": "juicefs",
        "volumeHandle": volume,
        "readOnly": read_only,
        "nodePublishSecretRef": {"name": _secret(storage), "namespace": SYSTEM_NAMESPACE},
    }
    return {
        "csi": driver | ({"volumeAttributes": {"subPath": folder}} if folder else {}),
        "mountOptions": options,
    }


def capped_source(plan: ClusterPlan, storage: str) -> Manifest | None:
    """Return the volume source for warming, or None if the nodes warm nothing of the store.

    It gives each node a client of its own, with that node's part of the cap.
    """
    warmed = [
        w for w in warmings(plan) if w.storage == storage and not enterprise_group(plan, storage)
    ]
    if not warmed:
        return None
    capped = source(plan, storage, "", f"{storage}.warm", False)
    if rates := [w.rate / max(w.copies, 1) for w in warmed if w.rate]:
        megabits = max(int(min(rates) * 1000 / BYTES_PER_GIGABIT), 1)
        capped["mountOptions"].append(f"download-limit={megabits}")
    return capped


def _cache_group(declarer: Declarer, storage: str, pool: str, secret: After) -> None:
    plan = declarer.plan
    operator = declarer.release("juicefs-operator", service_placement(plan))
    worker = {
        "image": declarer.tool("juicefs-enterprise"),
        "nodeSelector": pool_selector(plan, pool),
        "tolerations": pool_tolerations(plan, pool),
        "cacheDirs": [{"type": "HostPath", "path": path} for path in cache_folders(plan, pool)],
        "opts": _sized(plan, pool),
    }
    spec = {
        "secretRef": {"name": _secret(storage)},
        "cacheGroup": plan.name,
        "worker": {"template": worker},
    }
    group = declarer.add(
        manifest(_API, "CacheGroup", storage, SYSTEM_NAMESPACE, spec=spec), operator, secret
    )
    for warming in (w for w in warmings(plan) if w.storage == storage):
        spec = {"cacheGroupName": storage, "targetsFrom": {"files": [f"/{warming.folder}"]}}
        declarer.add(manifest(_API, "WarmUp", warming.dataset, SYSTEM_NAMESPACE, spec=spec), group)
