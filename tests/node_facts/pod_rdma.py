"""An adopted pool's RDMA."""

STATE = "/sys/class/infiniband/mlx5_9/ports/1/state"
LIMITS = """\
Limit                     Soft Limit           Hard Limit           Units     
Max locked memory         unlimited            unlimited            bytes     
Max address space         unlimited            unlimited            bytes     
Max file locks            unlimited            unlimited            locks     
"""  # noqa: W291


def add(state, commands, files, links):
    if state.rdma_offer:
        files |= {STATE: "4: ACTIVE\n", "/proc/self/limits": LIMITS}
        files[STATE.replace("/state", "/rate")] = "400 Gb/sec (4X NDR)\n"


DRIFT = {
    "cloud with RDMA": [
        ("rdma-resources", "kubectl", '"rdma/compute": "63"', '"rdma/compute": "0"', "0"),
        ("rdma-devices", STATE, "4: ACTIVE", "5: ACTIVE_DEFER", "ACTIVE_DEFER"),
        ("rdma-memlock", "/proc/self/limits", "unlimited ", "65536     ", "65536"),
    ],
}
