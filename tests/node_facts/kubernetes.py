"""containerd and Kubernetes."""

from rackwright.agent.vendor import gpu_resources

TOOLKIT = "/etc/nvidia-container-runtime/config.toml"


def add(state, commands, files, links):
    commands["kubectl"] = {
        "metadata": {
            "labels": state.kubernetes.labels if state.kubernetes else {},
            "annotations": {},
        },
        "spec": {"taints": [{"key": "team", "value": "a", "effect": "NoSchedule"}]},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3"},
            "allocatable": dict.fromkeys(gpu_resources().values(), "8") | {"rdma/compute": "63"},
        },
    }
    commands["limits"] = "".join(
        f"Limit  Soft Limit  Hard Limit  Units\nMax open files  {limit}  {limit}  files\n"
        for limit in (1073741816, 1048576)
    )
    files[TOOLKIT] = (
        "accept-nvidia-visible-devices-as-volume-mounts = true\n"
        "accept-nvidia-visible-devices-envvar-when-unprivileged = false\n"
        'disable-require = false\n\n[nvidia-container-runtime]\nmode = "auto"\n'
    )
    commands |= {"readyz": "ok", "openssl": "Certificate will not expire\n"}


DRIFT = {
    "gpu": [
        ("runtime", "containerd", "=active", "=activating", "activating"),
        ("pod-limits", "limits", "1048576  1048576", "1024  524288", "1024"),
        ("pod-limits", "limits", "1048576  1048576", "1073741816  1073741816", "1073741816"),
        ("gpu-access", TOOLKIT, "unprivileged = false", "unprivileged = true", "true"),
        ("gpu-access", TOOLKIT, "mounts = true", "mounts = false", "false"),
        ("process-limits", "rackwright-process-limits", "=active", "=failed", "failed"),
        ("kubernetes-node", "kubectl", '"True"', '"Unknown"', "Unknown"),
        ("kubernetes-node", "kubectl", "v1.34.3", "v1.33.1", "v1.33.1"),
        ("kubernetes-node", "kubectl", "NoSchedule", "NoExecute", "nothing"),
        ("kubernetes-cordon", "kubectl", "{}", '{"rackwright.io/cordoned-for": "x"}', "x"),
        ("kubernetes-devices", "kubectl", '"8"', '"7"', "7"),
    ],
    "cloud": [
        (
            *("kubernetes-fence", "kubectl", '"annotations": {}'),
            '"annotations": {"rackwright.io/fenced": "{}"}',
            "one that 'rackwright repaired' lifts",
        ),
    ],
    "control": [
        ("kubernetes-services", "keepalived", "=active", "=failed", "failed"),
        ("kubernetes-api", "readyz", "ok", "etcd failed", "etcd failed"),
        ("kubernetes-certificates", "openssl", "will not", "will", "less"),
    ],
}
