"""`nvidia-smi -q -x`, and the loaded module's banner."""

import re
from dataclasses import dataclass
from functools import lru_cache
from xml.etree import ElementTree

from rackwright.agent.facts import DriverError, Facts, Needs, UnreadableError
from rackwright.agent.parsers.nvlink import parse_status
from rackwright.agent.unknown import Unknown, matching

COMMAND = ("nvidia-smi", "-q", "-x")
NVLINK = ("nvidia-smi", "nvlink", "--status")
BULK = r"(?s)<supported_clocks>.*?</supported_clocks>|(?<=>)\s+(?=<)"
NEEDS = Needs({"nvidia-smi": COMMAND}, omit={"nvidia-smi": BULK})
_BROKEN = (6, 8, 9, 10, 12, 14, 15, 18, 255)
"""The exit statuses for a missing GPU, its power, interrupts or infoROM, or a broken driver."""
_LOST = re.compile(
    r"GPU is lost|GPU requires reset|Unable to determine the device handle[^<\n]*"
    r"|No devices were found"
)
_YES_NO, _SWITCH, _COUNT = "Yes|No", "Enabled|Disabled", r"\d+"
_ACTIONS = "None|(GPU )?Reset|(Node )?Reboot|Drain P2P|Drain and Reset|Recover IMEX Domain"
_ABSENT = ("", "N/A", "Not Supported", "Requested functionality has been deprecated")
_BUSY_PERCENT = 80
_VERSION = re.compile(r"\d+\.\d+(\.\d+)?")

_PROCESS_NAME = re.compile(r"(?s)<process_name>.*?</process_name>(?=\s*<used_memory>)")
"""A job chooses its name, and nvidia-smi prints bytes of it that XML does not allow."""
Reading = str | Unknown | None
"""None where this GPU or driver has no such value. Whether it should have one is for the check."""


@dataclass(frozen=True)
class Gpu:
    bus: str
    name: str
    memory_mib: int | None
    persistence: Reading
    vbios: str | None = None
    width: Reading = None
    ecc: Reading = None
    uncorrected: Reading = None
    """Errors since the driver was loaded."""
    sram_threshold_exceeded: Reading = None
    remap_pending: Reading = None
    remap_failure: Reading = None
    retirement_pending: Reading = None
    repair_pending: Reading = None
    """A memory channel or a TPC is replaced by a spare at the next reset."""
    unrepairable_memory: Reading = None
    reset_required: Reading = None
    recovery_action: Reading = None
    """Newer drivers report this in place of `reset_required`."""
    fabric_state: Reading = None
    fabric_status: str | None = None
    fabric_health: Reading = None
    compute_mode: Reading = None
    mig_mode: Reading = None
    mig_instances: int = 0
    celsius: int | None = None
    is_busy: bool = False
    corrected: int | None = None
    replays: int | None = None
    throttles: tuple[str, ...] = ()
    """Slowdowns that are a fault. A power cap is none."""
    unread_throttles: tuple[str, ...] = ()
    """Those of which the driver said neither that they are active nor that they are not."""


@dataclass(frozen=True)
class Report:
    driver: str | None
    gpus: tuple[Gpu, ...]


def answer(facts: Facts, command: str) -> str:
    """Return what one of nvidia-smi's commands printed."""
    return facts.from_driver(command, _BROKEN)


def read_report(facts: Facts) -> Report:
    """Return the report that the probe has gathered for `NEEDS`."""
    return parse_report(answer(facts, "nvidia-smi"))


@lru_cache(maxsize=4)  # several checks read each report
def parse_report(text: str) -> Report:
    """Return the driver's version and the GPUs in nvidia-smi's XML.

    A lost GPU raises `DriverError`, and output in an unknown form raises `UnreadableError`.
    """
    text = _PROCESS_NAME.sub("", text)
    if lost := _LOST.search(text):
        raise DriverError(f"nvidia-smi: {lost[0]}")
    # A warning may stand before the document or after it.
    document = re.search(r"(?s)<nvidia_smi_log>.*</nvidia_smi_log>", text)
    try:
        root = ElementTree.fromstring(document[0] if document else text)
    except ElementTree.ParseError as error:
        raise UnreadableError(f"nvidia-smi: its output is not XML ({error})") from None
    gpus = tuple(map(_gpu, root.findall("gpu")))
    if not gpus and root.findtext("attached_gpus") != "0":
        raise UnreadableError("nvidia-smi: its report has no GPU in a known form")
    # From driver 610 the old field carries a deprecation note, and kmd_version replaces it.
    version = _VERSION.search(root.findtext("kmd_version") or root.findtext("driver_version") or "")
    return Report(version[0] if version else None, gpus)


