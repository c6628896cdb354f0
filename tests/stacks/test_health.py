import json

import pulumi
import pytest

from rackwright.errors import MistakesError
from rackwright.plan.profile import profiles
from rackwright.spec.workloads import Training
from rackwright.workloads import manifests

from stack_support import declare_fleet, everything, revealed
from support import fleet, plan_of, refusal

RECEIVER = {"type": "feishu", "url_env": "BOT_URL", "secret_env": "BOT_KEY"}


def design(nodes=8):
    found = everything(nodes)
    found["health"]["notify"] = found["tenants"]["vision"]["notify"] = RECEIVER
    return fleet(found)


def test_receivers_reach_the_controller_in_a_secret_alone(tmp_path, monkeypatch):
    with pytest.raises(pulumi.RunError, match="BOT_URL, which is not set"):
        declare_fleet(tmp_path, design())
    monkeypatch.setenv("BOT_URL", "https://chat.invalid/TOKEN")
    monkeypatch.setenv("BOT_KEY", "SIGNING")
    stack = declare_fleet(tmp_path, design())["a"]
    known = json.loads(stack["Secret", "rackwright-system/health"]["stringData"]["receivers.json"])
    assert [(own["audience"], own["secret"]) for own in known.values()] == [
        ("operators", "SIGNING"),
        ("tenant/vision", "SIGNING"),
    ]
    plain = str([revealed(inputs, "hidden") for inputs in stack.resources.values()])
    assert ("invalid/TOKEN" in plain, "SIGNING" in plain) == (False, False)
    pools = json.loads(stack["ConfigMap", "rackwright-system/health"]["data"]["settings.json"])[
        "pools"
    ]
    assert {name: "template" in pool for name, pool in pools.items()} == {
        "gpu": True,
        "shared": False,
        "amd": True,
        "cpu": False,
    }


def test_a_job_cannot_ask_for_a_screening_that_cannot_be_had():
    job = {"image": "x:1", "command": "true", "screen": True, "accelerator": "h100-sxm"}
    able = profiles(plan_of(design()).clusters["a"])["vision"]
    with pytest.raises(MistakesError, match="whole nodes"):
        manifests("j", Training(**job, gpus=4), able)
    unable = profiles(plan_of(fleet(everything() | {"health": {}})).clusters["a"])["vision"]
    with pytest.raises(MistakesError, match="cannot be screened"):
        manifests("j", Training(**job), unable)


@pytest.mark.parametrize(
    ("health", "said"),
    [
        ({"limit": "0"}, "health.limit: '0' is not a limit"),
        (
            {"notify": {"url_env": "https://chat.invalid/TOKEN", "secret_env": "K"}},
            "url_env: this is not",
        ),
        ({"notify": {"type": "feishu", "url_env": "U"}}, "no key to be signed with"),
        ({"screen": {"tolerance": "10"}}, "not between 0 and 50%"),
    ],
)
def test_bad_settings_are_refused(health, said):
    assert said in refusal(fleet(everything() | {"health": health}))
