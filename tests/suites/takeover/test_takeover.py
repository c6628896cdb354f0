"""Rackwright 0.1 brings a lab up, with files and a job. This one takes it over, then migrates it."""

import json
import os
import subprocess
from types import SimpleNamespace

import pytest

from rackwright.lab.control import Lab
from rackwright.lab.images.recipes import kubernetes_programs

from health_lab import CONTROL, KEYS, ONE, SECRETS, TWO, fill_cache
from installs import Install, run
from lab_support import SPEC, Workspace, eventually
from object_store import ObjectStore
from release import released_spec, unpack_release, upgraded_spec
from researcher import IMAGE, Researcher

WORK, REDIS = "/storage/central/volumes/research/work", "/var/lib/rackwright/central-metadata"
FILL = (
    f"mkdir -p {WORK}/data/small && cd {WORK}/data && head -c 20M /dev/urandom >large && "
    'for n in $(seq 100); do head -c 30K /dev/urandom >"small/file $n"; done && '
    "ln large link && ln -s large symlink && chown 1234:99 large && chmod 640 large"
)
LOOK = (
    f"cd {WORK}/data && find . -printf '%p %y %m %U %G %n %i %T@ %l\\n' | sort && "
    "find . -type f -exec dd if={} iflag=nocache count=0 status=none ';' && "
    "find . -type f -print0 | sort -z | xargs -0 sha256sum"
)
TRAIN = (
    'cd /mnt/work; step=$(cat step || echo 0); echo "from step $step"; '
    "trap 'echo $step >saved-$PET_NODE_RANK; exit 1' TERM; until [ -e enough ]; do "
    "step=$((step + 1)); [ $PET_NODE_RANK != 0 ] || { echo $step >new && mv new step; }; sleep 1; done"
)
"""Like a training loop, it saves once more when it is told to end."""
ALLOCATIONS = ("pools", "networks", "existing", "racks", "blocks")


class Release:
    """The release's command, in the lab's network. The lab's machines are today's."""

    def __init__(self, folder):
        self.source = unpack_release(folder / "source")
        self.install = Install(folder, self.source)

    def __call__(self, *words, **variables):
        env = {k: v for k, v in self.install.environment().items() if "_proxy" not in k.lower()}
        env["PATH"] += f"{os.pathsep}{kubernetes_programs(print)}"
        env |= {"ANSIBLE_SSH_CONTROL_PATH_DIR": str(Lab().folder / "ssh"), **variables}
        command = Lab().inside([self.install.home / "bin/rackwright", *words])
        return run(*command, cwd=self.install.project, env=env)


def facts_of_nodes(lab):
    return {
        node["metadata"]["name"]: (
            node["metadata"]["uid"],
            node["spec"].get("podCIDR"),
            node["status"]["addresses"],
            lab.on(node["metadata"]["name"], "cat /proc/sys/kernel/random/boot_id /etc/machine-id"),
        )
        for node in lab.kubectl("get", "nodes")["items"]
    }


def facts(lab):
    """What a rebuilt node, a moved address or a restarted job or client would change."""
    redis = lab.kubectl(
        "-nrackwright-central", "get", "pods", "-lapp.kubernetes.io/name=central-metadata"
    )
    pods = {
        pod["metadata"]["uid"]: (
            pod["spec"]["nodeName"],
            [container["containerID"] for container in pod["status"]["containerStatuses"]],
        )
        for pod in (*lab.research.pods("train"), *redis["items"])
    }
    lock = json.loads(lab.spec.with_name("fleet.lock").read_text())["clusters"]["lab"]
    return SimpleNamespace(
        nodes=facts_of_nodes(lab),
        pods=pods,
        clients=[lab.on(n, "systemctl show -p InvocationID storage-central") for n in (ONE, TWO)],
        addresses=[
            lab.on(n, "ip -4 -oneline address | grep -v 'cni\\|veth' | cut -d' ' -f2-8")
            for n in (ONE, TWO)
        ],
        allocations={key: lock[key] for key in ALLOCATIONS},
    )


def step(lab):
    return int(lab.on(ONE, f"cat {WORK}/step || echo 0") or 0)


def job_advances(lab, seconds=60):
    before = step(lab)
    return eventually(lambda: step(lab) > before, seconds)


