"""STAND-IN charts around the real Kueue and JobSet controllers, as a Helm repository.

A controller's Go module defines its kinds and webhooks. The rest is `simulated/chart.yaml`, which
takes the makers' values for placement and configuration, and grants every right.
"""

import io
import json
import tarfile
from pathlib import Path
from typing import Any

import yaml

from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress
from rackwright.lab.go_programs import go_program
from rackwright.lab.images.recipes import SIMULATED, cache_name
from rackwright.plan.platform.queues import QUEUED
from rackwright.runners.tools.cache import cached

CONTROLLERS = {"kueue": "0.19.2", "jobset": "0.12.0"}
_KINDS, _WEBHOOKS = "config/components/crd/bases", "config/components/webhook"
_TEMPLATE = SIMULATED / "chart.yaml"


def controller(name: str, progress: Progress) -> Path:
    """Build Kueue or JobSet, and return the folder with its program, CRDs and webhooks."""
    return go_program(name, progress, _KINDS, _WEBHOOKS)


def chart_repository(progress: Progress) -> Path:
    """Build the charts, and return a folder for the mirror with the repository at /charts."""
    sources = {name: controller(name, progress) for name in CONTROLLERS}

    def build(folder: Path) -> None:
        entries = {}
        for name, version in CONTROLLERS.items():
            about = {"apiVersion": "v2", "name": name, "version": version}
            files = {"Chart.yaml": json.dumps(about), "templates/chart.yaml": _TEMPLATE.read_text()}
            files |= {
                f"crds/{n}.yaml": json.dumps(k) for n, k in enumerate(_kinds(name, sources[name]))
            }
            hooks = _webhooks(name, sources[name])
            files |= {f"templates/{hook['kind']}.yaml": json.dumps(hook) for hook in hooks}
            write_atomic(folder / "charts" / f"{name}-{version}.tgz", _archive(name, files))
            entries[name] = [about | {"urls": [f"{name}-{version}.tgz"]}]
        write_atomic(
            folder / "charts/index.yaml", json.dumps({"apiVersion": "v1", "entries": entries})
        )

    return cached(
        cache_name("charts", _TEMPLATE, Path(__file__), *map(str, sources.values())), build
    )


def _service(name: str) -> dict[str, str]:
    return {"name": f"{name}-webhook-service", "namespace": f"{name}-system"}


def _documents(path: Path) -> list[dict[str, Any]]:
    return list(filter(None, yaml.load_all(path.read_text(), yaml.CSafeLoader)))


def _kinds(name: str, source: Path) -> list[dict[str, Any]]:
    kinds = [kind for path in sorted((source / _KINDS).glob("*.yaml")) for kind in _documents(path)]
    for kind in (kind for kind in kinds if len(kind["spec"]["versions"]) > 1):
        client = {"service": _service(name) | {"path": "/convert"}}
        webhook = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
        converted = ("localqueues", "clusterqueues", "workloads", "cohorts", "multikueueclusters")
        if kind["spec"]["names"]["plural"] in converted:
            kind["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    return kinds


def _webhooks(name: str, source: Path) -> list[dict[str, Any]]:
    configurations = _documents(source / _WEBHOOKS / "manifests.yaml")
    for configuration in configurations:
        configuration["metadata"] = {"name": f"{name}-{configuration['metadata']['name']}"}
        for hook in configuration["webhooks"]:
            hook["clientConfig"]["service"] |= _service(name)
            if not hook["rules"][0]["apiGroups"][0].startswith(name):
                hook["namespaceSelector"] = {"matchLabels": {QUEUED: "true"}}
    return configurations


def _archive(name: str, files: dict[str, str]) -> bytes:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"{name}/{path}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()
