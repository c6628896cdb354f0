"""A store and the workers of a cache group, on a network of their own with no route out.

Each worker is a Debian root with real nginx and JuiceFS, which the real roles set up from a spec.
Only systemd is simulated. The line to the bucket is counted in bytes, headers and TLS included.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import yaml

from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.facts import Facts, probe_command
from rackwright.agent.storage import script
from rackwright.core import assets
from rackwright.core.errors import StepFailedError
from rackwright.lab.go_programs import go_program
from rackwright.lab.images.storage import rclone
from rackwright.operations.storage.executors import Site
from rackwright.operations.storage.warm import warm
from rackwright.plan.nodes.state import node_state
from rackwright.project import Project
from rackwright.runners.tools.conda import conda_programs

from juicefs_sandbox import CLIENT, Sandbox
from lab_support import eventually
from simulated_kubelet import nft_environment
from support import CONTROL, cluster, fleet
from system_support import debian_image

PACKAGES = "python3,procps,iproute2,nginx,openssl,ca-certificates,curl"
HOST, LINES = "objects.test.invalid", ("203.0.113.1", "203.0.113.2")
METADATA, TOP = "redis://192.0.2.1:6379/1", "/storage/central"
DATA = f"{TOP}/volumes/vision/data"
SECRETS = {
    "RACKWRIGHT_STORE_ACCESS_KEY": CLIENT["MINIO_ACCESS_KEY"],
    "RACKWRIGHT_STORE_SECRET_KEY": CLIENT["MINIO_SECRET_KEY"],
    "RACKWRIGHT_STORE_PASSWORD": "password",
}
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
STORE = f"""
for path in /mnt /run /var/log; do mount -t tmpfs -o mode=755 none $path; done
mount --bind hosts /etc/hosts
ip link set lo up
ip link add switch type bridge && ip address add 192.0.2.1/24 dev switch && ip link set switch up
for address in {" ".join(LINES)}; do ip address add $address/32 dev lo; done
mkdir -p objects/fleet /mnt/work /mnt/scripts
redis-server --save '' --requirepass password &
RCLONE_AUTH_KEY='"access,secret-key"' rclone serve s3 objects --addr=:9000 --config= "$@" &
touch started
cat
"""
NODE = """
mount -t tmpfs none own && mkdir own/upper own/work own/root
mount -t overlay -o lowerdir=$IMAGE,upperdir=own/upper,workdir=own/work none own/root
cd own/root
mount -t proc proc proc && mount -t tmpfs -o mode=755 none run && mount -t tmpfs -o mode=755 none dev
cp -a /dev/{null,zero,urandom,fuse} dev && ln -s /proc/self/fd dev/fd
mkdir -p .$SHARED old && mount --bind $SHARED .$SHARED
touch opt/juicefs && mount --bind -o ro $JUICEFS opt/juicefs
for part in usr etc lib; do [ ! -d "${EXTRA:-none}/$part" ] || cp -an $EXTRA/$part/. $part/ || true; done
[ -e usr/bin/mount ] || cp /usr/bin/{mount,umount} usr/bin
cp $SYSTEMCTL usr/bin/systemctl && cp $SYSTEMCTL usr/bin/systemd-run
echo 127.0.0.1 localhost >etc/hosts && : >etc/resolv.conf
for n in 0 1; do mkdir -p cache/$n; echo "none /cache/$n tmpfs size=$DISK,mode=755"; done >etc/fstab
pivot_root . old; hash -r; umount --lazy /old; mount --all; ip link set lo up
touch $SHARED/$NAME
while read -r _; do :; done
"""
CERTIFICATES = f"""
new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
$new -subj /CN=root -keyout root.key -out root.pem
$new -subj /CN=issuer -CA root.pem -CAkey root.key -keyout issuer.key -out issuer.pem
$new -subj /CN=s3 -CA issuer.pem -CAkey issuer.key -addext subjectAltName=DNS:{HOST} -keyout s3.key -out s3.pem
"""
METER = (
    "table ip line { chain out { type filter hook output priority 0; tcp sport 9000 counter; }; }"
)
PLAY = """
- hosts: role_worker
  gather_subset: ["!all", "!min", distribution, platform]
  tasks:
    - include_role: {name: "{{ role }}"}
      loop: [cache_group, storage_clients, cleanup]
      loop_control: {loop_var: role}
      when: role in rackwright_roles and role in only
