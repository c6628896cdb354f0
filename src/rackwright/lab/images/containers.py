"""The lab's container images, laid out as the files that its registry serves."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress
from rackwright.lab.images.recipes import (
    COREDNS,
    SIMULATED,
    cache_name,
    container_root,
    kubernetes_programs,
)
from rackwright.lab.mirror import MANIFEST_TYPE
from rackwright.runners.tools.cache import cached

_USERLAND = "python3,python3-grpcio,busybox-static,netbase,nftables,etcd-server,etcd-client"
# `kubeadm upgrade` runs it with -v, and expects it to end.
_PAUSE = ("busybox", "sh", "-c", '[ "$0" = -v ] || exec busybox sleep 2147483647')
_APPLETS = ("sh", "grep", "sed", "mv", "touch")
"""NVIDIA's image of its device plugin has BusyBox too."""
_ETCD_TAG = "3.4.23-0"
_PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def _userland(progress: Progress) -> Path:
    def build(folder: Path) -> None:
        progress("building the container images' userland with mmdebstrap")
        root = folder / "root"
        container_root(root, "extract", _USERLAND, progress)

    return cached(cache_name("userland", _USERLAND), build) / "root"


def registry(progress: Progress, version: str) -> Path:
    """Build the images of Kubernetes and of the tests, and return a folder for the mirror."""
    plugin = SIMULATED / "device_plugin.py"

    def build(folder: Path) -> None:
        root, programs = _userland(progress), kubernetes_programs(progress, version)
        images = Registry(folder)
        base = images.layer({".": root})

        def program(source: Path) -> dict[str, Any]:
            return images.layer({f"usr/local/bin/{source.name}": source})

        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"):
            images.add(f"kubernetes/{name}:v{version}", [base, program(programs / name)])
        images.add(f"kubernetes/etcd:{_ETCD_TAG}", [base])
        coredns = program(programs / "coredns")
        images.add(f"kubernetes/coredns:v{COREDNS}", [base, coredns], ["coredns"])
        pause = program(root / "bin/busybox")
        for tag in ("3.10", "3.10.1"):
            images.add(f"kubernetes/pause:{tag}", [pause], _PAUSE)
        images.add("python:3", [base], ["python3"])
        shell = images.layer({f"usr/local/bin/{name}": root / "bin/busybox" for name in _APPLETS})
        images.add("busybox:1", [base, shell])
        # As CUDA's images, which ask for every GPU: by a variable, and in the old way.
        images.add("cuda:12", [base, shell], ["python3"], ["NVIDIA_VISIBLE_DEVICES=all"])
        images.add("cuda:8", [base, shell], ["python3"], ["CUDA_VERSION=8.0.61"])
        images.add(
            "simulated-device-plugin:1",
            [base, shell, program(plugin)],
            ["python3", f"/usr/local/bin/{plugin.name}"],
            ["NVIDIA_VISIBLE_DEVICES=all"],
        )

    return cached(cache_name("registry", Path(__file__), version, COREDNS, plugin), build)


class Registry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _blob(self, kind: str, content: bytes) -> dict[str, Any]:
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        write_atomic(self.folder / "blobs" / digest, content)
        return {"mediaType": kind, "digest": digest, "size": len(content)}

    def layer(self, files: Mapping[str, Path]) -> dict[str, Any]:
        """Store these files as a layer, and return its descriptor.

        The layer is not compressed, since it only ever crosses a veth.
        """
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as archive:
            for name, source in files.items():
                archive.add(source.resolve(), name)
        return self._blob("application/vnd.oci.image.layer.v1.tar", content.getvalue())

    def add(
        self,
        name: str,
        layers: Sequence[dict[str, Any]],
        entry: Sequence[str] = (),
        env: Sequence[str] = (),
        user: str = "",
    ) -> None:
        """Store an image of these layers under `name`, which is `REPOSITORY:TAG`."""
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Entrypoint": list(entry), "Env": [_PATH, *env], "User": user},
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": self._blob(
                "application/vnd.oci.image.config.v1+json", json.dumps(config).encode()
            ),
            "layers": list(layers),
        }
        content = json.dumps(manifest).encode()
        self._blob(MANIFEST_TYPE, content)
        write_atomic(self.folder / "tags" / name.replace(":", "/"), content)
