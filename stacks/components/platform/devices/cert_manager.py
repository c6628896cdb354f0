"""cert-manager. The stack waits for its webhook, which the AMD operator's chart needs."""

from rackwright.plan.platform.components import service_placement

from ...objects import Declarer


def declare(declarer: Declarer) -> None:
    place = service_placement(declarer.plan)
    helpers = {"webhook": place, "cainjector": place, "startupapicheck": place}
    declarer.release("cert-manager", {"crds": {"enabled": True}} | place | helpers, wait=True)
