"""What a program in a pod is given, once the kubelet has expanded its variables."""

import json
import re

import pytest

from rackwright.core.errors import BadInputError
from rackwright.plan.platform.profile import profiles
from rackwright.render.workloads.job_file import load_job
from rackwright.render.workloads.printing import as_yaml

from stack_support import declare_fleet
from support import CONTROL, ROCE, cluster, fleet, gpus, planned

TEXT = "MARK $(A) $(PET_NNODES) $$ $$(A) $ $("
POOLS = {"gpu": gpus(2), "control": CONTROL}
SOFTWARE = {"nccl": {"A": "a", "NCCL_X": TEXT}, "ucx": {"UCX_X": TEXT}}


def started(container):
    """Follows Kubernetes' rules: `$$` is `$`, and `$(NAME)` is an earlier variable, if any."""
    env = {}

    def expand(text):
        return re.sub(
            r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else env.get(m[1], m[0]), text
        )

    for variable in container.get("env", ()):
        env[variable["name"]] = expand(variable.get("value", ""))
    return env, [expand(w) for w in (*container.get("command", ()), *container.get("args", ()))]


def containers(value):
    if isinstance(value, dict):
        yield from (*value.get("containers", ()), *value.get("initContainers", ()))
    for item in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from containers(item)


@pytest.fixture
def objects(tmp_path):
    profile = profiles(planned(POOLS, ROCE, tenants={"t": {}}, software=SOFTWARE))["t"]

    def make(kind, **keys):
        (tmp_path / "j").write_text(json.dumps({"kind": kind, "name": "j", "image": "a:1"} | keys))
        return load_job(tmp_path / "j").manifests(profile)

    return make


@pytest.mark.parametrize("kind", ["training", "data"])
@pytest.mark.parametrize(
    ("command", "run"),
    [(TEXT, ["sh", "-c", TEXT]), ([TEXT], [TEXT]), (["a b", "", TEXT], ["a b", "", TEXT])],
)
def test_text_goes_to_the_shell_and_a_list_never(objects, kind, command, run):
    env, words = started(next(containers(objects(kind, command=command, env={"OWN": TEXT}))))
    assert words == run
    assert (env["OWN"], env["NCCL_X"], env["UCX_X"]) == (TEXT, TEXT, TEXT)


def test_arguments_that_could_be_one_or_two_and_an_empty_command(objects):
    with pytest.raises(BadInputError, match="one argument or several"):
        objects("inference", model="m", args="--dtype half")
    assert (
        started(next(containers(objects("inference", model="m", args="--a=b c"))))[1][-1]
        == "--a=b c"
    )
    with pytest.raises(BadInputError, match="command: is empty"):
        objects("data", command="")


def test_printed_words_that_go_would_read_as_numbers_or_booleans(objects):
    words = ["1e-4", "y", "N", "0o7", "1E3", "089"]
    printed = as_yaml(objects("data", command=["train", *words]))
    assert all(f"- '{word}'\n" in printed for word in words)


def test_every_container_of_a_stack(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", TEXT)
    work = {"image": "a:1", "env": {"OWN": TEXT}}
    tenant = {
        "volumes": {"home": {"storage": "s", "size": "1TB"}},
        "dev": {"d": work | {"user": "ann"}},
        "inference": {"i": work | {"model": TEXT, "args": [TEXT]}},
    }
    secret = {"name": "nginx", "env": [{"name": "TOKEN", "value": {"secret_env": "TOKEN"}}]}
    own = cluster(
        POOLS,
        ROCE,
        tenants={"t": tenant},
        storage={"s": {"type": "existing", "storage_class": "s", "quotas": True}},
        software=SOFTWARE,
        health={"screen": {"image": "a:1", "command": TEXT}},
        platform={"components": {"gateway": {"values": {"containers": [secret]}}}},
    )
    made = declare_fleet(tmp_path, fleet(own))["a"].objects()
    stored = [
        json.loads(text)
        for one in made
        for name, text in one.get("data", {}).items()
        if name == "settings.json"
    ]
    given = []
    for env, words in map(started, containers([made, stored])):
        given += [text for text in (*env.values(), *words) if "MARK" in text]
    # The dev machine, the inference service, the screening pod and the gateway.
    assert given == [TEXT] * (3 + 5 + 3 + 1)
