"""The central store's PostgreSQL: members under Patroni, of which the primary has the VIP."""

import json

from rackwright.agent.storage import script
from rackwright.plan import ClusterPlan
from rackwright.plan.platform import components
from rackwright.plan.platform.components import CENTRAL_NAMESPACE
from rackwright.plan.platform.queues import HOSTNAME
from rackwright.plan.storage.file_systems import METADATA_HOST, POSTGRES_PORT
from rackwright.plan.storage.metadata import MEMBERS, POSTGRES, max_connections, member_pools
from rackwright.render.workloads.pods import variables
from rackwright.render.workloads.quantities import canonical
from rackwright.spec.storage import Store

from ..certificates import tls_secret
from ..data_volumes import Claim, declare_claims
from ..objects import (
    RBAC,
    UNPRIVILEGED,
    After,
    Declarer,
    Manifest,
    app,
    fingerprint,
    from_field,
    manifest,
    mount,
    rule,
    with_metadata,
)
from ..platform.network.metallb import at_vip

_API_PORT = 8008
_TLS, _FILES, _RUN = "/rackwright-tls", "/rackwright", "/run/postgresql"
_CERTIFICATE, _KEY, _TRUST = (f"{_TLS}/{name}" for name in ("tls.crt", "tls.key", "ca.crt"))
_PROGRAM = ["python3", f"{_FILES}/database_member.py"]
_USER = {"runAsUser": 101, "runAsGroup": 103}
"""The image's `postgres`."""
_LABELS = app(POSTGRES) | {"cluster-name": POSTGRES}
_PORTS = [{"name": "postgresql", "port": POSTGRES_PORT}]
_IN_STEP = (
    "SELECT 'yes' WHERE NOT pg_is_in_recovery() "
    "OR EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')"
)
_NOT_AWAITED = {"pulumi.com/skipAwait": "true"}
"""One dead member must not fail the update. The store's first job waits for a primary."""


def _patroni() -> Manifest:
    """Return Patroni's configuration.

    Members and jobs log in by certificate, so there is no superuser's password to lose.
    """
    login = {"sslmode": "verify-ca", "sslcert": _CERTIFICATE, "sslkey": _KEY, "sslrootcert": _TRUST}
    certificate = {"certfile": _CERTIFICATE, "keyfile": _KEY}
    return {
        "scope": POSTGRES,
        "kubernetes": {
            "namespace": CENTRAL_NAMESPACE,
            "labels": _LABELS,
            # The lease and the Service's only endpoint are then one object. With labels, a primary
            # on a dead node would keep its share of the traffic until Kubernetes gave the node up.
            "use_endpoints": True,
            "ports": _PORTS,
        },
        "restapi": certificate
        | {
            "listen": f"0.0.0.0:{_API_PORT}",
            "cafile": _TRUST,
            "verify_client": "optional",
            "allowlist_include_members": True,
        },
        "ctl": certificate | {"cacert": _TRUST},
        "postgresql": {
            "listen": f"0.0.0.0:{POSTGRES_PORT}",
            "data_dir": "/data/postgres",
            "pgpass": f"{_RUN}/pgpass",
            "use_unix_socket": True,
            "use_unix_socket_repl": True,
            "authentication": {
                "superuser": {"username": "postgres"} | login,
                "replication": {"username": "standby"} | login,
            },
            "basebackup": {"checkpoint": "fast"},
            "parameters": {
                "unix_socket_directories": _RUN,
                "huge_pages": "off",  # a node may have some, and the pod may use none
                "ssl": "on",
                "ssl_cert_file": _CERTIFICATE,
                "ssl_key_file": _KEY,
                "ssl_ca_file": _TRUST,
            },
            "pg_hba": [
                "local all all trust",
                "local replication all trust",
                "hostssl replication standby all cert map=members",
                "hostssl all postgres all cert map=members",
                "hostssl juicefs,staging juicefs all scram-sha-256",
            ],
            "pg_ident": [f"members {POSTGRES} {user}" for user in ("postgres", "standby")],
        },
        "watchdog": {"mode": "off"},
    }


