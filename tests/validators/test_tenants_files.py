"""Tenants' files on a real JuiceFS: who reaches them, and what a copy, ageing and a restore keep."""

import dataclasses
import json
import shlex
import time

import pytest

from rackwright.agent import storage
from rackwright.core import assets
from rackwright.plan.storage.clients import storage_clients

from juicefs_sandbox import CLIENT, METADATA, as_account, in_pod, python, sandbox
from stack_support import revealed
from stores import BUCKET, STORE, adopted, declare_stores, user
from support import fleet, plan_of

TOP, SCRIPTS = "/mnt/storage/central", storage.__path__[0]
DATA, HOME, OWN = (f"{TOP}/volumes/{name}" for name in ("vision/data", "vision/home", "speech/own"))
ROLE = assets.locate("roles", "storage_clients", "files")
QUOTAS = """\
volumes/speech/own 1000000000B 0
volumes/speech/small 4000000B 0
volumes/vision/data 1000000000B 0
volumes/vision/home 1000000000B 0
volumes/vision/home/users/ann 1000000B 0
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """With the store mounted by the role's own service."""
    with sandbox(tmp_path_factory.mktemp("node"), QUOTAS) as box:
        settings = {"name": "central", "path": TOP, "metadata": METADATA, "read_ahead": 1 << 23}
        settings |= {"variables": {}, "cache_mount": None, "cache_size": 0, "lines": []}
        box.write("/etc/rackwright/storage/central.json", settings)
        box.write("/etc/rackwright/storage/central.secret", CLIENT)
        box.start(python(ROLE / "rackwright_juicefs.py", "central"))
        box.until(f"mountpoint {TOP}")
        box.output("groupadd linguists")
        for name, more in {"ann": "", "bob": "", "sam": "--groups linguists"}.items():
            box.output(f"useradd --no-create-home --no-log-init --user-group {more} {name}")
        box.output(in_pod(DATA, "echo weights >model"))
        box.output(in_pod(OWN, "echo words >corpus"))
        yield box


def test_the_csi_drivers_mount_gives_no_pod_the_control_file(node, tmp_path):
    stack = declare_stores(
        tmp_path, fleet(user(), adopted(), central={"cluster": "a", "store": STORE})
    )["b"]
    release = revealed(stack["Release", "juicefs-csi"])
    patch, *others = release["values"]["globalConfig"]["mountPodPatch"]
    assert patch["hostPID"]
    assert not {"nodeSelector", "pvcSelector"} & patch.keys()
    assert not any({"lifecycle", "hostPID"} & other.keys() for other in others)

    def hook(name, point):
        words = patch["lifecycle"][name]["exec"]["command"]
        return shlex.join(word.replace("${MOUNT_POINT}", point) for word in words)

    theirs = f"juicefs info --inode {node.output(f'stat -c %i {DATA}/model').strip()} 2>&1"
    node.mount(bare := "/mnt/unguarded/central")
    node.until(f"mountpoint {bare}")
    assert "vision/data/model" in node.output(in_pod(f"{bare}/volumes/speech/own", theirs))

    node.output("mkdir /mnt/jfs")
    node.mount(point := "/mnt/jfs/central", "cache-dir=/mnt/cache,free-space-ratio=0.01")
    node.output(hook("postStart", point))
    speech, vision = f"{point}/volumes/speech/own", f"{point}/volumes/vision/data"
    for uid in (0, 1000):
        for text in (theirs, f"mkdir {uid} && cd {uid} && {theirs}"):
            said = node.output(in_pod(speech, text, uid))  # it exits 0 either way
            assert "not permitted" in said
            assert "vision" not in said
        assert node.output(in_pod(vision, f"cp model {uid} && cat {uid}", uid)) == "weights\n"
    node.output(
        f"bash /mnt/scripts/warm.sh {vision}"
    )  # the operator's pod has the host's processes
    assert "denied" in node.refusal(as_account("sam", "ls /mnt/jfs"))
    node.output(f"{hook('preStop', point)}; test ! -e {point}; umount --lazy {bare}")


def test_the_top_stays_closed_while_the_database_is_slow(node):
    slow = "redis-cli client pause 4000 >/dev/null; sleep 1.1"
    enter = as_account("sam", f"stat --format=%A {TOP}; [ -x {TOP} ]")
    assert node.refusal(f"{slow}; {enter}") == "drwxrwxrwx\n"
    assert node.output(f"sleep 1.1; stat --format=%A {TOP}; cat {DATA}/model") == (
        "drwx------\nweights\n"
    )


