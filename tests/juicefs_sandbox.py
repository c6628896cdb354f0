"""Real JuiceFS, Redis and S3 on loopback, in mount, network and process namespaces of their own."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from rackwright.agent.storage import script
from rackwright.lab.go_programs import go_program
from rackwright.lab.images.storage import rclone
from rackwright.runners.tools.conda import conda_programs

from lab_support import eventually

METADATA = "redis://127.0.0.1:6379/1"
CLIENT = {
    "MINIO_ACCESS_KEY": "access",
    "MINIO_SECRET_KEY": "secret-key",
    "MINIO_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
JOBS = {
    "METADATA": METADATA,
    "NAME": "central",
    "EDITION": "community",
    "BUCKET": "http://127.0.0.1:9000/fleet",
    "TRASH_DAYS": "1",
}
START = """
for path in /mnt /run /var/log /usr/local/bin; do mount -t tmpfs -o mode=755 none $path; done
mkdir /run/etc /run/overlay
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/overlay none /etc
: >/etc/fstab
touch /usr/local/bin/juicefs
mount --bind -o ro "$1" /usr/local/bin/juicefs
ip link set lo up
mkdir -p objects/fleet /mnt/work /mnt/scripts
redis-server --bind 127.0.0.1 --save '' &
RCLONE_AUTH_KEY='"access,secret-key"' rclone serve s3 objects --addr=127.0.0.1:9000 --config= &
touch started
cat
"""


class Sandbox:
    """It stands for one node, whose root is whoever runs a command here."""

    def __init__(self, parent, env):
        self._pid = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()[0]
        self._env = env

    def run(self, text, stdin=""):
        command = ["nsenter", f"--target={self._pid}", "--mount", "--net", "--pid", "bash", "-ec"]
        return subprocess.run(
            [*command, text],
            input=stdin,
            env=self._env,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )

    def output(self, text, stdin=""):
        done = self.run(text, stdin)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refusal(self, text):
        done = self.run(text)
        assert done.returncode, done.stdout
        return done.stdout + done.stderr

    def start(self, text):
        """Returns its process id."""
        return self.output(f"{text} >>/var/log/started 2>&1 </dev/null & echo $!").strip()

    def until(self, text):
        assert eventually(lambda: self.run(text).returncode == 0, 180), self.run(
            f"{text} || tail -n 20 /var/log/started"
        )

    def write(self, path, content):
        text = content if isinstance(content, str) else json.dumps(content)
        self.output(f"mkdir -p $(dirname {path}) && cat >{path}", text)

    def mount(self, path, options="cache-size=0"):
        """Starts a client the way that the CSI driver's mount pod does."""
        self.output("ln -sf /usr/local/bin/juicefs /run/mount.juicefs")
        options += ",no-agent,no-usage-report,no-syslog,backup-meta=0,enable-xattr"
        return self.start(f"JFS_FOREGROUND=1 /run/mount.juicefs {METADATA} {path} -o {options}")

    def job(self, name):
        """Runs one of the store's jobs."""
        return self.output(f"bash /mnt/scripts/{name}.sh")


def python(path, *words):
    return shlex.join([sys.executable, "-IS", str(path), *words])


def in_pod(folder, text, uid=0):
    """A command with its own processes and no privilege, which starts in a volume's folder."""
    user = f"setpriv --reuid={uid} --regid={uid} --clear-groups --bounding-set=-sys_admin"
    inner = f"mount --bind {folder} /media && cd /media && exec {user} sh -ec {shlex.quote(text)}"
    return f"unshare --mount --pid --fork --mount-proc sh -ec {shlex.quote(inner)}"


def as_account(name, text):
    return f"setpriv --reuid={name} --regid={name} --init-groups sh -ec {shlex.quote(text)}"


@contextmanager
def sandbox(folder, quotas):
    """The store is formatted by its own job. `quotas` is that job's list of folders."""
    redis = conda_programs("redis-7.2", ["redis-server 7.2.*"], print)
    juicefs = go_program("juicefs", print) / "juicefs"
    path = f"/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:{redis}:{rclone(print).parent}"
    env = {"PATH": path, "HOME": "/run", "LC_ALL": "C"} | CLIENT | JOBS
    own = ["--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    command = ["unshare", *own, "bash", "-ec", START, "start", os.fspath(juicefs)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log
        ) as process,
    ):
        assert eventually((folder / "started").exists, 120), (folder / "log").read_text()
        box = Sandbox(process.pid, env)
        box.until("redis-cli ping && : </dev/tcp/127.0.0.1/9000")
        for name in ("prepare.sh", "dump.sh", "restore.sh", "warm.sh"):
            text = script(name).replace("/work/", "/mnt/work/").replace("/tmp/", "/run/")
            box.write(f"/mnt/scripts/{name}", text.replace("/rackwright/", "/mnt/scripts/"))
        box.write("/mnt/scripts/quotas", quotas)
        box.job("prepare")
        yield box
