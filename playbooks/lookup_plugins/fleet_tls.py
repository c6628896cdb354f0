"""The fleet's trust bundle and certificates, for roles."""

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.project import Project
from rackwright.project.tls.store import AuthorityStore
from rackwright.spec.access import SiteAuthority

DOCUMENTATION = """
name: fleet_tls
short_description: The fleet's trust bundle, or a certificate from its authority
description:
  - With no term it returns the trust bundle, in PEM.
  - With a common name it returns C(chain) and C(key). Use those only in a task with C(no_log).
  - C(hosts=[...]) makes it a server's certificate, and C(client=true) also a client's.
"""


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[Any]:
        """Return a certificate and key for each common name, or with no name the trust bundle."""
        if not (place := variables.get("rackwright_authority")):
            raise AnsibleError("Certificates need the spec as the inventory: -i fleet.yaml")
        site = SiteAuthority.model_validate(dict(place["site"])) if place["site"] else None
        store = AuthorityStore(Project(Path(place["folder"])), place["fleet"], site)
        try:
            authority = store.open(dry_run=bool(variables.get("ansible_check_mode")))
        except (BadInputError, StepFailedError) as error:
            raise AnsibleError(str(error)) from None
        hosts, client = options.get("hosts", ()), options.get("client", False)
        issued = (authority.issue(n, hosts, client=client, cluster=place["cluster"]) for n in terms)
        return [{"chain": leaf.chain, "key": leaf.key} for leaf in issued] or [authority.trust]
