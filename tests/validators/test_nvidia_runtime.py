"""NVIDIA's real container runtime judges a node's settings, and the lab's stand-in for it.

It runs in its CDI mode, on a specification of two GPUs that are only variables, and hands over to
a runc that does nothing. Every mode chooses a container's GPUs with the same code.
"""

import json
import subprocess
import sys
import tomllib

import pytest

from rackwright.lab.go_programs import go_program
from rackwright.lab.images.recipes import SIMULATED
from rackwright.plan.nodes.state import pool_states

from stack_support import declare_fleet
from support import CONTROL, cluster, fleet, gpus, plan_of

MOUNTS = "/var/run/nvidia-container-devices"
SPEC = fleet(cluster({"gpu": gpus(1), "control": CONTROL}, None))


def container(*env, mounts=(), capabilities=("CAP_CHOWN", "CAP_MKNOD")):
    binds = [{"source": a, "destination": b, "type": "bind"} for a, b in mounts]
    process = {"cwd": "/", "env": list(env), "capabilities": {"bounding": list(capabilities)}}
    return {"ociVersion": "1.1.0", "process": process, "mounts": binds, "linux": {}}


def allocated(*env):
    """As the device plugin hands over the first GPU. The pod's own variables come last."""
    mounts = [("/dev/null", f"{MOUNTS}/GPU-a")]
    return container(f"NVIDIA_VISIBLE_DEVICES={MOUNTS}", *env, mounts=mounts)


THIEVES = {
    "all": container("NVIDIA_VISIBLE_DEVICES=all"),
    "by name": container("NVIDIA_VISIBLE_DEVICES=GPU-b"),
    "an old CUDA image": container("CUDA_VERSION=8.0.61"),
    "Swarm's variable": container("NVIDIA_VISIBLE_DEVICES=void", "DOCKER_RESOURCE_GPU=all"),
    "a volume at the plugin's path": container(
        "NVIDIA_VISIBLE_DEVICES=all", mounts=[("/var/lib/kubelet/pods/x", f"{MOUNTS}/all")]
    ),
}


class Node:
    def __init__(self, folder):
        self.folder, self.config = folder, folder / "nvidia-container-runtime/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(
            "#accept-nvidia-visible-devices-as-volume-mounts = false\n"
            "accept-nvidia-visible-devices-envvar-when-unprivileged = true\n"
            'swarm-resource = "DOCKER_RESOURCE_GPU"\n\n'
            '[nvidia-container-runtime]\nmode = "cdi"\nruntimes = ["true"]\n\n'
            f'[nvidia-container-runtime.modes.cdi]\nspec-dirs = ["{folder}/cdi"]\n'
        )
        devices = [
            {"name": name, "containerEdits": {"env": [f"GIVEN={name}"]}}
            for name in ("GPU-a", "GPU-b", "all")
        ]
        (folder / "cdi").mkdir()
        (folder / "cdi/gpus.json").write_text(
            json.dumps({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices})
        )

    def start_plugin(self, pod):
        """Run its init container's command, as the kubelet would pass it on."""
        (step,) = pod["initContainers"]
        words = [word.replace("$$", "$") for word in step["command"]]
        words[words.index(step["volumeMounts"][0]["mountPath"])] = self.config.parent
        subprocess.run(words, check=True)

    def gives(self, bundle):
        """The GPUs that a container gets, on which both programs must agree."""
        path, visible = self.folder / "config.json", self.folder / "visible-gpus"
        runtime = go_program("nvidia-container-runtime", print) / "nvidia-container-runtime"
        path.write_text(json.dumps(bundle))
        real = subprocess.run(
            [runtime, "create", "--bundle", self.folder, "c"],
            env={"XDG_CONFIG_HOME": str(self.folder), "PATH": "/usr/bin:/bin"},
            check=False,
        )
        env = json.loads(path.read_text())["process"].get("env", ())
        given = ",".join(entry[6:] for entry in env if entry.startswith("GIVEN="))

        path.write_text(json.dumps(bundle))
        visible.write_text("")
        hook = [sys.executable, SIMULATED / "nvidia_container_hook.py", path, self.config]
        simulated = subprocess.run(hook, check=False)
        assert (simulated.returncode, visible.read_text()) == (real.returncode, given)
        return "no container" if real.returncode else given


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    stack = declare_fleet(tmp_path_factory.mktemp("stack"), SPEC)["a"]
    return stack["DaemonSet", "nvidia-device-plugin"]["spec"]["template"]["spec"]


@pytest.fixture
def node(tmp_path, plugin):
    ready = Node(tmp_path)
    ready.start_plugin(plugin)
    return ready


@pytest.mark.parametrize("name", THIEVES)
def test_a_container_that_was_allocated_nothing_no_longer_gets_a_gpu(tmp_path, plugin, name):
    node = Node(tmp_path)
    assert node.gives(THIEVES[name]) in ("all", "GPU-b")
    node.start_plugin(plugin)
    assert node.gives(THIEVES[name]) == ""


@pytest.mark.parametrize("env", [(), ("NVIDIA_VISIBLE_DEVICES=all",), ("DOCKER_RESOURCE_GPU=all",)])
def test_an_owner_gets_its_gpu_and_no_other(node, env):
    assert node.gives(allocated(*env)) == "GPU-a"


def test_the_device_plugin_and_the_operators_privileged_pods_get_every_gpu(node, plugin):
    (main,) = plugin["containers"]
    assert {"name": "DEVICE_LIST_STRATEGY", "value": "volume-mounts"} in main["env"]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in plugin["volumes"]}
    mounts = [(sources[mount["name"]], mount["mountPath"]) for mount in main["volumeMounts"]]
    assert (
        node.gives(container("NVIDIA_VISIBLE_DEVICES=all", mounts=mounts, capabilities=())) == "all"
    )
    exporter = container("NVIDIA_VISIBLE_DEVICES=all", capabilities=["CAP_SYS_ADMIN"])
    assert node.gives(exporter) == "all"


def test_the_plugin_cannot_go_ahead_of_the_runtime(tmp_path):
    assert Node(tmp_path).gives(allocated()) == "no container"


def test_the_plugin_sets_what_the_role_does_and_keeps_the_rest(tmp_path, plugin):
    node = Node(tmp_path)
    before = tomllib.loads(node.config.read_text())
    node.start_plugin(plugin)
    state = pool_states(plan_of(SPEC).clusters["a"])["gpu"]
    ours = {key: value == "true" for key, value in state.runtime.nvidia_settings.items()}
    assert (len(ours), tomllib.loads(text := node.config.read_text())) == (2, before | ours)
    node.start_plugin(plugin)
    assert node.config.read_text() == text
