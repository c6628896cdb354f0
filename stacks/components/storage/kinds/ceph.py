"""Ceph through Rook, on the disks that the spec names and no others."""

import json
import re

import pulumi

from rackwright.core.availability import numbers
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.kubernetes import CEPH_RACK
from rackwright.plan.platform.components import (
    chart_of,
    pool_tolerations,
    pools_affinity,
    service_placement,
    service_pool,
)
from rackwright.plan.platform.images import CEPH_IMAGE_SET
from rackwright.plan.storage.volumes import class_of
from rackwright.spec.storage_kinds.ceph import GATEWAY_PORT, Ceph, gateways_on, rook_pools

from ...certificates import service_names, tls_secret
from ...objects import EVERYWHERE, After, Declarer, Manifest, fingerprint, manifest
from ...platform.admission import bound_policy, requests, validations
from ..classes import secret_for, storage_class

_API = "ceph.rook.io/v1"


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare Rook, its CSI drivers, one Ceph cluster, and these stores' pools and classes."""
    plan, namespace = declarer.plan, declarer.namespace("rook", keep=True)
    operator = declarer.release("rook", service_placement(plan))
    declarer.release("ceph-csi", _driver_values(plan, namespace))
    pools = {name: rook_pools(plan.spec)[name] for name in names}
    spec = _cluster(declarer, list(pools.values()))
    cluster = declarer.add(
        manifest(_API, "CephCluster", "ceph", namespace, spec=spec), operator, keep=True
    )
    for name, store in pools.items():
        for kind in store.serves:
            _KINDS[kind](_Pool(declarer, name, store, namespace, cluster))


def _driver_values(plan: ClusterPlan, namespace: str) -> Manifest:
    """Return the values of the drivers' chart, whose defaults do not work with Rook."""
    nodes = {"priorityClassName": "system-node-critical", "tolerations": EVERYWHERE}
    pool = service_pool(plan)
    controller: Manifest = {"tolerations": service_placement(plan).get("tolerations", [])}
    if affinity := pools_affinity(plan, [pool] if pool else []):
        controller["affinity"] = affinity
    plugins = {"nodePlugin": nodes, "controllerPlugin": controller}
    images = {"imageSet": {"name": CEPH_IMAGE_SET}}
    return {
        "operatorConfig": {"namespace": namespace, "driverSpecDefaults": images | plugins},
        "drivers": {
            kind: {"enabled": kind in ("rbd", "cephfs"), "name": f"{namespace}.{kind}.csi.ceph.com"}
            | plugins
            for kind in ("rbd", "cephfs", "nfs", "nvmeof")
        },
    }


def _placement(plan: ClusterPlan, pools: list[str]) -> Manifest:
    tolerations = [toleration for pool in pools for toleration in pool_tolerations(plan, pool)]
    return pools_affinity(plan, pools) | {"tolerations": tolerations}


def _pattern(glob: str) -> str:
    return re.escape(glob).replace("\\*", ".*").replace("\\?", ".").replace("\\-", "-")


def _security(plan: ClusterPlan, store: Ceph) -> Manifest:
    """Return the policy for the CSI drivers' CephX keys.

    Rook's own choice of key is one that no kernel before 7.0 can mount with. Under this policy, it
    replaces keys of another type, and keeps the last ones for live mounts.
    """
    rook = numbers(chart_of(plan, "rook").version.removeprefix("v"))
    if rook < (1, 19, 9) or (1, 20) <= rook < (1, 20, 5):  # these know only one type
        return {}
    keys = {"keyType": store.key_type, "keyRotationPolicy": "KeyGeneration"}
    return {"security": {"cephx": {"csi": {**keys, "keepPriorKeyCountMax": 1}}}}


