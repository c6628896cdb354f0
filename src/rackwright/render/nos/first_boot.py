"""What zero touch gives a new switch. Anyone on its network can fetch that, so it has no secret."""

from dataclasses import replace

from rackwright.plan.network.switch_settings import Account
from rackwright.plan.network.switch_state import SwitchState
from rackwright.spec.fleet import Cluster


def without_secrets(switch: SwitchState) -> SwitchState:
    """Return a copy of the switch without the settings that need a secret."""
    return replace(switch, settings=switch.settings.without_secrets())


def account_of(switch: SwitchState, name: str) -> Account:
    """Return the switch's account of this name, or a default one if the spec has none."""
    return next((u for u in switch.settings.users if u.name == name), Account(name, is_needed=True))


def with_account(switch: SwitchState, account: Account) -> SwitchState:
    """Return a copy of the switch that has this account first, in place of any of its name."""
    others = [user for user in switch.settings.users if user.name != account.name]
    return replace(switch, settings=replace(switch.settings, users=(account, *others)))


def with_logins(switch: SwitchState, cluster: Cluster, administrator: str) -> SwitchState:
    """Add what the `zero_touch` section gives to the users that the switch has anyway."""
    given, login = cluster.zero_touch, cluster.access.switch_user or administrator
    # Only a factory's password is replaced, and root's is the site's.
    if administrator != "root" and given.password_hash:
        account = account_of(switch, administrator)
        switch = with_account(switch, account._replace(first_hash=given.password_hash))
    if (
        given.public_key
        and login != administrator
        and not (account := account_of(switch, login)).keys
    ):
        switch = with_account(switch, account._replace(keys=(given.public_key,)))
    return switch


def has_way_in(switch: SwitchState, cluster: Cluster) -> bool:
    """Return whether an administrator can log in once the factory's password is gone."""
    has_key = any(user.is_admin and user.keys for user in switch.settings.users)
    return bool(cluster.zero_touch.public_key or cluster.zero_touch.password_hash or has_key)
