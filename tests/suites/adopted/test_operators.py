"""Each operator is recognised in what its maker's chart renders, and is taken for no other."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from rackwright.adoption.operators import SIGNATURES
from rackwright.plan.adoption import DISCOVERY
from rackwright.plan.components import PARTS
from rackwright.tools.conda import conda_programs

CHARTS = os.environ.get("RACKWRIGHT_CHARTS") and Path(os.environ["RACKWRIGHT_CHARTS"]).resolve()
REQUIRED = {
    "vast-csi": "endpoint=a,secretName=a,storageClasses.a.vipPool=a,"
    "storageClasses.a.storagePath=/a,storageClasses.a.viewPolicy=a"
}
WITH_DISCOVERY = ("gpu-operator", "amd-gpu-operator", "network-operator")
LEFT_OUT = ("ceph-csi", "loki")
"""The first has its operator make the pods, and the second renders nothing without a design."""


@pytest.mark.parametrize("name", [n for n, p in PARTS.items() if p.chart and n not in LEFT_OUT])
def test_a_release_under_the_sites_own_name(name):
    if not CHARTS:
        pytest.skip("RACKWRIGHT_CHARTS does not name the folder of the pinned charts")
    helm = conda_programs("helm-3.18.5", ["kubernetes-helm ==3.18.5"], print) / "helm"
    archive = CHARTS / f"{PARTS[name].chart.name}-{PARTS[name].chart.version}.tgz"
    words = [helm, "template", "theirs", archive, "--kube-version=1.34.0"]
    words += [f"--set={REQUIRED[name]}"] if name in REQUIRED else []
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    texts = (
        text for text in done.stdout.split("\n---") if "CustomResourceDefinition\n" not in text
    )
    objects = filter(None, (yaml.load(text, yaml.CSafeLoader) for text in texts))
    workloads = [own for own in objects if own["kind"] in ("Deployment", "DaemonSet")]
    found = {other for other, own in SIGNATURES.items() if any(map(own.matches, workloads))}
    expected = {name} & set(SIGNATURES) | ({DISCOVERY} if name in WITH_DISCOVERY else set())
    assert found == expected
