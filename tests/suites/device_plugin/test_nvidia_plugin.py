"""NVIDIA's real device plugin, as our DaemonSets run it, on a described DGX H100.

NVML and the kubelet are simulated. NVIDIA's real runtime says which GPUs an allocation stands for. The
suite `isolation` has the same plugin under the real kubelet.
"""

import csv
import json
import subprocess
from contextlib import ExitStack, contextmanager

import grpc
import pytest
from simulated_device_manager import DeviceManager
from simulated_node import container_command, field

from rackwright.agent.health.kernel_log import Classifier
from rackwright.lab.go_programs import go_program
from rackwright.lab.hardware.description import description
from rackwright.lab.hardware.pci import write_tree
from rackwright.lab.images.device_plugin import device_plugin, simulated_nvml
from rackwright.plan.nodes.devices import offered
from rackwright.runners.tools.cache import cache_root

from stack_support import declare_fleet
from support import CONTROL, cluster, fleet, gpus, plan_of, reference

SERVER = description("dgx-h100")
GPUS = [f"GPU-51a1a7ed-0000-0000-0000-{index:012}" for index in range(len(SERVER.gpus))]
WHOLE, SHARED = "nvidia-device-plugin", "nvidia-device-plugin-shared"
POOLS = {"control": CONTROL, "gpu": gpus(1), "shared": gpus(1, gpu_shares=4)}


def spec(**sections):
    return fleet(cluster(POOLS, None, platform={"default": "off"}, **sections))


