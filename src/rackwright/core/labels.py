"""Names on Kubernetes objects. The node agent and the controller use them too: no imports."""

LABEL = "rackwright.io/"
NAME, KIND = f"{LABEL}workload", f"{LABEL}kind"
HOSTNAME = "kubernetes.io/hostname"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"

POOL, STATE, LEAF_GROUP = f"{LABEL}pool", f"{LABEL}state", f"{LABEL}leaf-group"
SPARE = f"{LABEL}spare"
"""A taint."""
FENCED = f"{LABEL}fenced"
"""A label and a taint, and an annotation that holds the controller's record."""
FENCED_AT = f"{LABEL}fenced-at"
POWERED_OFF = f"{LABEL}powered-off"
"""An annotation, with the id of the fence during which the BMC showed the node to be off."""
BMC, BMC_FINGERPRINT, SERIAL = (
    f"rackwright.node-restriction.kubernetes.io/{name}"
    for name in ("bmc", "bmc-fingerprint", "serial-digest")
)
"""Labels that a kubelet cannot set, so that no node can have the BMCs' password sent to itself."""
LONGEST_VALUE = 63
"""The most characters in a label's value. A SHA-256 digest loses its last digit."""
STANDS_IN = f"{LABEL}stands-in-for"
CORDONED_FOR = f"{LABEL}cordoned-for"
REPAIRED, SCREENED, FAILED_SCREENING = (
    f"{LABEL}{name}" for name in ("repaired", "screened", "failed-screening")
)
SCREEN_GATE = f"{LABEL}screen"
"""A scheduling gate, and a label that has the number of pods that wait at it together."""
FAULT, WARNING = "HardwareFault", "HardwareWarning"
"""The conditions that the agent publishes."""