def _shared(store: Store, members: int) -> Manifest:
    megabytes = store.metadata_memory >> 20
    return {
        "ttl": 20,
        "loop_wait": 3,
        "retry_timeout": 8,
        "synchronous_mode": True,
        "synchronous_mode_strict": members >= MEMBERS,
        "primary_start_timeout": 0,
        # The primary goes on without Kubernetes' API, for as long as every member answers it.
        "failsafe_mode": True,
        "postgresql": {
            "use_pg_rewind": True,
            "remove_data_directory_on_rewind_failure": True,
            "parameters": {
                "max_connections": max_connections(store.metadata_memory),
                "shared_buffers": f"{max(megabytes // 4, 16)}MB",
                "effective_cache_size": f"{max(megabytes * 3 // 4, 16)}MB",
                # A replica that stays away must not fill the primary's disk.
                "max_slot_wal_keep_size": f"{max(store.metadata_size // 10 >> 20, 256)}MB",
                "max_wal_size": f"{max(store.metadata_size // 50 >> 20, 64)}MB",
                # Writes wait for a dead synchronous replica until it is noticed.
                "wal_sender_timeout": "15s",
                "wal_receiver_timeout": "15s",
                # So do the locks of a dead client's transaction.
                "tcp_keepalives_idle": 15,
                "tcp_keepalives_interval": 5,
                "tcp_keepalives_count": 3,
                "autovacuum_vacuum_scale_factor": 0.02,
                "jit": "off",
                "random_page_cost": 1.1,
            },
        },
    }


