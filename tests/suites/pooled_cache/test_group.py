"""A cache group as the roles set it up, with real nginx, JuiceFS and S3, and no lab. In order."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cache_nodes import DATA, HOST, LINES, SECRETS, TOP, blank_group, design

from rackwright.core.errors import StepFailedError

from lab_support import eventually

DISK, BLOCK = 80 << 20, 4 << 20
HEADERS = 1 << 20
"""Less than any block that a test reads, and more than all answers without one."""
ETC, STATUS = "/etc/rackwright/cache-group", "/usr/local/lib/rackwright/rackwright_cache_client.py"
SERVICE = STATUS.replace("client", "group")
BLOCKS = "/cache/*/cache-group/blocks/*/*/*"


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    spec = design(DISK)
    spec["clusters"]["a"]["central"]["warm_limit"] = "12MB/s"
    with blank_group(tmp_path_factory.mktemp("group"), spec, DISK) as made:
        made.bringup()
        for worker in made.workers:
            worker.until_mounted()
        yield made


@pytest.fixture(scope="module")
def dataset(group):
    """Its digest and its size, which is more than both disks of a node."""
    return group.write("set", 164, 40)


@pytest.fixture(scope="module")
def small(group):
    return group.write("small", 24)


def is_healthy(group):
    return eventually(lambda: not any(group.faults(worker) for worker in group.workers))


def forget_failures(group):
    """A proxy passes over a member for 30 s after it has failed."""
    for worker in group.workers:
        worker.output("systemctl restart cache-group")
    assert is_healthy(group)


def test_verify_finds_no_fault_and_a_second_run_changes_nothing(group):
    assert [group.faults(worker) for worker in group.workers] == [{}] * 4
    assert re.findall(r"changed=(\d+)", group.bringup("--limit=a-work-001,a-bare-001")) == ["0"] * 2


def test_a_dataset_larger_than_a_node_is_warmed_once_and_within_the_cap(group, dataset):
    _, size = dataset
    began, before = time.monotonic(), [worker.kept() for worker in group.workers]
    warmed, crossed = group.crossing(group.warm)
    assert time.monotonic() - began > size / 12e6 - 1  # less a second's burst
    assert (warmed.size, warmed.fetched, warmed.nodes) == (size, size, 3)
    assert 2 * DISK < size < crossed < 1.02 * size
    kept = [worker.kept() - old for worker, old in zip(group.workers, before, strict=True)]
    assert all(kept[:3])
    assert sum(kept) == pytest.approx(size, rel=0.01)

    warmed, crossed = group.crossing(group.warm)
    assert (warmed.size, warmed.fetched) == (size, 0)
    assert crossed < HEADERS


def test_every_worker_reads_it_without_the_line(group, dataset):
    digests, crossed = group.crossing(lambda: group.read_together("set", group.workers))
    assert digests == {dataset[0]}
    assert crossed < HEADERS


def read_pieces(worker, path, size):
    """Small reads in the middle of each block, for which JuiceFS signs a range."""
    pieces = f"for at in $(seq 300 1024 {size >> 12}); do dd if={path} bs=4K skip=$at count=1 status=none; done"
    return worker.output(f"juicefs warmup --evict {path} 2>/dev/null; {pieces} | cksum")


def test_parts_of_blocks_come_from_the_group_or_with_their_signature_from_the_bucket(
    group, dataset
):
    one, two = group.workers[:2]

    def failed_requests():
        return re.search(
            r"^juicefs_object_request_errors.*", two.output(f"cat {TOP}/.stats"), re.M
        )[0]

    before = failed_requests()
    one.output(f"mkdir {DATA}/pieces; head -c 12M /dev/urandom | tee /tmp/pieces >{DATA}/pieces/f")
    two.until(f"test -e {DATA}/pieces/f")
    assert read_pieces(two, f"{DATA}/pieces/f", 12 << 20) == one.output(
        "for at in 300 1324 2348; do dd if=/tmp/pieces bs=4K skip=$at count=1 status=none; done | cksum"
    )
    assert two.digest("pieces") == one.output(
        "cksum </tmp/pieces"
    )  # no part was kept for the whole

    forget = f"dd if={DATA}/set/large iflag=nocache count=0"
    for worker in (one, two):
        worker.output(forget)
    found, crossed = group.crossing(lambda: read_pieces(two, f"{DATA}/set/large", 40 << 20))
    assert found == read_pieces(one, f"{DATA}/set/large", 40 << 20)
    assert crossed < HEADERS
    assert failed_requests() == before


def test_readers_that_start_together_on_cold_blocks_share_one_copy(group, small):
    digests, crossed = group.crossing(lambda: group.read_together("small", group.workers))
    assert digests == {small[0]}
    assert small[1] < crossed < 1.2 * small[1]


def test_what_jobs_draw_is_counted_for_the_cap(group, small):
    def counted():
        return sum(int(w.output("cat /run/rackwright-cache-group/fetched")) for w in group.workers)

    time.sleep(2)
    before = counted()
    _, size = group.write("drawn", 8)
    for worker in group.workers[:2]:
        worker.digest("drawn")
    assert eventually(lambda: size <= counted() - before < 1.2 * size, 10), counted() - before


def test_no_block_is_served_without_the_key(group, dataset):
    member, bare = group.workers[0], group.workers[3]
    header = member.output(f"grep -ahm1 '^KEY: ' {BLOCKS} | head -n 1").split()[1]
    store, name = header.rsplit("/", 1)
    path = f"/fleet/central/chunks/00/0/{name}"
    curl = "curl -so/dev/null -w%{http_code}"
    direct = f"{curl} --cacert {ETC}/fleet-ca.crt -H 'Rackwright-Store: {store}' https://{member.address}:9411{path}"
    assert bare.output(f'{direct} -H "Rackwright-Key: $(cat {ETC}/group.key)"') == "200"
    assert bare.output(direct) == bare.output(f"{direct} -H 'Rackwright-Key: 0'") == "421"
    local = f"{curl} --proxy-cacert {ETC}/proxy/proxy.crt -x https://127.0.0.1:9410 http://{HOST}:9000{path}"
    assert bare.output(local) == bare.output(f"{local} --proxy-user a:b") == "407"

    nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    secret = [f"{ETC}/group.key", f"{ETC}/proxy.key", "/run/rackwright-cache-group/http.conf"]
    for path in (*secret, member.output(f"ls {BLOCKS} | head -n 1").strip()):
        assert "denied" in member.refusal(f"{nobody} cat {path}")
    key = member.output(f"cat {ETC}/group.key")
    assert key not in member.output(
        "cat /var/log/cache-group /var/log/storage-central; ps -eww -oargs"
    )


def test_a_member_or_a_bucket_with_another_certificate_is_not_believed(group):
    bare = group.workers[3]
    for trust, subject in (("fleet", "a member"), ("bucket", "the bucket")):
        path = f"{ETC}/{trust}-ca.crt"
        bare.output(f"cp {path} /tmp/kept; cp {ETC}/proxy/proxy.crt {path}")
        refused = {f"{subject}, through the proxy": "HTTP 502"}
        assert eventually(lambda: group.faults(bare) == refused), group.faults(bare)  # noqa: B023
        bare.output(f"cp /tmp/kept {path}")
        assert is_healthy(group)
    assert "certificate verify error" in bare.output("cat /var/log/cache-group")


def test_a_damaged_copy_is_fetched_again(group, small):
    damage = "printf damaged | dd of=$f bs=1 seek=99999 conv=notrunc status=none"
    group.read_together("small", group.workers[:1])
    first = re.search(r"/(\d+_0_\d+) ", group.workers[0].output(f"juicefs info {DATA}/small/large"))
    for member in group.workers[:3]:
        member.output(f"for f in $(grep -alm1 '^KEY: .*/{first[1]}$' {BLOCKS}); do {damage}; done")
    found, crossed = group.crossing(lambda: group.workers[3].digest("small"))
    assert found == small[0]
    assert BLOCK < crossed < 3 * BLOCK
    found, crossed = group.crossing(lambda: group.workers[1].digest("small"))
    assert (found, crossed < HEADERS) == (small[0], True)


def test_a_lost_node_costs_its_share_and_has_it_again_when_it_returns(group, dataset):
    (digest, size), (one, two, lost, bare) = dataset, group.workers
    group.warm()
    lost.output("systemctl restart cache-group")  # which syncs its disks, as it does each minute
    forget_failures(group)
    group.read_together("set", [one, bare])  # which leaves connections open
    share, their_own = lost.kept(), {path for path, _, _ in one.blocks() | two.blocks()}
    lost.power_off()
    digests, crossed = group.crossing(lambda: group.read_together("set", [one, two, bare]))
    assert digests == {digest}
    assert BLOCK < crossed < min(1.2 * share, 0.6 * size)
    assert group.faults(one) == {}

    said = []
    assert group.warm(said.append).size == size
    assert f"set: going on without {lost.name}: no answer" in said

    lost.power_on()
    forget_failures(group)
    assert lost.kept() == share
    before = one.blocks() | two.blocks()
    digests, crossed = group.crossing(lambda: group.read_together("set", [one, lost]))
    # A member that took most of the lost share has had to drop a few blocks of its own for it.
    written = (one.blocks() | two.blocks()) - before
    made_room = sum(size for path, _, size in written if path in their_own)
    assert digests == {digest}
    assert crossed < HEADERS + min(made_room, share)


def test_what_was_not_synced_before_a_loss_of_power_is_dropped(group):
    member = group.workers[2]
    member.output("systemctl restart cache-group")
    assert is_healthy(group)
    before = member.kept()
    member.output("cd /cache/0/cache-group/blocks; mkdir -p 0/00; echo half >0/00/" + "0" * 32)
    member.output("chown -R rackwright-cache /cache/0/cache-group/blocks")
    member.power_off()
    member.power_on()
    forget_failures(group)
    assert member.kept() == before > 0


def test_a_lost_disk_costs_its_share_and_spares_the_root_disk(group, dataset):
    member = group.workers[1]
    group.warm()
    on_disk = int(member.output("du -sb /cache/1/cache-group | cut -f1"))
    member.output("umount --lazy /cache/1")
    assert eventually(lambda: "the member's bytes" in group.faults(member))
    found, crossed = group.crossing(lambda: group.workers[3].digest("set"))
    assert found == dataset[0]
    assert crossed < on_disk + 6 * BLOCK  # its other disk is then too small for a few
    assert member.output("ls -A /cache/1") == ""
    member.output("mount /cache/1")
    assert eventually(lambda: "the member's bytes" not in group.faults(member))


def test_the_group_gives_way_to_other_files_on_its_disks(group, dataset):
    member = group.workers[0]

    def free():
        return int(member.output("df -B1 --output=avail /cache/0 | tail -n 1"))

    member.output(f"fallocate -l {free() - (1 << 20)} /cache/0/scratch")
    assert eventually(lambda: free() >= DISK / 10)
    member.output("systemctl stop cache-group; rm -r /cache/0/cache-group/blocks/*")
    member.output(f"fallocate -l {free()} /cache/0/more; systemctl restart cache-group")
    assert eventually(lambda: group.faults(member).get("the member's disks") == "/cache/1")
    assert group.workers[3].digest("set") == dataset[0]
    member.output("rm /cache/0/scratch /cache/0/more")
    assert is_healthy(group)


def test_no_write_is_lost_while_the_proxy_reloads_restarts_and_has_no_member(group):
    *members, bare = group.workers
    write = f"""mkdir {DATA}/log /tmp/log; n=0
        until [ -e /tmp/enough ]; do n=$((n + 1))
            head -c 3M /dev/urandom >/tmp/log/$((n % 3))
            dd if=/tmp/log/$((n % 3)) of={DATA}/log/$((n % 3)) bs=1M conv=fsync,notrunc status=none
        done; cat /tmp/log/* | cksum"""
    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(bare.output, write)
        try:
            bare.until(f"test -e {DATA}/log/0")
            for _ in range(2):
                bare.output(f"echo '#' >>{ETC}/nginx.conf; python3 {SERVICE} wait")
                bare.output(f"systemctl restart cache-group; python3 {SERVICE} wait; sleep 3")
            for member in members:
                member.output("systemctl stop cache-group")
        finally:
            bare.output("sleep 1; touch /tmp/enough")
    assert bare.digest("log") == written.result()
    assert group.faults(bare) == {"a member, through the proxy": "HTTP 502"}
    forget_failures(group)
    assert members[0].digest("log") == written.result()


def test_a_cut_line_is_left_for_the_standby(group):
    digest, _ = group.write("standby", 12)
    group.store.output(f"ip address delete {LINES[0]}/32 dev lo")
    try:
        assert group.workers[3].digest("standby") == digest
    finally:
        group.store.output(f"ip address add {LINES[0]}/32 dev lo")


def test_abandoned_drafts_of_blocks_are_removed(group):
    """The test plants one, and the full disks and restarts above may have left others."""
    member, folder = group.workers[0], "/cache/0/cache-group/blocks/0/00"
    old, growing, whole = (
        f"{folder}/{'1' * 29}000{end}" for end in (".0000000001", ".0000000002", "")
    )
    member.output(f"mkdir -p {folder}; touch -d '-1 hour' {old} {whole}; touch {growing}")
    member.output("chown -R rackwright-cache /cache/0/cache-group/blocks")
    member.until(f"touch -c {growing}; test ! -e {old}")
    member.output(f"rm {growing} {whole}")  # fails if either has gone
    drafts = "find /cache -path '*/cache-group/blocks/*' -name '*.*'"
    assert eventually(lambda: not any(worker.output(drafts) for worker in group.workers), 200)


def test_a_dataset_that_does_not_fit_fails_and_overfills_no_disk(group):
    def refused_writes():
        return [w.output("cat /var/log/cache-group").count("No space") for w in group.workers]

    before = refused_writes()  # earlier tests fill disks on purpose
    # A tenth of these disks is two whole blocks, which can arrive between two looks at a disk.
    # A real disk's tenth is minutes of writing, so the blocks and the rate are small here too.
    group.workers[0].output(
        f"mkdir {DATA}/huge; head -c 380M /dev/urandom | split -b 1M - {DATA}/huge/"
    )
    own = group.spec["clusters"]["a"]
    own["workload"]["datasets"]["set"]["warm"], own["central"]["warm_limit"] = (
        "vision/data/huge",
        "10MB/s",
    )
    group.lock()
    with pytest.raises(StepFailedError, match="The group is too small"):
        group.warm()
    planned = 2 * DISK * 0.8 * 0.9
    assert eventually(lambda: all(worker.kept() <= planned for worker in group.workers))
    assert refused_writes() == before


def remount(group):
    for worker in group.workers:
        worker.output("systemctl restart storage-central")
    for worker in group.workers:
        worker.until_mounted()


def test_no_old_block_is_read_after_a_restore_or_a_new_format(group):
    redis, bare = "REDISCLI_AUTH=password redis-cli", group.workers[3]

    def replace_store(how):
        for worker in group.workers:
            worker.output("systemctl stop storage-central")
        group.store.output(f"{redis} flushall; {how}")
        remount(group)
        digest, _ = group.write("after", 8)
        assert bare.digest("after") == digest
        return re.findall(r"chunks/\S+", bare.output(f"juicefs info {DATA}/after/large"))

    group.store.job("dump")
    group.write("later", 8)
    bare.digest("later")
    replace_store("echo backup >/mnt/work/chosen; bash /mnt/scripts/restore.sh")

    s3 = "--config= --s3-provider=Minio --s3-access-key-id=access --s3-secret-access-key=secret-key"
    anew = f"rclone {s3} --s3-endpoint=https://{HOST}:9000 delete :s3:fleet; bash /mnt/scripts/prepare.sh"
    assert replace_store(anew) == replace_store(anew)  # the same names, with other contents


def test_new_members_and_a_new_key_restart_nothing(group):
    digest, _ = group.write("still", 8)
    one, starts = group.workers[0], "cat /var/log/starts"
    before = one.output(starts)
    group.spec["clusters"]["a"]["pools"]["work"]["count"] = 4
    group.lock()
    assert group.faults(one) == {"the proxy's members": "others"}
    group.bringup(f"--limit={one.name}")
    assert group.faults(one) == {}

    other = SECRETS | {"RACKWRIGHT_STORE_SECRET_KEY": "the next one"}
    group.bringup(f"--limit={one.name}", only=["cache_group"], secrets=other)
    assert one.output(starts) == before
    assert group.read_together("still", group.workers[:2]) == {digest}


def test_leaving_the_group_frees_the_disks_but_not_under_a_client(group):
    one, limit = group.workers[0], "--limit=a-work-001"
    digest, _ = group.write("left", 16)
    one.digest("left")
    del group.spec["clusters"]["a"]["central"]["cache_group"]
    status, said = group.play(limit, only=["cleanup"])
    assert status
    assert "still uses the cache group" in said
    assert json.loads(one.output(f"python3 {STATUS} status"))["bucket"] == "HTTP 200"

    group.bringup(limit, only=["storage_clients", "cleanup"])
    one.until_mounted()
    assert one.digest("left") == digest
    assert one.run(f"ls -d {ETC} /cache/*/cache-group {STATUS}; pgrep nginx").stdout == ""
    assert "changed=0" in group.bringup(limit, only=["storage_clients", "cleanup"])
