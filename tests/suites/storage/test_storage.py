"""The central store on two lab clusters, with real JuiceFS, PostgreSQL and S3, in order."""

import base64
import json
import os
import re
import secrets
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from rackwright.core.errors import StepFailedError
from rackwright.plan.platform.components import vip
from rackwright.project import Project
from rackwright.runners.tools.pulumi import ensure_engine

from lab_support import SPEC, eventually, storage_spec
from object_store import ObjectStore
from researcher import Researcher

ONE, TWO, HUB = "lab-work-001", "lab-work-002", "hub-work-001"
VOLUMES = "/storage/central/volumes"
PRIMARY, STANDBY = "203.0.113.1", "203.0.113.2"
SECRETS = {
    f"RACKWRIGHT_{name}": secrets.token_hex(12)
    for name in (
        *("STORE_ACCESS_KEY", "STORE_SECRET_KEY", "STORE_PASSWORD", "STORE_PASSPHRASE"),
        *("OFFSITE_ACCESS_KEY", "OFFSITE_SECRET_KEY"),
    )
}
SECRETS["RACKWRIGHT_STORE_PASSWORD"] += " @:/\"'$x{{ y }}"
DIGEST = "find . -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum"
ONLY_PULUMI = "--skip=switches,bringup,cabling,warm,verify"


def holds_secret(text):
    return any(value[:24] in text for value in SECRETS.values())


@pytest.fixture(scope="module")
def command_lines():
    """Every command line of the machine that has had a credential in it, the nodes' included."""
    found, done = set(), threading.Event()

    def watch():
        while not done.wait(0.2):
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    if holds_secret(line := path.read_text(errors="replace")):
                        found.add(line)

    threading.Thread(target=watch, daemon=True).start()
    yield found
    done.set()


@pytest.fixture(scope="module")
def lab(workspaces, tmp_path_factory, command_lines):
    ensure_engine(print)
    workspace, served = workspaces(storage_spec()), tmp_path_factory.mktemp("s3")
    authority, key = workspace.spec.with_name("objects.pem"), served / "key.pem"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SECRETS.items():
            patch.setenv(name, value)
        for words in (
            f"req -x509 -newkey rsa:2048 -nodes -subj /CN=s3 -addext subjectAltName=DNS:objects.lab.invalid -keyout {key} -out {authority}",
            f"genrsa -aes256 -passout env:RACKWRIGHT_STORE_PASSPHRASE -out {workspace.spec.with_name('store.pem')} 2048",
        ):
            subprocess.run(["openssl", *words.split()], check=True, capture_output=True)
        workspace.run("lab", "up", SPEC)
        for address in (PRIMARY, STANDBY):
            workspace.inside("ip", "address", "add", f"{address}/32", "dev", "lo")
        ours, theirs = (
            [SECRETS[f"RACKWRIGHT_{whose}_{part}_KEY"] for part in ("ACCESS", "SECRET")]
            for whose in ("STORE", "OFFSITE")
        )
        tls = (f"--cert={authority}", f"--key={key}")
        workspace.objects = ObjectStore(served / "near", "fleet", 9000, ours, *tls)
        workspace.offsite = ObjectStore(served / "far", "elsewhere", 9001, theirs)
        try:
            stages = workspace.up("--cluster=hub", "--mitogen")
            assert stages["verify"]["figures"]["faults"] == []
            yield workspace
        finally:
            workspace.objects.stop()
            workspace.offsite.stop()


def member(lab, tenant, cluster, claims):
    """With a pod that has these claims, at /mnt/NAME."""
    found = Researcher(lab, tenant, {"research": "researchers"}.get(tenant, "linguists"), cluster)
    found.create(pod("shell", claims), dry_run=False)
    found.run("kubectl", "wait", "--for=condition=Ready", "pod/shell", "--timeout=90s")
    return found


