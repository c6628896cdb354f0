"""Addresses in a host list that no field takes. Each is named, or refused if it may be a node's."""

from collections import Counter
from collections.abc import Iterable, Mapping

from rackwright.core.errors import BadInputError, Problem
from rackwright.spec.hosts.headings import field_of, is_of_something_else
from rackwright.spec.hosts.records import NO_COLUMN, Host, Listing


def account_for_addresses(listing: Listing, given: Mapping[str, str]) -> None:
    """Name each unread source of addresses, and leave in `Host.unread` what may be a host's own.

    A host without an address would be given a new one, so it is refused if it may have one here.
    """
    sources = _note_unread(listing)
    _keep_doubtful(listing, sources)
    if given.get("address") != NO_COLUMN:
        _refuse_hosts_without_address(listing)


def _note_unread(listing: Listing) -> list[str]:
    """Note the columns or variables that have addresses which no field took, and return them."""
    for host in listing.hosts:
        known = host.values.get("address"), host.values.get("bmc")
        host.unread = [(source, address) for source, address in host.unread if address not in known]
    sources = dict.fromkeys(source for host in listing.hosts for source, _ in host.unread)
    if sources:
        listing.notes.append(f"These hold addresses that are not read: {listed(sources)}")
    listing.ignored = [heading for heading in listing.ignored if heading not in sources]
    return list(sources)


def _keep_doubtful(listing: Listing, sources: Iterable[str]) -> None:
    """Drop an address that several hosts have, or whose heading names something else."""
    holders = Counter(a for host in listing.hosts for a in {a for _, a in host.unread})
    doubtful = {source for source in sources if not is_of_something_else(source)}
    for host in listing.hosts:
        host.unread = [(s, a) for s, a in host.unread if s in doubtful and holders[a] == 1]


def _refuse_hosts_without_address(listing: Listing) -> None:
    # What stands beside one host's address is something else for the other hosts too.
    beside = {s for host in listing.hosts if "address" in host.values for s, _ in host.unread}
    problems: dict[str, Problem] = {}
    for host in listing.hosts:
        for source, _ in host.unread if "address" not in host.values else ():
            if source not in problems and (source not in beside or field_of(source) == "address"):
                what = "variable" if listing.is_inventory else "column"
                message = f"the {what} {source!r} has addresses, but of what?"
                problems[source] = doubt(host, "address", source, message)
    if problems:
        raise BadInputError(problems.values())


def doubt(host: Host, field: str, source: str, message: str) -> Problem:
    """Return the problem of a host that lacks `field`, and may have it under `source`."""
    fix = (
        f"if that is {host.name}'s {field}, write 'columns: {{{field}: {source}}}' or "
        f"--column '{field}={source}'; if not, give it one, or write '{field}: none' for all"
    )
    return Problem(host.file, host.line, "", message, fix)


def listed(names: Iterable[str], most: int = 40) -> str:
    """Return the names joined by commas, with a count in place of those after the first `most`."""
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more
