"""The part of a SONiC switch's config_db that is Rackwright's."""

from rackwright.core.errors import StepFailedError
from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos.sonic import settings
from rackwright.render.nos.sonic.config import tables
from rackwright.render.nos.sonic.merge import Tables, UnfitSwitchError, merge
from rackwright.render.nos.trees import combined


def merged(switch: SwitchState, current: Tables) -> Tables:
    """Return the whole config_db that a switch is to have, given the one that it has."""
    try:
        fabric = merge(tables(switch), current)
    except UnfitSwitchError as error:
        raise StepFailedError(f"{switch.name}: {error}") from None
    whole = combined(settings.management_routes(current), fabric)
    return settings.laid_over(settings.as_found(switch, current), whole)
