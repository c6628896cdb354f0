import json

import pulumi
import pytest

from rackwright.core.errors import MultipleError
from rackwright.plan.platform.profile import profiles
from rackwright.render.workloads import manifests
from rackwright.spec.workloads import Training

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
    settings = json.loads(stack["ConfigMap", "rackwright-system/health"]["data"]["settings.json"])
    assert settings["alertmanager"]["url"] == "http://alertmanager-operated.monitoring.svc:9093"
    pools = settings["pools"]
    assert {name: "template" in pool for name, pool in pools.items()} == {
        "gpu": True,
        "shared": False,
        "amd": True,
        "cpu": False,
    }


def test_a_job_cannot_ask_for_a_screening_that_cannot_be_had():
    job = {"image": "x:1", "command": "true", "screen": True, "accelerator": "h100-sxm"}
    able = profiles(plan_of(design()).clusters["a"])["vision"]
    with pytest.raises(MultipleError, match="whole nodes"):
        manifests("j", Training(**job, gpus=4), able)
    unable = profiles(plan_of(fleet(everything() | {"health": {}})).clusters["a"])["vision"]
    with pytest.raises(MultipleError, match="cannot be screened"):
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


def test_the_bmcs_password_reaches_the_controller_in_a_secret_alone(tmp_path, monkeypatch):
    def declared(**health):
        spec = everything() | {"access": {"bmc": {"ca": "ca.pem"}}, "health": health}
        return declare_fleet(tmp_path, fleet(spec))["a"]

    def login(stack):
        return json.loads(stack["Secret", "rackwright-system/health"]["stringData"]["bmc.json"])

    (tmp_path / "ca.pem").write_text("AUTHORITY")
    monkeypatch.delenv("RACKWRIGHT_BMC_PASSWORD", raising=False)
    assert login(declared(power_off=False)) is None
    with pytest.raises(pulumi.RunError, match="RACKWRIGHT_BMC_PASSWORD, which is not set"):
        declared()
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", "HORSE")
    stack = declared()
    assert login(stack) == {"user": "admin", "password": "HORSE", "port": 443, "ca": "AUTHORITY"}
    assert "HORSE" not in str([revealed(inputs, "hidden") for inputs in stack.resources.values()])
