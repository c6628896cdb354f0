"""JuiceFS through its CSI driver: on adopted clusters, and for the Enterprise edition."""

import json

from rackwright.plan import ClusterPlan
from rackwright.plan.components import (
    SYSTEM_NAMESPACE,
    pool_selector,
    pool_tolerations,
    service_placement,
)
from rackwright.plan.file_systems import FileSystem, cache_bytes, cache_folders, file_system
from rackwright.plan.storage_paths import BYTES_PER_GIGABIT
from rackwright.plan.warming import cache_group, cached_pools, warmings
from rackwright.spec.storage import CENTRAL

from ..objects import EVERYWHERE, After, Declarer, Manifest, from_environment, manifest

_API = "juicefs.io/v1"
_FREE = "free-space-ratio=0.2"
"""The driver makes a missing cache folder on the root disk. This keeps that from filling up."""


def declare(declarer: Declarer, names: list[str]) -> None:
    plan = declarer.plan
    patches: list[Manifest] = [{"mountOptions": ["cache-dir=memory", "cache-size=256"]}]
    patches += [
        {
            "nodeSelector": {"matchLabels": pool_selector(plan, pool)},
            "mountOptions": [
                f"cache-dir={':'.join(cache_folders(plan, pool))}",
                *_sized(plan, pool),
            ],
        }
        for pool in cached_pools(plan)
        if pool != cache_group(plan, CENTRAL)
    ]
    values = {
        "dashboard": {"enabled": False},  # it has no login
        "defaultMountImage": {
            "ce": declarer.tool("juicefs"),
            "ee": declarer.tool("juicefs-enterprise"),
        },
        "globalConfig": {"enableNodeSelector": True, "mountPodPatch": patches},
        "controller": service_placement(plan),
        "node": {"tolerations": EVERYWHERE, "fsShareMount": True},
    }
    declarer.release("juicefs-csi", values)
    for name in names:
        found = file_system(plan, name)
        secret = declarer.secret(_secret(name), SYSTEM_NAMESPACE, _login(declarer, found))
        if pool := cache_group(plan, name):
            _cache_group(declarer, name, pool, secret)


def _sized(plan: ClusterPlan, pool: str) -> list[str]:
    return [_FREE, *([f"cache-size={size >> 20}"] if (size := cache_bytes(plan, pool)) else [])]


def _secret(storage: str) -> str:
    return f"{storage}-csi"


def _login(declarer: Declarer, found: FileSystem) -> dict[str, str]:
    settings, access = found.settings, declarer.plan.spec.central
    env = {own: from_environment(theirs) for own, theirs in found.secret_variables.items()}
    login = {"name": found.name}
    if settings.is_enterprise:
        keys = {
            "token": "META_PASSWORD",
            "access-key": "MINIO_ACCESS_KEY",
            "secret-key": "MINIO_SECRET_KEY",
        }
        login |= {key: env.pop(variable) for key, variable in keys.items()}
        env |= {"BASE_URL": settings.console} if settings.console else {}
        if settings.encryption:
            login["encrypt_rsa_key"] = declarer.read(settings.encryption.key)
    else:  # with no bucket named, the driver does not format
        login["metaurl"] = found.metadata
    if mirror := access and found.storage == CENTRAL and access.mirror:
        login |= {"name": mirror.name, "token": from_environment(mirror.token_env)}
        if near := mirror.objects:
            login["format-options"] = (
                f"bucket2={near.url},access-key2={from_environment(near.access_key_env)},"
                f"secret-key2={from_environment(near.secret_key_env)}"
            )
    if found.objects.ca:
        trusted = f"{found.storage}-csi-authority"
        declarer.secret(
            trusted, declarer.namespace("juicefs-csi"), {"ca.pem": declarer.read(found.objects.ca)}
        )
        login["configs"] = json.dumps({trusted: "/authorities"})
        env["SSL_CERT_DIR"] = "/authorities:/etc/ssl/certs"
    return login | {"envs": json.dumps(env | found.variables)}


def source(plan: ClusterPlan, storage: str, folder: str, name: str, read_only: bool) -> Manifest:
    found = file_system(plan, storage)
    options = ["backup-meta=0", f"max-readahead={found.read_ahead}B"]
    if found.settings.is_enterprise:
        options = [f"max-readahead={max(found.read_ahead >> 20, 1)}"]
    if cache_group(plan, storage):
        options += [f"cache-group={plan.name}", "no-sharing"]
    driver = {
        "driver": "csi.juicefs.com",
        "fsType": "juicefs",
        "volumeHandle": name,
        "readOnly": read_only,
        "nodePublishSecretRef": {"name": _secret(storage), "namespace": SYSTEM_NAMESPACE},
    }
    return {
        "csi": driver | ({"volumeAttributes": {"subPath": folder}} if folder else {}),
        "mountOptions": options,
    }


def capped_source(plan: ClusterPlan, storage: str) -> Manifest | None:
    """For warming: a client of its own on each node, with that node's part of the cap."""
    own = [w for w in warmings(plan) if w.storage == storage and not cache_group(plan, storage)]
    if not own:
        return None
    found = source(plan, storage, "", f"{storage}.warm", False)
    if rates := [w.rate / max(w.copies, 1) for w in own if w.rate]:
        megabits = max(int(min(rates) * 1000 / BYTES_PER_GIGABIT), 1)
        found["mountOptions"].append(f"download-limit={megabits}")
    return found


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
