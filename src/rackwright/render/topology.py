"""The fabric's shape for schedulers. Slurm and Kubernetes are told the same tree."""

from collections import defaultdict
from collections.abc import Iterator

import yaml

from rackwright.plan.lock.runs import hostlist
from rackwright.plan.nodes.kubernetes import LABEL, topology_labels
from rackwright.render.inputs import File, Inputs


def files(inputs: Inputs) -> Iterator[File]:
    """Yield the nodes' labels for Kubernetes, and `topology.conf` for Slurm."""
    labels = {node.name: topology_labels(inputs.cluster, node) for node in inputs.cluster.nodes}
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    yield "topology/kubernetes-labels.yaml", yaml.dump(labels, Dumper=dumper, sort_keys=False)
    if slurm := list(_slurm(labels)):
        header = (
            "# Written by Rackwright. A group's leaves, one for each rail, count as one switch."
        )
        yield "topology/topology.conf", "\n".join([header, *slurm, ""])


def _slurm(labels: dict[str, dict[str, str]]) -> Iterator[str]:
    """Yield the lines of topology.conf.

    An isolated pool is a tree of its own, since Slurm lets no job span two.
    """
    trees: dict[str, dict[str, dict[str, list[str]]]] = defaultdict(dict)
    for node, values in labels.items():
        if group := values.get(f"{LABEL}leaf-group"):
            partition = values.get(f"{LABEL}partition")
            prefix = f"{partition}-" if partition else ""
            pod = trees[prefix].setdefault(prefix + values[f"{LABEL}pod"], defaultdict(list))
            pod[prefix + group].append(node)
    for prefix, pods in trees.items():
        for groups in pods.values():
            yield from (f"SwitchName={g} Nodes={hostlist(nodes)}" for g, nodes in groups.items())
        for name, groups in pods.items():
            yield f"SwitchName={name} Switches={hostlist(groups)}"
        if len(pods) > 1:
            yield f"SwitchName={prefix}core Switches={hostlist(pods)}"
