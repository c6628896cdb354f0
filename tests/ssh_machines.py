"""Machines that are a real sshd and a few folders of their own, on a network with no route out."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.runners.tools.cache import run
from rackwright.runners.tools.debian import debian_program

from lab_support import eventually

OWN_FOLDERS = ("srv", "var/lib", "var/backups", "usr/local/sbin")
START = f"""
for folder in {" ".join(OWN_FOLDERS)}; do mount --bind $folder /$folder; done
for file in passwd shadow; do mount --bind $file /etc/$file; done
mount -t tmpfs tmpfs /run; mkdir -m 755 /run/sshd
mount -t tmpfs tmpfs dev
cp -a /dev/null /dev/zero /dev/urandom dev
if [ -e led ]; then ln -s "$PWD/led" dev/ipmi0; fi
mount --move dev /dev
exec "$0" -De -f "$PWD/sshd_config"
"""


def keypair(path):
    run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-C", "", "-f", path])
    return Path(f"{path}.pub").read_text().strip()


class Machine:
    def __init__(self, network, name, address):
        self.network, self.address, self.root = network, address, network.folder / name
        for folder in (*OWN_FOLDERS, "dev"):
            (self.root / folder).mkdir(parents=True)
        self.host_key = keypair(self.root / "host_key")
        self.program("modprobe", "#!/bin/sh\nexit 1\n")
        users = f"root:x:0:0::{self.root}:/bin/sh\nsshd:*:100:100::/run/sshd:/bin/false\n"
        (self.root / "passwd").write_text(users)
        (self.root / "shadow").write_text("root:*:::::::\n")

    def program(self, name, text):
        write_atomic(self.root / "usr/local/sbin" / name, text, 0o755)

    def inside(self, *words):
        return ["nsenter", f"--target={self.pid}", "--net", "--mount", *map(str, words)]

    @contextmanager
    def running(self, *, preload="", keys=None):
        settings = {
            "ListenAddress": self.address,
            "HostKey": self.root / "host_key",
            "AuthorizedKeysFile": keys or self.network.folder / "id.pub",
            "StrictModes": "no",
            "PidFile": "none",
            "AuthenticationMethods": "publickey",
            "SetEnv": f"PATH=/usr/local/sbin:/usr/bin:/bin LD_PRELOAD={preload}",
        }
        (self.root / "sshd_config").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))
        sshd, log = Path(debian_program("sshd", "openssh-server", print)), self.root / "log"
        libraries = ":".join(map(str, sshd.parents[2].glob("**/lib/*-linux-gnu"))) * (
            sshd.parents[2] != Path("/")
        )
        run(self.network.inside("ip", "address", "replace", f"{self.address}/32", "dev", "lo"))
        with (
            log.open("w") as out,
            subprocess.Popen(
                self.network.inside("unshare", "--mount", "sh", "-ec", START, sshd),
                cwd=self.root,
                env={"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": libraries},
                stdin=subprocess.DEVNULL,
                stderr=out,
            ) as process,
        ):
            self.pid = process.pid
            try:
                assert eventually(lambda: "listening" in log.read_text() or process.poll())
                assert process.poll() is None, log.read_text()
                yield self
            finally:
                process.terminate()


class Network(ExitStack):
    """`ssh` on PATH runs in it. `pid` is a process whose network to use, in place of a new one."""

    def __init__(self, folder, monkeypatch, pid=None):
        super().__init__()
        self.folder, self.pid = folder, pid
        folder.mkdir()
        if pid is None:
            holder = ["unshare", "--net", "sh", "-ec", "ip link set lo up; echo; exec cat"]
            process = subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.pid = self.enter_context(process).pid
            assert process.stdout.readline()
        self.public_key, self.config = keypair(folder / "id"), folder / "ssh_config"
        self.config.touch()
        self.access = {"ssh_key": str(folder / "id"), "known_hosts": str(folder / "known_hosts")}
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.touch()
        ssh = " ".join(self.inside(shutil.which("ssh"), "-F", self.config))
        write_atomic(folder / "bin/ssh", f'#!/bin/sh\nexec {ssh} "$@"\n', 0o755)
        monkeypatch.setenv("PATH", f"{folder}/bin{os.pathsep}{os.environ['PATH']}")

    def inside(self, *words):
        return ["nsenter", f"--target={self.pid}", "--net", *map(str, words)]

    def trust(self, machine):
        with self.known_hosts.open("a") as file:
            file.write(f"{machine.address} {machine.host_key}\n")
        return machine
