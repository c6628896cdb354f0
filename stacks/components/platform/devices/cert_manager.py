"""cert-manager. The stack waits for its webhook, which the AMD operator's chart needs."""

from rackwright.plan.platform.components import service_placement

from ...objects import Declarer


def declare(declarer: Declarer) -> None:
    """Declare cert-manager's release with its CRDs, and have the update wait until it is ready."""
    place = service_placement(declarer.plan)
    helpers = {"webhook": place, "cainjector": place, "startupapicheck": place}
    declarer.release("cert-manager", {"crds": {"enabled": True}} | place | helpers, wait=True)