def _uncorrected(element: ElementTree.Element) -> Reading:
    """Return a GPU's count of uncorrected errors, or None if it has no such counter.

    An error in any counter is certain. That there is none is certain only if all were read.
    """

    def read(parent: ElementTree.Element, path: str) -> list[str | Unknown]:
        texts = ((counter.text or "").strip() for counter in parent.findall(path))
        return [matching(_COUNT, text) for text in texts if text not in _ABSENT]

    kinds = ["sram_uncorrectable", "sram_uncorrectable_parity", "sram_uncorrectable_secded"]
    sram = [count for kind in kinds for count in read(element, f"ecc_errors/volatile/{kind}")]
    dram = read(element, "ecc_errors/volatile/dram_uncorrectable")
    dram += read(element, "ecc_errors/volatile/double_bit/total")
    # In MIG mode a driver may count for each instance only, and then only in SRAM.
    in_instances = read(
        element, "mig_devices/mig_device/ecc_error_count/volatile_count/sram_uncorrectable"
    )
    counts = [*dram, *sram] or in_instances
    if errors := sum(int(count) for count in counts if isinstance(count, str)):
        return str(errors)
    if counts and not (dram or in_instances):
        return Unknown("no count for DRAM")
    return next((c for c in counts if isinstance(c, Unknown)), "0") if counts else None


def _gpu(element: ElementTree.Element) -> Gpu:
    def value(*paths: str) -> str | None:
        texts = ((element.findtext(path) or "").strip() for path in paths)
        return next((text for text in texts if text not in _ABSENT), None)

    def number(*paths: str) -> int | None:
        return int(match[0]) if (match := re.match(r"\d+", value(*paths) or "")) else None

    def word(pattern: str, *paths: str) -> Reading:
        return matching(pattern, text) if (text := value(*paths)) else None

    def flag(*paths: str) -> Reading:
        """Return Yes if any field says so, and No only if each that answers says No."""
        answers = [answer for path in paths if (answer := word(_YES_NO, path))]
        if "Yes" in answers:
            return "Yes"
        return next((answer for answer in answers if answer != "No"), "No" if answers else None)

    # Drivers before 535 call them throttle reasons.
    reasons = (
        *element.findall("clocks_event_reasons/*"),
        *element.findall("clocks_throttle_reasons/*"),
    )
    slowdowns = [
        (reason.tag.partition("_reason_")[2], (reason.text or "").strip())
        for reason in reasons
        if reason.tag.endswith("_slowdown")
    ]
    # A direct child only: MIG devices nest their own fb_memory_usage ahead of the GPU's.
    memory = number("fb_memory_usage/total")
    whole = word(_YES_NO, "remapped_rows")  # an error stands in place of the children
    return Gpu(
        bus=element.get("id", ""),
        name=value("product_name") or "",
        memory_mib=memory,
        persistence=word(_SWITCH, "persistence_mode"),
        vbios=value("vbios_version"),
        width=word(r"\d+x", "pci/pci_gpu_link_info/link_widths/current_link_width"),
        ecc=word(_SWITCH, "ecc_mode/current_ecc"),
        uncorrected=_uncorrected(element),
        sram_threshold_exceeded=flag("ecc_errors/aggregate/sram_threshold_exceeded"),
        remap_pending=flag("remapped_rows/remapped_row_pending") or whole,
        remap_failure=flag("remapped_rows/remapped_row_failure"),
        retirement_pending=flag(
            "retired_pages/pending_retirement", "retired_pages/pending_blacklist"
        ),
        repair_pending=flag("ecc_errors/channel_repair_pending", "ecc_errors/tpc_repair_pending"),
        unrepairable_memory=flag("ecc_errors/unrepairable_memory"),
        reset_required=flag(
            "gpu_reset_status/reset_required", "gpu_reset_status/drain_and_reset_recommended"
        ),
        recovery_action=word(_ACTIONS, "gpu_recovery_action"),
        fabric_state=word("Completed|In Progress|Not Started", "fabric/state"),
        fabric_status=value("fabric/status"),
        fabric_health=word("Healthy|Unhealthy|Limited Capacity", "fabric/health/summary"),
        compute_mode=word(r"Default|Prohibited|Exclusive_\w+", "compute_mode"),
        mig_mode=word(_SWITCH, "mig_mode/current_mig"),
        mig_instances=len(element.findall("mig_devices/mig_device")),
        celsius=number("temperature/gpu_temp"),
        is_busy=(number("utilization/gpu_util") or 0) >= _BUSY_PERCENT,
        corrected=number(
            "ecc_errors/volatile/dram_correctable", "ecc_errors/volatile/single_bit/total"
        ),
        replays=number("pci/replay_counter"),
        throttles=tuple(name for name, activity in slowdowns if activity == "Active"),
        unread_throttles=tuple(
            name
            for name, activity in slowdowns
            if activity not in ("Active", "Not Active", *_ABSENT)
        ),
    )


def parse_nvlinks(text: str) -> dict[int, list[float]]:
    """Map each GPU's index to the speeds, in GB/s, of its links that are up.

    A GPU that does not say is left out.
    """
    return {
        index: list(links.speeds)
        for index, links in parse_status(text).items()
        if not (links.in_mig_mode or links.unread or links.asleep)
    }


def parse_module(text: str) -> tuple[str | None, bool]:
    """Return the loaded module's version, and whether it is the open one.

    The text is that of /proc/driver/nvidia/version.
    """
    line = text.partition("\n")[0]
    version = re.search(r"\s(\d+\.\d+(\.\d+)?)\s", line)
    return version[1] if version else None, "Open Kernel Module" in line