"""


def design(disk, scheme="https"):
    """Three members with two disks each, and a worker without any. The bucket's `ca` is no root."""
    pools = {
        "control": CONTROL,
        "work": {"server": "cached", "count": 3, "cache": {}},
        "bare": {"server": "cpu-80", "count": 1},
    }
    access = {"lines": ["10G", "1G"], "addresses": [{"objects": line} for line in LINES]}
    access |= {"read_ahead": "8MiB", "cache_group": "work"}
    own = cluster(
        *(pools, None),
        fabrics={"management": {"existing": {"prefix": "192.0.2.0/24", "gateway": "192.0.2.1"}}},
        tenants={"vision": {"volumes": {"data": {"storage": "central", "size": "10GB"}}}},
        workload={"datasets": {"set": {"storage": "central", "warm": "vision/data/set"}}},
        central=access,
    )
    bucket = {"url": f"{scheme}://{HOST}:9000/fleet"}
    bucket |= {"ca": "issuer.pem"} if scheme == "https" else {}
    server = {"like": "cpu-80", "disks": {"count": 2, "size": f"{disk}B"}}
    central = {"cluster": "a", "store": {"objects": bucket, "metadata": METADATA}}
    return yaml.safe_load(fleet(own, central=central, catalog={"servers": {"cached": server}}))


class Worker(Sandbox):
    def __init__(self, parent, node):
        super().__init__(parent, {"PATH": PATH, "HOME": "/root", "LC_ALL": "C"})
        self.name, self.address, self.pid, self.is_on = node.name, node.ip, self._pid, True

    def start_services(self):
        self.output("for unit in $(ls /etc/systemd/enabled); do systemctl restart $unit; done")
        self.until_mounted()

    def until_mounted(self):
        assert eventually(lambda: not self.run(f"mountpoint {TOP}").returncode, 180), self.logs()

    def logs(self):
        return self.run("tail -n 30 /var/log/{cache-group,storage-central}").stdout

    def power_off(self):
        """It falls silent first, so that no connection is closed."""
        self.output("ip link set eth0 down")
        self.run("for unit in /run/units/*; do kill -KILL -- -$(cat $unit) || true; done")
        self.abort_mounts()
        self.run("rm -r /run/units")
        self.is_on = False

    def abort_mounts(self):
        """A client that is killed while it asks its own mount would never end."""
        self.run(f"umount -cfl {TOP} /run/rackwright/storage/central/mount")

    def power_on(self):
        boot = "/proc/sys/kernel/random"
        self.output(f"cat {boot}/uuid >/run/boot$$ && mount --bind /run/boot$$ {boot}/boot_id")
        self.output("ip link set eth0 up; ip route replace default via 192.0.2.1")
        self.is_on = True
        self.start_services()

    def digest(self, folder):
        """Past the kernel's cache and the node's own."""
        return self.output(
            f"cd {DATA}/{folder}; juicefs warmup --evict . 2>/dev/null; "
            "for f in *; do dd if=$f iflag=nocache count=0 status=none; done; cat * | cksum"
        )

    def blocks(self):
        """The path, time of writing and size of each block that it has for the group."""
        found = self.output(
            "find /cache -path '*/cache-group/blocks/*' -type f -printf '%p %T@ %s\\n'"
        )
        return {(path, at, int(size)) for path, at, size in map(str.split, found.splitlines())}

    def kept(self):
        """The bytes that it has for the group."""
        return sum(size for _, _, size in self.blocks())


