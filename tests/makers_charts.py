"""The makers' pinned charts, rendered by Helm with a stack's values."""

import json

import yaml

from rackwright.lab.images.recipes import KUBERNETES
from rackwright.plan.platform.components import COMPONENTS
from rackwright.runners.tools.cache import run
from rackwright.runners.tools.helm import find_helm

from support import pinned_charts


class _Loader(yaml.CSafeLoader):
    """YAML 1.1 gives a bare `=` a type of its own, and Kubernetes reads it as text."""


_Loader.add_constructor("tag:yaml.org,2002:value", yaml.CSafeLoader.construct_scalar)


def archive(component):
    chart = COMPONENTS[component].chart
    return pinned_charts() / f"{chart.name}-{chart.version}.tgz"


def template(component, name, *options, values=None):
    """The objects of a release of that name."""
    words = ["template", name, archive(component), f"--kube-version={KUBERNETES}", "--values=-"]
    text = run([find_helm(print), *words, *options], input=json.dumps(values or {}))
    return list(filter(None, yaml.load_all(text, _Loader)))


def rendered(stack, component, *options):
    """The objects of a stack's release, without its hooks, each in its namespace."""
    release = stack["Release", component]
    own = f"--namespace={release['namespace']}", "--api-versions=monitoring.coreos.com/v1"
    objects = template(
        component, release["name"], *own, "--no-hooks", *options, values=release.get("values")
    )
    for found in objects:
        found["metadata"].setdefault("namespace", release["namespace"])
    return objects
