"""The central store, with a database for its metadata unless the site has one."""

from rackwright.plan.platform.components import CENTRAL_NAMESPACE
from rackwright.plan.storage.file_systems import file_system
from rackwright.plan.storage.metadata import runs_postgres, runs_redis
from rackwright.plan.storage.stores import hosts_store
from rackwright.spec.storage import CENTRAL

from ..objects import Declarer
from .juicefs import declare_file_system
from .postgres import Postgres
from .redis import declare_redis


def declare_central_store(declarer: Declarer) -> None:
    """Declare the central store's file system and its database, if this cluster hosts them."""
    plan, central = declarer.plan, declarer.plan.fleet.central
    if not (central and hosts_store(plan)):
        return
    declarer.make_namespace(CENTRAL_NAMESPACE, keep=True)
    redis = declare_redis(declarer, central.store) if runs_redis(plan) else []
    postgres = Postgres(declarer, central.store) if runs_postgres(plan) else None
    declare_file_system(declarer, file_system(plan, CENTRAL), *redis, postgres=postgres)
