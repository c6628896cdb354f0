"""The NVLinks between a node's GPUs."""

from __future__ import annotations

from collections.abc import Iterator

from rackwright.agent.check import LIKE_PEERS, Comparison, check
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.parsers import nvidia_smi
from rackwright.agent.parsers.nvlink import Links, parse_status
from rackwright.agent.state.accelerators import Gpus
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown


def _needs(state: NodeState) -> Needs | None:
    if not (state.gpus and state.gpus.vendor == "nvidia" and state.gpus.nvlinks):
        return None
    return Needs(
        {"nvlink": nvidia_smi.NVLINK, **nvidia_smi.NEEDS.commands}, omit=nvidia_smi.NEEDS.omit
    )


def _mig_modes(facts: Facts) -> dict[int, bool]:
    """Map each GPU's index to whether it is in MIG mode. An unreadable report gives none."""
    try:
        gpus = nvidia_smi.read_report(facts).gpus
    except (UnreadableError, KeyError):
        return {}
    return {index: gpu.mig_mode == "Enabled" for index, gpu in enumerate(gpus)}


def _doubt(gpus: Gpus, links: Links, is_last: bool, beside_mig: bool) -> Unknown | None:
    """Return why too few links in the answer may not mean that any is down."""
    if links.unread or links.in_mig_mode:
        return Unknown(links.unread[0] if links.unread else "no answer, as in MIG mode")
    if links.unsupported:
        return Unknown("that the driver knows of no NVLink")
    up = len(links.speeds) + links.asleep
    too_few = up < (gpus.nvlinks or 0)
    if too_few and not links.any_inactive and (is_last or not up):
        return Unknown(f"a list that ends after {up} links")
    if too_few and beside_mig and not gpus.fabric_manager:  # without NVSwitches, links join GPUs
        return Unknown(f"{up}, beside a GPU in MIG mode")
    return None


@check("gpu-nvlink", _needs, adopted=True, fences=True)
def nvlink(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each GPU has the catalogue's NVLinks, at the catalogue's speed or else at its peers'.

    A GPU in MIG mode uses no NVLink. One that the driver has lost is a fault of `gpu-inventory`.
    """
    assert state.gpus
    by_gpu, mig = parse_status(nvidia_smi.answer(facts, "nvlink")), _mig_modes(facts)
    fastest = max((speed for links in by_gpu.values() for speed in links.speeds), default=0)
    if fastest and not state.gpus.nvlink_speed:
        yield "NVLink speed", LIKE_PEERS, f"{fastest:g} GB/s"
    full = state.gpus.nvlink_speed / 1e9 if state.gpus.nvlink_speed else fastest
    for index in sorted({*by_gpu, *(mig or range(state.gpus.count))}):
        subject, links = f"GPU {index} NVLinks at full speed", by_gpu.get(index)
        if links is None:
            yield subject, state.gpus.nvlinks, Unknown("a list without this GPU")
        elif not mig.get(index, links.in_mig_mode):
            count = sum(speed >= full for speed in links.speeds) + links.asleep
            doubt = _doubt(state.gpus, links, index == max(by_gpu), any(mig.values()))
            yield subject, state.gpus.nvlinks, doubt or count
