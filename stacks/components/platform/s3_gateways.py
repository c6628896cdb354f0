"""An S3 gateway for each volume that asks for one. It sees that volume's folder and no other."""

import zlib

import pulumi

from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.storage.file_systems import file_system
from rackwright.plan.storage.volumes import Claim, claims, is_declared
from rackwright.render.workloads.pods import SCRIPTS

from ..certificates import service_names, tls_secret
from ..credentials import Credentials
from ..juicefs_client import Client
from ..objects import UNPRIVILEGED, Declarer, app, manifest
from .nginx import Nginx

_INNER, _PORT = "127.0.0.1:9001", 9000


def declare_s3_gateways(declarer: Declarer, credentials: Credentials) -> None:
    """Declare a gateway for each volume that has `s3`, and give its tenant the login."""
    plan = declarer.plan
    wanted = [c for c in claims(plan) if c.volume.s3 and c.is_own and is_declared(c)]
    clients = {
        storage: Client(declarer, file_system(plan, storage), SYSTEM_NAMESPACE, f"{storage}-s3")
        for storage in dict.fromkeys(claim.storage for claim in wanted)
    }
    for claim in wanted:
        _gateway(declarer, credentials, clients[claim.storage], claim)


def _gateway(declarer: Declarer, credentials: Credentials, client: Client, claim: Claim) -> None:
    name = f"s3-{claim.name}-{zlib.crc32(claim.tenant.encode()):08x}"
    bucket, password = f"{claim.tenant}-{claim.name}", credentials.password(name, claim.tenant)
    login: dict[str, pulumi.Input[str]] = {
        "MINIO_ROOT_USER": bucket,
        "MINIO_ROOT_PASSWORD": password,
    }
    command = [
        "juicefs",
        "gateway",
        "--no-agent",
        "--no-usage-report",
        "--no-banner",
        "--no-bgjob",
        "--backup-meta=0",
        "--cache-dir=memory",
        "--cache-size=100M",
        "--keep-etag",
        f"--subdir=/{claim.folder}",
        f"--bucket-name={bucket}",
        "$(METADATA)",
        _INNER,
    ]
    gateway = client.container("gateway", "juicefs", command, MINIO_BROWSER="off")
    gateway["envFrom"].append({"secretRef": {"name": name}})
    names = service_names(name, SYSTEM_NAMESPACE)
    tls = tls_secret(declarer, f"{name}-certificate", SYSTEM_NAMESPACE, names, common_name=name)
    nginx = Nginx(declarer, name, SYSTEM_NAMESPACE, {}, _PORT, tls, bucket=bucket, gateway=_INNER)
    declarer.pods(
        None,
        "Deployment",
        name,
        client.pod([gateway | {"securityContext": UNPRIVILEGED}, nginx.container], *nginx.volumes),
        *client.resources,
        *nginx.resources,
        declarer.secret(name, SYSTEM_NAMESPACE, login),
        reads=[password, nginx.config, client.settings],
        namespace=SYSTEM_NAMESPACE,
    )
    spec = {"selector": app(name), "ports": [{"port": _PORT}]}
    declarer.add(manifest("v1", "Service", name, SYSTEM_NAMESPACE, spec=spec))
    access = {
        "AWS_ENDPOINT_URL": f"https://{name}.{SYSTEM_NAMESPACE}.svc:{_PORT}",
        "AWS_CA_BUNDLE": f"{SCRIPTS}/ca.crt",
        "AWS_ACCESS_KEY_ID": bucket,
        "S3_BUCKET": bucket,
    }
    declarer.secret(f"s3-{claim.name}", claim.tenant, {**access, "AWS_SECRET_ACCESS_KEY": password})
