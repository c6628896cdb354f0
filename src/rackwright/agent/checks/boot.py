"""What the firmware and the kernel's start have decided: the IOMMU, Secure Boot and cgroups."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown

_PCI = "/sys/bus/pci/devices"
_GPU_VENDORS = ("0x10de", "0x1002")  # a BMC has a display controller too

_VARIABLES = "/sys/firmware/efi/efivars"
_SECURE_BOOT = f"{_VARIABLES}/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
_SHIM_OFF = f"{_VARIABLES}/MokSBStateRT-605dab50-e046-4300-abb6-3dd810dd8b23"
_ENFORCE, _LOCKDOWN = "/sys/module/module/parameters/sig_enforce", "/sys/kernel/security/lockdown"
# DKMS's certificate, then its bytes and those of the enrolled certificates, in hexadecimal.
_CERTIFICATES = f"""
key=$(cat /etc/dkms/framework.conf /etc/dkms/framework.conf.d/*.conf 2>/dev/null |
    sed -n 's/^ *mok_certificate=//p' | tail -n 1 | tr -d "\\"'")
if [ -z "$key" ] && grep -qs '^ID=ubuntu' /etc/os-release; then
    key=/var/lib/shim-signed/mok/MOK.der
fi
echo "certificate ${{key:=/var/lib/dkms/mok.pub}}"
hex() {{ cat "$@" 2>/dev/null | od -An -v -tx1 | tr -d ' \\n'; echo; }}
hex "$key"
hex /sys/firmware/efi/mok-variables/MokListRT {_VARIABLES}/MokListRT-* {_VARIABLES}/db-*
"""

_UNIFIED, _SPLIT = "/sys/fs/cgroup/cgroup.controllers", "/proc/cgroups"
_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")


def _functions(state: NodeState) -> Needs | None:
    if "iommu=pt" not in state.system.kernel_arguments:
        return None
    files = [f"{_PCI}/*/{name}" for name in ("class", "vendor", "iommu_group/type")]
    return Needs({"architecture": ["uname", "-m"]}, files)


def _optional(facts: Facts, path: str, form: str) -> str | None:
    """Return the text of a file that only some machines have, which must then be understood."""
    if facts.reading(path) is None:
        return None
    if not re.fullmatch(form, text := facts.required(path).strip(), re.DOTALL):
        raise UnreadableError(f"{path} is not understood: {Unknown(ascii(text))}")
    return text


def _kind(folder: str, facts: Facts) -> str | None:
    code, vendor = (
        _optional(facts, f"{folder}/{n}", "0x[0-9a-f]{4,}") for n in ("class", "vendor")
    )
    if not (code and vendor):
        raise UnreadableError(f"{folder} has no class or no vendor")
    if code[2:4] in ("03", "12") and vendor in _GPU_VENDORS:
        return "GPUs"
    return "NICs" if code[2:4] == "02" else None


@check("iommu", _functions)
def iommu(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """On x86, the IOMMU is off, or passes the GPUs' and NICs' traffic through.

    Translation sends their traffic with each other through the CPU, which slows NCCL or hangs it.
    An Arm kernel ignores `iommu=pt`, and before Linux 6.11 CUDA on Grace needs translation.
    """
    if (architecture := facts.output("architecture").strip()) == "aarch64":
        return
    if architecture != "x86_64":
        raise UnreadableError(f"uname: {architecture!r} is not a known architecture")
    folders = [path.rpartition("/")[0] for path in facts.files(f"{_PCI}/*/class")]
    if not folders:
        raise UnreadableError(f"{_PCI} lists no device")
    for kind in ("GPUs", "NICs"):
        devices = [folder for folder in folders if _kind(folder, facts) == kind]
        modes = Counter(
            _optional(facts, f"{folder}/iommu_group/type", r"[\w-]+") for folder in devices
        )
        wrong = [
            f"{mode} for {count} of {len(devices)}"
            for mode, count in modes.items()
            if mode is not None and mode != "identity"
        ]
        good = "off or passthrough"
        yield f"IOMMU of the {kind}", good, ", ".join(wrong) or good


def _builds_modules(state: NodeState) -> Needs | None:
    if not (state.gpus or (state.rdma and state.rdma.stack == "doca")):
        return None
    files = [_SECURE_BOOT, _SHIM_OFF, _ENFORCE, _LOCKDOWN]
    return Needs({"certificates": ["sh", "-c", _CERTIFICATES]}, files)


def _signatures_required(facts: Facts) -> str | None:
    """Return why the kernel requires signed modules, or None if it does not.

    An EFI variable's value follows four bytes of attributes.
    """
    on, shim_off = (
        (_optional(facts, variable, ".{4}[\0\1]") or "")[4:] == "\1"
        for variable in (_SECURE_BOOT, _SHIM_OFF)
    )
    if on and not shim_off:
        return "Secure Boot on"
    if _optional(facts, _ENFORCE, "[YN]") == "Y":
        return "module.sig_enforce on"
    lockdown = _optional(facts, _LOCKDOWN, r".*\[\w+\].*") or "[none]"
    return None if "[none]" in lockdown else "the kernel locked down"


@check("secure-boot", _builds_modules, "preflight")
def secure_boot(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The kernel will load the drivers that DKMS builds: it needs no signature, or trusts DKMS."""
    heading, certificate, enrolled = facts.output("certificates").splitlines()
    why, good = _signatures_required(facts), "loadable"
    if why and not (certificate and certificate in enrolled):
        path = heading.removeprefix("certificate ")
        yield (
            "drivers built by DKMS",
            good,
            f"{why}, and {path} not {'enrolled' if certificate else 'made'}",
        )


@check("cgroups", lambda s: Needs(files=[_UNIFIED, _SPLIT]) if s.kubernetes else None, "preflight")
def cgroups(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The planned Kubernetes runs on this version of cgroups, and has its controllers."""
    assert state.kubernetes
    if (unified := facts.file(_UNIFIED)) is not None:
        enabled = unified.split()
    else:
        rows = [line.split() for line in facts.required(_SPLIT).splitlines()]
        enabled = [row[0] for row in rows if row[3] == "1"]
        version = state.kubernetes.version
        if state.kubernetes.kubelet.get("failCgroupV1", int(version.split(".")[1]) >= 35):
            yield f"cgroups for Kubernetes {version}", "v2", "v1"
    for name in _CONTROLLERS:
        yield f"cgroup controller {name}", "enabled", "enabled" if name in enabled else None