def pod(name, claims, image="juicefs:1.4", **container):
    mounts = [{"name": claim, "mountPath": f"/mnt/{claim}"} for claim in claims if claim != "home"]
    for folder in ("users/ann", "common") if "home" in claims else ():
        mounts.append({"name": "home", "mountPath": f"/mnt/home/{folder}", "subPath": folder})
    main = {"name": "main", "image": f"lab.invalid/store/{image}", "command": ["sleep", "9999"]}
    spec = {
        "containers": [main | {"volumeMounts": mounts} | container],
        "terminationGracePeriodSeconds": 0,
        "volumes": [
            {"name": claim, "persistentVolumeClaim": {"claimName": claim, "readOnly": only_read}}
            for claim, only_read in claims.items()
        ],
    }
    about = {"name": name, "labels": {"rackwright.io/workload": name}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": about, "spec": spec}


OWN = dict.fromkeys(("work", "corpus", "home"), False)


@pytest.fixture(scope="module")
def at_hub(lab):
    found = member(lab, "research", "hub", OWN)
    found.shell(
        "shell",
        "cd /mnt/corpus && mkdir -p v1/small v2 && head -c 40M /dev/urandom >v1/large && "
        'for n in $(seq 100); do head -c 80K /dev/urandom >"v1/small/file $n"; done && '
        "head -c 1M /dev/urandom >v2/cold",
    )
    return found


@pytest.fixture(scope="module")
def cold_start(lab, at_hub):
    return lab.up("--cluster=lab", "--mitogen")


@pytest.fixture(scope="module")
def research(lab, cold_start):
    return member(lab, "research", "lab", OWN)


@pytest.fixture(scope="module")
def speech(lab, cold_start):
    return member(lab, "speech", "lab", {"own": False, "research-corpus": True})


def storage(lab, command, *options, expect=0):
    return lab.inside("rackwright", "storage", command, SPEC, *options, expect=expect)


def storage_json(lab, command, *options, expect=0):
    return json.loads(storage(lab, command, "--json", *options, expect=expect).stdout)


def hub_kubectl(lab, *words):
    return lab.inside("kubectl", f"--kubeconfig={lab.kubeconfig('hub')}", *words).stdout


def read_afresh(lab, node, folder):
    """Past the kernel's own cache."""
    drop = "find . -type f -exec dd if={} iflag=nocache count=0 status=none ';'"
    return lab.on(node, f"cd {VOLUMES}/{folder} && {drop} && {DIGEST}")


def is_mounted(lab, node):
    with suppress(StepFailedError):
        return lab.on(node, "findmnt -n /storage/central && ls /storage/central")
    return False


def test_a_cold_start_ends_with_the_dataset_warm_on_every_node(lab, at_hub, cold_start):
    (warmed,) = cold_start["warm"]["figures"]["datasets"]
    assert (warmed["dataset"], warmed["cluster"], warmed["nodes"]) == ("corpus", "lab", 2)
    assert (round(warmed["size"] / 1e6, 1), round(warmed["fetched"] / 1e6)) == (50.1, 100)
    assert cold_start["warm"]["seconds"] > 100 / 16 - 2  # the cap, less a second's burst
    assert cold_start["verify"]["figures"]["faults"] == []
    written = at_hub.shell("shell", f"cd /mnt/corpus/v1 && {DIGEST}").stdout
    before = lab.objects.reads()
    assert [read_afresh(lab, node, "research/corpus/v1") for node in (ONE, TWO)] == [written] * 2
    assert lab.objects.reads() == before
    read_afresh(lab, ONE, "research/corpus/v2")
    assert lab.objects.reads() == before + 1


def test_warming_takes_up_where_it_stopped(lab, cold_start):
    lab.on(TWO, f"juicefs warmup --evict {VOLUMES}/research/corpus/v1/small")
    (warmed,) = storage_json(lab, "warm")["datasets"]
    assert 100 * 80 * 1024 <= warmed["fetched"] < 100 * 82 * 1024


def test_a_checkpoint_written_in_one_cluster_is_read_in_the_other(lab, at_hub, research):
    write = (
        "cd /mnt/work && { echo PLAIN-TEXT; head -c 9M /dev/urandom; } >step-1 && sha256sum step-1"
    )
    written, blocks = research.shell("shell", write).stdout, lab.objects.blocks()
    assert at_hub.shell("shell", "cd /mnt/work && sha256sum step-1").stdout == written
    assert lab.objects.blocks() == blocks  # no copy was made
    assert not [path for path in blocks if b"PLAIN-TEXT" in path.read_bytes()]
    as_user = "setpriv --reuid=1000 --regid=1000 --clear-groups"
    research.shell("shell", f"{as_user} touch /mnt/work/by-a-user")


def test_losing_a_cache_disk_loses_no_data_and_spares_the_root_disk(lab, cold_start):
    expected, before = read_afresh(lab, TWO, "research/corpus/v1"), lab.objects.reads()
    lab.on(ONE, "umount --lazy /cache/1")
    assert read_afresh(lab, ONE, "research/corpus/v1") == expected
    assert lab.objects.reads() > before
    said = storage(lab, "warm", f"--limit={ONE}", expect=1).stderr
    assert "a disk of it is not mounted" in said

    def restart():
        lab.on(ONE, "systemctl restart storage-central")
        assert eventually(lambda: is_mounted(lab, ONE))

    restart()
    assert read_afresh(lab, ONE, "research/corpus/v1") == expected
    assert lab.on(ONE, "ls -A /cache/1") == ""

    lab.on(ONE, "mount /cache/1 && rm -r /cache/1/juicefs-central")  # as a new disk would be
    assert {fault["check"] for fault in lab.faults(f"--limit={ONE}")} == {"storage-cache"}
    restart()
    storage(lab, "warm")
    before = lab.objects.reads()
    assert (read_afresh(lab, ONE, "research/corpus/v1"), lab.objects.reads()) == (expected, before)
    lab.inside("kubectl", "-nresearch", "delete", "pod", "shell")  # its mount may have ended
    member(lab, "research", "lab", OWN)


def test_limits_on_bytes_and_on_files_both_stop_a_writer(lab, research):
    def written(script):
        assert "Disk quota exceeded" in research.shell("shell", script, expect=1).stderr

    many = "for n in $(seq 999); do touch {}/f$n || exit 1; done"
    written("dd if=/dev/urandom of=/mnt/home/users/ann/big bs=1M count=40 conv=fsync")
    research.shell("shell", "rm /mnt/home/users/ann/big")
    written(many.format("/mnt/home/users/ann"))
    written(many.format("/mnt/home/common"))
    research.shell("shell", "touch /mnt/work/still-room")

    def usage():
        return {row["volume"]: row for row in storage_json(lab, "usage")["volumes"]}

    assert eventually(lambda: usage()["research/home"]["files"] == 200), usage()
    ann = usage()["research/home/users/ann"]
    assert (ann["files"], ann["max_files"], ann["size"]) == (20, 20, 16 << 20)
    assert usage()["research/corpus"]["used"] == pytest.approx(51.2e6, rel=0.01)
    assert re.search(r"research/home +central +all .* 100% +200 +200", storage(lab, "usage").stdout)


def test_a_tenant_reads_what_is_shared_and_can_name_nothing_else(lab, speech):
    assert speech.shell("shell", "ls /mnt/research-corpus").stdout == "v1\nv2\n"
    assert "Read-only" in speech.shell("shell", "touch /mnt/research-corpus/x", expect=1).stderr
    refused = speech.create(pod("p", {"research-corpus": False}), expect=1)
    assert "only with readOnly" in refused.stderr
    assert speech.shell("shell", "ls -A /mnt/own/..").stdout == "own\nresearch-corpus\n"
    assert "in the fleet's spec" in speech.run("kubectl", "delete", "pvc", "own", expect=1).stderr

    # With this file a client takes any inode's number, in any volume.
    control = "exec 3<>{}/.control"
    lab.on(ONE, control.format(f"{VOLUMES}/speech/own"))
    speech.shell("shell", "mkdir /mnt/own/new")
    for folder in ("/mnt/own", "/mnt/own/new"):
        assert "not permitted" in speech.shell("shell", control.format(folder), expect=2).stderr
    with pytest.raises(StepFailedError, match="Permission denied"):
        lab.on(ONE, f"setpriv --reuid=1000 sh -c '{control.format('/storage/central')}'")


def test_the_s3_gateway_serves_one_volume(lab, research):
    research.shell("shell", "ln -s ../corpus/v2 /mnt/work/out")
    client = {"envFrom": [{"secretRef": {"name": "s3-work"}}]}
    client["volumeMounts"] = [{"name": "bundle", "mountPath": "/rackwright"}]
    wanted = pod("s3", {}, "rclone:1.73", **client)
    wanted["spec"]["volumes"] = [{"name": "bundle", "configMap": {"name": "rackwright"}}]
    research.create(wanted, dry_run=False)
    research.run("kubectl", "wait", "--for=condition=Ready", "pod/s3", "--timeout=90s")
    rclone = "rclone --config= --retries=1 --low-level-retries=1 --s3-env-auth --s3-provider=Minio --s3-endpoint=$AWS_ENDPOINT_URL --ca-cert=$AWS_CA_BUNDLE"
    research.shell("s3", f"echo over-s3 >/tmp/f && {rclone} copyto /tmp/f :s3:$S3_BUCKET/a/b")
    assert research.shell("shell", "cat /mnt/work/a/b").stdout == "over-s3\n"
    assert (
        research.shell("s3", f"{rclone} cat :s3:$S3_BUCKET/step-1 --head=10").stdout == "PLAIN-TEXT"
    )
    assert research.shell("s3", f"{rclone} cat :s3:$S3_BUCKET/out/cold | wc -c").stdout == "0\n"
    wrong = research.shell("s3", f"AWS_SECRET_ACCESS_KEY=x {rclone} ls :s3:$S3_BUCKET", expect=1)
    assert "SignatureDoesNotMatch" in wrong.stderr
    (gateway,) = lab.kubectl("-nrackwright-system", "get", "pods")["items"]
    host = f"{gateway['metadata']['labels']['app.kubernetes.io/name']}:9000"
    reach = (
        "--cacert",
        lab.spec.with_name("fleet-ca.crt"),
        "--resolve",
        f"{host}:{gateway['status']['podIP']}",
    )
    url = f"https://{host}/minio/health/live"
    assert lab.inside("curl", "-so/dev/null", "-w%{http_code}", *reach, url).stdout == "403"
    research.run("kubectl", "delete", "pod", "s3")


def test_a_cut_primary_line_is_left_for_the_standby(lab, at_hub, research):
    written = at_hub.shell(
        "shell",
        f"mkdir /mnt/work/new && cd /mnt/work/new && head -c 1M /dev/urandom >f && {DIGEST}",
    )
    lab.inside("ip", "address", "delete", f"{PRIMARY}/32", "dev", "lo")
    try:
        assert read_afresh(lab, TWO, "research/work/new") == written.stdout
        assert lab.on(TWO, "getent hosts objects.lab.invalid").split()[0] == STANDBY
    finally:
        lab.inside("ip", "address", "add", f"{PRIMARY}/32", "dev", "lo")


def test_bench_reports_the_time_against_the_target_and_leaves_nothing(lab, cold_start):
    before = lab.objects.blocks()
    result = storage_json(lab, "bench", "--cluster=lab")
    assert (result["nodes"], result["size"], result["target"], result["passed"]) == (
        2,
        32e6,
        120,
        True,
    )
    with lab.editing() as cluster:
        cluster["checks"] = {"thresholds": {"checkpoint-time": "30ms"}}
    assert "OVER the target" in storage(lab, "bench", "--cluster=lab", expect=1).stdout
    assert lab.on(ONE, "ls /storage/central") == "volumes\n"
    assert eventually(lambda: lab.objects.blocks() <= before)


def test_a_copy_resumes_and_finds_a_damaged_file(lab, cold_start):
    lab.on(
        ONE,
        'mkdir -p /srv/old/empty && cd /srv/old && for n in 1 2 3 4 5 6 7 8; do head -c 2M /dev/urandom >"part $n"; done && '
        "ln -s 'part 1' link && chown 1234 'part 2' && chmod 640 'part 2' && echo hello >a-note && "
        "ln 'part 3' second-name && python3 -c \"import os; os.setxattr('part 4', 'user.k', b'v')\"",
    )
    copy, new = (
        ("--cluster=lab", "--from=/srv/old", "--to=speech/own/old"),
        f"{VOLUMES}/speech/own/old",
    )
    stopper = f"until [ -e {new}/a-note ]; do sleep 0.1; done; systemctl stop 'rackwright-copy-*'"
    thread = threading.Thread(target=lab.on, args=(ONE, stopper))
    thread.start()
    assert "it was stopped" in storage(lab, "copy", *copy, "--rate=1MB/s", expect=1).stderr
    thread.join()
    lab.on(ONE, f"echo jello >{new}/a-note && touch -r /srv/old/a-note {new}/a-note")

    storage(lab, "copy", *copy)
    look = (
        f"{DIGEST}; find . -mindepth 1 -printf '%P %y %m %U %l\\n' | sort; stat -c %h second-name"
    )
    look += "; python3 -c \"import os; print(os.getxattr('part 4', 'user.k'))\""
    assert lab.on(HUB, f"cd {new} && {look}") == lab.on(ONE, f"cd /srv/old && {look}")
    assert "pass --overwrite" in storage(lab, "copy", *copy, expect=1).stderr


def test_a_snapshot_keeps_a_file_and_older_ones_go(lab, cold_start):
    lab.on(HUB, "mkdir -p /storage/central/snapshots/20200101T000000Z/x")
    name = storage_json(lab, "snapshot")["name"]
    lab.on(HUB, f"echo changed >{VOLUMES}/research/work/a/b")
    assert lab.on(ONE, "ls /storage/central/snapshots") == f"{name}\n"
    assert lab.on(ONE, f"cat /storage/central/snapshots/{name}/research/work/a/b") == "over-s3\n"


def test_lost_metadata_is_restored_from_a_backup(lab, cold_start):
    expected = read_afresh(lab, HUB, "research/corpus")
    name = storage_json(lab, "backup")["name"]
    (saved,) = lab.objects.bucket.glob(f"central-backups/{name}*")
    assert not saved.read_bytes().startswith(b"\x1f\x8b")  # encrypted, so no longer gzip
    storage(lab, "backup", "--offsite")
    far = {path.relative_to(lab.offsite.bucket) for path in lab.offsite.blocks()}
    assert {path.relative_to(lab.objects.bucket) for path in lab.objects.blocks()} <= far
    assert list(lab.offsite.bucket.glob("central-backups/*"))
    assert "holds a file system" in storage(lab, "restore", expect=1).stderr
    assert name in storage(lab, "restore", "--backup=20200101T000000Z", expect=1).stderr

    lab.on(ONE, f"echo later >{VOLUMES}/research/work/later")
    lab.on(HUB, "cd /var/lib/rackwright/volumes/central-database && mv postgres lost")
    members = ("-nrackwright-central", "get", "pods", "-lcluster-name=central-database", "-oyaml")
    assert eventually(lambda: "uninitialized" in hub_kubectl(lab, *members))
    assert storage_json(lab, "restore")["name"] == name
    assert eventually(lambda: all(is_mounted(lab, node) for node in (ONE, TWO, HUB)))
    assert eventually(lambda: lab.on(ONE, "find /cache/*/juicefs-central/*/raw -type f") == "")
    assert read_afresh(lab, ONE, "research/corpus") == expected
    assert "later" not in lab.on(ONE, f"ls {VOLUMES}/research/work")
    with pytest.raises(StepFailedError, match="quota"):
        lab.on(ONE, f"touch {VOLUMES}/research/home/one-more")


def test_old_files_age_from_a_pool_of_the_clusters_own_to_the_central_store(lab, research):
    database = vip(Project(lab.spec).plan().clusters["hub"], "central-database")
    with lab.editing() as cluster:
        cluster["storage"] = {
            "fast": {
                "type": "juicefs",
                "objects": {"url": "http://203.0.113.1:9001/elsewhere"}
                | {
                    f"{k}_key_env": f"RACKWRIGHT_OFFSITE_{k.upper()}_KEY"
                    for k in ("access", "secret")
                },
                "metadata": f"postgres://juicefs@{database}/juicefs?sslmode=verify-full&table_prefix=fast",
                "metadata_ca": "fleet-ca.crt",
                "tier": "hot",
                "retention": "30d",
                "ages_to": "central",
            }
        }
        cluster["tenants"] = {"speech": {"volumes": {"runs": {"storage": "fast", "size": "1GB"}}}}
    # The caches are now shared between two clients, so the first has to start again.
    refused = lab.bringup("--cluster=lab", expect=1)
    assert "--drain" in str(refused["failed"])
    lab.up("--cluster=lab", "--mitogen", "--drain", "--batch=2")

    hot, cold = "/storage/fast/volumes/speech/runs", f"{VOLUMES}/speech/runs-central"
    lab.on(
        ONE,
        f"cd {hot} && mkdir d && echo old >d/old && touch -d '31 days ago' d/old",
    )

    def age(name, seconds):
        kubectl, path = ("kubectl", "-nspeech"), lab.root / "ageing.json"
        words = ("create", "job", name, "--from=cronjob/age-runs", "--dry-run=client", "-ojson")
        path.write_text(lab.inside(*kubectl, *words).stdout.replace('"2592000"', f'"{seconds}"'))
        lab.inside(*kubectl, "create", f"--filename={path}")
        lab.inside(*kubectl, "wait", "--for=condition=Complete", f"job/{name}", "--timeout=90s")

    age("as-declared", 2592000)
    assert lab.on(ONE, f"find {hot} {cold} -type f") == f"{hot}/d/old\n"  # it has only just come
    age("a-month-later", 1)
    lab.on(ONE, f"echo new >{hot}/new")
    assert eventually(
        lambda: lab.on(ONE, f"find {hot} {cold} -type f") == f"{hot}/new\n{cold}/d/old\n"
    )
    storage(lab, "copy", "--cluster=lab", "--from=speech/runs", "--to=speech/own/runs")
    assert lab.on(HUB, f"cat {cold}/d/old {VOLUMES}/speech/own/runs/new") == "old\nnew\n"


def test_a_second_up_changes_nothing(lab, cold_start):
    stages = lab.up("--mitogen", "--skip=warm")
    assert {name: stage["changes"] for name, stage in stages.items() if stage["changes"]} == {}


def test_no_credential_is_in_a_file_a_log_or_a_process_list(lab, cold_start, command_lines):
    files = [path for path in lab.spec.parent.rglob("*") if path.is_file()]
    assert {"central.json", "bringup.log", "fleet.lock"} <= {path.name for path in files}
    encoded = [base64.b64encode(value.encode()).decode() for value in SECRETS.values()]
    for path in files:
        text = path.read_text(errors="replace")
        assert not (holds_secret(text) or any(value in text for value in encoded)), path
    for node in (ONE, HUB):
        logs = lab.on(
            node, "journalctl --no-pager; cat /var/log/pods/*/*/* /var/log/juicefs.log; true"
        )
        assert "uice" in logs
        assert not holds_secret(logs)
    readable = (
        "find /etc /run/rackwright /var/lib/rackwright -xdev -type f -perm -o+r -exec cat {} +"
    )
    assert not holds_secret(lab.on(ONE, readable))
    assert command_lines == set()
    with subprocess.Popen(["sh", "-c", "sleep 5; :", os.environ["RACKWRIGHT_STORE_SECRET_KEY"]]):
        assert eventually(lambda: command_lines, 5)  # it would have seen one


def test_unsharing_takes_the_claim_and_destroy_leaves_the_data(lab, cold_start):
    expected = read_afresh(lab, TWO, "research/corpus")
    spec = yaml.safe_load(lab.spec.read_text())
    del spec["defaults"]["tenants"]["research"]["volumes"]["corpus"]["shared_with"]
    lab.spec.write_text(yaml.safe_dump(spec, sort_keys=False))
    lab.inside("kubectl", "-nspeech", "delete", "pods", "--all")
    lab.up("--cluster=lab", ONLY_PULUMI)

    def claims():
        listed = lab.kubectl("get", "pvc", "-A")["items"]
        return {c["metadata"]["name"]: c["status"]["phase"] for c in listed}

    before = claims()
    assert before == dict.fromkeys(
        ("work", "corpus", "home", "own", "runs", "runs-central"), "Bound"
    )
    for stack in ("central", "lab"):
        lab.inside("pulumi", "destroy", "--yes", "--skip-preview", f"--stack={stack}")
    assert claims() == before
    assert eventually(lambda: "patroni" not in lab.on(HUB, "ps -e"))
    lab.up("--cluster=hub", ONLY_PULUMI)
    assert read_afresh(lab, HUB, "research/corpus") == expected