def test_an_account_on_a_node_reaches_its_own_tenants_volumes_and_no_other(node):
    design = user(volumes={"private": {"storage": "central", "size": "1GB"}})
    design["tenants"]["vision"]["accounts"] = ["ann", "bob", "not-here-yet"]
    own = {"own": {"storage": "central", "size": "1GB"}}
    design["tenants"]["speech"] = {"accounts": "@linguists", "volumes": own}

    def publish():
        cluster = plan_of(
            fleet(design, central={"cluster": "a", "store": {"objects": BUCKET}})
        ).clusters["a"]
        folders = json.dumps(dataclasses.asdict(storage_clients(cluster, "gpu"))["login_folders"])
        node.write("/run/next.json", folders.replace("/storage/central", TOP))
        node.output("mv /run/next.json /run/volumes.json")

    publish()
    service = node.start(
        python(ROLE / "rackwright_volumes.py", "/run/volumes.json", "/mnt/volumes")
    )
    node.until("[ $(grep -c ' /mnt/volumes/' /proc/self/mountinfo) = 5 ]")

    def does(name, text):
        return node.output(as_account(name, f"cd /mnt/volumes && {text}"))

    def cannot(name, text):
        return node.refusal(as_account(name, f"cd /mnt/volumes && {text}"))

    assert (
        does("ann", "cp vision/data/model vision/private/m && cat vision/private/m") == "weights\n"
    )
    assert does("sam", "cat speech/own/corpus speech/vision-data/model") == "words\nweights\n"
    assert "Read-only" in cannot("sam", "touch speech/vision-data/x")
    assert "denied" in cannot("sam", "cat vision/private/m")
    assert "denied" in cannot("ann", "cat speech/own/corpus")
    assert "not permitted" in cannot("sam", "exec 3<>speech/own/.control")

    does("ann", "echo diary >vision.ann/home/note")
    assert node.output(f"cat {HOME}/users/ann/note") == "diary\n"
    assert "denied" in cannot("bob", "cat vision.ann/home/note")
    assert does("bob", "ls vision") == "data\nprivate\n"

    does("ann", "rm vision/private/m")
    assert "-m\n" in node.output(f"ls {TOP}/.trash/*")
    for path in (f"{DATA}/model", f"{TOP}/.trash", "/run/rackwright/storage/central/mount/volumes"):
        assert "denied" in cannot("sam", f"ls {path}")

    design["tenants"]["vision"]["accounts"].remove("bob")
    del design["tenants"]["vision"]["volumes"]["data"]["shared_with"]
    publish()
    node.until("test ! -e /mnt/volumes/speech/vision-data")
    node.until(as_account("bob", "test ! -x /mnt/volumes/vision"))
    node.output(f"kill {service}")
    node.until("! grep ' /mnt/volumes/' /proc/self/mountinfo")
    assert node.output(f"cat {DATA}/model {OWN}/corpus") == "weights\nwords\n"


def test_a_full_volume_stops_its_writer_and_no_other_tenant(node):
    write = "dd if=/dev/urandom of=large bs=1M count=9 conv=fsync"
    assert "quota exceeded" in node.refusal(in_pod(f"{TOP}/volumes/speech/small", write))
    node.output(in_pod(DATA, write))


OLD = """
mkdir -p /mnt/old/{a/deep,empty} && cd /mnt/old
head -c 9M /dev/urandom >a/large && ln a/large a/deep/again && ln a/large z
echo hello >note && echo odd >$'a new\\nline \\xff' && ln -s nowhere link && mkfifo pipe
chown 1234:99 note && chmod 4750 note && touch -d 2001-02-03 note a/deep
"""
ATTRIBUTES = """
import os, struct
entries = [(1, 6, -1), (2, 4, 4321), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
os.setxattr("z", "system.posix_acl_access", acl)
os.setxattr("a", "system.posix_acl_default", acl)
os.setxattr("z", "user.checksum", b"\\0\\xff")
os.setxattr("empty", "user.origin", b"camera 2")
"""
LISTING = """
import hashlib, os, pathlib
for path in sorted(pathlib.Path().rglob("*")):
    s = path.lstat()
    plain = path.is_file() and not path.is_symlink()
    more = (s.st_nlink, hashlib.sha256(path.read_bytes()).hexdigest()) if plain else ()
    names = sorted(os.listxattr(path)) if plain or path.is_dir() else ()
    print(ascii((str(path), s.st_mode, s.st_uid, s.st_gid, s.st_mtime_ns, *more)))
    print([(name, os.getxattr(path, name)) for name in names])
"""