@pytest.fixture(scope="module")
def lab(workspaces, tmp_path_factory):
    """As the release left it."""
    fill_cache()
    release = Release(tmp_path_factory.mktemp("release"))
    text = released_spec(release.source)
    lab = Workspace(release.install.project, text, release.install.home)
    lock = lab.spec.with_name("fleet.lock")
    release.install("lock", SPEC)
    first = lock.read_text()
    lab.command = workspaces().command
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SECRETS.items():
            patch.setenv(name, value)
        lab.spec.write_text(upgraded_spec(text))
        lab.run("lab", "up", SPEC)
        lab.spec.write_text(text)
        lock.write_text(first)  # `lab up` has written it in today's format
        keys = [SECRETS[key] for key in KEYS[1:3]]
        lab.objects = ObjectStore(tmp_path_factory.mktemp("s3") / "s3", "fleet", 9000, keys)
        try:
            release("up", SPEC, "--mitogen")
            assert json.loads(lock.read_text())["version"] == 1
            lab.on(ONE, FILL)
            lab.files = lab.on(TWO, LOOK)
            lab.backup = json.loads(release("storage", "backup", SPEC, "--json"))["name"]
            lab.research = Researcher(lab, "research", "researchers")
            job = {
                "kind": "training",
                "name": "train",
                "image": IMAGE,
                "command": TRAIN,
                "nodes": 2,
            }
            job |= {"cpus": 0.01, "memory": "200MB", "retries": 0, "volumes": "work"}
            (lab.root / "train.yaml").write_text(json.dumps(job))
            release("job", "submit", "train.yaml", KUBECONFIG=str(lab.research.kubeconfig))
            assert job_advances(lab, 180)
            lab.spec.write_text(upgraded_spec(text))
            assert eventually(
                lambda: (
                    [p["status"]["phase"] for p in lab.research.pods("train")] == ["Running"] * 2
                )
            )
            lab.before = facts(lab)
            yield lab
        finally:
            lab.objects.stop()


def migrate(lab, *options, expect=0):
    return lab.inside(
        "rackwright", "storage", "migrate", SPEC, "--mitogen", *options, expect=expect
    )


def test_up_takes_it_over_with_no_node_rebuilt_nothing_moved_and_the_job_running(lab):
    assert len(lab.before.pods) == 3
    stages = lab.up("--mitogen")
    assert stages["lock"]["figures"] == {"added": 0, "moves": 0}
    assert stages["verify"]["figures"]["faults"] == []
    assert facts(lab) == lab.before
    assert job_advances(lab)
    assert lab.on(TWO, LOOK) == lab.files
    assert lab.kubectl("-nrackwright-central", "get", "statefulsets")["items"] == []
    assert "metadata-not-migrated" in {found["rule"] for found in lab.json("check")["findings"]}


def test_a_migration_stops_no_job_without_leave(lab):
    lock = lab.spec.with_name("fleet.lock").read_text()
    assert "research/train-" in migrate(lab, expect=1).stderr
    assert lab.spec.with_name("fleet.lock").read_text() == lock
    assert job_advances(lab)


def test_a_migration_that_is_killed_resumes_and_every_file_is_whole(lab):
    command = [lab.command, "lab", "exec", "--", "rackwright", "storage", "migrate", SPEC]
    with subprocess.Popen(
        [*command, "--drain", "--mitogen"],
        cwd=lab.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        seen = []
        for line in process.stderr:
            seen.append(line)
            if "waiting for the migration" in line:
                os.killpg(process.pid, 9)
                break
    assert process.returncode == -9, "".join(seen)

    result = json.loads(migrate(lab, "--drain", "--json").stdout)
    assert (result["database"], result["old_copy"]) == ("postgres", f"{REDIS} on {CONTROL}")
    assert [lab.on(node, LOOK) for node in (ONE, TWO)] == [lab.files] * 2
    assert "postgres://" in lab.on(ONE, "cat /etc/rackwright/storage/central.json")
    assert int(lab.on(CONTROL, f"cat {REDIS}/appendonlydir/* | wc -c")) > 10_000
    pods = ("kubectl", "-nrackwright-central", "get", "pods")
    assert eventually(lambda: "central-metadata" not in lab.inside(*pods).stdout)
    assert facts_of_nodes(lab) == lab.before.nodes


def test_the_job_goes_on_from_what_it_saved_and_the_fleet_is_healthy(lab):
    saved = int(lab.on(ONE, f"cat {WORK}/saved-0"))
    assert job_advances(lab, 240)
    lab.on(ONE, f"touch {WORK}/enough")
    lab.research.until("train", "done")
    assert int(lab.research.job("logs", "train").stdout.split()[-1]) >= saved - 1 > 0
    lab.require_healthy()
    assert "fenced" not in lab.inside("kubectl", "get", "nodes", "--show-labels").stdout


def test_the_releases_backup_restores_into_the_new_database(lab):
    leader = "-ojsonpath={.metadata.annotations.leader}"
    central = ("kubectl", "-nrackwright-central")
    primary = lab.inside(*central, "get", "endpoints", "central-database", leader).stdout
    lab.inside(*central, "exec", primary, "--", "psql", "-c", "DROP DATABASE juicefs WITH (FORCE)")
    lab.inside("rackwright", "storage", "restore", SPEC, f"--backup={lab.backup}")
    assert eventually(lambda: lab.on(TWO, f"ls {WORK}; true") == "data\n", 90)
    assert lab.on(TWO, LOOK) == lab.files