class Node:
    def __init__(self, folder, template):
        self.folder, self._pod = folder, template
        self._host = {own["name"]: folder / own["name"] for own in template["spec"]["volumes"]}
        for volume in template["spec"]["volumes"]:
            if volume.get("hostPath", {}).get("path") == "/dev/null":
                self._host[volume["name"]] = "/dev/null"
                continue
            self._host[volume["name"]].mkdir()
            for item in volume.get("downwardAPI", {}).get("items", ()):
                text = field(template, item["fieldRef"]["fieldPath"])
                (self._host[volume["name"]] / item["path"]).write_text(text)
        self._driver = self._load_driver()
        self.kubelet = DeviceManager(self._host["sockets"])

    def _load_driver(self):
        """Return what the lab's runtime mounts in a container that has GPUs."""
        model, modes = SERVER.gpu_model, {port.address: port.mode for port in SERVER.ports}
        hardware = {"gpus": len(GPUS), "gpu_name": model.name, "memory_mib": model.memory_mib}
        hardware |= {"nvlinks": model.nvlinks, "gpu_buses": [gpu.address for gpu in SERVER.gpus]}
        (self.folder / "hardware.json").write_text(json.dumps(hardware))
        (self.folder / "driver").mkdir()
        (self.folder / "driver/module").write_text("loaded")
        write_tree(self.folder / "pci", SERVER, modes, ())
        return {
            "/dev/simulated-hardware.json": self.folder / "hardware.json",
            "/run/simulated-nvidia": self.folder / "driver",
            "/sys/bus/pci": self.folder / "pci",
        }

    def _start(self, container, mounts):
        image = {
            "links": {"/bin/nvidia-device-plugin": device_plugin(print)},
            "folders": [str(cache_root())],
            "entrypoint": ["nvidia-device-plugin"],
            "env": {"LD_LIBRARY_PATH": str(simulated_nvml(print).parent)},
        }
        mounts |= {m["mountPath"]: self._host[m["name"]] for m in container["volumeMounts"]}
        root = self.folder / f"root-{container['name']}"
        words, env = container_command(root, self._pod, container, image, mounts, {})
        return subprocess.Popen(["unshare", "--net", *words], env=env)

    @contextmanager
    def running(self):
        (first,), (main,) = self._pod["spec"]["initContainers"], self._pod["spec"]["containers"]
        assert self._start(first, {}).wait() == 0
        with self._start(main, dict(self._driver)) as plugin:
            try:
                self.kubelet.await_plugin()
                yield self
            finally:
                plugin.kill()
                self.kubelet.stop()

    def gpus_of_a_pod(self, count):
        """Those that NVIDIA's runtime gives it, though its image asks for all."""
        env, mounts = self.kubelet.allocate(count)
        config = self.folder / "nvidia-container-runtime/config.toml"
        config.parent.mkdir(exist_ok=True)
        config.write_text(
            (self._host["toolkit"] / "config.toml").read_text()
            + '[nvidia-container-runtime]\nmode = "cdi"\nruntimes = ["true"]\n'
            + f'[nvidia-container-runtime.modes.cdi]\nspec-dirs = ["{config.parent}"]\n'
        )
        devices = [
            {"name": n, "containerEdits": {"env": [f"GIVEN_{i}={n}"]}}
            for i, n in enumerate([*GPUS, "all"])
        ]
        listed = {"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices}
        config.with_name("gpus.json").write_text(json.dumps(listed))
        variables = [
            *(f"{name}={value}" for name, value in env.items()),
            "NVIDIA_VISIBLE_DEVICES=all",
        ]
        bundle = {
            "ociVersion": "1.1.0",
            "process": {"cwd": "/", "env": variables, "capabilities": {"bounding": []}},
            "mounts": [
                {"destination": at, "source": of, "type": "bind"} for at, of in mounts.items()
            ],
            "linux": {},
        }
        (path := self.folder / "config.json").write_text(json.dumps(bundle))
        runtime = go_program("nvidia-container-runtime", print) / "nvidia-container-runtime"
        own = {"XDG_CONFIG_HOME": str(self.folder), "PATH": "/usr/bin:/bin"}
        subprocess.run([runtime, "create", "--bundle", self.folder, "c"], env=own, check=True)
        given = json.loads(path.read_text())["process"]["env"]
        return sorted(entry.partition("=")[2] for entry in given if entry.startswith("GIVEN_"))

    def raise_xids(self, gpu, *codes):
        with (self.folder / "driver/xids").open("a") as events:
            events.write("".join(f"{gpu} {code}\n" for code in codes))

    def withdrawn_by(self, gpu, *codes):
        """Raise these and then Xid 79 on the last GPU, and return the others that were withdrawn."""
        self.raise_xids(gpu, *codes)
        self.raise_xids(len(GPUS) - 1, 79)
        while not any(name.startswith(GPUS[-1]) for name in self._unhealthy()):
            self.kubelet.await_change()
        return [name for name in self._unhealthy() if not name.startswith(GPUS[-1])]

    def _unhealthy(self):
        return sorted(name for name, state in self.kubelet.health.items() if state != "Healthy")


@pytest.fixture(scope="module")
def daemon_sets(tmp_path_factory):
    known = {}

    def of(text):
        if text not in known:
            known[text] = declare_fleet(tmp_path_factory.mktemp("stack"), text)["a"]
        return known[text].of_kind("DaemonSet")

    return of


@pytest.fixture
def node(daemon_sets, tmp_path_factory):
    with ExitStack() as stack:

        def start(name=WHOLE, **sections):
            template = daemon_sets(spec(**sections))[name]["spec"]["template"]
            return stack.enter_context(Node(tmp_path_factory.mktemp("node"), template).running())

        yield start


def catalogued(*actions):
    """The Xids for which NVIDIA's catalogue names one of these as the first thing to do."""
    with (reference("").parent / "hosts/xid_catalog.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [int(row["code"]) for row in rows if row["immediate"] in actions or not actions]


@pytest.mark.parametrize(("name", "pool"), [(WHOLE, "gpu"), (SHARED, "shared")])
def test_it_offers_what_verify_expects(node, name, pool):
    kubelet = node(name).kubelet
    assert set(kubelet.health.values()) == {"Healthy"}
    assert {kubelet.resource: len(kubelet.health)} == offered(plan_of(spec()).clusters["a"], pool)


def test_each_pod_gets_as_many_gpus_as_it_asked_for_and_no_others(node):
    running = node()
    pods = [running.gpus_of_a_pod(count) for count in (4, 1, 2, 1)]
    assert list(map(len, pods)) == [4, 1, 2, 1]
    assert sorted(gpu for own in pods for gpu in own) == GPUS


def test_shares_are_spread_over_the_gpus_and_a_pod_gets_one(node):
    running = node(SHARED)
    with pytest.raises(grpc.RpcError, match="maximum request size for shared resources is 1"):
        running.gpus_of_a_pod(2)
    given = [gpu for _ in range(32) for gpu in running.gpus_of_a_pod(1)]
    assert (sorted(given[:8]), sorted(given)) == (GPUS, sorted(GPUS * 4))


def test_a_critical_xid_withdraws_its_gpu_alone(node):
    running = node()
    assert running.withdrawn_by(2, 48) == [GPUS[2]]
    assert running.gpus_of_a_pod(6) == [gpu for gpu in GPUS[:-1] if gpu != GPUS[2]]


def test_of_a_shared_gpu_it_withdraws_only_one_share(node):
    """The plugin's own limit, which the manual states."""
    (share,) = node(SHARED).withdrawn_by(2, 48)
    assert share.startswith(GPUS[2])


def test_an_applications_error_or_a_contained_one_costs_no_gpu(node):
    assert node().withdrawn_by(0, 8, 11, 13, 31, 32, 43, 45, 63, 69, 92, 94) == []


def test_without_fencing_an_unknown_xid_withdraws_the_gpu(node):
    assert node(health={"fence": False}).withdrawn_by(0, 190) == [GPUS[0]]


def test_with_fencing_no_gpu_is_withdrawn_from_a_node_that_stays_in_service(node):
    def fences(code):
        return Classifier({}).classify(f"NVRM: Xid (PCI:0000:1b:00): {code}, x").level == "fence"

    running, spared = node(health={}), [code for code in catalogued() if not fences(code)]
    assert set(catalogued("IGNORE")) & set(spared)
    running.raise_xids(1, 119)
    assert running.withdrawn_by(0, *spared, 190) == [GPUS[1]]


def test_the_specs_own_levels_hold_for_the_plugin_too(node):
    running = node(health={"xids": {"31": "fence", "48": "warn"}})
    running.raise_xids(1, 31)
    assert running.withdrawn_by(0, 48) == [GPUS[1]]


def test_it_registers_again_with_a_kubelet_that_has_restarted(node):
    running = node()
    running.kubelet.restart()
    running.kubelet.await_plugin()
    assert running.gpus_of_a_pod(8) == GPUS
