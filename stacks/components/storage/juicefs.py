"""One JuiceFS file system: its format, its volumes' limits, and the jobs that protect it."""

from math import ceil

import pulumi

from rackwright.agent.storage import script
from rackwright.plan.platform.components import vip
from rackwright.plan.storage.file_systems import FileSystem, postgres_url, redis_url
from rackwright.plan.storage.metadata import REDIS
from rackwright.plan.storage.volumes import quotas, users_of
from rackwright.spec.file_systems import DAY, Bucket, cron

from ..juicefs_client import Client
from ..objects import After, Declarer, Manifest, manifest, mount
from .postgres import Postgres

_SCRIPTS = ("prepare.sh", "dump.sh", "transfer.sh", "sweep.sh", "restore.sh", "snapshot.sh")
_DATABASE_SCRIPTS = ("database.sh", "redis.sh", "migrate.sh")
_HEARTBEATS = "30"
"""Seconds in which each client looks at the file system's settings twice."""


def declare_file_system(
    declarer: Declarer, file_system: FileSystem, *after: After, postgres: Postgres | None = None
) -> None:
    """Declare the Job that formats a file system and sets its quotas, and its backup jobs.

    During a migration, only the jobs of the migration are declared.
    """
    jobs = _Jobs(declarer, file_system, postgres)
    if file_system.database == "migrating":  # nothing else may fill the new database
        jobs.migration()
        return
    # These come first: when the metadata is lost, the format fails and a restore is needed.
    protection = [] if file_system.settings.is_enterprise else jobs.protection()
    tool = "juicefs-enterprise" if file_system.settings.is_enterprise else "juicefs"
    ready = [jobs.on_database("ready")] if postgres else []
    declarer.job(
        f"{file_system.storage}-prepare",
        file_system.namespace,
        jobs.pod(*ready, jobs.step("prepare", tool)),
        *after,
        *(postgres.resources if postgres else ()),
        *jobs.resources,
        *protection,
        reads=[jobs.files, jobs.client.settings] if postgres else jobs.files,
    )


def _remote(name: str, bucket: Bucket) -> dict[str, str]:
    settings = {
        "TYPE": "s3",
        "PROVIDER": "Other",
        "ENDPOINT": bucket.url.rpartition("/")[0],
        "REGION": bucket.region,
    }
    return {f"RCLONE_CONFIG_{name}_{key}": value for key, value in settings.items()}


