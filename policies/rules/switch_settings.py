"""Settings that some switches cannot be given."""

from collections.abc import Iterator

from rackwright.core.progress import counted
from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.network.switch_settings import settings_of, system_of
from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos import system_for
from rackwright.render.nos.first_boot import has_way_in


@rule(
    "zero-touch-login",
    "warning",
    reason="Zero touch removes the factory's password, so such a switch gets no zero-touch file.",
    fix="Give 'zero_touch' a 'public_key' or a 'password_hash'.",
)
def zero_touch_login(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """With `zero_touch.url`, more switches than this have no administrator who can log in."""
    if not cluster.spec.zero_touch.url:
        return
    closed = sum(
        system_for(switch.nos).has_factory_password and not has_way_in(switch, cluster.spec)
        for switch in switch_states(cluster)
    )
    if closed > tolerated:
        yield f"nobody could log in to {counted(closed, 'switch', 'switches')} after zero touch"


@rule(
    "nvos-snmp",
    "warning",
    reason="Rackwright has no SNMPv3 commands for NVOS, so those switches will not answer.",
    fix="Put your release's commands under 'switches.extra.nvos', and waive this.",
)
def nvos_snmp(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More NVOS switches of a fabric than this are given `snmp`."""
    for name, network in cluster.networks.items():
        if system_of(network) == "nvos":
            given = (settings_of(cluster.spec, name, s.name, "nvos") for s in network.switches)
            if sum(bool(settings.snmp) for settings in given) > tolerated:
                yield f"the {name} fabric's switches run NVOS, and get no SNMP users"
