"""A JuiceFS file system: its bucket, its metadata, and how both are protected."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from rackwright.core.errors import SpecError, raise_all
from rackwright.document.schema import Section
from rackwright.document.types import Label, LocalPath, Url, matching
from rackwright.document.units import Retention, Seconds
from rackwright.spec.access import EnvironmentVariable

if TYPE_CHECKING:
    from rackwright.spec.storage import AccessMode

MINUTE, HOUR, DAY = 60, 3600, 86400
STORE_PASSWORD = "RACKWRIGHT_STORE_PASSWORD"

BucketUrl = Annotated[
    str,
    matching(
        r"https?://[\w.-]+(:\d{1,5})?/[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]",
        "a bucket's URL without credentials",
        "write it like https://s3.example.com/bucket; secrets do not belong in a spec",
        echo=False,
    ),
]
DatabaseUrl = Annotated[
    str,
    matching(
        r"(rediss?|postgres)://(\w+@)?[\w.-]+(,[\w.-]+)*(:\d{1,5})?/\w+"
        r"(\?(?!password)\w+=[\w.-]+(&(?!password)\w+=[\w.-]+)*)?",
        "a database's URL without a password",
        "write it like postgres://juicefs@db.example.com/juicefs?sslmode=verify-full, "
        "and name the password in 'password_env'",
        echo=False,
    ),
]
VolumeName = Annotated[
    str,
    matching(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]", "a file system's name", "write it like acme-data"),
]


def cron(every: float) -> str:
    """Return the cron schedule for an interval. Refuse one that cron could not keep evenly."""
    if every % MINUTE == 0 and every < HOUR and HOUR % every == 0:
        return f"*/{every // MINUTE:.0f} * * * *"
    if every % HOUR == 0 and every < DAY and DAY % every == 0:
        return f"0 */{every // HOUR:.0f} * * *"
    if every in (DAY, 7 * DAY):
        return f"0 0 * * {'*' if every == DAY else 0}"
    fix = "use minutes that divide an hour, hours that divide a day, 1d or 1w"
    raise SpecError("a schedule cannot keep this interval", fix)


def _schedulable(every: float) -> float:
    cron(every)
    return every


Interval = Annotated[Seconds, AfterValidator(_schedulable)]


class Bucket(Section):
    url: BucketUrl
    region: Label = "us-east-1"
    access_key_env: EnvironmentVariable = "RACKWRIGHT_STORE_ACCESS_KEY"
    secret_key_env: EnvironmentVariable = "RACKWRIGHT_STORE_SECRET_KEY"
    ca: LocalPath | None = None
    """An authority to trust beside the system's."""


class Offsite(Bucket):
    access_key_env: EnvironmentVariable = "RACKWRIGHT_OFFSITE_ACCESS_KEY"
    secret_key_env: EnvironmentVariable = "RACKWRIGHT_OFFSITE_SECRET_KEY"
    every: Interval = DAY


class Schedule(Section):
    every: Interval = HOUR
    keep: Retention = 7 * DAY

    @model_validator(mode="after")
    def _keeps_one(self) -> Self:
        if self.keep < self.every:
            raise SpecError("none would last until the next", "keep them longer", ("keep",))
        return self


class Snapshots(Schedule):
    every: Interval = DAY


class Encryption(Section):
    key: LocalPath
    """An RSA key in PEM form, which has a passphrase."""
    passphrase_env: EnvironmentVariable = "RACKWRIGHT_STORE_PASSPHRASE"


class JuiceFs(Section):
    """Without `objects` it counts in the design, and nothing is declared."""

    objects: Bucket | None = None
    name: VolumeName | None = None
    edition: Literal["community", "enterprise"] = "community"
    metadata: DatabaseUrl | None = None
    """A PostgreSQL of the site's. Without it, the central store gets one from Rackwright."""
    metadata_ca: LocalPath | None = None
    """The authority of that database's certificate, if the system does not trust it."""
    password_env: EnvironmentVariable = STORE_PASSWORD
    """The metadata database's; for the Enterprise edition, the file system's token."""
    console: Url | None = None
    """Of an Enterprise edition that runs on the site."""
    encryption: Encryption | None = None
    trash: Retention = 7 * DAY
    rpo: Seconds | None = None
    """The most work that a disaster may cost."""
    backups: Schedule = Field(default_factory=Schedule)
    snapshots: Snapshots | None = None
    offsite: Offsite | None = None

    @property
    def is_enterprise(self) -> bool:
        return self.edition == "enterprise"

    def access_mode(self, *, adopted: bool) -> "AccessMode":
        """Return how pods reach it. Our roles mount only the community edition."""
        if not self.objects:
            return "design"
        return "static" if adopted or self.is_enterprise else "host"

    def unused_keys(self) -> Iterator[tuple[str, str]]:
        """Yield the keys that would have no effect, parted by spaces, each time with the reason."""
        database = "metadata_memory metadata_size"  # only the central store has these
        if not self.objects:
            keys = "name metadata metadata_ca password_env console encryption trash rpo"
            reason = "without 'objects', no file system is set up"
            yield f"{keys} backups snapshots offsite {database}", reason
        if self.is_enterprise:
            yield f"rpo {database}", "the Enterprise edition's service does this work"
        if self.metadata:
            yield database, "'metadata' names a database of the site's"

    @model_validator(mode="after")
    def _suits_its_edition(self) -> Self:
        raise_all(list(self._edition_errors()))
        return self

    def _edition_errors(self) -> Iterator[SpecError]:
        if self.trash % DAY:
            yield SpecError("the trash counts in whole days", "write it like 7d", ("trash",))
        if self.offsite and self.objects and self.offsite.url == self.objects.url:
            yield SpecError("this is the store's own bucket", "name another", ("offsite", "url"))
        if self.metadata_ca and not self.metadata:
            fix = "remove it, or name that database in 'metadata'"
            yield SpecError("this is for a database of the site's", fix, ("metadata_ca",))
        if not self.is_enterprise:
            if self.console:
                yield enterprise_only("a console", ("console",))
            return
        if self.objects and not self.name:
            yield SpecError("the vendor's console names it", "add that name as 'name:'")
        set_in_console = {"metadata", "trash", "backups", "snapshots", "offsite"}
        for key in sorted(set_in_console & self.model_fields_set):
            message = "in the Enterprise edition this is the vendor's service's work"
            yield SpecError(message, "remove it, and set it in the console", (key,))


def enterprise_only(feature: str, key: tuple[str, ...]) -> SpecError:
    """Return the error for a feature that JuiceFS's community edition lacks."""
    fix = "remove it, or set 'edition: enterprise' if you have a licence"
    return SpecError(f"only JuiceFS's Enterprise edition has {feature}", fix, key)