class _Jobs:
    def __init__(
        self, declarer: Declarer, file_system: FileSystem, postgres: Postgres | None
    ) -> None:
        self._declarer, self._file_system, self._postgres = declarer, file_system, postgres
        self._name, namespace = f"{file_system.storage}-store", file_system.namespace
        offsite, more = file_system.settings.offsite, {}
        if offsite:
            more["RCLONE_CONFIG_OFFSITE_ACCESS_KEY_ID"] = offsite.access_key_env
            more["RCLONE_CONFIG_OFFSITE_SECRET_ACCESS_KEY"] = offsite.secret_key_env
        trusted = (offsite.ca if offsite else None,)
        self.client = Client(declarer, file_system, namespace, self._name, more, trusted)
        scripts = (*_SCRIPTS, *(_DATABASE_SCRIPTS if postgres else ()))
        scripts += ("log_in.py",) if file_system.settings.is_enterprise else ()
        self.files = {name: script(name) for name in scripts} | {"quotas": self._quotas()}
        self.resources = [
            *self.client.resources,
            declarer.secret(f"{self._name}-keys", namespace, self._keys()),
            declarer.add(manifest("v1", "ConfigMap", self._name, namespace, data=self.files)),
        ]

    def _quotas(self) -> str:
        storage, whole = self._file_system.storage, self._file_system.settings.is_enterprise
        return "".join(
            f"{q.folder} {ceil(q.size / 2**30) if whole else f'{q.size}B'} {q.files}\n"
            for q in quotas(users_of(self._declarer.plan, storage), storage)
        )

    def _keys(self) -> dict[str, str]:
        if (encryption := self._file_system.settings.encryption) is None:
            return {}
        key = self._declarer.read(encryption.key)
        if "ENCRYPTED" not in key:
            raise pulumi.RunError(
                f"{encryption.key} is no key with a passphrase, and the metadata would hold it "
                "in the clear. Make one with: openssl genrsa -aes256 -out FILE 4096"
            )
        return {"key.pem": key}

    def step(self, name: str, tool: str = "juicefs", *words: str, **env: str) -> Manifest:
        """Return a container that runs the script `name` in a tool's image."""
        file_system = self._file_system
        env |= {
            "NAME": file_system.name,
            "EDITION": file_system.settings.edition,
            "BUCKET": file_system.objects.url,
            "TRASH_DAYS": f"{file_system.settings.trash / DAY:.0f}",
        }
        if file_system.settings.console:
            env["BASE_URL"] = file_system.settings.console
        command = [
            "sh" if tool in ("rclone", "redis") else "bash",
            f"/rackwright/{name}.sh",
            *words,
        ]
        paths = {"scripts": "/rackwright", "keys": "/rackwright-keys", "work": "/work"}
        mounts = [mount(volume, path) for volume, path in paths.items()]
        return self.client.container(name, tool, command, *mounts, **env)

    def on_database(self, what: str, **env: str) -> Manifest:
        """Return a container that does one task of database.sh as PostgreSQL's superuser."""
        assert self._postgres
        step = self.step("database", "postgres", what, **env)
        return self._postgres.as_superuser(step) | {"name": what}

    def pod(self, *steps: Manifest) -> Manifest:
        """Return the spec of a pod that runs these containers one after another."""
        pod = self.client.pod(
            [steps[-1]],
            {"name": "scripts", "configMap": {"name": self._name}},
            {"name": "keys", "secret": {"secretName": f"{self._name}-keys"}},
            {"name": "work", "emptyDir": {}},
            *([self._postgres.certificate] if self._postgres else []),
        )
        return pod | {"initContainers": list(steps[:-1])}

    def _transfer(self, what: str, **more: str) -> Manifest:
        file_system = self._file_system
        keep = f"{file_system.settings.backups.keep:.0f}"
        env = _remote("STORE", file_system.objects) | {"KEEP_SECONDS": keep}
        return self.step("transfer", "rclone", what, **env, **more)

    def _restore(self) -> list[Manifest]:
        fetch = self._transfer("fetch")
        if self._postgres:
            load = self.step("restore", METADATA=postgres_url(self._postgres.address, "staging"))
            publish = self.on_database("publish", EMPTY_SECONDS=_HEARTBEATS)
            return [fetch, self.on_database("stage"), load, publish]
        sweep = [self.step("sweep", "redis")] if self._file_system.database == "redis" else []
        return [fetch, *sweep, self.step("restore")]

    def protection(self) -> list[After]:
        """Declare and return the CronJobs for backups, restores, copies and snapshots."""
        settings = self._file_system.settings
        backup = self.pod(self.step("dump"), self._transfer("backup"))
        tasks: dict[str, tuple[float | None, Manifest]] = {
            "backup": (settings.backups.every, backup),
            "restore": (None, self.pod(*self._restore())),
        }
        if offsite := settings.offsite:
            copy = self._transfer("offsite", OFFSITE=offsite.url, **_remote("OFFSITE", offsite))
            tasks["offsite"] = offsite.every, self.pod(self.step("dump"), copy)
        if snapshots := settings.snapshots:
            clone = self.step("snapshot", KEEP_SECONDS=f"{snapshots.keep:.0f}")
            mounting = {"securityContext": {"privileged": True}}
            tasks["snapshot"] = snapshots.every, self.pod(clone | mounting)
        return [self._schedule(task, every, pod) for task, (every, pod) in tasks.items()]

    def migration(self) -> None:
        """Declare the suspended CronJobs that `storage migrate` starts."""
        assert self._postgres
        redis = str(vip(self._declarer.plan, REDIS))
        urls = {
            "REDIS": redis_url(redis),
            "METADATA": postgres_url(self._postgres.address, "staging"),
        }

        def on_redis(what: str) -> Manifest:
            return self.step("redis", "redis", what, REDIS_HOST=redis) | {"name": what}

        def on_both(what: str) -> Manifest:
            return self.step("migrate", "juicefs", what, **urls) | {"name": what}

        copy = [
            self.on_database("stage"),
            on_redis("quiet"),
            on_both("copy"),
            on_both("compare"),
            self._transfer("backup"),
            on_redis("seal"),
            self.on_database("publish"),
        ]
        self._schedule("state", None, self.pod(self.on_database("ready"), on_redis("state")))
        self._schedule("migration", None, self.pod(*copy))
        self._schedule("undoing", None, self.pod(on_redis("undo")))

    def _schedule(self, task: str, every: float | None, pod: Manifest) -> After:
        file_system, when = self._file_system, cron(every) if every else None
        name = f"{file_system.storage}-{task}"
        return self._declarer.scheduled(name, file_system.namespace, when, pod, *self.resources)
