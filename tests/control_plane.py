"""A real API server with no nodes, in a network namespace of its own."""

import json
import subprocess
from contextlib import contextmanager

from rackwright.lab.images.recipes import KUBERNETES, kubernetes_programs
from rackwright.runners.tools.conda import conda_programs

from lab_support import eventually

CONFIG = f"""
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {{advertiseAddress: 192.0.2.1}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v{KUBERNETES}
controlPlaneEndpoint: 127.0.0.1:6443
encryptionAlgorithm: ECDSA-P256
"""
START = """
ip link set lo up
kubeadm init phase certs all --config kubeadm.yaml
kubeadm init phase kubeconfig super-admin --config kubeadm.yaml --kubeconfig-dir .
etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 &
touch started
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=0.0.0.0 \
    --advertise-address=192.0.2.1 --endpoint-reconciler-type=none --allow-privileged \
    --tls-cert-file=pki/apiserver.crt --tls-private-key-file=pki/apiserver.key \
    --client-ca-file=pki/ca.crt --authorization-mode=RBAC --disable-admission-plugins=$WITHOUT \
    --service-account-key-file=pki/sa.pub --service-account-signing-key-file=pki/sa.key \
    --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/16 &
cat
"""


class ControlPlane:
    def __init__(self, folder, pid):
        self.folder, self.pid = folder, pid

    def kubectl(self, *words, stdin=""):
        own = [f"--kubeconfig={self.folder}/super-admin.conf", f"--cache-dir={self.folder}/cache"]
        command = [
            "nsenter",
            f"--target={self.pid}",
            "--net",
            kubernetes_programs(print) / "kubectl",
        ]
        return subprocess.run(
            [*command, *own, *words], input=stdin, capture_output=True, text=True, check=False
        )

    def await_crds(self):
        """kubectl fails, and does not wait, on a CRD that has no conditions yet."""
        words = ("wait", "--for=condition=Established", "crd", "--all")
        assert eventually(lambda: not self.kubectl(*words).returncode), self.kubectl(*words).stderr

    def apply(self, objects, *options):
        """What the server had to say against them, warnings included."""
        done = self.kubectl(
            *("apply", "--server-side", "--validate=strict", "--filename=-", *options),
            stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}),
        )
        assert bool(done.returncode) <= bool(done.stderr)
        return done.stderr


@contextmanager
def control_plane(folder, without=("ServiceAccount",)):
    """`without` are the admission plugins that are left out."""
    (folder / "kubeadm.yaml").write_text(f"{CONFIG}certificatesDir: {folder}/pki\n")
    etcd = conda_programs("etcd-3.4.16", ["etcd ==3.4.16"], print)
    env = {"PATH": f"{kubernetes_programs(print)}:{etcd}:/usr/sbin:/usr/bin:/sbin:/bin"}
    env["WITHOUT"] = ",".join(without)
    command = ["unshare", "--net", "--pid", "--fork", "--kill-child", "sh", "-ec", START]
    # Leaving closes the script's input, which ends it, and `unshare` returns once every process of
    # the namespace is gone. Killing `unshare` would leave them to die during the next test.
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log
        ) as process,
    ):
        server = ControlPlane(folder, process.pid)
        assert eventually(
            lambda: (
                (folder / "started").exists()
                and server.kubectl("get", "--raw=/readyz").stdout == "ok"
            ),
            300,
        ), (folder / "log").read_text()[-3000:]
        yield server
