"""Debian's Ceph daemons on files, in a throw-away overlay of a Debian root."""

import json
import shlex
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

from lab_support import eventually

ENV = {"PATH": "/usr/sbin:/usr/bin"}
ENTER = """
mkdir upper work root state
mount -t overlay overlay -o "lowerdir=$0,upperdir=upper,workdir=work" root
mount -t proc proc root/proc; mount -t sysfs -o ro sysfs root/sys
mount --bind state root/var/lib/ceph
echo; read _
"""
# Small, and patient with a busy machine. Nothing here changes where data goes or who may read it.
CONFIG = """[global]
fsid = {fsid}
mon_host = {address}
public_addr = {address}
run_dir = /var/lib/ceph
pid_file = /var/lib/ceph/$name.pid
log_file = /var/lib/ceph/$name.log
auth_allow_insecure_global_id_reclaim = false
mon_data_avail_warn = 1
mon_data_avail_crit = 1
mon_mgr_beacon_grace = 600
mds_beacon_grace = 600
osd_heartbeat_grace = 600
osd_pool_default_pg_num = 1
osd_pool_default_pg_autoscale_mode = off
osd_op_num_shards = 1
osd_op_num_threads_per_shard = 1
ms_async_op_threads = 1
bluestore_block_size = 2G
bluestore_cache_autotune = false
bluestore_cache_size = 32M
rgw_thread_pool_size = 8
mgr_initial_modules = volumes
"""
START = """
cd /var/lib/ceph; mkdir -p mon/ceph-a mgr/ceph-a
keys=/etc/ceph/ceph.client.admin.keyring
ceph-authtool --create-keyring $keys --gen-key -n mon. --cap mon 'allow *'
ceph-authtool $keys --gen-key -n client.admin \
    --cap mon 'allow *' --cap osd 'allow *' --cap mds 'allow *' --cap mgr 'allow *'
ceph-mon --mkfs -i a --keyring $keys
ceph-mon -i a
ceph auth get-or-create mgr.a mon 'allow profile mgr' osd 'allow *' mds 'allow *' >mgr/ceph-a/keyring
ceph-mgr -i a
"""


class Ceph:
    def __init__(self, folder, pid, address):
        self.folder, self.pid, self.address = folder, pid, address

    def _inside(self, *words):
        places = ["--net", "--mount", f"--pid=/proc/{self.pid}/ns/pid_for_children"]
        return ["nsenter", f"--target={self.pid}", *places, "chroot", self.folder / "root", *words]

    @contextmanager
    def connected(self):
        command = self._inside(
            "python3", "-c", Path(__file__).with_name("ceph_session.py").read_text()
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=ENV, text=True, **pipes) as self._session:
            yield

    def command(self, *words, **options):
        """As `ceph WORDS` would."""
        print(json.dumps([list(map(str, words)), options]), file=self._session.stdin, flush=True)
        status, out, said = json.loads(self._session.stdout.readline())
        assert not status, (words, said)
        return out

    def shell(self, script):
        # Into files, since a daemon would keep a pipe open.
        with (self.folder / "out").open("w+") as out, (self.folder / "err").open("w+") as err:
            done = subprocess.run(
                self._inside("sh", "-ec", script),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=ENV,
                timeout=600,
                check=False,
            )
        assert not done.returncode, f"{script}\n{(self.folder / 'err').read_text()[-2000:]}"
        return (self.folder / "out").read_text()

    def run(self, *words):
        return self.shell(shlex.join(map(str, words)))

    def ask(self, *words):
        return json.loads(self.command(*words, format="json"))

    def add_osd(self, location, device_class):
        """`location` has its place in the CRUSH map, by the type of each bucket."""
        own = uuid.uuid4()
        number = int(self.command("osd", "new", own))
        place = " ".join(f"{kind}={name}" for kind, name in location.items())
        self.shell(
            f"mkdir -p /var/lib/ceph/osd/ceph-{number}; cd /var/lib/ceph/osd/ceph-{number}\n"
            f"echo '[osd.{number}]\ncrush_location = {place}' >>/etc/ceph/ceph.conf\n"
            f"ceph auth get-or-create osd.{number} osd 'allow *' mon 'allow profile osd' "
            "mgr 'allow profile osd' >keyring\n"
            f"ceph-osd -i {number} --mkfs --osd-uuid {own}\n"
            f"echo {device_class} >crush_device_class; ceph-osd -i {number}"
        )
        return number

    def kill(self, daemon):
        self.shell(f"kill -9 $(cat /var/lib/ceph/{daemon}.pid) || :")

    def await_clean(self):
        def states():
            return {row["state_name"] for row in self.ask("status")["pgmap"]["pgs_by_state"]}

        assert eventually(lambda: states() == {"active+clean"}, 300), self.command("status")


@contextmanager
def ceph_cluster(folder, image, inside, address):
    """A monitor and a manager. `inside` puts a command in the network namespace."""
    folder.mkdir()
    command = inside("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", ENTER)
    with subprocess.Popen(
        [*command, image], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline(), "the root was not mounted"
        ceph = Ceph(folder, holder.pid, address)
        config = CONFIG.format(fsid=uuid.uuid4(), address=address)
        ceph.shell(f"printf %s {shlex.quote(config)} >/etc/ceph/ceph.conf\n{START}")
        with ceph.connected():
            yield ceph
