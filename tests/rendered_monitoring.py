"""The makers' charts from the folder that RACKWRIGHT_CHARTS names, rendered with a stack's values."""

import json
import os
from pathlib import Path

import pytest
import yaml

from rackwright.lab.images.recipes import KUBERNETES
from rackwright.plan.components import PARTS
from rackwright.tools.cache import run
from rackwright.tools.conda import conda_programs

_FOLDER = os.environ.get("RACKWRIGHT_CHARTS") and Path(os.environ["RACKWRIGHT_CHARTS"]).resolve()


class _Loader(yaml.CSafeLoader):
    """YAML 1.1 gives a bare `=` a type of its own, and Kubernetes reads it as text."""


_Loader.add_constructor("tag:yaml.org,2002:value", yaml.CSafeLoader.construct_scalar)


def charts_folder():
    if not _FOLDER:
        pytest.skip("RACKWRIGHT_CHARTS does not name a folder with the pinned charts")
    return _FOLDER


def rendered(stack, component, *options):
    """The objects of a release, without its hooks, each in its namespace."""
    release, chart = stack["Release", component], PARTS[component].chart
    words = [
        conda_programs("helm-3.18.5", ["kubernetes-helm ==3.18.5"], print) / "helm",
        *("template", release["name"], charts_folder() / f"{chart.name}-{chart.version}.tgz"),
        *(f"--namespace={release['namespace']}", f"--kube-version={KUBERNETES}", "--values=-"),
        *("--api-versions=monitoring.coreos.com/v1", "--no-hooks", *options),
    ]
    text = run(words, input=json.dumps(release["values"]))
    objects = list(filter(None, yaml.load_all(text, _Loader)))
    for found in objects:
        found["metadata"].setdefault("namespace", release["namespace"])
    return objects