def _cluster(declarer: Declarer, pools: list[Ceph]) -> Manifest:
    plan, network = declarer.plan, dict[str, object](provider="host")
    hosts = list(dict.fromkeys(str(store.pool) for store in pools))
    placement = {"all": _placement(plan, hosts)}
    if not plan.spec.adopt:
        monitors = {"labelSelector": {"matchLabels": {"app": "rook-ceph-mon"}}, "maxSkew": 1}
        apart = monitors | {"topologyKey": CEPH_RACK, "whenUnsatisfiable": "DoNotSchedule"}
        placement["mon"] = {"topologySpreadConstraints": [apart]}
    fabric = plan.networks.get("storage")
    if fabric and all(pool in fabric.slots for pool in hosts):
        ranges = [
            p
            for use, prefixes in plan.ranges.items()
            if use.startswith("storage.")
            for p in prefixes
        ]
        network |= {"addressRanges": {"cluster": ranges}} if ranges else {}
    named = "|".join(map(_pattern, pools[0].disks))
    return {
        "cephVersion": {"image": declarer.tool("ceph")},
        "dataDirHostPath": "/var/lib/rook",
        "mon": {"count": 3 if sum(plan.sizes[pool] for pool in hosts) >= 3 else 1},
        "mgr": {"count": 2},
        "dashboard": {"enabled": False},
        "network": network,
        **_security(plan, pools[0]),
        "placement": placement,
        "priorityClassNames": {"mon": "system-node-critical", "osd": "system-node-critical"},
        "disruptionManagement": {"managePodBudgets": True},
        # "All nodes" are those of the placement. Rook takes no disk that holds anything.
        "storage": {
            "useAllNodes": True,
            "useAllDevices": False,
            "devicePathFilter": f"^({named})$",
        },
    }


class _Pool:
    def __init__(
        self, declarer: Declarer, name: str, store: Ceph, namespace: str, cluster: After
    ) -> None:
        self.declarer, self.name, self.namespace, self._cluster = declarer, name, namespace, cluster
        self.store = store
        common: Manifest = {"failureDomain": "host" if declarer.plan.spec.adopt else "rack"}
        common |= {"deviceClass": store.device_class} if store.device_class else {}
        self.replicated = common | {"replicated": {"size": store.replicas}}
        code = store.code
        self.coded = code and common | {
            "erasureCoded": {"dataChunks": code[0], "codingChunks": code[1]}
        }
        self.placement = _placement(declarer.plan, [str(store.pool)])

    def add(self, kind: str, name: str, spec: Manifest, *after: After) -> After:
        """Declare one of Rook's resources, which stays when it leaves the stack, and return it."""
        wanted = manifest(_API, kind, name, self.namespace, spec=spec)
        return self.declarer.add(wanted, self._cluster, *after, keep=True)

    def offer(self, name: str, driver: str, parameters: dict[str, str], *after: After) -> None:
        """Declare a StorageClass for the CSI driver `rbd` or `cephfs`, with Rook's secrets."""
        steps = "provisioner controller-expand controller-publish"
        parameters |= secret_for(steps, f"rook-csi-{driver}-provisioner", self.namespace)
        parameters |= secret_for("node-stage", f"rook-csi-{driver}-node", self.namespace)
        provisioner = f"{self.namespace}.{driver}.csi.ceph.com"
        parameters["clusterID"] = self.namespace
        storage_class(self.declarer, name, provisioner, parameters, *after)


def _block(pool: _Pool) -> None:
    """Declare the block pools and their class.

    An image's header needs a replicated pool, even when its data is coded.
    """
    name = class_of(pool.declarer.plan, pool.name, block=True)
    block_pools = [pool.add("CephBlockPool", name, pool.replicated)]
    parameters = {"pool": name, "imageFormat": "2", "imageFeatures": "layering"}
    if pool.coded:
        parameters["dataPool"] = f"{name}-data"
        block_pools.append(pool.add("CephBlockPool", parameters["dataPool"], pool.coded))
    pool.offer(name, "rbd", parameters, *block_pools)


