"""A stand-in for Rook's operator, which gives a real Ceph the commands that Rook 1.20 gives it.

The names, users and capabilities are those of Rook's source, in pkg/daemon/ceph/client and
pkg/operator/ceph. It knows nothing of Rackwright's plan, and refuses a field that it does not know.
"""

import json
import shlex
import uuid
from dataclasses import dataclass

from kubernetes.utils import parse_quantity

from lab_support import eventually

USERS = {
    "csi-rbd-node": {"mon": "profile rbd", "mgr": "allow rw", "osd": "profile rbd"},
    "csi-rbd-provisioner": {
        "mon": "profile rbd, allow command 'osd blocklist'",
        "mgr": "allow rw",
        "osd": "profile rbd",
    },
    "csi-cephfs-node": {
        "mon": "allow r",
        "mgr": "allow rw",
        "osd": "allow rwx tag cephfs metadata=*, allow rw tag cephfs data=*",
        "mds": "allow rw",
    },
    "csi-cephfs-provisioner": {
        "mon": "allow r, allow command 'osd blocklist'",
        "mgr": "allow rw",
        "osd": "allow rw tag cephfs metadata=*",
        "mds": "allow *",
    },
}
GATEWAY_POOLS = ("control", "meta", "log", "buckets.index", "buckets.non-ec", "otp")
SUBVOLUME_GROUP = "csi"
TLS = "/etc/ceph/private"


@dataclass
class Bucket:
    url: str
    access_key: str
    secret_key: str


def takes(placement, labels):
    required = placement["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    return any(
        all(labels.get(test["key"]) in test["values"] for test in term["matchExpressions"])
        for term in required["nodeSelectorTerms"]
    )


