"""One JuiceFS file system: its format, its volumes' limits, and the jobs that protect it."""

from math import ceil

import pulumi

from rackwright.plan.file_systems import FileSystem
from rackwright.plan.volumes import quotas, users_of
from rackwright.spec.file_systems import DAY, Bucket, cron
from rackwright.storage import script

from ..juicefs_client import Client
from ..objects import After, Declarer, Manifest, manifest, mount

_SCRIPTS = ("prepare.sh", "dump.sh", "transfer.sh", "sweep.sh", "restore.sh", "snapshot.sh")


def declare_file_system(declarer: Declarer, file_system: FileSystem, *after: After) -> None:
    jobs = _Jobs(declarer, file_system)
    # These come first: when the metadata is lost, the format fails and a restore is needed.
    protection = [] if file_system.settings.is_enterprise else jobs.protection()
    tool = "juicefs-enterprise" if file_system.settings.is_enterprise else "juicefs"
    declarer.job(
        *(
            f"{file_system.storage}-prepare",
            file_system.namespace,
            jobs.pod(jobs.step("prepare", tool)),
        ),
        *(*after, *jobs.made, *protection),
        reads=jobs.files,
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
    def __init__(self, declarer: Declarer, file_system: FileSystem) -> None:
        self._declarer, self._file_system = declarer, file_system
        self._name, namespace = f"{file_system.storage}-store", file_system.namespace
        offsite, more = file_system.settings.offsite, {}
        if offsite:
            more["RCLONE_CONFIG_OFFSITE_ACCESS_KEY_ID"] = offsite.access_key_env
            more["RCLONE_CONFIG_OFFSITE_SECRET_ACCESS_KEY"] = offsite.secret_key_env
        trusted = (offsite.ca if offsite else None,)
        self._client = Client(declarer, file_system, namespace, self._name, more, trusted)
        self.files = {name: script(name) for name in _SCRIPTS} | {"quotas": self._quotas()}
        self.made = [
            *self._client.made,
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
        found = self._file_system
        env |= {
            "NAME": found.name,
            "EDITION": found.settings.edition,
            "BUCKET": found.objects.url,
            "TRASH_DAYS": f"{found.settings.trash / DAY:.0f}",
        }
        if found.settings.console:
            env["BASE_URL"] = found.settings.console
        command = [
            "sh" if tool in ("rclone", "redis") else "bash",
            f"/rackwright/{name}.sh",
            *words,
        ]
        paths = {"scripts": "/rackwright", "keys": "/rackwright-keys", "work": "/work"}
        mounts = [mount(volume, path) for volume, path in paths.items()]
        return self._client.container(name, tool, command, *mounts, **env)

    def pod(self, *steps: Manifest) -> Manifest:
        pod = self._client.pod(
            [steps[-1]],
            {"name": "scripts", "configMap": {"name": self._name}},
            {"name": "keys", "secret": {"secretName": f"{self._name}-keys"}},
            {"name": "work", "emptyDir": {}},
        )
        return pod | {"initContainers": list(steps[:-1])}

    def protection(self) -> list[After]:
        found, settings = self._file_system, self._file_system.settings
        env = _remote("STORE", found.objects) | {"KEEP_SECONDS": f"{settings.backups.keep:.0f}"}

        def transfer(what: str, **more: str) -> Manifest:
            return self.step("transfer", "rclone", what, **env, **more)

        sweep = [] if settings.metadata else [self.step("sweep", "redis")]
        tasks: dict[str, tuple[float | None, Manifest]] = {
            "backup": (settings.backups.every, self.pod(self.step("dump"), transfer("backup"))),
            "restore": (None, self.pod(transfer("fetch"), *sweep, self.step("restore"))),
        }
        if offsite := settings.offsite:
            copy = transfer("offsite", OFFSITE=offsite.url, **_remote("OFFSITE", offsite))
            tasks["offsite"] = offsite.every, self.pod(self.step("dump"), copy)
        if snapshots := settings.snapshots:
            clone = self.step("snapshot", KEEP_SECONDS=f"{snapshots.keep:.0f}")
            mounting = {"securityContext": {"privileged": True}}
            tasks["snapshot"] = snapshots.every, self.pod(clone | mounting)
        return [
            self._declarer.scheduled(
                f"{found.storage}-{task}",
                found.namespace,
                cron(every) if every else None,
                pod,
                *self.made,
            )
            for task, (every, pod) in tasks.items()
        ]