def _file(pool: _Pool) -> None:
    data = [{"name": "replicated", **pool.replicated}]
    data += [{"name": "coded", **pool.coded}] if pool.coded else []
    spec = {
        "metadataPool": pool.replicated,
        "dataPools": data,
        "preservePoolsOnDelete": True,
        "preserveFilesystemOnDelete": True,
        "metadataServer": {"activeCount": 1, "activeStandby": True, "placement": pool.placement},
    }
    parameters = {"fsName": pool.name, "pool": f"{pool.name}-{data[-1]['name']}"}
    pool.offer(pool.name, "cephfs", parameters, pool.add("CephFilesystem", pool.name, spec))


def _gateway(pool: _Pool) -> Manifest:
    """Return the number and placement of a pool's S3 gateways.

    Gateways listen on their node's address. Rook keeps apart only those of one pool.
    """
    plan, placement = pool.declarer.plan, pool.placement
    nodes = str(pool.store.pool)
    if sum(len(gateways_on(plan.spec, name)) for name in plan.spec.pools) > 1:
        others = {"labelSelector": {"matchLabels": {"app": "rook-ceph-rgw"}}}
        apart = [others | {"topologyKey": "kubernetes.io/hostname"}]
        placement = placement | {
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}
        }
    room = plan.sizes[nodes] // len(gateways_on(plan.spec, nodes))
    return {"instances": 2 if room > 1 else 1, "placement": placement}


def _listener(pool: _Pool) -> tuple[Manifest, After]:
    """Return the gateway's port and certificate, and the Secret that has to be there first."""
    plan, service = pool.declarer.plan, f"rook-ceph-rgw-{pool.name}"
    store = pool.store
    if store.plain_http:
        return {"port": GATEWAY_PORT}, None
    hosts = service_names(service, pool.namespace)
    hosts += [node.ip for node in plan.nodes if node.pool == store.pool]
    # It is kept as the gateways are, since they cannot start without it.
    tls = tls_secret(pool.declarer, f"{pool.name}-gateway", pool.namespace, hosts, keep=True)
    # Rook does not watch the Secret, and puts these annotations on the gateways' pods.
    restart = {"rackwright.io/reads": fingerprint(tls.revision)}
    secure = {"securePort": GATEWAY_PORT, "sslCertificateRef": tls.name, "annotations": restart}
    return secure, tls.resource


def _require_limit(declarer: Declarer, storage_class: str) -> pulumi.Resource:
    """Declare the policy that refuses a bucket without a limit.

    Rook switches off the quota of a claim without `maxSize`, whatever Ceph's default is, and one
    bucket could then fill the disks of every pool. A claim that never had one can be updated.
    """

    def limited(claim: str) -> str:
        config = f"{claim}.spec.additionalConfig"
        return f"(has({config}) && {config} != null && has({config}.maxSize))"

    ours = f"object.?spec.?storageClassName.orValue('') == {json.dumps(storage_class)}"
    older = f"oldObject != null && !{limited('oldObject')}"
    test = f"!({ours}) || {limited('object')} || ({older})"
    claims = requests("objectbucket.io", "objectbucketclaims", ("CREATE", "UPDATE"))
    policy = {
        "matchConstraints": {"resourceRules": [claims]},
        "validations": validations({"a bucket needs a limit: set additionalConfig.maxSize": test}),
    }
    return bound_policy(declarer, f"rackwright-{storage_class}-limit", policy)


def _object(pool: _Pool) -> None:
    name, (listener, certificate) = f"{pool.name}-object", _listener(pool)
    spec = {
        "metadataPool": pool.replicated,
        "dataPool": pool.coded or pool.replicated,
        "preservePoolsOnDelete": True,
        "gateway": _gateway(pool) | listener,
    }
    storage_class(
        pool.declarer,
        name,
        f"{pool.namespace}.ceph.rook.io/bucket",
        {"objectStoreName": pool.name, "objectStoreNamespace": pool.namespace},
        pool.add("CephObjectStore", pool.name, spec, certificate),
        _require_limit(pool.declarer, name),
    )


_KINDS = {"block": _block, "file": _file, "object": _object}