class Postgres:
    def __init__(self, declarer: Declarer, store: Store) -> None:
        self._declarer, self._store = declarer, store
        self.address = str(components.vip(declarer.plan, POSTGRES))
        hosts = [self.address, METADATA_HOST]
        tls = tls_secret(declarer, POSTGRES, CENTRAL_NAMESPACE, hosts, client=True)
        # PostgreSQL refuses a key that others may read.
        self.certificate = {"name": "tls", "secret": {"secretName": tls.name, "defaultMode": 0o440}}
        claims = declare_claims(declarer, POSTGRES, CENTRAL_NAMESPACE, store.metadata_size)
        self._files = {
            "patroni.json": json.dumps(_patroni()),
            "shared.json": json.dumps(_shared(store, len(claims))),
            "database_member.py": script("database_member.py"),
        }
        listed = self._files | {"members": " ".join(f"{claim.name}-0" for claim in claims)}
        files = manifest("v1", "ConfigMap", POSTGRES, CENTRAL_NAMESPACE, data=listed)
        needed = [tls.resource, declarer.add(files), *self._account(), *self._services(len(claims))]
        members = [self._member(claim) for claim in claims]
        self.resources: list[After] = [
            declarer.add(member, claim.resource, *needed)
            for member, claim in zip(members, claims, strict=True)
        ]
        self.resources.append(self._roll(members))

    def as_superuser(self, container: Manifest) -> Manifest:
        """Return a job's container with the superuser's login. Its pod needs `certificate`."""
        login = {
            "PGHOST": self.address,
            "PGUSER": "postgres",
            "PGCONNECT_TIMEOUT": "10",
            "PGSSLMODE": "verify-full",
            "PGSSLCERT": _CERTIFICATE,
            "PGSSLKEY": _KEY,
        }
        return container | {
            "env": [*container["env"], *variables(login)],
            "volumeMounts": [*container["volumeMounts"], mount("tls", _TLS)],
        }

    def _account(self) -> list[After]:
        rules = [
            rule("", "endpoints", "get list watch create patch update"),
            rule("", "pods", "get list watch patch update"),
            rule("", "pods/eviction", "create"),
            rule("apps", "statefulsets", "list"),
        ]
        about = (POSTGRES, CENTRAL_NAMESPACE)
        binding: Manifest = {
            "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": POSTGRES},
            "subjects": [
                {"kind": "ServiceAccount", "name": POSTGRES, "namespace": CENTRAL_NAMESPACE}
            ],
        }
        return [
            self._declarer.add(manifest("v1", "ServiceAccount", *about)),
            self._declarer.add(manifest(f"{RBAC}/v1", "Role", *about, rules=rules)),
            self._declarer.add(manifest(f"{RBAC}/v1", "RoleBinding", *about, **binding)),
        ]

    def _services(self, members: int) -> list[After]:
        declarer, about = self._declarer, (POSTGRES, CENTRAL_NAMESPACE)
        primary = manifest("v1", "Service", *about, spec={"ports": _PORTS})
        budget = {
            "selector": {"matchLabels": _LABELS},
            "minAvailable": members - 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        }
        # Patroni keeps its state in Endpoints of these names, and Kubernetes deletes one that has
        # no Service. Without `sync`, a replica that lacks confirmed writes could be promoted.
        keepers = [
            manifest(
                "v1", "Service", f"{POSTGRES}-{key}", CENTRAL_NAMESPACE, spec={"clusterIP": "None"}
            )
            for key in ("config", "sync", "failover")
        ]
        return [
            declarer.add(at_vip(declarer, primary, POSTGRES)),
            declarer.add(manifest("policy/v1", "PodDisruptionBudget", *about, spec=budget)),
            *(declarer.add(service, keep=True) for service in keepers),
        ]

    def _container(self, command: str, *mounts: Manifest) -> Manifest:
        return {
            "name": "postgres",
            "image": self._declarer.tool("postgres"),
            "command": [*_PROGRAM, command],
            "resources": {"requests": {"cpu": "10m", "memory": "50M"}},
            "securityContext": UNPRIVILEGED,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [mount("files", _FILES), *mounts],
        }

    def _pod(self, container: Manifest, *volumes: Manifest) -> Manifest:
        return {
            "serviceAccountName": POSTGRES,
            "automountServiceAccountToken": True,
            "enableServiceLinks": False,
            "securityContext": _USER | {"fsGroup": 103, "fsGroupChangePolicy": "OnRootMismatch"},
            "containers": [container],
            "volumes": [{"name": "files", "configMap": {"name": POSTGRES}}, *volumes],
        }

    def _member(self, claim: Claim) -> Manifest:
        """Return one member's own StatefulSet, so that moving it leaves the others running."""
        mounts = {"data": "/data", "tls": _TLS, "run": _RUN, "shared-memory": "/dev/shm"}
        container = self._container("start", *(mount(*pair) for pair in mounts.items()))
        container["env"] = [
            from_field("PATRONI_NAME", "metadata.name"),
            from_field("PATRONI_KUBERNETES_POD_IP", "status.podIP"),
            *(
                {
                    "name": f"PATRONI_{server}_CONNECT_ADDRESS",
                    "value": f"$(PATRONI_KUBERNETES_POD_IP):{port}",
                }
                for server, port in (("POSTGRESQL", POSTGRES_PORT), ("RESTAPI", _API_PORT))
            ),
            *variables({"HOME": _RUN, "PGHOST": _RUN, "PGUSER": "postgres"}),
            *variables({"PATRONICTL_CONFIG_FILE": f"{_RUN}/patroni.yaml"}),
        ]
        in_step = ["sh", "-c", 'psql -XAtc "$0" | grep -q yes', _IN_STEP]
        alive = {"path": "/liveness", "port": _API_PORT, "scheme": "HTTPS"}
        container |= {
            "resources": {
                "requests": {"cpu": "100m", "memory": canonical(self._store.metadata_memory)}
            },
            "readinessProbe": {"exec": {"command": in_step}, "timeoutSeconds": 10},
            "livenessProbe": {"httpGet": alive, "timeoutSeconds": 10, "failureThreshold": 30},
        }
        pod = self._pod(
            container,
            {"name": "data", "persistentVolumeClaim": {"claimName": claim.name}},
            {"name": "run", "emptyDir": {}},
            {"name": "shared-memory", "emptyDir": {"medium": "Memory"}},
            self.certificate,
        )
        pod |= claim.placement if claim.node else _apart(self._declarer.plan)
        pod |= {"priorityClassName": "system-cluster-critical", "terminationGracePeriodSeconds": 90}
        labels = _LABELS | {"app.kubernetes.io/instance": claim.name}
        notes = {"rackwright.io/reads": fingerprint(self._files)}
        spec = {
            "serviceName": f"{POSTGRES}-config",
            "selector": {"matchLabels": labels},
            "updateStrategy": {"type": "OnDelete"},
            "template": {"metadata": {"labels": labels, "annotations": notes}, "spec": pod},
        }
        member = manifest("apps/v1", "StatefulSet", claim.name, CENTRAL_NAMESPACE, spec=spec)
        return with_metadata(member, labels=_LABELS, annotations=_NOT_AWAITED)

    def _roll(self, members: list[Manifest]) -> After:
        pod = self._pod(self._container("roll"))
        return self._declarer.job(
            f"{POSTGRES}-roll", CENTRAL_NAMESPACE, pod, *self.resources, reads=members
        )


def _apart(host: ClusterPlan) -> Manifest:
    pools = member_pools(host)
    others = {"labelSelector": {"matchLabels": _LABELS}, "topologyKey": HOSTNAME}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [others]}}
    tolerations = [t for pool in pools for t in components.pool_tolerations(host, pool)]
    placement = {"affinity": components.pools_affinity(host, pools) | apart}
    return placement | ({"tolerations": tolerations} if tolerations else {})
