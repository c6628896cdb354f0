"""Three lab nodes warm an encrypted dataset that is larger than any one's disk, in order."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from cache_nodes import METER, SECRETS

from rackwright.lab.control import Lab
from rackwright.lab.images import build_all
from rackwright.lab.images.recipes import KUBERNETES
from rackwright.plan.overrides import merged
from rackwright.runners.tools.pulumi import ensure_engine

from lab_support import SPEC, eventually, lab_overlay, lab_spec
from object_store import ObjectStore
from simulated_kubelet import nft_environment

MEMBERS = ONE, TWO, THREE = [f"lab-work-00{n}" for n in (1, 2, 3)]
READER, FOLDER = "lab-services-001", "/storage/central/volumes/research/corpus/v1"
DISK, SIZE = 1 << 30, (1040 << 20) + 100 * (80 << 10)
KEPT = "find /cache/*/cache-group/blocks -type f -printf '%s\\n'"


def pooled_cache_spec():
    spec, lab = lab_spec()
    del lab["fabrics"]["compute"], lab["pools"]["gpu"], lab["tenants"], lab["storage"]
    return yaml.safe_dump(merged(spec, lab_overlay("pooled_cache")), sort_keys=False)


def nft(*words):
    env = nft_environment()
    own = ["env", *(f"{name}={value}" for name, value in env.items()), "nft", *words]
    return subprocess.run(Lab().inside(own), capture_output=True, text=True, check=True).stdout


def crossed():
    """The bytes that the bucket has sent, headers and TLS included."""
    return int(nft("list table ip line").partition("bytes ")[2].split()[0])


@pytest.fixture(scope="module")
def lab(workspaces, tmp_path_factory):
    ensure_engine(print)
    build_all(print, KUBERNETES, store=True)
    workspace, served = workspaces(pooled_cache_spec()), tmp_path_factory.mktemp("s3")
    authority, key = workspace.spec.with_name("objects.pem"), served / "key.pem"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (SECRETS | {"RACKWRIGHT_STORE_PASSPHRASE": "a passphrase"}).items():
            patch.setenv(name, value)
        for words in (
            f"req -x509 -newkey rsa:2048 -nodes -subj /CN=s3 -addext subjectAltName=DNS:objects.lab.invalid -keyout {key} -out {authority}",
            f"genrsa -aes256 -passout env:RACKWRIGHT_STORE_PASSPHRASE -out {workspace.spec.with_name('store.pem')} 2048",
        ):
            subprocess.run(["openssl", *words.split()], check=True, capture_output=True)
        workspace.run("lab", "up", SPEC)
        workspace.inside("ip", "address", "add", "203.0.113.1/32", "dev", "lo")
        nft(METER)
        keys = [SECRETS[f"RACKWRIGHT_STORE_{part}_KEY"] for part in ("ACCESS", "SECRET")]
        tls = (f"--cert={authority}", f"--key={key}")
        objects = ObjectStore(served / "s3", "fleet", 9000, keys, *tls)
        try:
            stages = workspace.up("--mitogen", "--skip=warm")
            assert stages["verify"]["figures"]["faults"] == []
            yield workspace
        finally:
            objects.stop()
            subprocess.run(["rm", "-rf", served], check=True)


@pytest.fixture(scope="module")
def written(lab):
    """The dataset's digest, which is taken as it is written."""
    large = (
        "{ head -c 1040M /dev/urandom | tee /dev/fd/3 | dd of=large bs=4M iflag=fullblock; } 3>&1"
    )
    small = "for n in $(seq -w 100); do head -c 80K /dev/urandom | tee small-$n; done"
    compact = "juicefs compact . >/dev/null 2>&1"  # or readers may rewrite it
    return lab.on(
        READER, f"mkdir {FOLDER} && cd {FOLDER} && {{ {large}; {small}; }} | cksum; {compact}"
    )


def read(lab, nodes):
    """All at once, past the kernel's cache and the node's own."""
    forget = "for f in *; do dd if=$f iflag=nocache count=0 status=none; done"
    command = (
        f"cd {FOLDER} && juicefs warmup --evict . 2>/dev/null; {forget}; cat * | cksum; {forget}"
    )
    with ThreadPoolExecutor(len(nodes)) as pool:
        return set(pool.map(lambda node: lab.on(node, command), nodes))


def kept(lab, node):
    return sum(map(int, lab.on(node, KEPT).split()))


def warm(lab):
    done = lab.inside("rackwright", "storage", "warm", SPEC, "--json")
    (warmed,) = json.loads(done.stdout)["datasets"]
    return warmed, done.stderr


def test_nginx_serves_no_default_site(lab):
    assert lab.on(ONE, "ss -Hltn sport = :80; systemctl is-enabled nginx; true") == "masked\n"


def test_warming_it_and_reading_it_on_every_node_crosses_the_line_once(
    lab, written, record_property
):
    before = crossed()
    warmed, said = warm(lab)
    assert "going on without" not in said
    assert (warmed["size"], warmed["fetched"], warmed["nodes"]) == (SIZE, SIZE, 3)
    assert read(lab, MEMBERS) == {written}
    share = (crossed() - before) / SIZE
    record_property("warmed and read, over its size", round(share, 3))
    assert SIZE > DISK
    assert 1 < share <= 1.2


def test_reads_go_on_when_a_node_is_stopped_and_only_its_share_crosses(
    lab, written, record_property
):
    share, before = kept(lab, THREE), crossed()
    lab.run("lab", "inject", "power-off", THREE)
    assert read(lab, [ONE, TWO]) == {written}
    record_property("read without a node, over its share", round((crossed() - before) / share, 3))
    assert SIZE / 6 < crossed() - before <= min(1.2 * share, SIZE / 2)
    warmed, said = warm(lab)
    assert (warmed["size"], warmed["fetched"]) == (SIZE, 0)
    assert f"going on without {THREE}" in said


def test_the_node_returns_and_a_second_bringup_has_no_work(lab, written):
    lab.run("lab", "inject", "power-on", THREE)
    assert eventually(lambda: not lab.faults(), 240), lab.faults()
    assert kept(lab, THREE) > SIZE / 6
    stages = lab.up("--mitogen", "--skip=warm")
    assert {name: stage["changes"] for name, stage in stages.items() if stage["changes"]} == {}


def test_without_the_group_each_client_goes_to_the_bucket_again(lab, written):
    small = f"cat {FOLDER}/small-* | cksum"
    expected = lab.on(READER, small)
    with lab.editing() as cluster:
        del cluster["central"]["cache_group"]
    steps = lab.bringup(f"--limit={ONE}")["changed"][ONE]
    assert steps.index("Drain the node") < steps.index("Run the clients")
    assert steps.index("Run the clients") < steps.index("Stop the service")
    assert eventually(lambda: not lab.faults(f"--limit={ONE}"), 90), lab.faults(f"--limit={ONE}")
    assert lab.on(ONE, f"{small}; ls /cache/0") == f"{expected}juicefs-central\n"
