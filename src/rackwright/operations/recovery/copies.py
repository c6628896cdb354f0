"""Saves, lists and restores the copies of a fleet's state folder."""

import io
import json
import re
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from rackwright.core.errors import StepFailedError
from rackwright.core.files import write_atomic
from rackwright.operations.recovery import archive
from rackwright.operations.recovery.holders import Holder, InSecrets, OnNode, holders
from rackwright.operations.recovery.keys import Identity, Recipients
from rackwright.plan import Plan
from rackwright.project import Project

KEPT = 5
_NAME = re.compile(r"(\d{6})-\d{8}T\d{6}Z-([0-9a-f]{8})\.tar\.gz\.age")
_RECORD = "copies.json"
_PARALLEL = 16

T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Copy:
    serial: int
    """Counts up, whatever the clocks of the operators' machines say."""
    name: str
    origin: str
    """Names the state folder that it was made from, and those restored from that one."""


class Copies:
    def __init__(self, project: Project, plan: Plan) -> None:
        self.project, self.plan = project, plan
        self.holders = holders(project, plan)
        self.failed: dict[str, str] = {}
        """By holder, why it could not be used."""

    def _each(self, some: Sequence[Holder], work: Callable[[Holder], T]) -> dict[Holder, T]:
        results: dict[Holder, T] = {}

        def attempt(holder: Holder) -> None:
            try:
                results[holder] = work(holder)
            except (StepFailedError, OSError) as error:
                self.failed[holder.name] = str(error).strip().splitlines()[-1]

        with ThreadPoolExecutor(_PARALLEL) as pool:
            list(pool.map(attempt, some))
        return {holder: results[holder] for holder in some if holder in results}

    def by_holder(self) -> dict[Holder, list[Copy]]:
        """Return the copies of each holder that answers, oldest first."""

        def copies(holder: Holder) -> list[Copy]:
            names = filter(None, map(_NAME.fullmatch, holder.names()))
            return sorted(Copy(int(name[1]), name[0], name[2]) for name in names)

        listing = self._each(self.holders, copies)
        if any(stored for holder, stored in listing.items() if isinstance(holder, OnNode)):
            return {h: stored for h, stored in listing.items() if not isinstance(h, InSecrets)}
        return listing

    def failures(self) -> list[str]:
        """Return a line for each holder that could not be used, with the reason."""
        return [f"{name}: {why}" for name, why in sorted(self.failed.items())]

    def _record(self) -> tuple[str | None, int]:
        """Return this folder's origin, and the serial of the last copy that it has made or seen."""
        try:
            record = json.loads((self.project.state_path / _RECORD).read_text())
            return record["origin"], int(record["serial"])
        except (OSError, ValueError, LookupError, TypeError):
            return None, 0

    def _write_record(self, origin: str, serial: int) -> None:
        record = json.dumps({"origin": origin, "serial": serial})
        write_atomic(self.project.state(_RECORD), record, 0o600)

    def require_current(self, listing: dict[Holder, list[Copy]]) -> None:
        """Refuse a state folder that is not the fleet's newest.

        From an empty or older one, an update would make new keys and forget resources.
        """
        newest = _newest(listing)
        origin, serial = self._record()
        # With a back end that operators share, Pulumi's state is current in any of their folders.
        is_behind = newest and newest.serial > serial and archive.keeps_stacks(self.project)
        if newest and (newest.origin != origin or is_behind):
            spec = self.project.spec_path
            raise StepFailedError(
                f"The fleet holds a copy of a newer or another state folder than "
                f"{self.project.state_path}: {newest.name}.\n"
                f"  To take it: rackwright recovery restore {spec}\n"
                f"  If this folder is the right one: rackwright recovery save {spec} --replace"
            )

    def encrypted(self) -> bytes:
        """Return a new copy of the state folder, encrypted to the recovery keys."""
        recipients = Recipients(self.project, self.plan.spec.fleet)
        plain, encrypted = io.BytesIO(), io.BytesIO()
        archive.pack(self.project, self.plan, plain)
        plain.seek(0)
        recipients.encrypt(plain, encrypted)
        return encrypted.getvalue()

    def save(self, *, replace: bool = False, dry_run: bool = False) -> list[str]:
        """Give each holder a new copy, and return the names of those that took it.

        `replace` makes this folder the fleet's own, even if a holder has a newer folder's copy.
        """
        listing = self.by_holder()
        if not replace:
            self.require_current(listing)
        if listing and not dry_run:
            origin, serial = self._record()
            newest = _newest(listing)
            origin = origin or secrets.token_hex(4)
            serial = max(serial, newest.serial if newest else 0) + 1
            # Before the copy exists, so that a killed run does not take it for another's.
            self._write_record(origin, serial)
            stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
            name, content = f"{serial:06}-{stamp}-{origin}.tar.gz.age", self.encrypted()

            def put(holder: Holder) -> list[Copy]:
                holder.put(name, content)
                # Another folder's copies stay, since they may be all that is left of that folder.
                of_this_folder = [copy for copy in listing[holder] if copy.origin == origin]
                for old in of_this_folder[: 1 - KEPT]:
                    holder.remove(old.name)
                return of_this_folder

            listing = self._each(list(listing), put)
        if not listing:
            why = self.failures() or ["The fleet has no node of ours; give 'recovery.folder'."]
            raise StepFailedError("\n  ".join(["The state has no copy off this machine:", *why]))
        return [holder.name for holder in listing]

    def restore(
        self, identity: Identity, source: Path | None, *, discard: bool, dry_run: bool
    ) -> tuple[str, list[Path]]:
        """Restore the state folder, and return the copy's name and the files that were written.

        `source` is a file or a copy's name. Without it, the newest copy is taken.
        """
        listing = {} if source and source.exists() else self.by_holder()
        if source and source.exists():
            name, plain = str(source), _opened(identity, source.read_bytes(), source)
        else:
            name, plain = self._fetch(identity, listing, source)
        written = archive.unpack(self.project, self.plan, plain, discard=discard, dry_run=dry_run)
        # An older copy was chosen on purpose, so the newer ones no longer count against it.
        origin, serial = self._record()
        if origin and (newest := _newest(listing)) and not dry_run:
            self._write_record(origin, max(serial, newest.serial))
        return name, written

    def _fetch(
        self, identity: Identity, listing: dict[Holder, list[Copy]], chosen: Path | None
    ) -> tuple[str, io.BytesIO]:
        newest = _newest(listing)
        name = str(chosen) if chosen else newest.name if newest else ""
        for holder in (h for h, copies in listing.items() if name in (c.name for c in copies)):
            try:
                return name, _opened(identity, holder.get(name), name)
            except (StepFailedError, OSError) as error:
                self.failed[holder.name] = str(error)
        wanted = f"a copy {name}" if name else "a copy"
        heading = f"No holder has {wanted} that could be opened."
        raise StepFailedError("\n  ".join([heading, *self.failures()]))


def _newest(listing: dict[Holder, list[Copy]]) -> Copy | None:
    return max((copy for copies in listing.values() for copy in copies), default=None)


def _opened(identity: Identity, content: bytes, name: object) -> io.BytesIO:
    plain = io.BytesIO()
    identity.decrypt(io.BytesIO(content), plain, name)
    plain.seek(0)
    return plain
