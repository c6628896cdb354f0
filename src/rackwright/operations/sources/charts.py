"""Fetches charts and renders them, with no cluster."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import yaml

from rackwright.core.errors import StepFailedError
from rackwright.operations.sources.declared import Manifest, Release

_PULL_SECONDS = 120
_DOCUMENT = re.compile(r"^---[ \t]*$", re.MULTILINE)
_DEFINITION = re.compile(r"^kind: [\"']?CustomResourceDefinition\b", re.MULTILINE)
_MONITORING = "monitoring.coreos.com/v1"
_APIS = (_MONITORING, *(f"{_MONITORING}/{kind}" for kind in ("ServiceMonitor", "PodMonitor")))
"""Charts look for these before they render a monitor, and an update installs them first."""


class ChartMissingError(StepFailedError):
    """Its source does not have it, or does not answer."""


class _Loader(yaml.CSafeLoader):
    """To Kubernetes, a lone `=` is text."""


_Loader.add_constructor("tag:yaml.org,2002:value", lambda _, node: node.value)


def fetch(helm: str, release: Release, folder: Path) -> Path:
    """Return the chart's archive or folder. One that is not local is put under `folder`."""
    if not (release.repository or "://" in release.chart):
        if not Path(release.chart).exists():
            raise ChartMissingError(f"the chart {release.chart} does not exist")
        return Path(release.chart)
    target = tempfile.mkdtemp(dir=folder)
    command = [
        helm,
        "pull",
        release.chart,
        f"--version={release.version}",
        f"--destination={target}",
    ]
    command += [f"--repo={release.repository}"] if release.repository else []
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=_PULL_SECONDS, check=False
        )
        reason = _reason(done.stderr)
    except subprocess.TimeoutExpired:
        reason = f"no answer in {_PULL_SECONDS} s"
    if archive := next(Path(target).glob("*.tgz"), None):
        return archive
    raise ChartMissingError(f"the chart {release.source} cannot be fetched: {reason}")


def render(
    helm: str, release: Release, chart: Path, kubernetes: str, secrets: Iterable[str]
) -> list[Manifest]:
    """Return the release's objects and hooks, less the definitions of custom resources."""
    command = [helm, "template", release.name, str(chart), f"--namespace={release.namespace}"]
    command += ["--values=-", "--skip-tests", f"--kube-version={kubernetes}"]
    command += [f"--api-versions={api}" for api in _APIS]
    values = json.dumps(release.values, ensure_ascii=False)
    done = subprocess.run(command, input=values, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        stderr = done.stderr
        for secret in sorted(secrets, key=len, reverse=True):
            stderr = stderr.replace(secret, "(hidden)").replace(
                json.dumps(secret)[1:-1], "(hidden)"
            )
        raise StepFailedError(f"the chart {release.source} does not render: {_reason(stderr)}")
    texts = (text for text in _DOCUMENT.split(done.stdout) if not _DEFINITION.search(text))
    try:
        documents = [document for text in texts for document in yaml.load_all(text, _Loader)]
    except yaml.YAMLError:  # its message would quote the text, which may hold a secret
        raise StepFailedError(f"the chart {release.source} renders what is not YAML") from None
    listed = (
        d.get("items") or [] if _is_list(d) else [d] for d in documents if isinstance(d, dict)
    )
    return [item for items in listed for item in items]


def _is_list(document: Manifest) -> bool:
    return str(document.get("kind")).endswith("List") and "items" in document


def _reason(stderr: str) -> str:
    error = stderr.partition("Error: ")[2] or stderr
    return " ".join(error.partition("Use --debug")[0].split())[:500]