class Group:
    def __init__(self, folder, spec, store):
        self.folder, self.spec, self.store, self.workers = folder, spec, store, []
        self.lock()

    def lock(self):
        (self.folder / "fleet.yaml").write_text(yaml.safe_dump(self.spec))
        self.project = Project(self.folder / "fleet.yaml")
        self.cluster = self.project.lock().clusters["a"]

    def play(self, *options, only=("cache_group", "storage_clients"), secrets=SECRETS):
        """Return Ansible's exit status and output."""
        self.lock()
        shared = self.folder / "shared"
        variables = {
            "only": only,
            "ansible_python_interpreter": f"{self.folder}/{{{{ inventory_hostname }}}}/python",
            "storage_clients_juicefs": {"url": f"file://{shared}/juicefs.tar.gz", "sha256": None},
        }
        done = subprocess.run(
            [
                *(Path(sys.executable).with_name("ansible-playbook"), "-ifleet.yaml", "-clocal"),
                *("play.yml", "--extra-vars", json.dumps(variables), *options),
            ],
            cwd=self.folder,
            env=os.environ
            | secrets
            | {"ANSIBLE_CONFIG": str(assets.locate("playbooks/ansible.cfg"))}
            | {"ANSIBLE_PIPELINING": "1", "ANSIBLE_REMOTE_TMP": str(shared)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        return done.returncode, done.stdout + done.stderr

    def bringup(self, *options, **more):
        status, said = self.play(*options, **more)
        assert status == 0, said[-6000:] + self.workers[0].logs()
        return said

    def faults(self, worker):
        (node,) = (node for node in self.cluster.nodes if node.name == worker.name)
        state = node_state(self.cluster, node)
        checks = checks_for(state, "cache-group") + checks_for(state, "storage-cache")
        facts = Facts.from_output(worker.output(probe_command(needs_of(state, checks))))
        return {f.subject: f.found for check in checks for f in check.faults(state, facts)}

    def warm(self, progress=print):
        """As `rackwright storage warm` does, with a shell on the node in place of SSH."""

        def root_shell(project, cluster, address):
            def shell(command, stdin):
                (worker,) = (w for w in self.workers if w.address == address)
                if not worker.is_on:
                    raise StepFailedError("no answer")
                return worker.output(f"set +e; {command}", stdin)

            return shell

        with mock.patch("rackwright.operations.storage.remote_tasks.root_shell", root_shell):
            (warmed,) = warm(Site(self.project, self.cluster, progress))
        return warmed

    def nft(self, *words):
        command = ["nsenter", f"--target={self.store._pid}", "--net", "nft", *words]
        done = subprocess.run(command, env=nft_environment(), capture_output=True, check=True)
        return done.stdout.decode()

    def crossed(self):
        """The bytes that the bucket has sent."""
        return int(self.nft("list table ip line").partition("bytes ")[2].split()[0])

    def crossing(self, work):
        before = self.crossed()
        return work(), self.crossed() - before

    def read_together(self, folder, workers):
        with ThreadPoolExecutor(len(workers)) as pool:
            return set(pool.map(lambda worker: worker.digest(folder), workers))

    def write(self, folder, large, small=0):
        """One file of `large` MiB and `small` of 64 KiB. Return their digest, and their size."""
        return self.workers[0].output(
            f"cd $(mktemp -d); head -c {large}M /dev/urandom >large; for n in $(seq -w {small}); "
            "do head -c 64K /dev/urandom >small-$n; done; cat * | cksum; "
            f"mkdir -p {DATA}/{folder}; mv * {DATA}/{folder}; "
            f"juicefs compact {DATA}/{folder} >/dev/null 2>&1"  # or readers may rewrite it
        ), (large << 20) + (small << 16)


def _namespaces(stack, folder, text, env, *words):
    own = ["--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    log = stack.enter_context((folder / "log").open("w"))
    command = ["unshare", *own, "bash", "-ec", text, "start", *words]
    process = subprocess.Popen(
        command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log
    )
    return stack.enter_context(process).pid


def _store(stack, folder, url):
    redis = conda_programs("redis-7.2", ["redis-server 7.2.*"], print)
    path = f"{PATH}:{redis}:{rclone(print).parent}:{go_program('juicefs', print)}"
    env = {"PATH": path, "HOME": "/run", "LC_ALL": "C", "META_PASSWORD": "password"} | CLIENT
    env |= {"METADATA": METADATA, "NAME": "central", "EDITION": "community", "BUCKET": url}
    env |= {"TRASH_DAYS": "1", "SSL_CERT_FILE": str(folder / "issuer.pem")}
    subprocess.run(["sh", "-ec", CERTIFICATES], cwd=folder, check=True, capture_output=True)
    (folder / "hosts").write_text(f"127.0.0.1 localhost {HOST}\n")
    tls = ["--cert=s3.pem", "--key=s3.key"] * url.startswith("https")
    parent = _namespaces(stack, folder, STORE, env, *tls)
    assert eventually((folder / "started").exists, 120), (folder / "log").read_text()
    store = Sandbox(parent, env)
    store.until(": </dev/tcp/127.0.0.1/6379 && : </dev/tcp/127.0.0.1/9000")
    for name in ("prepare.sh", "dump.sh", "restore.sh"):
        text = script(name).replace("/work/", "/mnt/work/").replace("/tmp/", "/run/")
        store.write(f"/mnt/scripts/{name}", text.replace("/rackwright/", "/mnt/scripts/"))
    store.write("/mnt/scripts/quotas", "volumes/vision/data 10000000000B 0\n")
    store.job("prepare")
    return store


def _worker(stack, group, node, env):
    folder = group.folder / node.name
    (folder / "own").mkdir(parents=True)
    parent = _namespaces(stack, folder, NODE, env | {"NAME": node.name})
    assert eventually((group.folder / "shared" / node.name).exists), (folder / "log").read_text()
    worker, port = Worker(parent, node), f"to-{node.ip.rpartition('.')[2]}"
    cable = f"ip link add {port} master switch up type veth peer eth0 netns {worker.pid}"
    subprocess.run(["nsenter", f"--target={group.store._pid}", "--net", *cable.split()], check=True)
    worker.output(f"ip address add {node.address} dev eth0; ip link set eth0 up")
    worker.output("ip route add default via 192.0.2.1")
    enter = f"nsenter --target={worker.pid} --mount --net --pid env -i PATH={PATH} HOME=/root"
    (folder / "python").write_text(f'#!/bin/sh\nexec {enter} /usr/bin/python3 "$@"\n')
    (folder / "python").chmod(0o755)
    stack.callback(worker.abort_mounts)
    return worker


@contextmanager
def blank_group(folder, spec, disk, extra=None):
    """The store is formatted, and no role has run. `disk` is each cache disk's size.

    With `extra`, a folder of unpacked packages, the nodes have those over this machine's programs.
    """
    (shared := folder / "shared").mkdir()
    (folder / "play.yml").write_text(PLAY)
    with tarfile.open(shared / "juicefs.tar.gz", "w:gz") as archive:  # the nodes share one copy
        entry, text = tarfile.TarInfo("juicefs"), b'#!/bin/sh\nexec /opt/juicefs "$@"\n'
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))
    env = {
        "PATH": PATH,
        "IMAGE": "/" if extra else debian_image("bookworm", PACKAGES),
        "EXTRA": extra or "",
        "SHARED": shared,
        "JUICEFS": go_program("juicefs", print) / "juicefs",
        "SYSTEMCTL": Path(__file__).with_name("simulated_systemctl.sh"),
        "DISK": str(disk),
    }
    with ExitStack() as stack:
        group = Group(
            folder, spec, _store(stack, folder, spec["central"]["store"]["objects"]["url"])
        )
        group.nft(METER)
        nodes = (node for node in group.cluster.nodes if node.role == "worker")
        workers = {node.name: _worker(stack, group, node, env) for node in nodes}
        group.workers = sorted(workers.values(), key=lambda w: ("bare" in w.name, w.name))
        yield group