def copy(target, source="/mnt/old", overwrite="no"):
    return python(f"{SCRIPTS}/copy_tree.py", source, TOP, target, f"a:{source}", "0", overwrite)


def listing(node, folder):
    return node.output(f"cd {folder} && {python('-')}", LISTING)


@pytest.fixture(scope="module")
def old(node):
    node.output(f"{OLD}{python('-')}", ATTRIBUTES)
    return listing(node, "/mnt/old")


def test_a_copy_keeps_hard_links_extended_attributes_and_acls(node, old):
    assert node.output(copy(f"{DATA}/in/new")).endswith(
        "files: 3, copied again: 0, hard links: 2\n"
    )
    assert listing(node, f"{DATA}/in/new") == old
    assert all(word in old for word in ("user.checksum", "camera 2", "posix_acl_default"))
    assert (
        len(set(node.output(f"cd {DATA}/in/new && stat -c %i z a/large a/deep/again").split())) == 1
    )
    assert "pass --overwrite" in node.refusal(copy(f"{DATA}/in/new"))
    assert listing(node, "/mnt/old") == old


def test_a_resumed_copy_mends_a_damaged_file_and_links_what_was_parted(node, old):
    node.output(
        f"cp -r --preserve=mode,timestamps /mnt/old {DATA}/half && cd {DATA}/half && rm link\n"
        "echo jello >note && touch -r /mnt/old/note note && echo a:/mnt/old >.rackwright-copy"
    )
    assert "copied again: 1" in node.output(copy(f"{DATA}/half"))
    assert listing(node, f"{DATA}/half") == old


def test_no_link_of_a_tenants_leads_a_copy_into_another_volume(node, old):
    before = listing(node, OWN)
    node.output(f"cd {DATA} && mkdir trap && ln -s {OWN} out && ln -s {OWN} trap/a")
    assert "goes through a link" in node.refusal(copy(f"{DATA}/out/x"))
    assert "Remove it first" in node.refusal(copy(f"{DATA}/trap", overwrite="yes"))
    assert listing(node, OWN) == before


@pytest.mark.parametrize("fate", ["move", "delete"])
def test_a_file_ages_from_when_it_was_unpacked(node, fate):
    hot, cold = f"{DATA}/{fate}", f"/mnt/older-{fate}"
    node.write(
        "/run/age.sh", storage.script("age.sh").replace("/volume", hot).replace("/older", cold)
    )
    node.output(
        f"mkdir -p {hot} {cold} /run/{fate}/d && cd /run/{fate} && echo old >d/f && ln -s f d/l\n"
        f"touch -h -d @1000000000 d/* && tar -c d | tar -xC {hot}"
    )
    files = f"find {hot} {cold} ! -type d -printf '%p %Ts\\n' | sort"
    unpacked = f"{hot}/d/f 1000000000\n{hot}/d/l 1000000000\n"
    assert node.output(f"sh /run/age.sh 86400 {fate} && {files}") == unpacked
    time.sleep(2)
    aged = unpacked.replace(hot, cold) if fate == "move" else ""
    assert node.output(f"sh /run/age.sh 1 {fate} && {files}") == aged


def test_a_cache_that_outlives_a_restore_serves_no_old_block(tmp_path):
    """Nothing empties this cache, as under the CSI driver."""
    with sandbox(tmp_path, QUOTAS) as box:

        def with_client(text, cache="cache-dir=/mnt/cache,free-space-ratio=0.01"):
            client = box.mount("/mnt/store", cache)
            box.until("mountpoint /mnt/store")
            said = box.output(f"cd /mnt/store && {text}")
            box.output("juicefs umount /mnt/store")
            box.until(f"test ! -e /proc/{client}/cwd")
            return said

        box.job("dump")
        box.output("echo first >/mnt/work/chosen")
        for text in ("lost", "gone"):  # the second restore must not repeat the first one's numbers
            with_client(f"echo {text} >after && juicefs warmup after")
            box.output(f"grep -rl {text} /mnt/cache && redis-cli flushall && sleep 1")
            box.job("restore")
            with_client("test ! -e after && echo anew >other", "cache-size=0")
            assert with_client("cat other") == "anew\n"
        box.output(f"juicefs fsck {METADATA} && juicefs gc {METADATA}")