class Rook:
    def __init__(self, ceph, nodes):
        """`nodes` has each node's labels. Each has one NVMe disk."""
        self.ceph, self.nodes = ceph, nodes
        self.osds, self.secrets, self.monitors, self.gateways = {}, {}, {}, {}
        self.namespace, self._certificates, self._frontends = None, {}, {}

    def apply(self, objects):
        self._certificates = {
            (own["metadata"]["namespace"], own["metadata"]["name"]): own["stringData"]
            for own in objects
            if own.get("type") == "kubernetes.io/tls"
        }
        steps = {
            "CephCluster": self._cluster,
            "CephBlockPool": self._block_pool,
            "CephFilesystem": self._file_system,
            "CephObjectStore": self._object_store,
        }
        for kind, step in steps.items():
            for found in (found for found in objects if found["kind"] == kind):
                self.namespace = self.namespace or found["metadata"]["namespace"]
                assert found["metadata"]["namespace"] == self.namespace
                step(found["metadata"]["name"], found["spec"])

    def _cluster(self, _name, spec):
        for node, labels in self.nodes.items():
            if takes(spec["placement"]["all"], labels):
                location = {"root": "default", "host": node} | {
                    key.partition("/")[2]: value
                    for key, value in labels.items()
                    if key.startswith("topology.rook.io/")
                }
                self.osds[node] = self.ceph.add_osd(location, "nvme")
        for user, caps in USERS.items():
            words = [word for pair in caps.items() for word in pair]
            key = self.ceph.command("auth", "get-or-create-key", f"client.{user}", *words)
            self.secrets[self.namespace, f"rook-{user}"] = (user, key.strip())
        self.monitors[self.namespace] = f"{self.ceph.address}:6789"
        assert eventually(
            lambda: self.ceph.ask("osd", "stat")["num_up_osds"] == len(self.osds), 300
        )

    def status(self):
        """The CephCluster's, once its daemons have been made."""
        health = self.ceph.ask("status")["health"]
        details = {
            name: {"severity": found["severity"], "message": found["summary"]["message"]}
            for name, found in health["checks"].items()
        }
        return {"phase": "Ready", "ceph": {"health": health["status"], "details": details}}

    def _osd(self, *words):
        self.ceph.command("osd", *words)

    def _pool(self, name, spec, application):
        assert spec.keys() <= {"name", "failureDomain", "deviceClass", "replicated", "erasureCoded"}
        domain, classes = spec.get("failureDomain", "host"), spec.get("deviceClass", "").split()
        if "replicated" in spec:
            self._osd("crush", "rule", "create-replicated", name, "default", domain, *classes)
            self._osd(
                "pool", "create", name, 0, "replicated", name, "--size", spec["replicated"]["size"]
            )
        else:
            code, profile = spec["erasureCoded"], f"{name}_ecprofile"
            default = self.ceph.ask("osd", "erasure-code-profile", "get", "default")
            self._osd(
                *("erasure-code-profile", "set", profile, "--force"),
                *(f"k={code['dataChunks']}", f"m={code['codingChunks']}"),
                *(f"{key}={default[key]}" for key in ("plugin", "technique")),
                f"crush-failure-domain={domain}",
                *(f"crush-device-class={own}" for own in classes),
            )
            self._osd("pool", "create", name, 0, "erasure", profile)
            self._osd("pool", "set", name, "allow_ec_overwrites", "true")
        self._osd("pool", "application", "enable", name, application, "--yes-i-really-mean-it")

    def _block_pool(self, name, spec):
        self._pool(name, spec, "rbd")
        self.ceph.run("rbd", "pool", "init", name)

    def _start_mds(self, name):
        caps = ("mon", "allow profile mds", "osd", "allow *", "mds", "allow")
        keyring = self.ceph.command("auth", "get-or-create", f"mds.{name}", *caps)
        self.ceph.shell(
            f"mkdir -p /var/lib/ceph/mds/ceph-{name}; cd /var/lib/ceph/mds/ceph-{name}\n"
            f"echo '{keyring}' >keyring; ceph-mds -i {name} --mds-join-fs={name.rpartition('-')[0]}"
        )

    def _file_system(self, name, spec):
        self._pool(f"{name}-metadata", spec["metadataPool"], "cephfs")
        data = {f"{name}-{pool['name']}": pool for pool in spec["dataPools"]}
        for own, pool in data.items():
            self._pool(own, pool, "cephfs")
        first, *others = data
        self.ceph.command("fs", "new", name, f"{name}-metadata", first)
        for own in others:
            self.ceph.command("fs", "add_data_pool", name, own)
        servers = spec["metadataServer"]
        replay = str(servers["activeStandby"]).lower()
        self.ceph.command("fs", "set", name, "allow_standby_replay", replay)
        for letter in "abcdef"[: servers["activeCount"] * 2]:
            self._start_mds(f"{name}-{letter}")
        assert eventually(lambda: "up:active" in self.ceph.command("fs", "get", name), 300)
        self.ceph.command("fs", "subvolumegroup", "create", name, SUBVOLUME_GROUP)

    def _admin(self, store, *words):
        site = [f"--rgw-{part}={store}" for part in ("realm", "zonegroup", "zone")]
        return self.ceph.run("radosgw-admin", *words, *site)

    def _object_store(self, name, spec):
        for own in (*(f"{name}.rgw.{part}" for part in GATEWAY_POOLS), ".rgw.root"):
            self._pool(own, spec["metadataPool"], "rgw")
        self._pool(f"{name}.rgw.buckets.data", spec["dataPool"], "rgw")
        self.gateways[name] = url = self._listen(name, spec["gateway"])
        realm, group = f"--rgw-realm={name}", f"--rgw-zonegroup={name}"
        master = ["create", "--master", f"--endpoints={url}", realm, group]
        self.ceph.run("radosgw-admin", "realm", "create", realm)
        self.ceph.run("radosgw-admin", "zonegroup", *master)
        self.ceph.run("radosgw-admin", "zone", *master, f"--rgw-zone={name}")
        self._admin(name, "period", "update", "--commit")
        self._start_gateway(name)

    def _listen(self, store, gateway):
        """Return the URL of the gateway's Service, whose name leads to this Ceph's address."""
        assert "port" not in gateway
        host, port = f"rook-ceph-rgw-{store}.{self.namespace}.svc", gateway["securePort"]
        self.ceph.shell(f"mkdir -p {TLS}; echo {self.ceph.address} {host} >>/etc/hosts")
        for name, text in self._certificates[self.namespace, gateway["sslCertificateRef"]].items():
            self.ceph.shell(f"printf %s {shlex.quote(text)} >{TLS}/{name}")
        self._frontends[store] = (
            f"beast ssl_port={port} ssl_certificate={TLS}/tls.crt ssl_private_key={TLS}/tls.key"
        )
        return f"https://{host}:{port}"

    def _start_gateway(self, store):
        user, url = f"client.rgw.{store}.a", self.gateways[store]
        self.ceph.shell(
            f"ceph auth get-or-create {user} osd 'allow rwx' mon 'allow rw' >/etc/ceph/{user}\n"
            f"radosgw --name={user} --keyring=/etc/ceph/{user} --rgw-realm={store} "
            f"--rgw-zonegroup={store} --rgw-zone={store} "
            f"--rgw-frontends='{self._frontends[store]}'"
        )
        assert eventually(
            lambda: self.ceph.shell(f"curl --silent --cacert {TLS}/ca.crt {url} || :"), 300
        )

    def provision_bucket(self, storage_class, claim):
        """What its bucket provisioner does with an ObjectBucketClaim: one user with one bucket."""
        assert storage_class["provisioner"] == f"{self.namespace}.ceph.rook.io/bucket"
        parameters, limits = storage_class["parameters"], claim["spec"]["additionalConfig"]
        assert parameters["objectStoreNamespace"] == self.namespace
        assert limits.keys() <= {"maxSize", "maxObjects"}
        store, user = parameters["objectStoreName"], f"--uid=obc-{uuid.uuid4()}"
        made = self._admin(store, "user", "create", user, "--display-name=obc", "--max-buckets=1")
        (keys,) = json.loads(made)["keys"]
        options = {"maxSize": "--max-size", "maxObjects": "--max-objects"}
        words = [f"{options[key]}={int(parse_quantity(limit))}" for key, limit in limits.items()]
        self._admin(store, "quota", "set", "--quota-scope=user", user, *words)
        self._admin(store, "quota", "enable", "--quota-scope=user", user)
        name = f"{claim['spec']['generateBucketName']}-{uuid.uuid4()}"
        bucket = Bucket(f"{self.gateways[store]}/{name}", keys["access_key"], keys["secret_key"])
        self.ceph.shell(s3(bucket, "", "--request PUT --fail-with-body"))
        return bucket


def s3(bucket, key, options="", trust=f"--cacert {TLS}/ca.crt"):
    """A command that makes a signed request."""
    login = f"--aws-sigv4 aws:amz:us-east-1:s3 --user '{bucket.access_key}:{bucket.secret_key}'"
    unsigned = "--header 'x-amz-content-sha256: UNSIGNED-PAYLOAD'"
    return f"curl --silent --show-error --noproxy '*' {trust} {login} {unsigned} {options} {bucket.url}/{key}"
